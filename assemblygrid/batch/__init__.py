"""Many worlds of one cell, stepped together. Every adapter is a door to a `Batch`."""
