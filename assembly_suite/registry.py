"""Every environment id of the suite. Targets are strings, so registering imports none of them."""

from dataclasses import dataclass, field
from typing import Any

import gymnasium
import pettingzoo

from assembly_suite.errors import InputError, require_choice

LEVELS = ("easy", "medium", "hard")


@dataclass(frozen=True)
class Registration:
    id: str
    summary: str
    entry_point: str
    vector_entry_point: str | None = None
    parallel_entry_point: str | None = None
    keywords: dict[str, Any] = field(default_factory=dict)

    @property
    def environment(self) -> str:
        """AssemblyGrid, AssemblyWorld or CHAIN."""
        return self.id.partition("-")[0]


def _grid(name: str, summary: str, **keywords: str) -> Registration:
    return Registration(
        f"AssemblyGrid-{name}-v1",
        summary,
        entry_point="assemblygrid.adapters.single:GridEnv",
        vector_entry_point="assemblygrid.adapters.vector:GridVectorEnv",
        parallel_entry_point="assemblygrid.adapters.parallel:GridParallelEnv",
        keywords=keywords,
    )


def _world(name: str, summary: str, **keywords: str) -> Registration:
    return Registration(
        f"AssemblyWorld-{name}-v1", summary, "assemblyworld.env:WorldEnv", keywords=keywords
    )


def _stacking(name: str, summary: str, **keywords: str) -> Registration:
    return Registration(
        f"CHAIN-Stacking-{name}-v1",
        summary,
        entry_point="chain_env.stacking.env:StackingEnv",
        vector_entry_point="chain_env.stacking.vector:StackingVectorEnv",
        keywords=keywords,
    )


def _interlock(name: str, summary: str, **keywords: str) -> Registration:
    return Registration(
        f"CHAIN-Interlock-{name}-v1",
        summary,
        entry_point="chain_env.interlock.env:InterlockEnv",
        keywords=keywords,
    )


_GRID_FAMILIES = {
    "Flow": "pass items through steps that one robot can do",
    "Coalition": "form teams of two to four robots",
    "Concurrency": "run independent branches at once, then join them",
}
_WORLD_DOMAINS = {
    "Furniture": "assemble chairs, tables and storage from pictures",
    "Industrial": "mate shafts, gears, flanges and fasteners",
    "Fracture": "join the fragments of a broken object",
}
_STACKING_PIECES = {"easy": "cuboids", "medium": "flat pieces", "hard": "solid pieces"}

REGISTRY = {
    registration.id: registration
    for registration in (
        *(
            _grid(f"{family}-{level}", summary, scenario=f"{family.lower()}-{level}")
            for family, summary in _GRID_FAMILIES.items()
            for level in LEVELS
        ),
        _grid("Custom", "your own cell and recipes"),
        *(
            _world(f"{domain}-{level}", summary, domain=domain.lower(), difficulty=level)
            for domain, summary in _WORLD_DOMAINS.items()
            for level in LEVELS
        ),
        _world("Custom", "your own object, or the official package"),
        *(
            _stacking(level, f"fill a box with {pieces}", difficulty=level)
            for level, pieces in _STACKING_PIECES.items()
        ),
        _stacking("Custom", "your own box and pieces"),
        *(_interlock(level, "slide a lock apart", difficulty=level) for level in LEVELS),
        _interlock("Custom", "your own lock"),
    )
}


def environment_ids() -> list[str]:
    """The ids that `gymnasium.make` takes."""
    return list(REGISTRY)


def find(env_id: str) -> Registration:
    """Look up an id, with or without Gymnasium's `module:` prefix."""
    bare = env_id.rpartition(":")[2] if isinstance(env_id, str) else env_id
    return REGISTRY[require_choice("environment id", bare, REGISTRY)]


def find_grid(env_id: str) -> Registration:
    entry = find(env_id)
    if entry.environment != "AssemblyGrid":
        raise InputError(f"This is for AssemblyGrid's ids only, and {entry.id} is not one of them.")
    return entry


def register_all() -> None:
    for entry in REGISTRY.values():
        if entry.id in gymnasium.registry:
            continue
        gymnasium.register(
            entry.id,
            entry_point=entry.entry_point,
            vector_entry_point=entry.vector_entry_point,
            kwargs=dict(entry.keywords),
            disable_env_checker=True,  # its wrapper slows every step; the tests run the checker
        )
        # PettingZoo has had a registry since 1.27.
        if entry.parallel_entry_point and hasattr(pettingzoo, "register"):
            pettingzoo.register(
                "parallel", entry.id, entry.parallel_entry_point, kwargs=dict(entry.keywords)
            )
