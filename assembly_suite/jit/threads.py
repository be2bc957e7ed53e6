"""Spread serial, GIL-free kernels over threads.

numba's `prange` is avoided: its default threading layer kills forked children.
"""

import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

T = TypeVar("T")

MAX_THREADS = 256


@functools.cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One pool a process, since a forked child inherits a pool but not its threads."""
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix=f"assembly-{process_id}")


def run_on_threads(work: Callable[[T], None], shares: Sequence[T]) -> None:
    """Call `work` on every share at once. The caller's thread takes the first."""
    if len(shares) == 1:
        work(shares[0])
        return
    others = [_pool(os.getpid()).submit(work, share) for share in shares[1:]]
    try:
        work(shares[0])
    finally:
        wait(others)
    for other in others:
        other.result()
