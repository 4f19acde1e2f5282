"""Indexing labels that are on the GPU, without reading them back. `kernels/regions.cu` has the method."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.device import DeviceArray, Program, blocks, kernel
from skiagraph.device.structs import C_TYPES
from skiagraph.xray.rays import BRICK, FARTHEST
from skiagraph.xray.regions import Regions

_FIRST_ROOM = 2**12  # labels


@cache
def program(label: str, index: str) -> Program:
    defines: dict[str, int | str] = {"LABEL": C_TYPES[label], "INDEX": C_TYPES[index], "BRICK": BRICK}
    return Program(Path(__file__).parent / "kernels" / "regions.cu", defines)


def _launch(name: str, layer: DeviceArray, threads: int, *arguments: Any, index: str = "uint8") -> None:
    kernel(program(layer.dtype.name, index), name)(blocks(threads, 256), 256, *arguments)


def labels_in(layer: DeviceArray) -> np.ndarray:
    """Those that it holds, and 0, rising."""
    room, total = _FIRST_ROOM, DeviceArray(1, np.uint64)
    while True:
        seen, found = DeviceArray(2 * room, np.uint64).zero(), DeviceArray(room, layer.dtype)
        arguments = layer, *layer.shape[::-1], seen, np.uint64(room), total.zero(), found
        _launch("list_labels", layer, layer.size, *arguments)
        if (count := int(total.download()[0])) <= room:
            zero = np.zeros(1, layer.dtype)
            return np.union1d(found[:count].download(), zero) if count else zero
        room *= 16


def picked(layer: DeviceArray, terms: Sequence[np.ndarray]) -> DeviceArray:
    """Voxel (x, y, z) of the result is the one at `terms[0][x] + terms[1][y] + terms[2][z]`, rounded down.

    Each term is a vector of x, y and z. What lies outside is 0.
    """
    size = [len(one) for one in terms]
    out, rows = (
        DeviceArray(size[::-1], layer.dtype),
        DeviceArray.of(np.concatenate(terms, dtype=float).ravel()),
    )
    _launch("pick_labels", layer, out.size, layer, *layer.shape[::-1], rows, out, *size)
    return out


def looked_up(
    layer: DeviceArray, labels: np.ndarray, table: np.ndarray, within: np.ndarray | None = None
) -> DeviceArray:
    """For each voxel, the entry of `table` at its place in `labels`; or 0, if it is not `within` a mask."""
    out, inside = DeviceArray(layer.shape, table.dtype), None if within is None else DeviceArray.of(within)
    lists = DeviceArray.of(labels), len(labels) - 1, DeviceArray.of(table)
    arguments = layer, np.uint64(layer.size), *lists, inside, out
    _launch("look_up_labels", layer, layer.size, *arguments, index=table.dtype.name)
    return out


def regions_of(layer: DeviceArray, labels: np.ndarray) -> Regions:
    """The twin of `Regions.of`."""
    places = np.arange(len(labels), dtype=np.uint8 if len(labels) <= 256 else np.uint16)
    indices, index = looked_up(layer, labels, places), places.dtype.name
    reach = DeviceArray([blocks(count, BRICK) for count in layer.shape], np.uint8)
    sole, spare, bricks = (
        DeviceArray(reach.shape, np.int32),
        DeviceArray(reach.shape, np.int32),
        reach.shape[::-1],
    )
    _launch("start_reach", layer, reach.size, indices, *layer.shape[::-1], *bricks, sole, reach, index=index)
    for _ in range(FARTHEST - 1):
        _launch("widen_reach", layer, reach.size, sole, *bricks, spare, reach, index=index)
        sole, spare = spare, sole
    return Regions(indices, labels, reach)
