"""Every design, and the drawing of an object from a seed."""

from collections.abc import Callable
from typing import NamedTuple

from manifold3d import Manifold

from assembly_suite.errors import InputError, require_choice, require_integer
from assembly_suite.pools import derive_seed
from assemblyworld.assembly import Assembly
from assemblyworld.objects import pottery
from assemblyworld.objects.dice import Dice
from assemblyworld.objects.fractures import shatter
from assemblyworld.objects.furniture import cases, chairs, seating, storage, tables
from assemblyworld.objects.industrial import drives, mounts, piping
from assemblyworld.objects.kit import Kit

PART_COUNTS = {"easy": (2, 4), "medium": (5, 9), "hard": (10, 20)}
_ATTEMPTS = 2000


class Design(NamedTuple):
    name: str
    fewest: int  # parts
    most: int
    draft: Callable[[Dice, int, int], Kit]  # a try at so many parts, from and to


def _built(build: Callable[[Kit, Dice], None], fewest: int, most: int) -> Design:
    def draft(dice: Dice, low: int, high: int) -> Kit:
        kit = Kit()
        share = (dice.between(low, high) - fewest) / (most - fewest)
        dice.richness = share + dice.between(-0.25, 0.25)
        build(kit, dice)
        return kit

    return Design(build.__name__.replace("_", "-"), fewest, most, draft)


def _broken(model: Callable[[Dice], Manifold]) -> Design:
    def draft(dice: Dice, low: int, high: int) -> Kit:
        kit = Kit()
        for piece in shatter(model(dice), dice.whole(low, high), dice) or ():
            kit.add(piece)
        return kit

    return Design(model.__name__, 2, 20, draft)


DESIGNS = {
    "furniture": (
        _built(chairs.stool, 4, 13),
        _built(chairs.windsor_chair, 9, 19),
        _built(chairs.ladder_back_chair, 6, 18),
        _built(chairs.frame_chair, 4, 14),
        _built(seating.shell_chair, 2, 5),
        _built(seating.office_chair, 4, 12),
        _built(seating.sofa, 4, 14),
        _built(tables.pedestal_table, 2, 8),
        _built(tables.dining_table, 5, 16),
        _built(tables.trestle_table, 3, 10),
        _built(cases.desk, 6, 15),
        _built(cases.cabinet, 4, 20),
        _built(cases.nightstand, 2, 9),
        _built(storage.shelving, 4, 14),
        _built(storage.etagere, 5, 16),
        _built(storage.chest, 2, 8),
    ),
    "industrial": (
        _built(drives.geared_shaft, 2, 13),
        _built(drives.gear_train, 3, 18),
        _built(drives.planetary_gear, 6, 19),
        _built(drives.piston, 3, 9),
        _built(mounts.pillow_block, 2, 16),
        _built(mounts.castor, 3, 12),
        _built(mounts.hinge, 3, 9),
        _built(mounts.clamp, 2, 4),
        _built(piping.pipe_joint, 2, 19),
        _built(piping.valve, 3, 13),
    ),
    "fracture": tuple(map(_broken, pottery.MODELS)),
}


def generate(domain: str, difficulty: str, seed: int) -> Assembly:
    """An assembled object that follows from the arguments alone."""
    designs = DESIGNS[require_choice("domain", domain, DESIGNS)]
    low, high = PART_COUNTS[require_choice("difficulty", difficulty, PART_COUNTS)]
    seed = require_integer("seed", seed, 0)
    dice = Dice(derive_seed("generated", domain, difficulty, seed))
    design = dice.pick(*(d for d in designs if d.fewest <= high and low <= d.most))
    return make(design, (low, high), dice, f"generated-{domain}", f"{design.name}-{seed}")


def make(design: Design, parts: tuple[int, int], dice: Dice, dataset: str, sample: str) -> Assembly:
    """Draft the design until its number of parts is in the range, and its joints are sound."""
    low, high = max(parts[0], design.fewest), min(parts[1], design.most)
    for _ in range(_ATTEMPTS):
        kit = design.draft(dice, low, high)
        if low <= len(kit) <= high and (assembly := kit.assembly(dataset, sample, dice)):
            return assembly
    raise InputError(f"No {design.name} has from {parts[0]} to {parts[1]} parts.")
