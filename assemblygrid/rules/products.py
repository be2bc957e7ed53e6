"""Products and shelves: release, delivery, restocking, and the dispatch order of raw tokens."""

import math

from assembly_suite.jit import clear, copy_into, kernel
from assemblygrid.limits import MAX_TOKENS
from assemblygrid.rules.stream import draw_index, draw_uniform
from assemblygrid.state import Item, Product, World
from assemblygrid.tables.cell import (
    CRITICAL_RATIO,
    EDD,
    FIFO,
    QUEUE_BALANCING,
    SPT,
    Cell,
    Operation,
)

_TOP_DIGIT = 11**9  # ids have up to ten digits


@kernel
def is_live(world: World, item: Item) -> bool:
    """Whether an item's product is undelivered. An item can be left over when it is delivered."""
    return world.products[item.slot].id == item.product


@kernel
def name_item(item: Item, world: World, slot: int, token: int) -> None:
    """Make `item` a token of the product in `slot`."""
    product = world.products[slot]
    item.token, item.slot, item.product, item.mass = token, slot, product.id, product.mass


@kernel
def _text_rank(product_id: int) -> int:
    """Order ids as their text followed by ":", which sorts after every digit: 0, 10, 11, 1, 2."""
    rank = 11 * _TOP_DIGIT - 1  # base 11, all colons
    while True:  # push the digits in at the top, the last one first
        rank = (product_id % 10) * _TOP_DIGIT + rank // 11
        product_id //= 10
        if product_id == 0:
            return rank


@kernel
def work_left(cell: Cell, product: Product) -> int:
    """Process ticks still to do, taking the shortest route at every open choice."""
    recipe = cell.recipes[product.recipe]
    ticks = 0
    for k in range(recipe.operation_count):
        operation = cell.operations[recipe.first_operation + k]
        if not (operation.in_exclusive_group or product.complete & operation.bit):
            ticks += operation.duration
    for k in range(recipe.group_count):
        group = cell.groups[recipe.first_group + k]
        if group.exclusive and not product.complete & group.members:
            ticks += group.shortest
    return ticks


@kernel
def productive_weight(cell: Cell, world: World, product: Product, operation: Operation) -> float:
    """The worth of running an operation now, by its criticality, urgency and value."""
    slack = (product.due - world.t) / max(1, product.work_left + cell.deliver_duration)
    urgency = min(3.0, max(1.0, 2.0 - slack))
    return max(1e-6, operation.weight * urgency * cell.recipes[product.recipe].value)


@kernel
def _release(cell: Cell, world: World) -> None:
    """The order of these draws is part of an instance."""
    stream, slot = world.generation[0], world.live[world.wip]
    product = world.products[slot]
    clear(product)
    product.id = world.totals.released
    product.text_rank = _text_rank(product.id)
    product.recipe = cell.recipe_draws[draw_index(stream, len(cell.recipe_draws))]
    recipe = cell.recipes[product.recipe]
    for k in range(recipe.raw_count):
        token = cell.tokens[cell.raw_tokens[recipe.first_raw + k]]
        world.source_bins[slot, token.place] = token.first_bin + draw_index(stream, token.bin_count)
    product.mass = draw_uniform(stream, cell.least_mass, cell.most_mass)
    slack = draw_uniform(stream, cell.least_slack, cell.most_slack)
    product.released = world.t
    product.due = world.t + math.ceil(slack * recipe.flow_time_bound)
    product.work_left = work_left(cell, product)
    world.totals.released += 1
    world.wip += 1


@kernel
def offer_product(cell: Cell, world: World) -> None:
    """Release a product if there is room. An offer to a full cell is lost, and draws nothing."""
    if cell.batch_mode and world.totals.released >= cell.batch_size:
        return
    world.totals.offered += 1
    if world.wip < cell.max_wip:
        _release(cell, world)


@kernel
def deliver_product(cell: Cell, world: World, slot: int) -> None:
    """Count a product as delivered, and free its slot."""
    product, events = world.products[slot], world.events
    world.flow_times[events.deliveries] = world.t - product.released
    events.deliveries += 1
    events.tardiness += max(0, world.t - product.due)
    events.value += cell.recipes[product.recipe].value
    world.totals.last_delivery = world.t
    product.id = -1
    world.wip -= 1
    for rank in range(world.wip):  # carry the slot to the end of the live ones
        if world.live[rank] == slot:
            world.live[rank], world.live[rank + 1] = world.live[rank + 1], slot


@kernel
def restock(cell: Cell, world: World) -> None:
    """Add a unit to each bin that is not full."""
    for k in range(len(world.stock)):
        world.stock[k] = min(cell.shelf_cap, world.stock[k] + 1)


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
    """Fill `world.orders` with the raw tokens that wait to be picked, in dispatch order."""
    world.order_count = 0
    for rank in range(world.wip):
        product = world.products[world.live[rank]]
        if product.claimed != cell.recipes[product.recipe].raw_bits:
            _add_orders(cell, world, world.live[rank])
