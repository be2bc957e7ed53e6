"""Where the robots stand, who neighbours whom, and how an arm moves."""

import math
from itertools import combinations, pairwise, product
from types import SimpleNamespace

from tests.grid.naive.geometry import centroid, distance

DIRECTIONS = [(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)]


def toward(robot, direction):
    rows, columns = DIRECTIONS[direction]
    return robot[0] + rows, robot[1] + columns


def opposite(direction):
    return (direction + 4) % 8


def links(robots, topology):
    if topology == "line":
        snake = sorted(
            robots, key=lambda robot: (robot[0], -robot[1] if robot[0] % 2 else robot[1])
        )
        return {*pairwise(snake), *pairwise(reversed(snake))}
    directions = {"moore": range(8), "von_neumann": (0, 2, 4, 6)}[topology]
    pairs = [(robot, toward(robot, direction)) for robot in robots for direction in directions]
    return {(robot, other) for robot, other in pairs if other in robots}


class Layout:
    def __init__(self, config):
        self.config = config
        self.models = {}  # of each robot, dealt at every reset
        self.robots = list(product(range(config.M), range(config.N)))
        self.links = links(self.robots, config.topology)
        self.cliques = [clique for robot in self.robots for clique in self.cliques_led_by(robot)]

    def deal_models(self, stream):
        models = [SimpleNamespace(**model) for model in self.config.robot_models]
        for number, robot in enumerate(self.robots):
            match self.config.robot_model_assignment:
                case "homogeneous":
                    self.models[robot] = models[0]
                case "round_robin":
                    self.models[robot] = models[number % len(models)]
                case "random":
                    self.models[robot] = stream.choice(models)

    def cliques_led_by(self, robot):
        later = [other for other in self.robots if other > robot and (robot, other) in self.links]
        teams = [(robot, *rest) for size in range(4) for rest in combinations(later, size)]
        return [team for team in teams if self.links.issuperset(combinations(team, 2))]

    def base(self, robot):
        row, column = robot
        return column * self.config.cell_spacing, row * self.config.cell_spacing

    def shelf_point(self, shelf):
        return self.base((shelf, -0.5))

    def delivery_point(self, robot):
        return self.base((robot[0], self.config.N))

    def centre(self, robots):
        return centroid([self.base(robot) for robot in robots])

    def reaches(self, robot, point):
        return distance(point, self.base(robot)) <= self.models[robot].reach_radius + 1e-9

    def reach_margin(self, robot, point):
        return self.models[robot].reach_radius - distance(point, self.base(robot))

    def usable(self, robot, direction):
        pair = robot, toward(robot, direction)
        return pair in self.links and all(self.reaches(each, self.centre(pair)) for each in pair)

    def work_point(self, robot, centre, roles):
        """The target of one member of a team; `roles` has the role of every member."""
        offset, (cx, cy), (bx, by) = self.config.role_target_offset, centre, self.base(robot)
        if len(roles) == 1 or offset == 0:
            return centre
        length = math.hypot(bx - cx, by - cy)
        if length > 1e-12:
            return cx + offset * (bx - cx) / length, cy + offset * (by - cy) / length
        rank = sorted(roles, key=lambda member: (roles[member], member)).index(robot)
        angle = -math.pi / 2 + 2 * math.pi * rank / len(roles)
        return cx + offset * math.cos(angle), cy + offset * math.sin(angle)

    def pose(self, robot, point):
        """The bearing and extension of an arm whose tip is at `point`."""
        bx, by = self.base(robot)
        dx, dy = point[0] - bx, point[1] - by
        bearing = math.atan2(dy, dx) if abs(dx) + abs(dy) > 1e-12 else 0.0
        return bearing, min(
            math.pi, math.hypot(dx, dy) / self.models[robot].reach_radius * (math.pi / 2)
        )

    def travel(self, robot, tip, target):
        before, after = self.pose(robot, tip), self.pose(robot, target)
        turn = max(abs(new - old) for old, new in zip(before, after, strict=True))
        return max(
            math.ceil(distance(target, tip) / max(1e-6, self.models[robot].speed)),
            math.ceil(turn / max(1e-6, self.models[robot].joint_speed)),
        )
