"""A label volume as rays read it, with a map that lets them leap through what is all one label."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skiagraph.core.progress import report
from skiagraph.xray.rays import BRICK, FARTHEST


@dataclass(frozen=True, eq=False)
class Regions:
    """`indices` and `reach` are on the GPU if they were made there."""

    indices: Any
    """For each voxel, a place in `labels`."""
    labels: np.ndarray
    reach: Any
    """For each brick: 0 if it has several labels, and else 1 more than the bricks on every side that have
    just the same."""

    @classmethod
    def of(cls, layer: np.ndarray, labels: list[int]) -> "Regions":
        """`labels` are all that it holds, rising."""
        if layer.dtype == np.uint8:
            return cls(layer, np.arange(256), _reach(layer))
        known = np.array(labels, layer.dtype)
        indices = np.empty(layer.shape, np.uint8 if len(known) <= 256 else np.uint16)
        for plane, into in zip(layer, indices, strict=True):
            report()
            into[...] = np.searchsorted(known, plane)
        return cls(indices, known, _reach(indices))


def _reach(indices: np.ndarray) -> np.ndarray:
    low, high = (_of_bricks(indices, choose) for choose in (np.minimum, np.maximum))
    reach = np.zeros(low.shape, np.uint8)
    for _ in range(FARTHEST):
        reach += low == high
        for axis in range(3):
            for ends, choose in ((low.swapaxes(0, axis), np.minimum), (high.swapaxes(0, axis), np.maximum)):
                ends[1:] = choose(ends[1:], ends[:-1])
                ends[:-1] = choose(ends[:-1], ends[1:])
    return reach


def _of_bricks(values: np.ndarray, choose: np.ufunc) -> np.ndarray:
    for axis in range(3):
        lined_up = values.swapaxes(0, axis)
        chosen = lined_up[::BRICK].copy("K")
        for offset in range(1, BRICK):
            others = lined_up[offset::BRICK]
            choose(chosen[: len(others)], others, out=chosen[: len(others)])
        values = chosen.swapaxes(0, axis)
    return values
