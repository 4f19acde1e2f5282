"""What this card can do at best, measured, for kernels to be compared with."""

from functools import cache

import numpy as np

from skiagraph.core.timing import recording
from skiagraph.device.arrays import DeviceArray
from skiagraph.device.context import card
from skiagraph.device.memory import free_memory


@cache
def copy_rate() -> float:
    """Bytes a second, reads plus writes, of a device-to-device copy too large for the cache."""
    size = min(8 * card().l2_bytes, free_memory() // 4)
    source, copy = DeviceArray(size, np.uint8), DeviceArray(size, np.uint8)
    times = []
    for _ in range(5):
        with recording() as recorded:
            copy.copy_from(source)
        times.append(recorded.spans()["copy"].ms)
    source.free()
    copy.free()
    return 2 * size / min(times) * 1e3
