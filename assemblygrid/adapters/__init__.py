"""Thin doors from Gymnasium and PettingZoo to a `Batch`."""
