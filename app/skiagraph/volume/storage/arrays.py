"""One volume out of an array of any number of axes, as Zarr and HDF5 hold them."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.errors import FileError
from skiagraph.files import limits
from skiagraph.volume.blocks import Blocks
from skiagraph.volume.storage import stored
from skiagraph.volume.storage.stored import Options

_MOST_COLOURS = 4


def axes_of(shape: Sequence[int], names: Sequence[Any] | None = None) -> str:
    """A letter for each axis: t, c, z, y, x, or "?" for frames that may be times or channels."""
    words = {"time": "t", "channel": "c", "channels": "c"}
    letters = [words.get(name, name) for name in (str(one).lower() for one in names or ())]
    if len(set(letters)) == len(shape) and {"y", "x"} <= set(letters) <= set("tczyx"):
        return "".join(letters)
    if len(shape) == 4:
        return "zyxc" if shape[3] <= _MOST_COLOURS < shape[0] else "?zyx"
    return "tzyxc" if len(shape) == 5 and shape[4] <= _MOST_COLOURS < shape[1] else "tczyx"[-len(shape) :]


def space(shape: Sequence[int], axes: str) -> tuple[int, int, int]:
    z, y, x = (shape[axes.index(axis)] if axis in axes else 1 for axis in "zyx")
    return z, y, x


def chosen(
    name: str, shape: Sequence[int], axes: str, options: Options, channels: Sequence[str] = ()
) -> list[str | int]:
    """The `axes` for `Blocks`, with the time and the channel that the options pick."""
    sizes = {axis: size for axis, size in zip(axes, shape, strict=True) if axis not in "zyx"}
    if not all(0 < size <= limits.MAX_FILES for size in sizes.values()):
        raise FileError(f"{name} must have from 1 to {limits.MAX_FILES:,} times and channels.")
    named = {"times": [f"t{index}" for index in range(sizes.get("t", 1))]}
    said = dict(enumerate(channels))
    count = sizes.get("c", 1)
    named["channels"] = [said.get(index) or f"c{index}" * (count > 1) for index in range(count)]
    frame = stored.chosen_frame(name, math.prod(sizes.values()), options, None if "?" in axes else named)
    picks = {"t": frame // count, "c": frame % count, "?": frame}
    return [picks.get(axis, axis) for axis in axes]


def blocks(path: Path, array: Any, axes: Sequence[str | int]) -> Blocks:
    if np.dtype(array.dtype).kind not in "biuf":
        raise FileError(f"{path.name} holds values of type {array.dtype}, not real numbers.")
    if array.chunks and (size := math.prod(array.chunks) * array.dtype.itemsize) > limits.memory_bytes():
        raise FileError(
            f"{path.name} has chunks of {limits.size_text(size)}, and this computer has "
            f"{limits.size_text(limits.memory_bytes())} of memory. Save it with smaller chunks."
        )
    voxels = Blocks(array, axes, path.absolute())
    limits.check_size(path.name, voxels.shape, voxels.dtype, in_memory=False)
    return voxels


def in_place_of(full: Sequence[int], coarse: Sequence[int]) -> np.ndarray:
    """From the indices of a level that was made by averaging to those of the full volume."""
    factors = 2 ** np.rint(np.log2(np.divide(full, coarse)))[::-1]
    return stored.place(factors, (factors - 1) / 2)
