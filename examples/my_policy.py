"""A policy of your own: `assembly run AssemblyGrid-Flow-easy-v1 --policy examples.my_policy:act`"""

import numpy as np
from numpy.typing import NDArray

IDLE, DELIVER, PICK, SEND_EAST, RECEIVE_FROM_WEST, VOTE = 0, 1, 2, 36, 48, 50
PREFERENCE = np.array([VOTE, DELIVER, PICK, SEND_EAST, RECEIVE_FROM_WEST, IDLE])


def act(observations: NDArray[np.float32], masks: NDArray[np.int8]) -> NDArray[np.int64]:
    """Treat each row as a conveyor: every robot takes the first legal action of a fixed list."""
    return PREFERENCE[masks[:, PREFERENCE].argmax(axis=1)]
