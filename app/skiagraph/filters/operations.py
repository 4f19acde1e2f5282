"""The few operations from which every filter is built, and which each back end provides."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

import numpy as np

from skiagraph.core.timing import Work
from skiagraph.filters.taps import Mode, Taps

A = TypeVar("A", bound=Any)  # a back end's array
Region = tuple[range, ...]  # along z, y and x
Method = Literal["auto", "fused", "three-pass", "shared", "texture", "naive"]
Reduction = Literal["sum", "minimum", "maximum"]
Blending = Literal["none", "add", "subtract", "hypot", "sharpen"]

FLOAT = np.dtype(np.float32)
VOXEL_TYPES = tuple(map(np.dtype, ("uint8", "uint16", "int16", "float32")))
EVERYWHERE = (range(2**30),) * 3


@dataclass(frozen=True)
class Found:
    """What a step worked out on the way."""

    threshold: float | None = None
    """Otsu's: the lowest of the bright values."""
    count: int | None = None
    """Of the objects, if the result is labels that number them from 1."""


@dataclass(frozen=True)
class Separable(Generic[A]):
    """A filter along each axis, whose result r may be blended with the voxel o of another volume.

    add: o + r. subtract: o - r. hypot: sqrt(o^2 + r^2). sharpen: o + amount (o - r).
    """

    taps: tuple[Taps, ...]
    """Along z, y and x. A minimum or maximum uses only their extent."""
    reduction: Reduction = "sum"
    blending: Blending = "none"
    other: A | None = None
    amount: float = 0.0
    fixed: bool = False
    """Whether the GPU sums along y in fixed point. Its back end decides that."""


class Operations(ABC, Generic[A]):
    """Each operation fills `out`, which is not its source but may be the other volume of a blend."""

    def __init__(self, mode: Mode = "reflect", method: Method = "auto") -> None:
        self.mode, self.method = mode, method
        self.label = "filter"
        """Names the work in the timing panel."""
        self.place = 0
        """The running step's, in its pipeline."""
        self.found = Found()
        """By the step that ran last."""
        self.counted: Region = EVERYWHERE
        """Where clipped voxels are counted. A halo belongs to another slab or chunk."""

    @abstractmethod
    def empty(self, shape: tuple[int, ...], dtype: np.dtype) -> A: ...

    def release(self, array: A) -> None:
        """Take back an array from `empty`."""

    def close(self) -> None:
        """Free whatever is not lent out."""

    @contextmanager
    def borrowed(self, shape: tuple[int, ...], dtype: np.dtype) -> Iterator[A]:
        array = self.empty(shape, dtype)
        try:
            yield array
        finally:
            self.release(array)

    @abstractmethod
    def separable(self, source: A, out: A, job: Separable[A]) -> None: ...

    @abstractmethod
    def stencil(self, source: A, out: A, weights: np.ndarray) -> None:
        """Correlate with 3 x 3 x 3 weights."""

    @abstractmethod
    def median(self, source: A, out: A, size: int) -> None: ...

    @abstractmethod
    def bilateral(self, source: A, out: A, sigmas: tuple[float, ...], range_sigma: float) -> None: ...

    @abstractmethod
    def diffuse(self, source: A, out: A, kappa: float, rate: float) -> None:
        """One step of Perona-Malik diffusion."""

    @abstractmethod
    def convert(self, source: A, out: A) -> None:
        """Round to the type of `out`, and clip to its range. A NaN is clipped to the lower end."""

    @abstractmethod
    def take_clipped(self) -> Counter[int]:
        """How many voxels each step has clipped since the last call, by the step's place."""

    def folded(self, job: Separable[A], shape: tuple[int, ...]) -> list[Taps]:
        return [taps.folded(length, self.mode) for taps, length in zip(job.taps, shape, strict=True)]


def traffic(*arrays: Any, share: float = 1.0) -> Work:
    """The work of reading or writing each of these once."""
    return Work(share * sum(array.nbytes for array in arrays if array is not None), "bytes")


def falloff(sigma: float) -> float:
    """The factor f that makes 2^(f d^2) a Gaussian of d."""
    return -0.5 * math.log2(math.e) / max(sigma, 1e-15) ** 2


def sharpness(width: float) -> float:
    """The factor s that makes 2^-(s d)^2 equal exp(-(d / width)^2)."""
    return min(math.sqrt(math.log2(math.e)) / width, 1e30)
