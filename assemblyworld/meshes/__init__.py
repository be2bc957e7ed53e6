"""Readers of mesh files: a module for each format, and `formats` to choose among them."""
