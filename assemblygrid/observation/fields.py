"""Read observations by name."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from assembly_suite.errors import InputError
from assemblygrid.observation.compact import LAYOUTS
from assemblygrid.observation.paper import PaperObservation

_LAYOUTS = {layout.itemsize // 4: layout for layout in (PaperObservation.dtype, *LAYOUTS)}


def observation_fields(observations: ArrayLike) -> NDArray[Any]:
    """View paper or compact observations as a structured array, without their last axis.

    For example, `observation_fields(observations)["neighbours"]["hand"]["busy"]` has the shape
    (robots, 8).
    """
    values = np.ascontiguousarray(observations, np.float32)
    if values.shape[-1] not in _LAYOUTS:
        raise InputError(
            f"An observation has one of the lengths {sorted(_LAYOUTS)}, not {values.shape[-1]}."
        )
    return values.view(_LAYOUTS[values.shape[-1]])[..., 0]
