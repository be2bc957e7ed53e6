"""Read the score files of several systems, for a comparison."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from assembly_suite.errors import InputError
from assemblyworld.files.access import Foreign
from assemblyworld.files.reports import result_of
from assemblyworld.scoring.summary import Block, Result


class _Row(Foreign):
    block: str
    sample_id: str
    episode_id: str
    counts: bool
    SCD: float | None
    PA: Annotated[float, Field(ge=0, le=1)]
    SR: Literal[0, 1]
    SRa: Literal[0, 1]
    # Files of the first release lack these.
    finished: bool = True
    robust_pa: Annotated[float, Field(ge=0, le=1)] | None = None
    robust_sr: Literal[0, 1] | None = None


class _Scores(Foreign):
    format: Literal["assemblyworld-scores"]
    version: Literal[1]
    benchmark: tuple[Block, ...]
    results: tuple[_Row, ...]


class Systems(NamedTuple):
    benchmark: tuple[Block, ...]
    results: dict[str, list[Result]]  # by file: those that count, at the benchmark's tasks
    lacking_robust: list[str]  # the files without robust scores


def read_systems(paths: Sequence[Path]) -> Systems:
    files = {str(path): _Scores.read(path) for path in paths}
    if len(files) < 2:
        raise InputError("A comparison needs two or more different score files.")
    systems = Systems(files[str(paths[0])].benchmark, {}, [])
    blocks = {block.name for block in systems.benchmark}
    tasks: dict[tuple[str, str], str] = {}
    for name, scores in files.items():
        if not scores.benchmark or scores.benchmark != systems.benchmark:
            raise InputError(
                f"{name}: must hold the scores of one benchmark, the same as the others."
            )
        rows = [row for row in scores.results if row.counts and row.block in blocks]
        for row in rows:
            if tasks.setdefault((row.block, row.sample_id), row.episode_id) != row.episode_id:
                raise InputError(
                    f"{name}: its {row.block}/{row.sample_id} is another task than an earlier "
                    "file's of that name. Play all systems on one package, with the same keywords."
                )
        systems.results[name] = [result_of(dict(row)) for row in rows if row.finished]
        if any(None in (row.robust_pa, row.robust_sr) for row in rows):
            systems.lacking_robust.append(name)
    return systems
