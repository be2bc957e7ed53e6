"""Build the data of AssemblyWorld's benchmark, or of its ids' test tasks, and print its SHA-256.

The shipped files are the tasks: other versions of the libraries may build slightly other meshes
and samples. New tasks need a new version, and its hash in `assemblyworld/objects/built_in.py`.
"""

import argparse
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from assembly_suite.pools import derive_seed
from assembly_suite.writing import atomic_file, check_destination
from assemblyworld.assembly import Assembly
from assemblyworld.objects import built_in
from assemblyworld.objects.built_in import pack, unpack
from assemblyworld.objects.catalogue import DESIGNS, generate, make
from assemblyworld.objects.kit import Random
from assemblyworld.preparation import prepare
from assemblyworld.symmetry import true_groups

Stored = tuple[dict, dict]  # an object's facts and arrays

# The number of parts of each object, by design. Each source has the counts of one of the paper's.
ROSTER = {
    "builtin-furniture": {
        "ladder-back-chair": (8, 13),
        "windsor-chair": (13,),
        "shell-chair": (5,),
        "frame-chair": (13,),
        "office-chair": (11,),
        "sofa": (8,),
        "dining-table": (13, 11),
        "desk": (13, 11, 9),
        "trestle-table": (9,),
        "pedestal-table": (6,),
        "cabinet": (15, 15, 14),
        "etagere": (13,),
        "shelving": (11,),
        "nightstand": (7,),
    },
    "builtin-flatpack": {
        "frame-chair": (4, 7),
        "shell-chair": (3, 5),
        "ladder-back-chair": (7, 8),
        "stool": (6,),
        "office-chair": (6,),
        "sofa": (7,),
        "windsor-chair": (11,),
        "chest": (6,),
        "desk": (7, 12),
        "pedestal-table": (5,),
        "trestle-table": (9,),
        "dining-table": (12,),
        "etagere": (11,),
        "shelving": (10,),
        "nightstand": (8,),
        "cabinet": (19,),
    },
    "builtin-industrial": {
        "geared-shaft": (4, 5, 9),
        "gear-train": (5, 13),
        "planetary-gear": (6, 18),
        "piston": (3, 7),
        "pillow-block": (4, 10),
        "castor": (4, 5),
        "hinge": (3, 5),
        "clamp": (4,),
        "pipe-joint": (3, 13),
        "valve": (5, 13),
    },
    "builtin-fracture": {design.name: (2, 2) for design in DESIGNS["fracture"]},
}


def freeze(assembly: Assembly, design: str) -> Stored:
    facts, arrays = pack(prepare(assembly))
    groups = true_groups(unpack(facts, arrays).surfaces())
    return facts | {"design": design, "groups": groups}, dict(arrays)


def roster() -> Iterator[tuple[str, str, str, int]]:
    """The source, sample, design and number of parts of each object of the benchmark."""
    for source, designs in ROSTER.items():
        wanted = [(name, parts) for name, counts in designs.items() for parts in counts]
        for sample, (name, parts) in zip(built_in.SAMPLES, wanted, strict=True):
            yield source, sample, name, parts


def benchmark() -> Iterator[tuple[str, str, Stored]]:
    for source, sample, name, parts in roster():
        design = next(d for designs in DESIGNS.values() for d in designs if d.name == name)
        rng = Random(derive_seed("benchmark", source, sample))
        yield source, sample, freeze(make(design, (parts, parts), rng, source, sample), name)


def tests() -> Iterator[tuple[str, str, Stored]]:
    """Drawn as a pool's objects are. The benchmark's stand in where design and count agree."""
    spare = defaultdict(list)
    for source, sample, name, parts in roster():
        spare[name, parts].append((source, sample))
    for (domain, level), block in built_in.TEST_BLOCKS.items():
        for sample in block.samples:
            drawn = generate(domain, level, derive_seed("test", block.name, sample))
            design = drawn.sample.rpartition("-")[0]
            facts, arrays = freeze(replace(drawn, dataset=block.source, sample=sample), design)
            if alike := spare[design, len(drawn.parts)]:
                own = {key: facts[key] for key in ("name", "episode_id", "design")}
                facts, arrays = own | {"same_as": alike.pop(0)}, {}
            yield block.source, sample, (facts, arrays)


def main() -> None:
    builders = {"benchmark": benchmark, "tests": tests}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", choices=builders)
    parser.add_argument("file", type=Path, help="where to write the .npz")
    parser.add_argument("--overwrite", action="store_true")
    arguments = parser.parse_args()
    check_destination(arguments.file, arguments.overwrite)
    objects, stored = defaultdict(dict), {}
    for source, sample, (facts, arrays) in builders[arguments.tasks]():
        objects[source][sample] = facts
        stored |= {f"{source}.{sample}.{key}": array for key, array in arrays.items()}
    index = {"format": built_in.FORMAT, "version": built_in.VERSION, "objects": objects}
    with atomic_file(arguments.file, arguments.overwrite) as file:
        np.savez_compressed(file, index=np.frombuffer(json.dumps(index).encode(), "u1"), **stored)
    print(hashlib.sha256(arguments.file.read_bytes()).hexdigest())


if __name__ == "__main__":
    main()
