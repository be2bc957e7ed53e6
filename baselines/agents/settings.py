"""The conditions under which a model plays."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import Field

from assembly_suite.errors import InputError
from assembly_suite.recording import plain
from assembly_suite.validation import Description, Real, Whole
from baselines.agents.literals import read_literal

MAX_CALLS = 10_000  # of an episode, so that its recording stays within what can be read


class Settings(Description):
    """None stands for the environment's own figure, which `guides` has."""

    mode: Literal["interactive", "one-shot"] = "interactive"
    text_actions: bool = False
    images: Annotated[Whole, Field(ge=1, le=1000)] | None = None  # the recent ones that stay shown
    max_steps: Annotated[Whole, Field(ge=1, le=MAX_CALLS)] | None = None
    token_budget: Annotated[Whole, Field(ge=1)] | None = None
    minutes: Annotated[Real, Field(gt=0, le=100_000)] | None = None
    keywords: dict[str, Any] = Field(default_factory=dict)  # for `gymnasium.make`

    @property
    def is_one_shot(self) -> bool:
        return self.mode == "one-shot"


def parse_keywords(pairs: Iterable[str] | None) -> dict[str, Any]:
    keywords = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--keyword: give KEY=VALUE, such as stable=true, not {pair!r}.")
        if key in keywords:
            raise InputError(f"--keyword: {key} is given twice. Keep one.")
        keywords[key] = plain(read_literal(value), strict=True)
        if keywords[key] is None:  # reference=None would show the very picture it means to hide
            raise InputError(
                f"--keyword: {pair} asks for the default. Leave it out, or write {key}=none."
            )
    return keywords
