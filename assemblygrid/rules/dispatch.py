"""List the raw tokens that wait to be picked, in the order of the cell's dispatch rule."""

from assembly_suite.jit import copy_into, kernel
from assemblygrid.limits import MAX_TOKENS
from assemblygrid.state import Product, World
from assemblygrid.tables.cell import CRITICAL_RATIO, EDD, FIFO, QUEUE_BALANCING, SPT, Cell


@kernel
def _bottleneck_priority(cell: Cell, product: Product) -> int:
    recipe = cell.recipes[product.recipe]
    heaviest = 0
    for k in range(recipe.operation_count):
        operation = cell.operations[recipe.first_operation + k]
        if not product.complete & operation.bit:
            heaviest = max(heaviest, operation.kappa * operation.tail)
    return -heaviest if heaviest else 999


@kernel
def _lowest_stock(cell: Cell, world: World, slot: int) -> int:
    product = world.products[slot]
    recipe = cell.recipes[product.recipe]
    lowest = 10**9
    for k in range(recipe.raw_count):
        token = cell.tokens[cell.raw_tokens[recipe.first_raw + k]]
        if not product.picked & token.bit:
            lowest = min(lowest, world.stock[world.source_bins[slot, token.place]])
    return lowest


@kernel
def _priority(cell: Cell, world: World, slot: int) -> float:
    product = world.products[slot]
    if cell.pick_order == FIFO:
        return float(product.released)
    if cell.pick_order == EDD:
        return float(product.due)
    if cell.pick_order == SPT:
        return float(product.work_left)
    if cell.pick_order == CRITICAL_RATIO:
        return (product.due - world.t) / max(1, product.work_left)
    if cell.pick_order == QUEUE_BALANCING:
        return float(_lowest_stock(cell, world, slot))
    return float(_bottleneck_priority(cell, product))


@kernel
def _make_room(world: World, priority: float, text_rank: int) -> int:
    """Shift later orders up, and return the place for a new one."""
    place = world.order_count
    while place > 0:
        before = world.orders[place - 1]
        if before.priority < priority or (
            before.priority == priority and before.text_rank < text_rank
        ):
            break
        copy_into(world.orders[place], before)
        place -= 1
    world.order_count += 1
    return place


@kernel
def _add_orders(cell: Cell, world: World, slot: int) -> None:
    product = world.products[slot]
    recipe = cell.recipes[product.recipe]
    priority = _priority(cell, world, slot)
    for k in range(recipe.raw_count):
        row = cell.raw_tokens[recipe.first_raw + k]
        token = cell.tokens[row]
        source = world.source_bins[slot, token.place]
        if not product.claimed & token.bit and world.stock[source] > 0:
            text_rank = product.text_rank * MAX_TOKENS + token.text_rank
            order = world.orders[_make_room(world, priority, text_rank)]
            order.priority, order.text_rank = priority, text_rank
            order.slot, order.token = slot, row
            order.bin, order.shelf = source, cell.bins[source].shelf


@kernel
def list_orders(cell: Cell, world: World) -> None:
    world.order_count = 0
    for rank in range(world.wip):
        product = world.products[world.live[rank]]
        if product.claimed != cell.recipes[product.recipe].raw_bits:
            _add_orders(cell, world, world.live[rank])
