"""What happens between two decisions: activities end, stock is lost and robots break down."""


def end(cell, activity):
    cell.running.remove(activity)
    for robot, (_, target) in activity.segments.items():
        cell.tips[robot] = target
        if cell.config.skill_mode == "learning":
            learn(cell, robot, activity)
    (fail if activity.fails else complete)(cell, activity)


def learn(cell, robot, activity):
    skill = "deliver" if activity.kind == "delivery" else activity.kind
    if activity.operation:
        skill = activity.operation.skill(activity.roles[robot])
    level = cell.skills[robot].get(skill, cell.config.skill_initial_level)
    level += cell.config.skill_learning_rate * ((not activity.fails) - level)
    cell.skills[robot][skill] = min(1, max(0, level))


def fail(cell, activity):
    product = activity.product
    if activity.kind == "pick":
        source = product.source_shelf[activity.token], activity.token
        cell.stock[source] = min(cell.config.shelf_cap, cell.stock[source] + 1)
        product.claimed.remove(activity.token)
    elif activity.kind == "operation":
        product.running.remove(activity.operation.id)


def complete(cell, activity):
    match activity.kind, activity.members:
        case "pick", [robot]:
            cell.held[robot] = activity.product, activity.token
            activity.product.picked.add(activity.token)
        case "handoff", [sender, receiver]:
            cell.held[receiver] = cell.held.pop(sender)
        case "delivery", [robot]:
            del cell.held[robot]
            activity.product.delivery_tick = cell.t
        case "operation", _:
            complete_operation(cell, activity)


def complete_operation(cell, activity):
    product, operation, team = activity.product, activity.operation, activity.members
    product.running.remove(operation.id)
    product.complete.add(operation.id)
    for robot in team:
        cell.held.pop(robot, None)
    heirs = [robot for robot in team if activity.roles[robot] in operation.role_inputs] or team
    heir = min(heirs, key=lambda robot: (-robot[1], robot[0]))
    cell.held[heir] = product, operation.output


def lose_stock(cell):
    chance = cell.config.stockout_prob
    for source, units in cell.stock.items():
        if chance > 0 and units > 0 and cell.execution.random() < chance:
            cell.stock[source] -= 1


def break_robots(cell):
    """Returns how many broke down."""
    chance = cell.config.robot_failure_prob
    cell.down_until = {robot: t for robot, t in cell.down_until.items() if t > cell.t}
    exposed = [r for r in cell.layout.robots if cell.is_free(r) and r not in cell.votes]
    broken = [robot for robot in exposed if chance > 0 and cell.execution.random() < chance]
    if cell.config.repair_duration:
        cell.down_until |= dict.fromkeys(broken, cell.t + cell.config.repair_duration)
    return len(broken)
