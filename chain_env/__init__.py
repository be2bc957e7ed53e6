"""CHAIN: voxel stacking and interlocking puzzles."""

import assembly_suite  # noqa: F401 (registers the ids)
