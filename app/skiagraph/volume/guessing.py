"""Likely layouts of a headerless file, ranked by how smooth they make it.

With the right type, a sample is close to the next one. With the right width and slice size, it is also close
to the one a row on and the one a slice on. So each lag is scored once, on a sample of the file, and a shape
is as rough as its lags together.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from skiagraph.core.progress import report
from skiagraph.volume.layouts import Layout
from skiagraph.volume.source import Source

_PROBES = 4096
_TYPES = ("uint8", "uint16", "int16", "float32", "int32", "float64")
_HEADERS = (0, 4, 6, 8, 12, 16, 24, 28, 32, 62, 64, 128, 256, 348, 352, 512, 1024, 2048, 4096)
_SIDES = range(4, 16385)


def content(source: Source) -> np.ndarray:
    """A file's bytes, mapped if it is not compressed."""
    return source.array([source.size], np.uint8, mmap=True)


def propose(data: np.ndarray, axes: int = 3, count: int = 12) -> list[Layout]:
    """Layouts with `axes` axes that use every one of these bytes, the likeliest first."""
    types = [Layout((), dtype, order, skip) for dtype, order, skip in _encodings(data.size)]
    with np.errstate(all="ignore"):
        probes = {kind: _Probe(data, kind) for kind in types}
        plausible = sorted(types, key=lambda kind: probes[kind].disorder)[:4]
        scored = []
        for kind in plausible:
            probe, item = probes[kind], kind.stored_type.itemsize
            for header in (
                size for size in _HEADERS if size % item == kind.header_bytes and size < data.size
            ):
                report()
                for shape in _shapes((data.size - header) // item, axes):
                    score = _roughness(shape, probe.step) * probe.disorder * (1.25 if header else 1)
                    scored.append((score, Layout(shape, kind.dtype, kind.byte_order, header)))
    return [layout for _, layout in sorted(scored, key=lambda pair: pair[0])[:count]]


def _encodings(size: int) -> Iterator[tuple[str, str, int]]:
    """Each type and byte order, with the bytes before its first whole sample."""
    for dtype in _TYPES:
        item = np.dtype(dtype).itemsize
        if size >= 16 * item and any(header % item == size % item for header in _HEADERS):
            yield from (
                (dtype, order, size % item) for order in (("little", "big") if item > 1 else ("little",))
            )


class _Probe:
    """Differences between samples a lag apart, as a share of those between unrelated samples."""

    def __init__(self, data: np.ndarray, kind: Layout) -> None:
        self._values = np.asarray(data[kind.header_bytes :]).view(kind.stored_type)
        rng = np.random.default_rng(0)
        # Short runs rather than single samples, so that few pages of a mapped file are read.
        self._at = (rng.integers(0, self._values.size, _PROBES // 16)[:, None] + np.arange(16)).ravel()
        self._here = self._take(self._at)
        self._unrelated = float(np.abs(self._here - rng.permutation(self._here)).mean())
        self.step: Callable[[int], float] = cache(self._step)
        self.disorder = self._disorder()

    def _take(self, at: np.ndarray) -> np.ndarray:
        return np.nan_to_num(self._values[at % self._values.size].astype(float), posinf=0, neginf=0)

    def _step(self, lag: int) -> float:
        if not 0 < self._unrelated < math.inf:
            return 1.0
        return float(np.abs(self._take(self._at + lag) - self._here).mean()) / self._unrelated

    def _disorder(self) -> float:
        """How unlikely the type is. Bytes of the wrong type jump about, or span absurd magnitudes."""
        sizes = np.abs(self._here[self._here != 0])
        if self._values.dtype.kind == "f" and sizes.size and np.mean((sizes < 1e-20) | (sizes > 1e12)) > 0.02:
            return 1e3
        # Several small samples read as one are smooth too, but less so than they are themselves.
        return (self._step(1) + 0.01) ** 2 * (1.01 if self._values.dtype.kind == "i" else 1)


def _shapes(count: int, axes: int) -> Iterator[tuple[int, ...]]:
    every = np.arange(_SIDES.start, _SIDES.stop)
    sides = every[count % every == 0].tolist()
    for width in sides:
        if axes == 2:
            if count // width in _SIDES and 1 / 16 <= width**2 / count <= 16:
                yield count // width, width
            continue
        for height in sides:
            depth, rest = divmod(count, width * height)
            if not rest and 2 <= depth < _SIDES.stop and 1 / 8 <= width / height <= 8:
                yield depth, height, width


def _roughness(shape: tuple[int, ...], step: Callable[[int], float]) -> float:
    lags = [math.prod(shape[axis:]) for axis in range(1, len(shape))]
    # Between equally smooth shapes, people's volumes are nearer a cube and have square slices.
    oddness = 0.01 * math.log(max(shape) / min(shape)) + (0.02 if shape[-1] != shape[-2] else 0)
    return (math.prod(step(lag) + 0.01 for lag in lags)) * (1 + oddness)
