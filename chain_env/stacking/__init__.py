"""Stacking: fill a box with polycubes."""
