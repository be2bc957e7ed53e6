"""Generate the suite of 32 locks again. The result equals chain_env/data/locks.json."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from assembly_suite.errors import InputError
from assembly_suite.writing import check_destination, write_json
from chain_env.interlock.generator import generate_lock
from chain_env.interlock.levels import STEP_BUDGETS
from chain_env.interlock.lock import Lock
from chain_env.interlock.solver import analyse_burr

BUDGET = 100_000_000
WORDS = {"easy": "easy", "medium": "mid", "hard": "hard"}  # as in the names of the stacking levels
SUITE = {  # kind, size, pieces, level, holes
    "easy": [
        ("cross", 6, 2, 1, 0),
        ("cross", 8, 2, 1, 0),
        ("cross", 6, 3, 1, 0),
        ("cross", 8, 3, 1, 0),
        ("cube", 3, 3, 1, 0),
        ("cross", 7, 3, 2, 3),
        ("cross", 8, 4, 1, 0),
        ("burr", 6, 6, 1, 0),
        ("burr", 6, 6, 1, 0),
        ("burr", 8, 6, 1, 0),
    ],
    "medium": [
        ("cross", 7, 3, 3, 5),
        ("cross", 8, 4, 2, 6),
        ("burr", 6, 6, 2, 4),
        ("burr", 8, 6, 3, 6),
        ("burr", 6, 6, 4, 7),
        ("cube", 3, 4, 1, 0),
        ("cube", 4, 4, 1, 0),
        ("cube", 4, 5, 1, 0),
        ("cube", 4, 6, 1, 0),
        ("cube", 5, 7, 1, 0),
        ("cube", 5, 8, 1, 0),
        ("cube", 4, 4, 4, 4),
    ],
    "hard": [
        ("burr", 6, 6, 5, 9),
        ("cube", 4, 4, 6, 8),
        ("burr", 8, 6, 8, 10),
        ("cube", 5, 3, 10, 6),
        ("cube", 5, 4, 10, 10),
        ("cube", 5, 5, 12, 12),
        ("cube", 5, 4, 15, 15),
        ("cube", 6, 8, 12, 24),
        ("cube", 6, 6, 18, 24),
        ("cube", 6, 5, 24, 24),
    ],
}


def layers(lock: Lock) -> list[str]:
    letters = np.full(np.concatenate(lock.pieces).max(axis=0) + 1, ".")
    for letter, piece in zip("ABCDEFGH", lock.pieces, strict=False):
        letters[tuple(np.transpose(piece))] = letter
    return [" ".join("".join(row) for row in layer) for layer in letters.T]


def build() -> dict[str, Any]:
    locks: dict[str, Any] = {}
    for difficulty, designs in SUITE.items():
        for number, (kind, size, pieces, level, holes) in enumerate(designs, 1):
            lock = generate_lock(
                kind, len(locks), size=size, pieces=pieces, level=level, holes=holes, budget=BUDGET
            )
            analysis, name = analyse_burr(lock.pieces), f"{kind}_{WORDS[difficulty]}_{number:03}"
            assert analysis.disassemblable and len(analysis.plan) <= STEP_BUDGETS[difficulty]
            print(name, ".".join(map(str, analysis.stages)), flush=True)
            locks[name] = {"difficulty": difficulty, "level": level, "layers": layers(lock)}
    return {"format": "assembly-locks", "version": 1, "locks": locks}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the JSON file to write")
    parser.add_argument("--overwrite", action="store_true")
    arguments = parser.parse_args()
    try:
        check_destination(arguments.out, arguments.overwrite)
        write_json(arguments.out, build(), arguments.overwrite)
    except InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
