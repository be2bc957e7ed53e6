"""Lock files: the cells of each piece as assembled. Only `pieces` is needed."""

from typing import Any, Literal

from assembly_suite.validation import Source
from chain_env.files import PuzzleFile, load_as
from chain_env.interlock.lock import Lock
from chain_env.interlock.solver import check_lock
from chain_env.polycubes import together_at_origin

FORMAT, VERSION = "chain-lock", 1


class LockFile(PuzzleFile):
    format: Literal["chain-lock"] = "chain-lock"

    def lock(self) -> Lock:
        pieces = [tuple(sorted(piece)) for piece in check_lock(self.pieces)]
        return Lock(self.name, together_at_origin(pieces))


def load_lock(source: Source) -> Lock:
    return load_as(LockFile, source, LockFile.lock)


def manifest_of(lock: Lock) -> dict[str, Any]:
    return {"format": FORMAT, "version": VERSION, "name": lock.name, "pieces": lock.pieces}
