"""What version 1 of the files of a run left unsaid, and what its policies were shown."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from assemblygrid import Packer
from assemblygrid.batch.worlds import Batch

# Spelt out, so that these files are refused if the features ever move.
VERSION_1_FEATURE_LAYOUT = "packed-v1-8a832c83"


def is_version_1(document: Mapping[str, Any]) -> bool:
    return bool(document.get("version", 1) == 1)


def upgrade_header(document: Mapping[str, Any]) -> dict[str, Any]:
    """Of a policy or a checkpoint."""
    return {"feature_layout": VERSION_1_FEATURE_LAYOUT, **document, "version": 1}


def upgrade_result(document: Mapping[str, Any]) -> dict[str, Any]:
    """Its steps were ticks too. The versions of its libraries are in its `run.json` alone."""
    return {"step_unit": "tick", "versions": {}, **document, "version": 2}


class Version1Packer(Packer):
    """Shows a part as finished if another recipe ends in a token of its name.

    A policy of version 1 was trained on such features, and would misread the right ones.
    """

    def __init__(self, batch: Batch, prune: bool) -> None:
        super().__init__(batch, prune)
        finals = [recipe.final_token for recipe in batch.blueprint.recipes]
        self._cells = batch.cells.copy()
        self._cells["tokens"]["is_final"] = np.isin(
            [name for _, name in batch.names.tokens], finals
        )
