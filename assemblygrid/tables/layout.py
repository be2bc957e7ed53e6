"""Tables of the floor: where robots stand, who is linked, and which teams can form."""

from itertools import combinations
from typing import Any

from assemblygrid.actions import COLUMN_STEP, NONE, ROW_STEP
from assemblygrid.description.config import Config
from assemblygrid.limits import MAX_TEAM
from assemblygrid.tables.names import suffix, team_text, text_ranks


def layout_tables(config: Config) -> dict[str, Any]:
    stations = [_station(config, robot) for robot in range(config.robot_count)]
    teams = _cliques([station["neighbours"] for station in stations])
    texts = [team_text(members, config.N) for members in teams]
    return {
        "stations": stations,
        "teams": [
            {"size": len(members), "members": members, "text_rank": rank, "text": suffix(text)}
            for members, text, rank in zip(teams, texts, text_ranks(texts), strict=True)
        ],
        "teams_with": _teams_with(teams, config.robot_count),
    }


def _station(config: Config, robot: int) -> dict[str, Any]:
    row, column = divmod(robot, config.N)
    return {
        "row": row,
        "column": column,
        "base": {"x": column * config.cell_spacing, "y": row * config.cell_spacing},
        "neighbours": [
            robot + down * config.N + right if _linked(config, row, column, down, right) else NONE
            for down, right in zip(ROW_STEP, COLUMN_STEP, strict=True)
        ],
        "row_fraction": row / max(1, config.M - 1),
        "column_fraction": column / max(1, config.N - 1),
    }


def _linked(config: Config, row: int, column: int, down: int, right: int) -> bool:
    if not (0 <= row + down < config.M and 0 <= column + right < config.N):
        return False
    if config.topology == "moore" or not down:
        return True
    if config.topology == "von_neumann":
        return not right
    # The line is a snake that turns at the east end of even rows and the west end of odd ones.
    turn = 0 if min(row, row + down) % 2 else config.N - 1
    return not right and column == turn


def _cliques(neighbours: list[list[int]]) -> list[list[int]]:
    cliques = []
    for first, around in enumerate(neighbours):
        later = sorted(robot for robot in around if robot > first)
        for count in range(MAX_TEAM):
            for rest in combinations(later, count):
                if all(b in neighbours[a] for a, b in combinations(rest, 2)):
                    cliques.append([first, *rest])
    return sorted(cliques)


def _teams_with(teams: list[list[int]], robot_count: int) -> list[list[dict[str, Any]]]:
    lists: list[list[list[int]]] = [[[] for _ in range(MAX_TEAM)] for _ in range(robot_count)]
    for team, members in enumerate(teams):
        for member in members:
            for up_to_size in lists[member][len(members) - 1 :]:
                up_to_size.append(team)
    return [[{"count": len(found), "teams": found} for found in by_size] for by_size in lists]
