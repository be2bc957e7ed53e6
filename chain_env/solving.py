"""Solve a box or a lock, and say what makes it hard."""

from collections.abc import Iterator
from dataclasses import replace

from assembly_suite.tools import Call
from chain_env.budget import SearchBudgetError
from chain_env.drawing import Pixels
from chain_env.interlock import drawing as lock_drawing
from chain_env.interlock import solver as lock_solver
from chain_env.interlock import tools as lock_tools
from chain_env.interlock.lock import Lock
from chain_env.interlock.planning import spread
from chain_env.stacking import drawing, planning, tools
from chain_env.stacking.boards import Boards, Rules, StackingCapacity
from chain_env.stacking.packing import DEFAULT_BUDGET, Budget, count_packings, packings
from chain_env.stacking.puzzle import Puzzle, box_name

COUNTING_BUDGET = 100_000_000  # about half a minute


def find_solution(
    puzzle: Puzzle | Lock, budget: int | None
) -> tuple[list[Call], Iterator[Pixels]] | None:
    """The tool calls that solve a puzzle and the frames of their film, or None if none do."""
    return _open(puzzle, budget) if isinstance(puzzle, Lock) else _fill(puzzle, budget)


def describe_difficulty(puzzle: Puzzle | Lock, budget: int | None) -> Iterator[str]:
    """Lines on what makes a puzzle hard, each as soon as its search has ended."""
    return _lock_facts(puzzle, budget) if isinstance(puzzle, Lock) else _box_facts(puzzle, budget)


def _open(lock: Lock, budget: int | None) -> tuple[list[Call], Iterator[Pixels]] | None:
    analysis = _analyse_lock(lock, budget)
    if not analysis.disassemblable:
        return None
    frames = lock_drawing.film(lock.pieces, spread(lock.pieces, analysis.plan))
    return [lock_tools.call_for(move) for move in analysis.plan], frames


def _analyse_lock(lock: Lock, budget: int | None) -> lock_solver.Analysis:
    return lock_solver.analyse_burr(
        lock.pieces, budget=lock_solver.DEFAULT_BUDGET if budget is None else budget
    )


def _fill(puzzle: Puzzle, budget: int | None) -> tuple[list[Call], Iterator[Pixels]] | None:
    boards = Boards(1, StackingCapacity.of(puzzle), Rules(max_steps=len(puzzle.pieces)))
    boards.load(0, puzzle)
    steps = planning.reference_plan(boards, Budget(DEFAULT_BUDGET if budget is None else budget))
    return (
        ([tools.call_for(step) for step in steps], drawing.film(puzzle, steps)) if steps else None
    )


def _lock_facts(lock: Lock, budget: int | None) -> Iterator[str]:
    analysis = _analyse_lock(lock, budget)
    yield f"level: {'none, it never opens' if analysis.level is None else analysis.level}"
    yield f"moves to each removal: {'.'.join(map(str, analysis.stages)) or 'none'}"
    yield f"comes apart completely: {'yes' if analysis.disassemblable else 'no'}"
    yield f"reference steps: {len(analysis.plan) if analysis.disassemblable else 'none'}"
    yield f"configurations searched: {analysis.configurations:,}"


def _box_facts(puzzle: Puzzle, budget: int | None) -> Iterator[str]:
    nodes = Budget(COUNTING_BUDGET if budget is None else budget)
    yield f"box: {box_name(puzzle.box)}"
    first = next(packings(puzzle.box, puzzle.pieces, nodes), None)
    if first is None:
        yield "packings: 0"
        return
    yield f"nodes to the first packing: {nodes.spent:,}"
    solution = planning.solve(replace(puzzle, solution=puzzle.solution or first), nodes)
    yield f"linear assembly: {'yes' if solution and solution.order else 'none found'}"
    try:
        yield f"packings: {count_packings(puzzle.box, puzzle.pieces, budget=nodes.nodes):,}"
    except SearchBudgetError as error:
        yield f"packings: not counted. {error}"
