"""Many worlds of one cell, stepped together. Every adapter holds a `Batch`."""
