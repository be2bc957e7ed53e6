"""Points and segments in the plane. Last bits matter, so each formula keeps the rules' order."""

import math


def distance(p, q):
    return math.hypot(p[0] - q[0], p[1] - q[1])


def centroid(points):
    x = y = 0.0
    for point in points:  # `sum` compensates for rounding from Python 3.12 on
        x, y = x + point[0], y + point[1]
    return x / len(points), y / len(points)


def cross(a, b, p):
    return (b[0] - a[0]) * (p[1] - a[1]) - (b[1] - a[1]) * (p[0] - a[0])


def straddles(segment, line):
    low, high = sorted(cross(*line, end) for end in segment)
    return low < 0 < high


def touches(p, segment):
    a, b = segment
    return abs(cross(a, b, p)) <= 1e-12 and all(
        min(a[axis], b[axis]) - 1e-12 <= p[axis] <= max(a[axis], b[axis]) + 1e-12 for axis in (0, 1)
    )


def distance_to_segment(p, segment):
    (ax, ay), (bx, by) = segment
    dx, dy = bx - ax, by - ay
    squared_length = dx * dx + dy * dy
    u = ((p[0] - ax) * dx + (p[1] - ay) * dy) / squared_length if squared_length > 1e-15 else 0
    u = min(1, max(0, u))
    return distance(p, (ax + u * dx, ay + u * dy))


def distance_between_segments(one, other):
    ends = [(end, other) for end in one] + [(end, one) for end in other]
    if straddles(one, other) and straddles(other, one):
        return 0
    if any(touches(end, segment) for end, segment in ends):
        return 0
    return min(distance_to_segment(end, segment) for end, segment in ends)
