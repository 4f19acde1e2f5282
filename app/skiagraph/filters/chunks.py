"""Filtering a Dask array chunk by chunk, each with a halo of its neighbours' voxels."""

import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.filters.pipeline import halo_of, result_type, working_type
from skiagraph.filters.steps import Step
from skiagraph.filters.taps import Mode


def is_chunked(data: Any) -> bool:
    """Dask is optional, and whoever holds one of its arrays has imported it."""
    return "dask.array" in sys.modules and isinstance(data, sys.modules["dask.array"].Array)


def filter_chunks(
    array: Any, steps: Sequence[Step], mode: Mode, filter_block: Callable[[np.ndarray], np.ndarray]
) -> Any:
    """A lazy array with the same chunks.

    A block is filtered as a volume of its own, so at a true face the edge mode is right as it stands. Only
    `wrap` needs voxels from the opposite face.
    """
    if any(map(math.isnan, array.shape)):
        raise ParameterError("The Dask array's chunk sizes are unknown. Call its compute_chunk_sizes first.")
    if array.ndim != 3 or array.size == 0 or array.dtype.kind not in "biuf":
        raise ParameterError(
            f"A volume needs three axes of real numbers; this has shape {array.shape} and type {array.dtype}."
        )
    stored = np.dtype(np.uint8) if array.dtype.kind == "b" else array.dtype.newbyteorder("=")
    dtype, halo = working_type(stored), halo_of(steps, (1, 1, 1))
    # An axis that is hardly longer than its halos is better taken whole.
    whole = {axis: -1 for axis in range(3) if array.shape[axis] <= 2 * halo[axis]}
    blocks = array.astype(dtype).rechunk(whole)
    filtered = blocks.map_overlap(
        filter_block,
        depth={axis: halo[axis] if blocks.numblocks[axis] > 1 else 0 for axis in range(3)},
        boundary="periodic" if mode == "wrap" else "none",
        meta=np.empty((0, 0, 0), result_type(steps, dtype)),
    )
    return filtered.rechunk(array.chunks)
