"""Means with confidence intervals."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass

from scipy.special import stdtrit


@dataclass(frozen=True)
class Estimate:
    """A mean, the half-width of its 95% interval, and the number of values behind it."""

    mean: float | None  # None without values
    half_width: float | None  # of the 95% Student-t interval; None with fewer than two values
    count: int


def estimate_mean(values: Iterable[float | None]) -> Estimate:
    """The mean of the values that are defined."""
    defined = [float(value) for value in values if value is not None]
    count = len(defined)
    if count < 2:
        return Estimate(defined[0] if defined else None, None, count)
    standard_error = statistics.stdev(defined) / math.sqrt(count)
    return Estimate(
        statistics.fmean(defined), float(stdtrit(count - 1, 0.975)) * standard_error, count
    )
