"""Draw where the inputs of an operation meet."""

from random import Random

from assemblygrid.actions import NONE
from assemblygrid.rules.teams import is_qualified
from assemblygrid.state import World
from assemblygrid.tables.cell import Cell
from baselines.grid.planner.itineraries import Meeting
from baselines.grid.planner.sequences import Work

Place = tuple[float, float]  # row, column
ATTEMPTS = 12  # to find holders with the right tools


def draw_meeting(
    cell: Cell, world: World, work: Work, near: Place, spread: float, rng: Random
) -> Meeting:
    """It may still prove impossible: booking it is the test."""
    for _ in range(ATTEMPTS):
        row = min(max(round(rng.gauss(near[0], spread)), 0), cell.rows - 1)
        column = min(max(round(rng.gauss(near[1], spread)), 0), cell.columns - 1)
        spots = _spots_around(cell, row * cell.columns + column, len(work.inputs), rng)
        meeting = Meeting(rng.randrange(len(work.inputs)), spots)
        if _has_holders(cell, world, work, meeting):
            break
        spread *= 1.2
    return meeting


def _spots_around(cell: Cell, robot: int, inputs: int, rng: Random) -> tuple[int, ...]:
    """All but one member of a team of `robot`, so that the carrier has a place beside them."""
    if inputs == 2:
        return (robot,)
    around = cell.teams_with[robot, inputs - 1]
    teams = [cell.teams[around.teams[k]] for k in range(around.count)]
    teams = [team for team in teams if team.size == inputs]
    if not teams:
        return (robot,) * (inputs - 1)
    members = rng.choice(teams).members
    return tuple(int(members[k]) for k in rng.sample(range(inputs), inputs - 1))


def _has_holders(cell: Cell, world: World, work: Work, meeting: Meeting) -> bool:
    roles = [role for k, role in enumerate(work.holder_roles) if k != meeting.carrier]
    return all(
        role == NONE or is_qualified(cell, world, spot, role)
        for spot, role in zip(meeting.spots, roles, strict=True)
    )
