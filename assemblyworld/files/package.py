"""Read a benchmark package: the official one, or one that `assembly world import` wrote."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from assembly_suite.errors import InputError, require_choice, suggest
from assemblyworld.assembly import Part
from assemblyworld.blocks import TasksByBlock
from assemblyworld.files.access import (
    Foreign,
    about,
    compact_json,
    read_bytes,
    read_images,
    require_hash,
    require_inside,
    sha256,
)
from assemblyworld.files.archive import Archive, parse_archive
from assemblyworld.limits import MAX_JSON_BYTES, MAX_MESH_BYTES, MAX_PAGES, MAX_PARTS
from assemblyworld.pages import read_page
from assemblyworld.scoring.inputs import check_divisor, check_groups, check_points, check_poses
from assemblyworld.task import Page, Task

INDEX = "benchmark.json"
OWN_FORMAT = "assemblyworld-package"

Inside = Annotated[str, AfterValidator(require_inside)]


class _Sample(Foreign):
    sha256: str
    episode_id: str
    parts: Annotated[int, Field(le=MAX_PARTS)] = 0


class Block(Foreign):
    name: str
    source: str
    data: Inside
    repo_id: Inside
    config_id: Inside
    reference_mode: Literal["none", "final-image", "manualbook"]
    prompt_file: Inside
    prompt_sha256: str
    samples: dict[Inside, _Sample]


class _Protocol(Foreign):
    protocol: Literal["assembly-evaluation-v1"]
    similarity_policy: Literal["geometry"]
    similarity_threshold: Annotated[float, Field(ge=1e-4, le=1e-4)]


class _Index(Foreign):
    format: str | None = None
    version: Literal[1]
    evaluation: _Protocol
    blocks: Annotated[tuple[Block, ...], Field(min_length=1)]


class _Episode(Foreign):
    episode: Inside


class _Config(Foreign):
    version: Literal[1]
    identity: dict[str, Any]
    samples: dict[str, _Episode]


class _Key(Foreign):
    sample_id: str
    initial_sha256: str
    evaluation_protocol: Literal["assembly-evaluation-v1"]


class _Equivalence(Foreign):
    groups: list[list[str]]


class _Evaluation(Foreign):
    version: Literal[1]
    key: _Key
    part_ids: list[str]
    points: dict[str, Any]
    gt_poses: dict[str, Any]
    scale_divisor: float
    equivalence: _Equivalence
    # Only our packages have these two.
    manual_steps: list[list[str]] = Field(default_factory=list)
    source_units: Annotated[float, Field(gt=0)] | None = None


class _PageEntry(Foreign):
    page: int
    file: Inside
    image_sha256: str | None = None


class _Pages(Foreign):
    pages: Annotated[list[_PageEntry], Field(max_length=MAX_PAGES)]


def slug(sample: str) -> str:
    return sample.replace("/", "--")


def is_initial_archive(file: Path) -> bool:
    """Whether it is a package's task, whose name and form are those of an attempt."""
    cache = file.parent / "cache" / file.name.removesuffix(".episode.zip")
    return (cache / "evaluation.json").exists()


def config_digest(identity: Mapping[str, Any]) -> str:
    return sha256(compact_json(identity))[:12]


class Package(TasksByBlock[Block]):
    """Tasks by "block/sample". Each is read and verified when it is first asked for."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        index = _Index.read(folder / INDEX)
        self.blocks, self._is_ours = index.blocks, index.format == OWN_FORMAT
        self._places = {
            f"{b.name}/{sample}": (b, sample) for b in self.blocks for sample in b.samples
        }
        self.most_parts = max((s.parts for b in self.blocks for s in b.samples.values()), default=0)
        self._tasks: dict[str, Task] = {}
        if not self._places or len(self._places) != sum(len(b.samples) for b in self.blocks):
            raise InputError(f"{folder / INDEX}: must list at least one task, and each only once.")

    def __getitem__(self, name: str) -> Task:
        if name not in self._places:
            raise UnknownTask(f"Unknown task {name!r}. {suggest(name, self._places)}")
        if name not in self._tasks:
            self._tasks[name] = self._read(*self._places[name])
        return self._tasks[name]

    def _read(self, block: Block, sample: str) -> Task:
        folder = self.folder / block.data / block.repo_id.rpartition("/")[2] / block.config_id
        path, listed = folder / _episode_name(folder, block, sample), block.samples[sample]
        content = require_hash(read_bytes(path, MAX_MESH_BYTES), listed.sha256, path)
        archive = parse_archive(content, str(path))
        if archive.manifest["id"] != listed.episode_id:
            raise InputError(f"{path}: has another episode id than {INDEX} gives it.")
        cache, prompt = folder / "cache" / slug(sample), self.folder / block.prompt_file
        text = require_hash(read_bytes(prompt, MAX_JSON_BYTES), block.prompt_sha256, prompt)
        mode = block.reference_mode
        return Task(
            name=archive.manifest["name"],
            episode_id=listed.episode_id,
            instruction=text.decode(errors="replace") or None,
            reference_mode=None if self._is_ours and mode == "none" else mode,
            pages=() if mode == "none" else _read_pages(cache / "reference" / mode),
            archive=content,
            **_read_answer(cache / "evaluation.json", sample, listed.sha256, archive),
        )


class UnknownTask(InputError, KeyError):
    """A user's mistake, and also what a mapping must raise."""

    __str__ = InputError.__str__


def _episode_name(folder: Path, block: Block, sample: str) -> str:
    path = folder / "config.json"
    config = _Config.read(path)
    with about(path):
        if not block.config_id.endswith(config_digest(config.identity)):
            raise InputError("its identity does not match the hash in its id. Get a fresh copy.")
        return config.samples[require_choice("sample", sample, config.samples)].episode


def _read_answer(path: Path, sample: str, initial_hash: str, archive: Archive) -> dict[str, Any]:
    """The fields of a task that its ground truth fills."""
    answer, meshes = _Evaluation.read(path), archive.meshes()
    ids = answer.part_ids
    with about(path):
        if (answer.key.sample_id, answer.key.initial_sha256) != (sample, initial_hash):
            raise InputError("belongs to another episode: its hash or sample differs.")
        if not (
            ids == sorted(answer.points) == sorted(answer.gt_poses) and len(ids) == len(meshes)
        ):
            raise InputError(
                f"needs a sorted id, points and a pose for each of {len(meshes)} parts."
            )

        def indices(lists: list[list[str]]) -> tuple[tuple[int, ...], ...]:
            return tuple(tuple(ids.index(require_choice("part", i, ids)) for i in g) for g in lists)

        groups = indices(answer.equivalence.groups)
        check_groups(groups, len(ids))
        return {
            "parts": tuple(Part(name, *mesh) for name, mesh in zip(ids, meshes, strict=True)),
            "points": check_points([answer.points[name] for name in ids]),
            "gt_poses": check_poses("gt_poses", [answer.gt_poses[name] for name in ids], len(ids)),
            "scale_divisor": check_divisor(answer.scale_divisor),
            "known_groups": groups,
            "steps": indices(answer.manual_steps),
            "source_scale": answer.source_units,
        }


def _read_pages(folder: Path) -> tuple[Page, ...]:
    entries = sorted(_Pages.read(folder / "pages.json").pages, key=lambda entry: entry.page)
    pages = []
    for entry, content in zip(entries, read_images(folder / e.file for e in entries), strict=True):
        if entry.image_sha256 is not None:  # `source_sha256` may be that of a larger original
            require_hash(content, entry.image_sha256, folder / entry.file)
        pages.append(read_page(content, folder / entry.file))
    return tuple(pages)
