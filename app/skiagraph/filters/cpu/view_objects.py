"""The CPU's twins of kernels/view_objects.cu, which explains them."""

from typing import Any

import numpy as np

from skiagraph.core.display import colourise
from skiagraph.core.jit import compile_formulas, inline, kernel
from skiagraph.filters.cpu.view_kernels import span_of
from skiagraph.filters.objects.colours import label_colours
from skiagraph.filters.view import formulas
from skiagraph.filters.view.overlay import DIMMED, GHOST, HALVINGS, REACH, RIM, THROUGH, Tint

compile_formulas(formulas)

_f32 = np.float32


def _on_edge(labels: np.ndarray, width: int) -> np.ndarray:
    inner = labels[RIM:-RIM, RIM:-RIM]
    rows, columns = inner.shape
    edge = np.zeros(inner.shape, bool)
    for y, x in ((RIM - width, RIM), (RIM + width, RIM), (RIM, RIM - width), (RIM, RIM + width)):
        edge |= labels[y : y + rows, x : x + columns] != inner
    return edge


def _colours(labels: np.ndarray) -> np.ndarray:
    """Worked out once for each run of a label."""
    starts = np.flatnonzero(np.diff(labels, prepend=~labels[:1]))
    return np.repeat(label_colours(labels[starts]), np.diff(starts, append=len(labels)), 0).astype(_f32)


def tinted(values: np.ndarray, labels: np.ndarray, tint: Tint) -> np.ndarray:
    """RGBA. The labels have a margin of `RIM` pixels."""
    pixels, inner = colourise(values, tint.display), labels[RIM:-RIM, RIM:-RIM]
    inside = np.nonzero(inner)
    share = np.where(_on_edge(labels, 1)[inside], min(1, 2 * tint.opacity), tint.opacity).astype(_f32)
    mixed = pixels[inside]
    mixed[:, :3] = np.rint(mixed[:, :3] + share[:, None] * (_colours(inner[inside]) - mixed[:, :3]))
    mixed[:, 3] = 255
    pixels[inside] = mixed
    if tint.selected:
        pixels[(inner == tint.selected) & _on_edge(labels, RIM)] = 255
    return pixels


def painted(hits: np.ndarray, labels: np.ndarray, ghost: np.ndarray | None, selected: int) -> np.ndarray:
    pixels = np.full((*hits.shape, 4), 255, np.uint8)
    pixels[..., 3] = 0 if ghost is None else np.rint(255 * GHOST * np.nan_to_num(ghost).clip(0, 1))
    met = hits[inside := hits["voxel"] >= 0]
    front = labels.reshape(-1)[met["voxel"]]
    colours = _colours(front) * met["shade"][:, None]
    if selected:
        colours[front != selected] *= DIMMED
        hidden = (front != selected) & (met["selected"] > 0)
        colours[hidden] += THROUGH * (
            label_colours(selected) * met["selected"][hidden, None] - colours[hidden]
        )
    pixels[inside] = np.column_stack([np.rint(colours), np.full(len(colours), 255)])
    return pixels


@inline
def _voxel(labels: Any, ray: Any, n: Any) -> Any:
    nz, ny, nx = labels.shape
    x: Any = min(max(np.int64(ray[0] + n * ray[3]), 0), nx - 1)
    y: Any = min(max(np.int64(ray[1] + n * ray[4]), 0), ny - 1)
    z: Any = min(max(np.int64(ray[2] + n * ray[5]), 0), nz - 1)
    return np.uint64(z), np.uint64(y), np.uint64(x)


@inline
def _meets(labels: Any, ray: Any, n: Any, wanted: int) -> Any:
    label = labels[_voxel(labels, ray, n)]
    return label == wanted if wanted else label != 0


@kernel
def _entry(labels: Any, ray: Any, start: int, samples: int, wanted: int) -> Any:
    for n in range(start, samples):
        if _meets(labels, ray, _f32(n), wanted):
            inside, step = _f32(n), _f32(0.5)
            for _ in range(HALVINGS if n else 0):
                if _meets(labels, ray, inside - step, wanted):
                    inside -= step
                step *= _f32(0.5)
            return inside
    return _f32(-1)


@kernel
def _shade(labels: Any, rays: Any, ray: Any, n: Any) -> Any:
    own, (nz, ny, nx), near = _voxel(labels, ray, n), labels.shape, int(REACH)
    centre: Any = np.int64(own[0]), np.int64(own[1]), np.int64(own[2])
    label, (cz, cy, cx) = labels[own], centre
    gx = gy = gz = 0.0
    for z in range(max(cz - near, 0), min(cz + near + 1, nz)):
        for y in range(max(cy - near, 0), min(cy + near + 1, ny)):
            for x in range(max(cx - near, 0), min(cx + near + 1, nx)):
                if labels[z, y, x] == label:
                    dx, dy = x + 0.5 - ray[0] - n * ray[3], y + 0.5 - ray[1] - n * ray[4]
                    dz = z + 0.5 - ray[2] - n * ray[5]
                    weight = max(REACH * REACH - dx * dx - dy * dy - dz * dz, 0.0)
                    gx, gy, gz = gx + weight * dx, gy + weight * dy, gz + weight * dz
    gx, gy, gz = gx * rays.per_length[0], gy * rays.per_length[1], gz * rays.per_length[2]
    facing = gx * rays.light[0] + gy * rays.light[1] + gz * rays.light[2]
    return formulas.brightness(facing, 1e-20 + gx * gx + gy * gy + gz * gz)


@kernel
def trace(start: int, stop: int, hits: Any, labels: Any, rays: Any, selected: int) -> None:
    origin, right, down, step = rays.origin, rays.right, rays.down, rays.step
    for row in range(start, stop):
        for column in range(hits.shape[1]):
            enter, samples = span_of(rays, row, column)
            ray = (
                _f32(origin[0] + column * right[0] + row * down[0] + enter * step[0]),
                _f32(origin[1] + column * right[1] + row * down[1] + enter * step[1]),
                _f32(origin[2] + column * right[2] + row * down[2] + enter * step[2]),
                step[0],
                step[1],
                step[2],
            )
            hit, n = hits[row, column], _entry(labels, ray, np.int64(0), samples, np.int64(0))
            hit.voxel, hit.shade, hit.selected = -1, 0, 0
            if n < 0:
                continue
            z, y, x = _voxel(labels, ray, n)
            hit.voxel = (np.int64(z) * labels.shape[1] + np.int64(y)) * labels.shape[2] + np.int64(x)
            hit.shade = _shade(labels, rays, ray, n)
            behind = _entry(labels, ray, np.int64(n), samples if selected else 0, selected)
            if behind >= 0:
                hit.selected = _shade(labels, rays, ray, behind)
