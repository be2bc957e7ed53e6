"""CPython's `random.Random`, draw for draw, since the paper's instances are made of its draws."""

import math
import random

from assembly_suite.jit import kernel
from assemblygrid.state import STREAM_WORDS, Stream

_SHIFT = 397


def seed_stream(stream: Stream, seed: int | None) -> None:
    """Restart the stream from `seed`, or from entropy."""
    *words, stream.position = random.Random(seed).getstate()[1]
    stream.words, stream.has_spare = words, False


@kernel
def _twist(stream: Stream) -> None:
    words = stream.words
    for k in range(STREAM_WORDS):
        joined = (int(words[k]) & 0x80000000) | (int(words[(k + 1) % STREAM_WORDS]) & 0x7FFFFFFF)
        words[k] = (
            int(words[(k + _SHIFT) % STREAM_WORDS]) ^ (joined >> 1) ^ (joined & 1) * 0x9908B0DF
        )
    stream.position = 0


@kernel
def _next_word(stream: Stream) -> int:
    if stream.position == STREAM_WORDS:
        _twist(stream)
    word = int(stream.words[stream.position])
    stream.position += 1
    word ^= word >> 11
    word ^= (word << 7) & 0x9D2C5680
    word ^= (word << 15) & 0xEFC60000
    return word ^ (word >> 18)


@kernel
def draw_uniform(stream: Stream, low: float, high: float) -> float:
    """Draw a real number between `low` and `high`."""
    upper_bits = _next_word(stream) >> 5
    lower_bits = _next_word(stream) >> 6
    return low + (high - low) * ((upper_bits * 2**26 + lower_bits) / 2**53)


@kernel
def draw_event(stream: Stream, chance: float) -> bool:
    """Whether something with this chance happens. It takes a draw even at 0 or 1."""
    return draw_uniform(stream, 0.0, 1.0) < chance


@kernel
def draw_normal(stream: Stream) -> float:
    """Draw as `gauss(0, 1)` does: a Box-Muller pair's cosine now, and its sine at the next call."""
    stream.has_spare = not stream.has_spare
    if not stream.has_spare:
        return stream.spare
    angle = draw_uniform(stream, 0.0, 2 * math.pi)
    radius = math.sqrt(-2.0 * math.log(1.0 - draw_uniform(stream, 0.0, 1.0)))
    stream.spare = math.sin(angle) * radius
    return math.cos(angle) * radius


@kernel
def draw_index(stream: Stream, count: int) -> int:
    """Draw from 0 to `count` - 1. As in CPython, even a choice of one uses up words."""
    bits = 1
    while count >> bits:
        bits += 1
    index = count
    while index >= count:
        index = _next_word(stream) >> (32 - bits)
    return index
