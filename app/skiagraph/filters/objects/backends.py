"""Which back end an array belongs to."""

from importlib import import_module
from typing import Any

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.core.progress import report
from skiagraph.device import DeviceArray

Array = np.ndarray | DeviceArray
MOST_VOXELS = 2**32 - 2**10  # so that voxels, runs and objects can be counted in 32 bits


def twin(name: str, array: Array) -> Any:
    """The module of this name in `cpu` or `cuda`."""
    report()
    if array.size > MOST_VOXELS:
        raise ParameterError(
            f"Objects are found in at most {MOST_VOXELS:,} voxels at a time, and this volume has "
            f"{array.size:,}. Crop it, or work on it in slabs."
        )
    return import_module(f"{__package__}.{'cuda' if isinstance(array, DeviceArray) else 'cpu'}.{name}")
