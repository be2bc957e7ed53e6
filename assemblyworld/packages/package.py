"""Read a benchmark package: the published one, or one that `assembly world import` wrote."""

import functools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from assembly_suite.errors import InputError, require_choice, suggest
from assembly_suite.importing import require_extra
from assembly_suite.raster.vectors import Doubles, Faces
from assembly_suite.reading import decode_text
from assemblyworld.assembly import Part
from assemblyworld.geometry import pca_frame
from assemblyworld.limits import (
    MAX_JSON_BYTES,
    MAX_PAGES,
    MAX_PARTS,
    check_divisor,
    check_groups,
    check_points,
    check_poses,
)
from assemblyworld.packages.archive import Archive, open_archive
from assemblyworld.reading import (
    ExternalModel,
    about,
    compact_json,
    file_sha256,
    parse_json,
    read_bytes,
    read_images,
    read_page,
    require_hash,
    require_inside,
    sha256,
)
from assemblyworld.task import Page, Task, TasksByBlock

INDEX = "benchmark.json"
OFFICIAL = "hub:official"  # what stands for it in place of a path
REPOSITORY = "AssemblyWorld/AssemblyWorldBench"
COMMIT = "f351f0f6e9f8a314ec7593e847d07a45b776481e"
_HASHES = Path(__file__).parents[1] / "data" / "official.sha256"

DATASET = "local"

OWN_FORMAT = "assemblyworld-package"
KEPT_BYTES = 250_000_000  # of the tasks that a package keeps in memory


@functools.cache
def official_hashes() -> Mapping[str, str]:
    """The authors' SHA-256 of each JSON file, by its path. Those files hold the other hashes."""
    return {name: digest for digest, name in map(str.split, _HASHES.read_text().splitlines())}


def fetch_official() -> Path:
    """The package's folder in the Hub's cache. What is not there yet is downloaded."""
    require_extra("official", "huggingface_hub")
    import huggingface_hub

    try:
        found = huggingface_hub.snapshot_download(REPOSITORY, repo_type="dataset", revision=COMMIT)
    except Exception as error:  # its errors descend from whichever HTTP library it uses
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"{REPOSITORY} cannot be downloaded: {reason}\n"
            "Check the network and your access to it, or give the folder of a copy."
        ) from None
    index = Path(found) / INDEX
    require_hash(file_sha256(index), official_hashes()[INDEX], index)
    return index.parent


Inside = Annotated[str, AfterValidator(require_inside)]
Document = TypeVar("Document", bound=ExternalModel)


class _Sample(ExternalModel):
    sha256: str
    episode_id: str
    parts: Annotated[int, Field(le=MAX_PARTS)] = 0


class PackageBlock(ExternalModel):
    """A block as a package's index lists it."""

    name: str
    source: str
    data: Inside
    repo_id: Inside
    config_id: Inside
    reference_mode: Literal["none", "final-image", "manualbook"]
    prompt_file: Inside
    prompt_sha256: str
    samples: dict[Inside, _Sample]

    @property
    def folder(self) -> str:
        """Where its tasks lie in the package."""
        return Path(self.data, self.repo_id.rpartition("/")[2], self.config_id).as_posix()


class _Protocol(ExternalModel):
    protocol: Literal["assembly-evaluation-v1"]
    similarity_policy: Literal["geometry"]
    similarity_threshold: Annotated[float, Field(ge=1e-4, le=1e-4)]


class _Index(ExternalModel):
    format: str | None
    version: Literal[1, 2]
    hashes: dict[str, str] | None  # of the JSON files. None if the package's version had none
    evaluation: _Protocol
    blocks: Annotated[tuple[PackageBlock, ...], Field(min_length=1)]

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, index: object) -> object:
        return _upgrade_index(index) if isinstance(index, dict) else index


def _upgrade_index(index: dict[str, Any]) -> dict[str, Any]:
    """Bring an index of version 1, the authors' or our first release's, up to date.

    Neither has hashes of its JSON files, so `_require_fit` checks its answers instead. The authors'
    names no format. A later index that has lost its hashes is not excused: no file will match.
    """
    hashes = None if index.get("version") == 1 else index.get("hashes") or {}
    return {"format": None, **index, "hashes": hashes}


