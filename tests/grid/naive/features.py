"""The paper's observation of a robot and the global state, as lists of numbers."""

import math

from tests.grid.naive.layout import toward
from tests.grid.naive.options import OPERATION_SLOTS, PICK_SLOTS, shown_support


def clip(value):
    return min(1, max(0, value))


def code(text):
    value = 0
    for character in text:
        value = (value * 131 + ord(character)) % 1009
    return value / 1008


def pid(product):
    return product.id % 256 / 255


def place(cell, robot):
    return [robot[0] / max(1, cell.config.M - 1), robot[1] / max(1, cell.config.N - 1)]


def padded(blocks, count, width):
    return [value for block in blocks for value in block] + [0] * width * (count - len(blocks))


def observation(cell, options, robot):
    picks = [pick_slot(cell, pick) for pick in options.picks[robot]]
    operations = [operation_slot(cell, robot, each) for each in options.operations[robot]]
    return [
        *status(cell, robot),
        robot in cell.votes,
        code(cell.votes.get(robot, "")),
        *place(cell, robot),
        cell.t / (1 + cell.t),
        *(value for d in range(8) for value in neighbour(cell, robot, toward(robot, d))),
        len(picks) / PICK_SLOTS,
        len(operations) / OPERATION_SLOTS,
        *padded(picks, PICK_SLOTS, 6),
        *padded(operations, OPERATION_SLOTS, 20),
    ]


def status(cell, robot):
    hand = [1, 0, 0, 0, 0]
    if robot in cell.held:
        product, token = cell.held[robot]
        hand = [0, *token_class(product.recipe, token), pid(product)]
    return [*hand, not cell.is_free(robot), robot in cell.down_until]


def token_class(recipe, token):
    """Raw, intermediate or final."""
    if token == recipe.final_token:
        return [0, 0, 1]
    return [1, 0, 0] if token in recipe.raw_tokens else [0, 1, 0]


def neighbour(cell, robot, other):
    if (robot, other) not in cell.layout.links:
        return [0] * 10
    return [*status(cell, other), *map(code, labels(cell, other)), 1]


def labels(cell, robot):
    """The `op` and `role` that neighbours see."""
    activity = cell.activity_of(robot)
    if activity is None:
        return "", ""
    if activity.kind == "operation":
        return activity.operation.kind, activity.roles[robot]
    if activity.kind == "handoff":
        return "handoff_send" if robot == activity.members[0] else "handoff_receive", ""
    return "pick" if activity.kind == "pick" else "deliver", ""


def pick_slot(cell, pick):
    shelf = pick.product.source_shelf[pick.token]
    return [
        1,
        code(pick.token),
        code(pick.product.recipe.id),
        shelf / max(1, cell.config.M - 1),
        clip(cell.stock[shelf, pick.token] / max(1, cell.config.shelf_cap)),
        pid(pick.product),
    ]


def operation_slot(cell, robot, candidate):
    team = candidate.members
    return [
        1,
        candidate.operation.kappa / 4,
        len(team) / 4,
        code(candidate.operation.kind),
        code(candidate.roles[robot]),
        pid(candidate.product),
        code(candidate.operation.id),
        code(candidate.key),
        code(candidate.product.recipe.id),
        clip(candidate.duration / 30),
        clip((candidate.reach_margin + 0.5) / 3.5),
        clip(shown_support(cell, candidate)),
        *(clip((member[axis] - robot[axis] + 1) / 2) for member in team for axis in (0, 1)),
        *[0.5, 0.5] * (4 - len(team)),
    ]


def global_state(cell):
    operations = [each for recipe in cell.recipes for each in recipe.operations.values()]
    raw = {token for recipe in cell.recipes for token in recipe.raw_tokens}
    names = sorted({operation.id for operation in operations})
    tokens = sorted(raw | {operation.output for operation in operations})
    products = [product_block(cell, product, names, tokens) for product in cell.undelivered()]
    return [
        *(value for robot in cell.layout.robots for value in robot_block(cell, robot)),
        *padded(products, cell.config.max_wip, 6 + len(names) + 3 * len(tokens)),
        *map(clip, totals(cell)),
    ]


def robot_block(cell, robot):
    hand = [0, 0, 0]
    if robot in cell.held:
        product, token = cell.held[robot]
        hand = [1, product.id % 32 / 31, code(token)]
    bearing, extension = cell.layout.pose(robot, cell.tips[robot])
    joints = [bearing, extension, -0.35 * bearing, 0.25 * bearing, 0, 0]
    model = cell.layout.models[robot]
    return [
        *place(cell, robot),
        *hand,
        not cell.is_free(robot),
        robot in cell.down_until,
        *(clip((joint + math.pi) / (2 * math.pi)) for joint in joints),
        clip(model.reach_radius / 3),
        clip(model.payload / 25),
        clip(model.speed / 3),
        clip(model.clearance / 0.5),
        clip(model.joint_speed / 3),
        robot in cell.votes,
    ]


def product_block(cell, product, names, tokens):
    stages = dict.fromkeys(product.running, 0.5) | dict.fromkeys(product.complete, 1)
    holders = [cell.holder(product, token) for token in tokens]
    return [
        1,
        cell.recipes.index(product.recipe) / max(1, len(cell.recipes) - 1),
        clip((cell.t - product.release_tick) / cell.config.horizon_T),
        clip(product.mass / 25),
        len(product.picked) / len(product.recipe.raw_tokens),
        product.delivery_tick is not None,
        *(stages.get(name, 0) for name in names),
        *(value for robot in holders for value in ([1, *place(cell, robot)] if robot else [0] * 3)),
    ]


def totals(cell):
    config, robots = cell.config, len(cell.layout.robots)
    return [
        cell.t / config.horizon_T,
        len(cell.undelivered()) / max(1, config.max_wip),
        len(cell.delivered()) / config.batch_Z,
        len(cell.products) / (config.batch_Z + config.max_wip),
        len(cell.operations()) / robots,
        len(cell.proposals) / robots,
    ]
