"""Random numbers for generators: SplitMix64, so that no library upgrade can change a task."""

import numpy as np
from numpy.typing import NDArray

from assembly_suite.jit import kernel

Stream = NDArray[np.uint64]  # one word of state


def open_stream(seed: int) -> Stream:
    return np.array([seed % 2**64], np.uint64)


@kernel
def below(stream: Stream, bound: int) -> int:
    """A whole number from 0 up to `bound`, which is excluded and far under 2**53."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    word = stream[0]
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((word ^ (word >> np.uint64(31))) >> np.uint64(11))) % bound
