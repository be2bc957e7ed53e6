"""Pieces that the observations have in common."""

from typing import Any

from numpy.typing import NDArray

from assembly_suite.jit import kernel
from assemblygrid.state import Activity, Order, World
from assemblygrid.tables.cell import Cell, Label


@kernel
def clip(value: float) -> float:
    return min(1.0, max(0.0, value))


@kernel
def wipe(table: NDArray[Any]) -> None:
    """Zero a contiguous table. As one loop, this compiles to a single memset."""
    values = table.flat
    for index in range(table.size):
        values[index] = 0


@kernel
def product_feature(product_id: int) -> float:
    return (product_id & 255) / 255


@kernel
def stock_feature(cell: Cell, world: World, order: Order) -> float:
    return world.stock[order.bin] / max(1, cell.shelf_cap)


@kernel
def margin_feature(plan: Activity) -> float:
    return clip((plan.reach_margin + 0.5) / 3.5)


@kernel
def role_label(cell: Cell, plan: Activity, member: int) -> Label:
    k = 0
    while plan.moves[k].robot != member:
        k += 1
    return cell.roles[plan.moves[k].role].label
