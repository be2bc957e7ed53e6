"""The built-in benchmark: our own objects, in the five blocks of the paper's."""

import functools
import hashlib
import io
import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from assembly_suite.errors import InputError
from assemblyworld.blocks import TasksByBlock
from assemblyworld.objects.storing import unpack
from assemblyworld.scoring.summary import Block
from assemblyworld.task import Task

FORMAT, VERSION = "assembly-suite-objects", 1
DATA = Path(__file__).parents[1] / "data" / "benchmark-v1.npz"
SHA256 = "3e654edae6dc0036e0c1abf009474d6cb30a186cb037c70dcbdda20e4c748b71"
SAMPLES = tuple(f"{number:02d}" for number in range(1, 21))


@dataclass(frozen=True)
class BuiltInBlock(Block):
    reference_mode: str


BLOCKS = (
    BuiltInBlock("builtin-furniture-none", "builtin-furniture", SAMPLES, "none"),
    BuiltInBlock("builtin-furniture-image", "builtin-furniture", SAMPLES, "final-image"),
    BuiltInBlock("builtin-flatpack-manual", "builtin-flatpack", SAMPLES, "manualbook"),
    BuiltInBlock("builtin-industrial-manual", "builtin-industrial", SAMPLES, "manualbook"),
    BuiltInBlock("builtin-fracture-none", "builtin-fracture", SAMPLES, "none"),
)


class Benchmark(TasksByBlock[BuiltInBlock]):
    """Tasks by "block/sample". The data is read and verified when the first is asked for."""

    blocks = BLOCKS

    def __init__(self, path: Path = DATA) -> None:
        self._path = path
        self._places = {f"{b.name}/{sample}": (b, sample) for b in BLOCKS for sample in b.samples}
        self._tasks: dict[str, Task] = {}

    def __getitem__(self, name: str) -> Task:
        if name not in self._tasks:
            block, sample = self._places[name]
            task = stored_object(block.source, sample, self._path)
            self._tasks.setdefault(name, replace(task, reference_mode=block.reference_mode))
        return self._tasks[name]


@functools.cache
def benchmark() -> Benchmark:
    """100 fixed tasks over 80 objects. Scores on them are not comparable with the paper's."""
    return Benchmark()


def stored_object(source: str, sample: str, path: Path = DATA) -> Task:
    content, index = _verified(path)
    prefix = f"{source}.{sample}."
    with np.load(io.BytesIO(content), allow_pickle=False) as stored:
        arrays = {key.removeprefix(prefix): stored[key] for key in stored if key.startswith(prefix)}
    return unpack(index["objects"][source][sample], arrays)


@functools.lru_cache(1)
def _verified(path: Path) -> tuple[bytes, dict[str, Any]]:
    remedy = "Reinstall assembly-suite."
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}. {remedy}") from None
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise InputError(f"{path}: is damaged or changed, since its SHA-256 differs. {remedy}")
    with np.load(io.BytesIO(content), allow_pickle=False) as stored:
        return content, json.loads(stored["index"].tobytes())
