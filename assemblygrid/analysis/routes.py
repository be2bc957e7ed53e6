"""The orders in which one product's operations can run, leaving aside where its items are."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from assemblygrid.description.recipe import Operation, Recipe, rivals

MOST_STATES = 5_000

Done = frozenset[str]  # the complete operations, from which the tokens follow


class TooManyRoutesError(Exception):
    """Raised when the search of routes passes `MOST_STATES`."""


@dataclass(frozen=True)
class Bans:
    """What a cell rules out, each with the reason as a sentence."""

    operations: dict[str, str] = field(default_factory=dict)
    raw_tokens: dict[str, str] = field(default_factory=dict)


def listed(names: Iterable[str]) -> str:
    """Quote names and join them, as in `'a', 'b' and 'c'`."""
    *first, last = map(repr, names)
    return f"{', '.join(first)} and {last}" if first else last


class Routes:
    """A search over the orders in which a recipe's operations can run.

    Operations that overlap could as well run in order of starting, so sequences suffice.
    """

    def __init__(self, recipe: Recipe, bans: Bans) -> None:
        self.recipe, self.bans = recipe, bans
        self.steps = {step.id: step for step in recipe.operations}
        self.rivals = {step.id: rivals(recipe, step) for step in recipe.operations}
        self.raw = Counter(token for token in recipe.raw_tokens if token not in bans.raw_tokens)
        users = Counter(token for step in recipe.operations for token in set(step.inputs))
        self.harmless = {  # running one of these takes nothing from any other
            step.id
            for step in recipe.operations
            if not self.rivals[step.id] and all(users[token] == 1 for token in step.inputs)
        }

    def finishes(self, done: Done) -> bool:
        """Whether these operations have made the final token."""
        return any(self.steps[name].output == self.recipe.final_token for name in done)

    def endings(self, hands: int | None = None) -> Iterator[Done]:
        """Where routes end: with the final token, or stuck. `hands` is the number of robots."""
        pending, seen = [Done()], {Done()}
        while pending:
            done = pending.pop()
            ready = [] if self.finishes(done) else self._ready(done, hands)
            if not ready:
                yield done
            if hands is None:  # then nothing is lost by running a harmless one first
                ready = [name for name in ready if name in self.harmless][:1] or ready
            fresh = [after for name in reversed(ready) if (after := done | {name}) not in seen]
            pending += fresh
            seen.update(fresh)
            if len(seen) > MOST_STATES:
                raise TooManyRoutesError

    def _made(self, done: Done) -> Counter[str]:
        """Outputs less inputs, so a raw token that has been used counts as -1."""
        made = Counter(self.steps[name].output for name in done)
        made.subtract(token for name in done for token in set(self.steps[name].inputs))
        return made

    def _lacking(self, step: Operation, made: Counter[str]) -> list[str]:
        return [token for token in step.inputs if made[token] + self.raw[token] < 1]

    def _awaited(self, step: Operation, done: Done) -> list[str]:
        groups = (*([name] for name in step.predecessors), *step.groups)
        return [name for group in groups if done.isdisjoint(group) for name in group]

    def _ready(self, done: Done, hands: int | None) -> list[str]:
        made = self._made(done)
        return [
            name
            for name, step in self.steps.items()
            if name not in done
            and name not in self.bans.operations
            and done.isdisjoint(self.rivals[name])
            and not (self._lacking(step, made) or self._awaited(step, done))
            and (hands is None or (made - Counter(step.inputs)).total() + step.kappa <= hands)
        ]

    def why_stuck(self, done: Done) -> list[str]:
        """Follow what is waited for, back from the final token, to what can never come."""
        made, causes = self._made(done), []
        awaited = self._makers(self.recipe.final_token, done)
        for name in awaited:  # it grows as it is read
            step = self.steps[name]
            if name in self.bans.operations:
                causes.append(self.bans.operations[name])
            elif closers := sorted(done & self.rivals[name]):
                causes.append(f"{name!r} is needed, but its rival {closers[0]!r} has closed it.")
            else:
                lacking = self._lacking(step, made)
                makers = {token: self._makers(token, done) for token in lacking}
                causes += [self._why_gone(t, name, done) for t in lacking if not makers[t]]
                earlier = (*self._awaited(step, done), *(m for t in lacking for m in makers[t]))
                awaited += [other for other in dict.fromkeys(earlier) if other not in awaited]
        return list(dict.fromkeys(causes)) or [
            f"{listed(awaited)} wait in a circle, by inputs and predecessors. Break the circle."
        ]

    def _makers(self, token: str, done: Done) -> list[str]:
        return [n for n, step in self.steps.items() if step.output == token and n not in done]

    def _why_gone(self, token: str, user: str, done: Done) -> str:
        if token in self.bans.raw_tokens:
            return self.bans.raw_tokens[token]
        users = [n for n, step in self.steps.items() if token in step.inputs and n in done]
        return f"{user!r} needs {token!r}, but that has been consumed by {listed(users)}."
