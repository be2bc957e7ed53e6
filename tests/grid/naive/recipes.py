"""Recipes, the products made from them, and what follows from the order of their operations."""

from dataclasses import dataclass, field


@dataclass(eq=False)
class Operation:
    id: str
    kind: str
    inputs: list
    output: str
    kappa: int
    duration: int
    kappa_max: int | None = None
    predecessors: list = ()
    predecessor_any: list = ()
    predecessor_any_inclusive: list = ()
    roles: list = ()
    role_inputs: dict = field(default_factory=dict)
    role_tools: dict = field(default_factory=dict)
    role_skills: dict = field(default_factory=dict)
    resources: list = ()
    productive_weight: float = 1.0

    def __post_init__(self):
        self.kappa_max = self.kappa_max or self.kappa
        self.roles = self.roles or [f"role_{k}" for k in range(self.kappa_max)]

    @property
    def needs(self):
        """Groups of which one member must be complete. An AND predecessor is a group of one."""
        plain = [[name] for name in self.predecessors]
        return [*plain, *self.predecessor_any, *self.predecessor_any_inclusive]

    def skill(self, role):
        return self.role_skills.get(role, self.kind)


class Recipe:
    def __init__(self, document):
        self.id = document["id"]
        self.raw_tokens = document["raw_tokens"]
        self.final_token = document["final_token"]
        self.value = document.get("product_value", 1.0)
        self.operations = {each["id"]: Operation(**each) for each in document["operations"]}
        self.xor_groups = [
            group for operation in self.operations.values() for group in operation.predecessor_any
        ]

    def in_passes(self):
        taken = []
        for operation in list(self.operations.values()) * len(self.operations):
            ids = {each.id for each in taken}
            if operation not in taken and all(ids.intersection(g) for g in operation.needs):
                taken.append(operation)
        return taken

    def rivals(self, name):
        return {member for group in self.xor_groups if name in group for member in group} - {name}

    def successors(self, name):
        return [
            later.id
            for later in self.operations.values()
            if any(name in group for group in later.needs)
        ]

    def earliest_finish(self, name):
        operation = self.operations[name]
        waits = [min(map(self.earliest_finish, group)) for group in operation.needs]
        return operation.duration + max(waits, default=0)

    def critical_path(self):
        last = [name for name in self.operations if not self.successors(name)]
        return max(map(self.earliest_finish, last))

    def tail(self, name):
        return self.operations[name].duration + max(
            map(self.tail, self.successors(name)), default=0
        )


@dataclass(eq=False)
class Product:
    id: int
    recipe: Recipe
    source_shelf: dict
    mass: float
    release_tick: int
    due_tick: int
    delivery_tick: int | None = None
    claimed: set = field(default_factory=set)
    picked: set = field(default_factory=set)
    running: set = field(default_factory=set)
    complete: set = field(default_factory=set)
    closed: set = field(default_factory=set)

    @property
    def flow_time(self):
        return self.delivery_tick - self.release_tick

    @property
    def tardiness(self):
        return max(0, self.delivery_tick - self.due_tick)

    def incomplete(self):
        return [each for each in self.recipe.in_passes() if each.id not in self.complete]

    def remaining_work(self):
        groups, operations = self.recipe.xor_groups, self.recipe.operations
        plain = [each for each in self.incomplete() if not any(each.id in g for g in groups)]
        undecided = [group for group in groups if self.complete.isdisjoint(group)]
        return sum(operation.duration for operation in plain) + sum(
            min(operations[name].duration for name in group) for group in undecided
        )
