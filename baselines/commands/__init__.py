"""Sub-commands of `assembly`."""
