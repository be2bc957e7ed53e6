"""The rules of the cell, each written once, as kernels. `tick.py` gives their order."""
