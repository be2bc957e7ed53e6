"""Products and shelves: release, restocking, and how urgent the work on a product is."""

import math

from assembly_suite.jit import clear, kernel
from assemblygrid.rules.stream import draw_index, draw_uniform
from assemblygrid.state import Item, Product, World
from assemblygrid.tables.cell import Cell, Operation

_TOP_DIGIT = 11**9  # ids have up to ten digits


@kernel
def is_live(world: World, item: Item) -> bool:
    """False for an item that was left over when its product was delivered."""
    return world.products[item.slot].id == item.product


@kernel
def name_item(item: Item, world: World, slot: int, token: int) -> None:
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
    """A release chance. One that finds the cell full is lost, and draws nothing."""
    if cell.batch_mode and world.totals.released >= cell.batch_size:
        return
    world.totals.offered += 1
    if world.wip < cell.max_wip:
        _release(cell, world)


@kernel
def deliver_product(cell: Cell, world: World, slot: int) -> None:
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
    for k in range(len(world.stock)):
        world.stock[k] = min(cell.shelf_cap, world.stock[k] + 1)
