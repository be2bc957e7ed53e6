"""Interlock: take a voxel lock apart by sliding its pieces."""