class _EpisodeEntry(ExternalModel):
    episode: Inside


class _Config(ExternalModel):
    version: Literal[1]
    identity: dict[str, Any]
    samples: dict[str, _EpisodeEntry]


class _Key(ExternalModel):
    sample_id: str
    initial_sha256: str
    evaluation_protocol: Literal["assembly-evaluation-v1"]


class _Equivalence(ExternalModel):
    groups: list[list[str]]


class _Evaluation(ExternalModel):
    version: Literal[1]
    key: _Key
    part_ids: list[str]
    points: dict[str, Any]
    gt_poses: dict[str, Any]
    scale_divisor: float
    equivalence: _Equivalence
    # These two are our additions to the authors' format.
    manual_steps: list[list[str]] = Field(default_factory=list)
    source_units: Annotated[float, Field(gt=0)] | None = None


class _PageEntry(ExternalModel):
    page: int
    file: Inside
    source_sha256: str | None = None
    image_sha256: str | None = None  # differs if the page is a smaller copy of its source


class _Pages(ExternalModel):
    pages: Annotated[list[_PageEntry], Field(max_length=MAX_PAGES)]


def slug(sample: str) -> str:
    """A sample's name as a file name."""
    return sample.replace("/", "--")


def is_initial_archive(file: Path) -> bool:
    """Whether it is a package's task, whose name and form are those of an attempt."""
    cache = file.parent / "cache" / file.name.removesuffix(".episode.zip")
    return (cache / "evaluation.json").exists()


def config_digest(identity: Mapping[str, Any]) -> str:
    """The short hash of a preparation's settings, which ends its id."""
    return sha256(compact_json(identity))[:12]


class Package(TasksByBlock[PackageBlock]):
    """A package's tasks, by "block/sample".

    Each is read and verified when asked for, and the latest are kept.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        index = _Index.read(folder / INDEX)
        self.blocks, self._is_ours = index.blocks, index.format == OWN_FORMAT
        self._hashes = _hashes_for(index, folder / INDEX)
        self._places = {
            f"{b.name}/{sample}": (b, sample) for b in self.blocks for sample in b.samples
        }
        self.most_parts = max((s.parts for b in self.blocks for s in b.samples.values()), default=0)
        self._tasks: dict[str, Task] = {}  # from the least recently used
        if not self._places or len(self._places) != sum(len(b.samples) for b in self.blocks):
            raise InputError(f"{folder / INDEX}: must list at least one task, and each only once.")

    def __getitem__(self, name: str) -> Task:
        if name not in self._places:
            raise UnknownTask(f"Unknown task {name!r}. {suggest(name, self._places)}")
        task = self._tasks.pop(name, None)
        if task is None:
            task = self._read(*self._places[name])
            excess = sum(map(size_of, [task, *self._tasks.values()])) - KEPT_BYTES
            while excess > 0 and self._tasks:
                excess -= size_of(self._tasks.pop(next(iter(self._tasks))))
        self._tasks[name] = task
        return task

    def _read(self, block: PackageBlock, sample: str) -> Task:
        listed, cache = block.samples[sample], f"{block.folder}/cache/{slug(sample)}"
        path = self.folder / block.folder / self._episode_name(block, sample)
        require_hash(file_sha256(path), listed.sha256, path)
        archive = open_archive(path, str(path))
        if archive.manifest["id"] != listed.episode_id:
            raise InputError(f"{path}: has another episode id than {INDEX} gives it.")
        prompt, mode = self.folder / block.prompt_file, block.reference_mode
        text = read_bytes(prompt, MAX_JSON_BYTES)
        require_hash(sha256(text), block.prompt_sha256, prompt)
        return Task(
            name=archive.manifest["name"],
            episode_id=listed.episode_id,
            instruction=decode_text(text, "replace") or None,
            reference_mode=None if self._is_ours and mode == "none" else mode,
            pages=() if mode == "none" else self._pages(f"{cache}/reference/{mode}"),
            archive=path,
            published=not self._is_ours,
            **self._answer(f"{cache}/evaluation.json", sample, listed.sha256, archive),
        )

    def _document(self, kind: type[Document], name: str) -> Document:
        path = self.folder / name
        content = read_bytes(path, MAX_JSON_BYTES)
        if self._hashes is not None:
            require_hash(sha256(content), self._hashes.get(name), path)
        return kind.parse(parse_json(content, path), str(path))

    def _episode_name(self, block: PackageBlock, sample: str) -> str:
        name = f"{block.folder}/config.json"
        config = self._document(_Config, name)
        with about(self.folder / name):
            if not block.config_id.endswith(config_digest(config.identity)):
                raise InputError(
                    "its identity does not match the hash in its id. Get a fresh copy."
                )
            return config.samples[require_choice("sample", sample, config.samples)].episode

    def _answer(self, name: str, sample: str, digest: str, archive: Archive) -> dict[str, Any]:
        answer, meshes = self._document(_Evaluation, name), archive.meshes()
        with about(self.folder / name):
            if (answer.key.sample_id, answer.key.initial_sha256) != (sample, digest):
                raise InputError("belongs to another episode: its hash or sample differs.")
            fields = _ground_truth(answer, meshes)
            if self._hashes is None:
                _require_fit(fields, is_compiled="model" in archive.manifest)
        return fields

    def _pages(self, place: str) -> tuple[Page, ...]:
        entries = sorted(self._document(_Pages, f"{place}/pages.json").pages, key=lambda e: e.page)
        paths = [self.folder / place / entry.file for entry in entries]
        pages = []
        for entry, path, content in zip(entries, paths, read_images(paths), strict=True):
            if (digest := sha256(content)) != entry.source_sha256:
                require_hash(digest, entry.image_sha256, path)
            pages.append(read_page(content, path))
        return tuple(pages)


class UnknownTask(InputError, KeyError):
    """A name that a package lacks. It is a user's mistake, and what a mapping must raise."""

    __str__ = InputError.__str__


