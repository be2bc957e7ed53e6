"""Write prepared objects as a package, in the official layout."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from assembly_suite.errors import InputError
from assembly_suite.writing import atomic_folder
from assemblyworld import preparation
from assemblyworld.equivalence import SIMILARITY_THRESHOLD
from assemblyworld.packages.archive import CONTRACT, ENGINE
from assemblyworld.packages.export import PRODUCER, initial_archive
from assemblyworld.packages.package import DATASET, INDEX, OWN_FORMAT, config_digest, slug
from assemblyworld.preparation import MIN_GAP
from assemblyworld.reading import compact_json, require_inside, sha256
from assemblyworld.scoring import official
from assemblyworld.task import Task

BLOCK = "imported"
_REVISION = "0" * 40  # there is no repository to have one
_SIMILARITY = {"policy": "geometry", "threshold": SIMILARITY_THRESHOLD}

Files = dict[str, bytes]


def write_package(
    folder: Path, tasks: Iterable[tuple[str, Task]], sampling_seed: int, initialization_seed: int
) -> None:
    """Write one block of these samples. The folder appears only once it is complete."""
    identity = _identity(sampling_seed, initialization_seed)
    config_id = f"prep-v1-s{sampling_seed}-i{initialization_seed}-{config_digest(identity)}"
    samples: dict[str, dict[str, Any]] = {}
    hashes: dict[str, str] = {}
    settings = set()
    with atomic_folder(folder) as draft:

        def write(files: Files) -> None:
            placed = {f"{BLOCK}/{DATASET}/{config_id}/{name}": data for name, data in files.items()}
            _write(draft, placed)
            hashes.update({k: sha256(data) for k, data in placed.items() if k.endswith(".json")})

        for sample, task in tasks:
            _require_new_name(sample, list(samples))
            samples[sample], files = _sample_files(sample, task, identity)
            write(files)
            settings.add((task.instruction or "", task.reference_mode or "none"))
            if len(settings) > 1:
                raise InputError(
                    f"{sample!r} differs from the objects before it in its instruction, or in "
                    "having pages. A package has one setting for all, so import it alone."
                )
        ((instruction, mode),) = settings
        config = {"version": 1, "config_id": config_id, "identity": identity, "samples": samples}
        write({"config.json": compact_json(config)})
        prompt = instruction.encode()
        index = _index(config_id, mode, prompt, samples) | {"hashes": hashes}
        _write(draft, {INDEX: compact_json(index), f"{BLOCK}/task.txt": prompt})


def _identity(sampling_seed: int, initialization_seed: int) -> dict[str, Any]:
    return {
        "dataset": DATASET,
        "revision": _REVISION,
        "protocol": preparation.PROTOCOL,
        "preparation": {
            "surface_points": preparation.SURFACE_POINTS,
            "fps_points": preparation.FPS_POINTS,
            "sampling_seed": sampling_seed,
            "initialization_seed": initialization_seed,
            "min_gap": MIN_GAP,
        },
        "producer": PRODUCER,
        "contract": CONTRACT,
        "engine": ENGINE,
    }


def _index(config_id: str, mode: str, prompt: bytes, samples: dict[str, Any]) -> dict[str, Any]:
    block = {
        **dict.fromkeys(("name", "source", "data"), BLOCK),
        "repo_id": DATASET,
        "revision": _REVISION,
        "config_id": config_id,
        "reference_mode": mode,
        "prompt_file": f"{BLOCK}/task.txt",
        "prompt_sha256": sha256(prompt),
        "samples": samples,
    }
    evaluation = {f"similarity_{key}": value for key, value in _SIMILARITY.items()}
    return {
        "format": OWN_FORMAT,
        "version": 2,
        "evaluation": evaluation | {"protocol": official.PROTOCOL},
        "sources": [BLOCK],
        "blocks": [block],
    }


def _sample_files(
    sample: str, task: Task, identity: dict[str, Any]
) -> tuple[dict[str, Any], Files]:
    """A sample's entry in the lists, and its files."""
    archive, cache, ids = initial_archive(task), f"cache/{slug(sample)}", [p.id for p in task.parts]
    name, digest = f"{slug(sample)}.episode.zip", sha256(archive)
    evaluation = {
        "version": 1,
        "key": {
            "sample_id": sample,
            "identity": identity,
            "initial_sha256": digest,
            "parts": len(ids),
            "preparation_protocol": preparation.PROTOCOL,
            "evaluation_protocol": official.PROTOCOL,
            "similarity": _SIMILARITY,
        },
        "part_ids": ids,
        "points": dict(zip(ids, task.points.tolist(), strict=True)),
        "gt_poses": dict(zip(ids, task.gt_poses.tolist(), strict=True)),
        "scale_divisor": task.scale_divisor,
        "equivalence": {
            "protocol": _SIMILARITY,
            "groups": [[ids[i] for i in g] for g in task.groups],
        },
        "manual_steps": [[ids[i] for i in step] for step in task.steps],
        "source_units": task.source_scale,
    }
    files = {name: archive, f"{cache}/evaluation.json": compact_json(evaluation)}
    files |= {
        f"{cache}/reference/{task.reference_mode}/{k}": v for k, v in _page_files(task).items()
    }
    entry = {"episode": name, "episode_id": task.episode_id, "sha256": digest, "parts": len(ids)}
    return entry, files


def _page_files(task: Task) -> Files:
    files, entries = {}, []
    for number, page in enumerate(task.pages, start=1):
        name = f"page-{number:04d}.{page.mime_type.removeprefix('image/')}"
        files[name] = page.data
        hashes = dict.fromkeys(("source_sha256", "image_sha256"), sha256(page.data))
        entries.append({"page": number, "file": name, **hashes})
    listing = {"dataset": DATASET, "revision": _REVISION, "reference_mode": task.reference_mode}
    return files | {"pages.json": compact_json(listing | {"pages": entries})} if files else {}


def _require_new_name(sample: str, earlier: Sequence[str]) -> None:
    if slug(require_inside(sample)).casefold() in {slug(name).casefold() for name in earlier}:
        raise InputError(
            f"Two objects are named {sample!r}. Rename one's folder, or give it a name."
        )


def _write(folder: Path, files: Files) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
