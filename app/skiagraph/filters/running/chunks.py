"""Working on a Dask array chunk by chunk, each with a halo of its neighbours' voxels."""

import bisect
import itertools
import math
import sys
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.core.parallel import thread_count
from skiagraph.device import choose_backend
from skiagraph.filters.running.choices import Choices
from skiagraph.filters.running.pieces import Cutter, Edges, Piece, T, halved, shape_of
from skiagraph.filters.running.pipeline import halo_of
from skiagraph.filters.running.plans import Plan
from skiagraph.filters.taps import Mode

BlockFilter = Callable[..., np.ndarray]


def is_chunked(data: Any) -> bool:
    """Dask is optional, and whoever holds one of its arrays has imported it."""
    return "dask.array" in sys.modules and isinstance(data, sys.modules["dask.array"].Array)


def check_chunked(array: Any) -> None:
    if any(map(math.isnan, array.shape)):
        raise ParameterError("The Dask array's chunk sizes are unknown. Call its compute_chunk_sizes first.")
    if array.ndim != 3 or array.size == 0 or array.dtype.kind not in "biuf":
        raise ParameterError(
            f"A volume needs three axes of real numbers; this has shape {array.shape} and type {array.dtype}."
        )


def filter_chunks(array: Any, plan: Plan, mode: Mode, filter_block: BlockFilter) -> Any:
    """A lazy array with the same chunks.

    A block is filtered as a volume of its own, so at a true face the edge mode is right as it stands. Only
    `wrap` needs voxels from the opposite face.
    """
    halo = halo_of(plan.steps, plan.source.spacing)
    # An axis that is hardly longer than its halos is better taken whole.
    whole = {axis: -1 for axis in range(3) if array.shape[axis] <= 2 * halo[axis]}
    blocks = array.astype(plan.source.dtype).rechunk(whole)
    depth = {axis: halo[axis] if blocks.numblocks[axis] > 1 else 0 for axis in range(3)}
    filtered = blocks.map_overlap(
        partial(_filter_chunk, filter_block, tuple(depth.values()), mode == "wrap"),
        depth=depth,
        boundary="periodic" if mode == "wrap" else "none",
        meta=np.empty((0, 0, 0), plan.result.dtype),
    )
    return filtered.rechunk(array.chunks)


def _filter_chunk(
    filter_block: BlockFilter, depth: tuple[int, ...], wraps: bool, block: np.ndarray, block_info: Any
) -> np.ndarray:
    """No chunk waits for the others, so each tells of its own clipped voxels."""
    location, counts = block_info[0]["chunk-location"], block_info[0]["num-chunks"]
    own = tuple(
        range(halo * (wraps or index > 0), length - halo * (wraps or index < count - 1))
        for halo, length, index, count in zip(depth, block.shape, location, counts, strict=True)
    )
    return filter_block(block, counted=own, where=f" of chunk {tuple(location)}")


@dataclass
class Chunks(Cutter):
    """The pieces are a Dask array's chunks, or parts of those that are too large.

    A survey is computed at once. Were it lazy, every chunk that it read would be held until it ended.
    """

    budget: int

    @classmethod
    def within(cls, choices: Choices) -> "Chunks":
        """Dask works on a chunk in each thread at once. Its workers are taken to be like this computer."""
        backend = choose_backend("cpu" if choices.backend == "cpu" else "auto")
        return cls(choices.memory_bytes or choices.budget(backend) // thread_count())

    def _edges(self, array: Any, halo: Sequence[int], most_voxels: int) -> Edges:
        # Chunks that are thinner than the halo are joined, or the same voxels would be read over and over.
        sides = list(zip(array.chunks, halo, array.shape, strict=True))
        usual = [max(*sizes, reach) if 2 * reach < length else length for sizes, reach, length in sides]
        core = halved(array.shape, usual, halo, most_voxels, (1, 1, 1))
        return [
            _starts(sizes) if step == max(sizes) else [*range(0, length, step), length]
            for (sizes, _, length), step in zip(sides, core, strict=True)
        ]

    def survey(self, function: Callable[..., T], pieces: Sequence[Piece], *arrays: Any) -> list[T]:
        chunks = [(1,) * (last + 1) for last in pieces[-1].at]
        found = _mapped(partial(_boxed, function), pieces, arrays, chunks, np.dtype(object)).compute()
        return found.ravel().tolist()

    def fill(self, function: Callable[..., Any], pieces: Sequence[Piece], array: Any, dtype: np.dtype) -> Any:
        sizes = [{piece.at[axis]: shape_of(piece.core)[axis] for piece in pieces} for axis in range(3)]
        return _mapped(
            partial(_compact, function), pieces, [array], [tuple(s.values()) for s in sizes], dtype
        )


def _starts(sizes: Sequence[int]) -> list[int]:
    return sorted(set(itertools.accumulate(sizes, initial=0)))


def _boxed(function: Callable[..., Any], *arguments: Any) -> np.ndarray:
    box = np.empty((1, 1, 1), object)
    box[0, 0, 0] = function(*arguments)
    return box


def _compact(function: Callable[..., Any], *arguments: Any) -> np.ndarray:
    """A view would keep the halo in memory."""
    return np.ascontiguousarray(function(*arguments))


def _mapped(
    function: Callable[..., Any], pieces: Sequence[Piece], arrays: Sequence[Any], chunks: Any, dtype: np.dtype
) -> Any:
    """The lazy array whose chunks are `function(piece, *blocks)`. Only the parts that are read travel."""
    import dask.array as da
    from dask.highlevelgraph import HighLevelGraph

    name, tasks = f"skiagraph-{uuid.uuid4().hex}", dict[Any, Any]()
    bounds = [[[*itertools.accumulate(sizes, initial=0)] for sizes in array.chunks] for array in arrays]

    def parts(number: int, piece: Piece) -> list[Any]:
        sides = [_overlaps(cuts, side) for cuts, side in zip(bounds[number], piece.read, strict=True)]
        keys = np.empty([*map(len, sides)], object)
        for at in np.ndindex(keys.shape):
            index, box = zip(*(side[n] for side, n in zip(sides, at, strict=True)), strict=True)
            keys[at] = key = (f"part-{name}", number, *piece.at, *at)
            tasks[key] = partial(_part, box), (arrays[number].name, *index)
        return keys.tolist()

    for piece in pieces:
        blocks = [(np.block, parts(number, piece)) for number in range(len(arrays))]
        tasks[name, *piece.at] = partial(function, piece), *blocks
    graph = HighLevelGraph.from_collections(name, tasks, dependencies=arrays)
    return da.Array(graph, name, tuple(chunks), meta=np.empty((0, 0, 0), dtype))


def _overlaps(cuts: Sequence[int], side: slice) -> list[tuple[int, slice]]:
    """The chunks along an axis that a span meets, each with its part of it."""
    met = range(bisect.bisect_right(cuts, side.start) - 1, bisect.bisect_left(cuts, side.stop))
    return [(n, slice(max(side.start - cuts[n], 0), side.stop - cuts[n])) for n in met]


def _part(box: tuple[slice, ...], chunk: Any) -> np.ndarray:
    return np.ascontiguousarray(chunk[box])
