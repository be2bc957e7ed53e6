"""A description turned into the fixed tables that kernels read."""
