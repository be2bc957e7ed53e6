"""Fresh arrays without the cost of fresh memory."""

import math
import weakref
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_TRACKED = 3  # a loop holds its last result while it makes the next


class Recycler:
    """Hands out uninitialised arrays of one shape, reusing the memory of those that are gone.

    The allocator returns large blocks to the system, and faulting them in again costs several
    times more than filling them. Memory is reused only once no array or view of it is left.
    """

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.shape, self.dtype = shape, dtype
        self._lent: deque[tuple[memoryview, weakref.ref[Any]]] = deque(maxlen=_TRACKED)

    def __reduce__(self) -> tuple[Any, ...]:
        return Recycler, (self.shape, self.dtype)

    def take(self) -> NDArray[Any]:
        memory = self._unused_memory()
        # Built on a memoryview, this array is the base of all later views, and so outlives them.
        owner = np.frombuffer(memory, self.dtype)
        self._lent.append((memory, weakref.ref(owner)))
        return owner.reshape(self.shape)

    def _unused_memory(self) -> memoryview:
        for place, (memory, owner) in enumerate(self._lent):
            if owner() is None:
                del self._lent[place]
                return memory
        return np.empty(math.prod(self.shape), self.dtype).data