def size_of(task: Task) -> int:
    """The bytes that a task takes in memory."""
    meshes = sum(part.vertices.nbytes + part.faces.nbytes for part in task.parts)
    return meshes + task.points.nbytes + sum(len(page.data) for page in task.pages)


def _hashes_for(index: _Index, path: Path) -> Mapping[str, str] | None:
    """What a package's JSON files must match. An official block binds it to the authors' list."""
    official = official_hashes()
    if any(f"{block.folder}/config.json" in official for block in index.blocks):
        require_hash(file_sha256(path), official[INDEX], path)
        return official
    return index.hashes


def _ground_truth(answer: _Evaluation, meshes: list[tuple[Doubles, Faces]]) -> dict[str, Any]:
    """The fields of a task that its answer fills."""
    ids = answer.part_ids
    if not (ids == sorted(answer.points) == sorted(answer.gt_poses) and len(ids) == len(meshes)):
        raise InputError(f"needs a sorted id, points and a pose for each of {len(meshes)} parts.")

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


def _require_fit(fields: dict[str, Any], is_compiled: bool) -> None:
    """Hold an answer that has no hash against the meshes, which have one."""
    parts, divisor = fields["parts"], fields["scale_divisor"]
    boxes = (np.ptp(part.vertices @ pca_frame(part.vertices)[1], axis=0) for part in parts)
    ratio = divisor / max(map(np.linalg.norm, boxes))
    # Compiling rounds the vertices, which may turn the box of a part with equal spreads.
    slack = math.sqrt(3) if is_compiled else 1.001
    if not 1 / slack <= ratio <= slack:
        raise InputError("its scale_divisor does not fit the meshes. Get a fresh copy.")
    for part, points in zip(parts, fields["points"], strict=True):
        outside = np.maximum(part.vertices.min(axis=0) - points, points - part.vertices.max(axis=0))
        if outside.max() > 1e-4 * divisor:
            raise InputError(f"its points of {part.id!r} do not fit the mesh. Get a fresh copy.")
    poses = fields["gt_poses"]
    if len(poses) > 1 and np.allclose(poses, poses[0]):
        raise InputError("its gt_poses leave the parts scattered. Get a fresh copy.")
