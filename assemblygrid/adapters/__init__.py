"""Thin adapters that present a `Batch` to Gymnasium, PettingZoo and SMAC's runners."""
