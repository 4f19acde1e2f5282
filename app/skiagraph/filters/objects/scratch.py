"""Working memory on the back end that a job's input lies on."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from skiagraph.device import DeviceArray


@contextmanager
def scratch(beside: Any, shape: tuple[int, ...], dtype: DTypeLike) -> Iterator[Any]:
    """An uninitialised array."""
    if isinstance(beside, np.ndarray):
        yield np.empty(shape, dtype)
        return
    array = DeviceArray(shape, dtype)
    try:
        yield array
    finally:
        array.free()
