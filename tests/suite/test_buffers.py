import numpy as np

from assembly_suite.vector import Recycler


def test_memory_is_reused_only_once_every_view_of_it_is_gone():
    recycler = Recycler((4, 5), np.float32)
    array = recycler.take()
    address, view = array.ctypes.data, memoryview(array[1:].T[0])
    del array
    other = recycler.take()
    assert not np.shares_memory(other, view)
    del view
    assert recycler.take().ctypes.data == address
