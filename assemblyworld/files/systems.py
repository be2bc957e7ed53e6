"""Read the score files of several systems, for a comparison."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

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


class _Scores(Foreign):
    format: Literal["assemblyworld-scores"]
    version: Literal[1]
    benchmark: tuple[Block, ...]
    results: tuple[_Row, ...]


def read_systems(paths: Sequence[Path]) -> tuple[tuple[Block, ...], dict[str, list[Result]]]:
    """The benchmark of these files, and the results that count in each."""
    systems = {str(path): _Scores.read(path) for path in paths}
    if len(systems) < 2:
        raise InputError("A comparison needs two or more different score files.")
    benchmark = systems[str(paths[0])].benchmark
    tasks: dict[tuple[str, str], str] = {}
    for name, scores in systems.items():
        if not scores.benchmark or scores.benchmark != benchmark:
            raise InputError(
                f"{name}: must hold the scores of one benchmark, the same as the others."
            )
        for row in scores.results:
            if tasks.setdefault((row.block, row.sample_id), row.episode_id) != row.episode_id:
                raise InputError(
                    f"{name}: its {row.block}/{row.sample_id} is another task than an earlier "
                    "file's of that name. Play all systems on one package, with the same keywords."
                )
    return benchmark, {
        name: [result_of(dict(row)) for row in scores.results if row.counts]
        for name, scores in systems.items()
    }
