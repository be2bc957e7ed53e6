"""Recordings of the papers' own software, which may lie beside the repository."""

from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"
GRID_RECORDINGS = SHARED / "assemblygrid"
CHAIN_RECORDINGS = SHARED / "chain"
WORLD_RECORDINGS = SHARED / "assemblyworld"

needs_recordings = pytest.mark.skipif(
    not SHARED.is_dir(), reason="the recordings of the papers' software are absent"
)
