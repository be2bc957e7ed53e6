"""Run the rules for every robot of many worlds."""

from assembly_suite.jit import entry_point, kernel
from assemblygrid.actions import FIRST_VOTE, NONE
from assemblygrid.batch.loops import Integers, Memory
from assemblygrid.observation.local import LocalView, look, view_at
from assemblygrid.rules.capacity import best_selection, find_feasible
from assemblygrid.state import World, open_world
from assemblygrid.tables.cell import open_cell
from baselines.grid.controllers.atlas import Atlas, open_atlas
from baselines.grid.controllers.local import base_rule, legal_slot, quickest_vote

GREEDY, PARALLEL_AWARE, GEOMETRY_AWARE = range(3)


@kernel
def _local_action(atlas: Atlas, view: LocalView, rule: int) -> int:
    slot = quickest_vote(view) if rule == GEOMETRY_AWARE else NONE
    return base_rule(atlas, view, rule != GREEDY) if slot == NONE else FIRST_VOTE + slot


@entry_point
def act_locally(
    cells: Memory, worlds: Memory, atlases: Memory, scratch: Memory, rule: int, actions: Integers
) -> None:
    cell, atlas, view = open_cell(cells, 0), open_atlas(atlases, 0), view_at(scratch, 0, 0)
    for index in range(len(actions)):
        for robot in range(actions.shape[1]):
            look(cell, open_world(worlds, index), robot, view)
            actions[index, robot] = _local_action(atlas, view, rule)


@kernel
def _directed_slot(world: World, view: LocalView) -> int:
    """A robot keeps its vote if it can, and otherwise joins its team of the selection."""
    slot = legal_slot(view, view.vote)
    for k in range(world.selection_size):
        if slot == NONE:
            slot = legal_slot(view, world.candidates[world.selection[k]].key)
    return slot


@entry_point
def direct_teams(cells: Memory, worlds: Memory, scratch: Memory, actions: Integers) -> None:
    """Centralized: overrule `actions` to start the heaviest set of compatible teams."""
    cell, view = open_cell(cells, 0), view_at(scratch, 0, 0)
    for index in range(len(actions)):
        world = open_world(worlds, index)
        find_feasible(cell, world)
        best_selection(cell, world, True)
        for robot in range(actions.shape[1]):
            if world.robots[robot].option_count:
                look(cell, world, robot, view)
                slot = _directed_slot(world, view)
                if slot != NONE:
                    actions[index, robot] = FIRST_VOTE + slot
