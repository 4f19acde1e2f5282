"""Where each structure lies in a picture."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.device import DeviceArray
from skiagraph.drr.labels import matching
from skiagraph.files import limits


class Masks(dict[int, Any]):
    """For each label, the length in mm of each pixel's ray within it. A structure's name is a key too."""

    def __init__(self, names: Mapping[int, str], stack: np.ndarray | DeviceArray) -> None:
        super().__init__(zip(names, stack if isinstance(stack, np.ndarray) else _parts(stack), strict=True))
        self.names = dict(names)
        """Of each label. It is empty where the file gives none."""
        self.stack = stack
        """All of them as one array, whose first axis follows the labels."""

    def __missing__(self, name: object) -> Any:
        if isinstance(name, str) and len(found := matching(name, self.names)) == 1:
            return self[found[0]]
        raise KeyError(name)

    def __reduce__(self) -> tuple:
        return Masks, (self.names, self.stack)


def host_zeros(shape: tuple[int, ...]) -> np.ndarray:
    if (size := 4 * math.prod(shape)) > limits.memory_bytes():
        raise ParameterError(
            f"The result needs {limits.size_text(size)}. Ask for fewer poses or structures at a time."
        )
    return np.zeros(shape, np.float32)


def _parts(stack: DeviceArray) -> Iterator[DeviceArray]:
    size = stack.nbytes // max(stack.shape[0], 1)
    return (stack.view(stack.shape[1:], None, index * size) for index in range(stack.shape[0]))


@dataclass(frozen=True, eq=False)
class Outlines:
    """Of the structures' shadows, on a grid that covers the picture."""

    places: np.ndarray
    """For each pixel: 0, or a structure's place among `labels`, from 1."""
    labels: tuple[int, ...]

    @classmethod
    def of(cls, bits: np.ndarray, labels: list[int]) -> "Outlines":
        """`bits` is (words, rows, columns), with a bit for each of the labels."""
        places = np.zeros(bits.shape[1:], np.uint16)
        for word, inside in enumerate(bits):
            around = np.pad(inside, 1, "edge")
            edges = inside & ~(around[:-2, 1:-1] & around[2:, 1:-1] & around[1:-1, :-2] & around[1:-1, 2:])
            at = np.flatnonzero(edges)
            places.ravel()[at] = 32 * word + np.frexp(edges.ravel()[at])[1]
        return cls(places, tuple(labels))
