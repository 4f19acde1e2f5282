"""X-rays as the search compares them: cut to where the CT can fall, evened out, and at several sizes."""

import math
from dataclasses import dataclass, replace

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.drr.registration.comparing import resized, with_histogram
from skiagraph.xray.geometry import Geometry, pixel_grid
from skiagraph.xray.rays import Views

LARGEST = 256
"""Pixels along the longer side."""
_ALIKE = 0.7  # as a correlation
_STEP = 16  # pixels; every patch's side divides it


@dataclass(frozen=True)
class Target:
    values: np.ndarray
    """From 0 to 1, in the order of the X-ray's, and at most `LARGEST` a side."""
    weights: np.ndarray
    vectors: np.ndarray
    """Those of `Views`."""
    size_mm: np.ndarray
    """On the detector: across, and down."""
    parallel: bool
    background: np.ndarray | None = None
    """The radiograph of what is not aligned."""

    @classmethod
    def of(
        cls, name: str, pixels: np.ndarray, geometry: Geometry, region: np.ndarray | None, reach: np.ndarray
    ) -> "Target":
        """`reach` are points around all that may have to be compared."""
        if pixels.shape != (geometry.rows, geometry.columns):
            raise ParameterError(
                f"{name} has {' x '.join(map(str, pixels.shape[::-1]))} pixels, and its geometry "
                f"{geometry.columns} x {geometry.rows}."
            )
        if region is not None and region.shape != pixels.shape:
            raise ParameterError(
                f"The region of {name} has the shape {region.shape}, and not its {pixels.shape}."
            )
        used = np.isfinite(pixels) if region is None else np.isfinite(pixels) & region
        box = _within_shutter(pixels, used, name)
        corners = geometry.to_pixels(reach)[:, ::-1]
        if np.isfinite(corners).all():
            box = np.clip([np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0))], *box).astype(int)
        (top, left), (bottom, right) = box.tolist()
        if min(bottom - top, right - left) < 8:
            raise ParameterError(
                f"The CT lies outside {name}, or covers under 8 pixels of it. Check its geometry."
            )
        pixels, used = pixels[top:bottom, left:right], used[top:bottom, left:right]
        size_mm = np.multiply(geometry.pixel_size_mm, pixels.shape[::-1])
        shape = (
            np.maximum(np.rint(np.multiply(pixels.shape, min(LARGEST / max(pixels.shape), 1))), 1)
            .astype(int)
            .tolist()
        )
        values, weights = _shrunk(np.where(used, pixels, 0), used, shape)
        centre = ((left + right - 1) / 2, (top + bottom - 1) / 2, 1) @ pixel_grid(geometry)
        source = geometry.source + (centre - geometry.detector_centre) * geometry.parallel
        vectors = np.array([geometry.u_increasing_column, geometry.v_increasing_row, centre, source])
        return cls(evened(values, weights > 0.5, name), weights, vectors, size_mm, geometry.parallel)

    def like(self, radiograph: np.ndarray, own: np.ndarray, inverted: bool) -> "Target":
        """With the histogram of a radiograph that nearly fits. `own` is this at that size, with its weights.

        Any curve between the two shifts soft edges, and so the apparent size, from which depth is told.
        """
        used, sign = own[..., 1] > 0.5, -1 if inverted else 1
        drawn, seen = (one[used][:: 1 + used.size // 20_000] for one in (radiograph, sign * own[..., 0]))
        a, b = drawn - drawn.sum() / max(len(drawn), 1), seen - seen.sum() / max(len(seen), 1)
        if not a @ b > _ALIKE * np.sqrt((a @ a) * (b @ b)):  # as for one bone among others
            return replace(self, values=sign * self.values)
        return replace(self, values=with_histogram(sign * self.values, seen, drawn))


def _within_shutter(pixels: np.ndarray, used: np.ndarray, name: str) -> np.ndarray:
    """The first and the last corner of what is not all one value. A collimator's edge is not anatomy."""
    varied = [
        np.flatnonzero((lines != lines[:, :1]).any(axis=1) & seen.any(axis=1))
        for lines, seen in ((pixels, used), (pixels.T, used.T))
    ]
    if not all(map(len, varied)):
        raise ParameterError(f"{name} is blank, so nothing can be aligned to it.")
    return np.array([(one[0], one[-1] + 1) for one in varied]).T


def _shrunk(weighted: np.ndarray, weights: np.ndarray, shape: list[int]) -> tuple[np.ndarray, np.ndarray]:
    if weights.min() > 0.999:
        return resized(weighted, *shape), np.ones(shape, np.float32)
    shares = resized(weights, *shape)
    return resized(weighted, *shape) / np.maximum(shares, 1e-6), shares


def evened(values: np.ndarray, used: np.ndarray, name: str) -> np.ndarray:
    """Halfway to a flat histogram. That undoes most of an exponential, and spares the air's noise."""
    sample = np.sort(values[used][:: 1 + used.sum() // 8192])
    if not sample.size or sample[0] == sample[-1]:
        raise ParameterError(f"{name} is blank where it is compared, so nothing can be aligned to it.")
    nodes = np.unique(sample[np.linspace(0, len(sample) - 1, 33).astype(int)]).astype(float)
    counts = np.diff(np.searchsorted(sample, nodes, "right"))
    rises = np.concatenate([[0], np.cumsum(np.sqrt(counts * np.diff(nodes)))])
    return np.interp(values, nodes, rises / rises[-1]).astype(np.float32)


def at_size(targets: list[Target], side: int) -> tuple[Views, np.ndarray]:
    """All on one grid with so long a side, and their values, weights and backgrounds on the last axis."""
    extent = np.max([one.size_mm / one.size_mm.max() for one in targets], axis=0)
    columns, rows = (_STEP * math.ceil(side * share / _STEP - 0.25) or _STEP for share in extent)
    pictures = np.zeros((len(targets), rows, columns, 3), np.float32)
    for one, into in zip(targets, pictures, strict=True):
        into[..., 0], into[..., 1] = _shrunk(one.values * one.weights, one.weights, [rows, columns])
        into[..., 2] = 0 if one.background is None else resized(one.background, rows, columns)
    pitch = np.array([one.size_mm for one in targets]) / (columns, rows)
    vectors, parallel = (
        np.array([one.vectors for one in targets]),
        np.array([one.parallel for one in targets]),
    )
    return Views(rows, columns, vectors, pitch, parallel), pictures
