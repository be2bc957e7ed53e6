"""Tensors with a JSON header, in safetensors files. Loading one runs no code."""

import json
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor

from assembly_suite.errors import InputError
from assembly_suite.writing import atomic_file

VERSION = 1


def save_tensors(path: Path, kind: str, tensors: dict[str, Tensor], header: dict[str, Any]) -> None:
    metadata = {"assembly": json.dumps({"format": kind, "version": VERSION, **header})}
    content = safetensors.torch.save(
        {k: v.cpu().contiguous() for k, v in tensors.items()}, metadata
    )
    with atomic_file(path, overwrite=True) as file:
        file.write(content)


def load_tensors(path: Path, kind: str, *keys: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors, and a header that has `keys`."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {}).get("assembly", "{}"))
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except (OSError, ValueError, safetensors.SafetensorError) as error:
        raise InputError(f"{path}: is missing, cut short or damaged ({error}).") from None
    if not isinstance(header, dict) or header.get("format") != kind:
        raise InputError(f"{path}: is not in the format {kind}.")
    if header.get("version") != VERSION:
        raise InputError(f"{path}: has format version {header.get('version')}. Upgrade the suite.")
    if not header.keys() >= set(keys) or not all(t.isfinite().all() for t in tensors.values()):
        raise InputError(f"{path}: is damaged.")
    return tensors, header
