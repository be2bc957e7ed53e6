"""Recordings of the authors' simulator, which lie beside the repository where they are at hand."""

from pathlib import Path

import pytest

GRID_RECORDINGS = Path(__file__).resolve().parents[2] / "shared" / "assemblygrid"

needs_recordings = pytest.mark.skipif(
    not GRID_RECORDINGS.is_dir(), reason="the recordings of the authors' simulator are absent"
)
