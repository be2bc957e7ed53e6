"""Upper bounds on the lists of a state, whatever the robots do. They size a world's pools."""

from dataclasses import dataclass
from typing import Self

from assemblygrid.actions import OPERATION_SLOTS, PICK_SLOTS
from assemblygrid.description.blueprint import Blueprint
from assemblygrid.description.recipe import Operation

# For k given robots, the most cliques of 1, 2, 3 and 4 robots that contain them all.
_CLIQUES_CONTAINING = {1: (1, 8, 12, 4), 2: (0, 1, 4, 2), 3: (0, 0, 1, 1), 4: (0, 0, 0, 1)}


@dataclass(frozen=True)
class Bounds:
    unclaimed_tokens: int  # in the cell
    tasks: int
    candidates: int
    pick_options: int  # of one robot
    operation_options: int

    @classmethod
    def of(cls, blueprint: Blueprint) -> Self:
        wip, robots = blueprint.config.max_wip, blueprint.config.robot_count
        recipes = [recipe.operations for recipe in blueprint.recipes]
        unclaimed = wip * max(len(recipe.raw_tokens) for recipe in blueprint.recipes)
        teams = max(sum(_teams_in_cell(step, robots) for step in steps) for steps in recipes)
        as_helper = wip * max(sum(map(_teams_of_a_helper, steps)) for steps in recipes)
        as_holder = max(
            sum(_teams(step, _holders(step)) for step in steps if token in step.inputs)
            for recipe, steps in zip(blueprint.recipes, recipes, strict=True)
            for token in recipe.tokens
        )
        return cls(
            unclaimed_tokens=unclaimed,
            tasks=wip * max(map(len, recipes)),
            # Any more would not fit the robots' slots. Those of the newest products are left out.
            candidates=min(wip * teams, robots * OPERATION_SLOTS),
            pick_options=min(unclaimed, PICK_SLOTS),
            operation_options=min(max(as_helper, as_holder), OPERATION_SLOTS),
        )


def _holders(step: Operation) -> int:
    return len(step.distinct_inputs)


def _teams(step: Operation, given_members: int) -> int:
    by_size = _CLIQUES_CONTAINING.get(given_members, ())
    return sum(by_size[step.kappa - 1 : step.largest_team])


def _teams_of_a_helper(step: Operation) -> int:
    return _teams(step, _holders(step) + 1)


def _teams_in_cell(step: Operation, robots: int) -> int:
    return _teams(step, _holders(step)) if step.inputs else robots * _teams(step, 1)
