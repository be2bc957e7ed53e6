"""What the robots may do in a state: pick options, candidates and masks."""

from tests.grid.naive.activities import add_noise, plan_operation, plan_pick, within_reach

IDLE, DELIVER, PICK, SEND, RECEIVE, VOTE, ACTION_COUNT = 0, 1, 2, 34, 42, 50, 114
PICK_SLOTS, OPERATION_SLOTS = 32, 64


class TooManyCandidatesError(Exception):
    """More than all robots' slots could show. The simulator lists only some; the twin gives up."""


class Options:
    """The lists of one state. They stay as they are while the tick changes the cell."""

    def __init__(self, cell):
        self.logically_ready = logically_ready(cell)
        staffed = [
            add_noise(cell, plan_operation(cell, product, operation, roles))
            for product, operation in self.logically_ready
            if operation.id not in product.closed
            for roles in teams(cell, product, operation)
        ]
        self.candidates = {each.key: each for each in staffed if within_reach(cell, each)}
        self.geometry_rejections = len(staffed) - len(self.candidates)
        if len(self.candidates) > OPERATION_SLOTS * len(cell.layout.robots):
            raise TooManyCandidatesError
        self.picks, self.operations, self.legal, self.hidden = {}, {}, {}, 0
        for robot in cell.layout.robots:
            picks = pick_options(cell, robot)
            operations = operation_options(cell, robot, self.candidates)
            self.hidden += len(picks[PICK_SLOTS:]) + len(operations[OPERATION_SLOTS:])
            picks = self.picks[robot] = picks[:PICK_SLOTS]
            operations = self.operations[robot] = operations[:OPERATION_SLOTS]
            self.legal[robot] = sorted([IDLE, *legal_actions(cell, robot, picks, operations)])


def pick_options(cell, robot):
    if not cell.is_free(robot) or robot in cell.held or robot in cell.votes:
        return []
    if not cell.is_skilled(robot, "pick"):
        return []
    picks = [
        plan_pick(cell, robot, product, token)
        for product in cell.undelivered()
        for token, shelf in product.source_shelf.items()
        if token not in product.claimed and (robot, shelf) in cell.access
        if cell.stock[shelf, token] > 0
    ]
    return sorted(picks, key=lambda pick: (priority(cell, pick.product), pick.key))


def priority(cell, product):
    match cell.pick_order:
        case "fifo":
            return product.release_tick
        case "edd":
            return product.due_tick
        case "spt":
            return product.remaining_work()
        case "critical_ratio":
            return (product.due_tick - cell.t) / max(1, product.remaining_work())
        case "bottleneck_first":
            loads = [each.kappa * product.recipe.tail(each.id) for each in product.incomplete()]
            return -max(loads) if loads else 999
        case "queue_balancing":
            wanted = product.source_shelf.keys() - product.picked
            stocks = [cell.stock[product.source_shelf[token], token] for token in wanted]
            return min(stocks, default=10**9)


def logically_ready(cell):
    return [
        (product, operation)
        for product in cell.undelivered()
        for operation in product.incomplete()
        if operation.id not in product.running
        and all(product.complete.intersection(group) for group in operation.needs)
        and all(cell.holder(product, token) for token in operation.inputs)
    ]


def teams(cell, product, operation):
    """Every team that could do an operation, reach aside, as the role of each member."""
    holders = {cell.holder(product, token) for token in operation.inputs}
    for team in cliques_in_order(cell, holders):
        if not (operation.kappa <= len(team) <= operation.kappa_max and holders.issubset(team)):
            continue
        if any(robot in cell.held for robot in set(team) - holders):
            continue
        roles = assign_roles(cell, product, operation, team)
        if roles and all(map(cell.is_free, team)) and equipped(cell, product, operation, roles):
            yield roles


def cliques_in_order(cell, holders):
    cliques = sorted(cell.layout.cliques, key=lambda team: (len(team), sorted({*team} - holders)))
    if holders:
        return cliques
    return dict.fromkeys(
        team
        for row, column in cell.layout.robots
        if cell.is_free((row, column)) and (row, column) not in cell.held
        for team in cliques
        if all(abs(i - row) <= 1 and abs(j - column) <= 1 for i, j in team)
    )


def assign_roles(cell, product, operation, team):
    roles = {cell.holder(product, token): role for role, token in operation.role_inputs.items()}
    others = [robot for robot in team if robot not in roles]
    other_roles = [role for role in operation.roles if role not in operation.role_inputs]
    if len(roles) < len(operation.role_inputs) or len(other_roles) < len(others):
        return None
    return roles | dict(zip(others, other_roles, strict=False))


def equipped(cell, product, operation, roles):
    return all(
        set(operation.role_tools.get(role, ())).issubset(cell.layout.models[robot].tools)
        and cell.is_skilled(robot, operation.skill(role))
        and (
            role not in operation.role_inputs
            or can_bear(cell, robot, product.mass / len(operation.role_inputs))
        )
        for robot, role in roles.items()
    )


def can_bear(cell, robot, mass):
    return mass <= cell.layout.models[robot].payload + 1e-9


def shown_support(cell, candidate):
    support = len(cell.voters(candidate.key)) / len(candidate.members)
    return support if cell.config.proposal_support_visible else 0


def operation_options(cell, robot, candidates):
    own = [candidate for candidate in candidates.values() if robot in candidate.members]
    return sorted(own, key=lambda candidate: (-shown_support(cell, candidate), candidate.key))


def legal_actions(cell, robot, picks, operations):
    """All but idling."""
    if not cell.is_free(robot):
        return []
    votes = {VOTE + slot: candidate.key for slot, candidate in enumerate(operations)}
    if robot in cell.votes:
        locked = cell.t < cell.lock_expiry[robot]
        return [action for action, key in votes.items() if key == cell.votes[robot] or not locked]
    usable = [direction for direction in range(8) if cell.layout.usable(robot, direction)]
    if robot not in cell.held:
        return [*votes, *range(PICK, PICK + len(picks)), *(RECEIVE + d for d in usable)]
    return [*votes, *(SEND + d for d in usable), *([DELIVER] if can_deliver(cell, robot) else [])]


def can_deliver(cell, robot):
    product, token = cell.held[robot]
    return (
        token == product.recipe.final_token
        and robot[1] == cell.config.N - 1
        and cell.layout.reaches(robot, cell.layout.delivery_point(robot))
    )
