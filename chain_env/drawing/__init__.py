"""Pictures of voxels, for both families."""
