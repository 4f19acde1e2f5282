"""Ellipsoids, whose projections have a closed form. Nothing here comes from the product but `Geometry`."""

import numpy as np

from skiagraph.drr import Geometry

# Kak and Slaney's head, as RTK has it: centre, half axes, degrees about the head's axis, and added value.
SHEPP_LOGAN = [
    ((0, 0, 0), (0.69, 0.92, 0.9), 0, 2),
    ((0, 0, 0), (0.6624, 0.874, 0.88), 0, -0.98),
    ((-0.22, 0, -0.25), (0.41, 0.16, 0.21), 108, -0.02),
    ((0.22, 0, -0.25), (0.31, 0.11, 0.22), 72, -0.02),
    ((0, 0.35, -0.25), (0.21, 0.25, 0.5), 0, 0.02),
    ((0, 0.1, -0.25), (0.046, 0.046, 0.046), 0, 0.02),
    ((-0.08, -0.65, -0.25), (0.046, 0.023, 0.02), 0, 0.01),
    ((0.06, -0.65, -0.25), (0.046, 0.023, 0.02), 90, 0.01),
    ((0.06, -0.105, 0.625), (0.056, 0.04, 0.1), 90, 0.02),
    ((0, 0.1, 0.625), (0.056, 0.056, 0.1), 0, -0.02),
]


def scaled(bodies, size):
    return [(np.multiply(at, size), np.multiply(half, size), *rest) for at, half, *rest in bodies]


def ball(at, radius, value):
    return at, (radius,) * 3, 0, value


def _to_unit_ball(half_axes, degrees):
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]]) / half_axes


def orbit(
    angles,
    size,
    pitch,
    to_axis=1000,
    to_detector=1500,
    *,
    parallel=False,
    offset=(0, 0),
    roll=0,
    at=(0, 0, 0),
):
    """About z, with the source in front of the patient at angle 0. `size` is (columns, rows)."""
    views, cosine, sine = [], np.cos(np.radians(roll)), np.sin(np.radians(roll))
    for angle in np.radians(angles):
        beam, right = (
            np.array([-np.sin(angle), np.cos(angle), 0]),
            np.array([np.cos(angle), np.sin(angle), 0]),
        )
        u, v = cosine * right - (0, 0, sine), -sine * right - (0, 0, cosine)
        aside = offset[0] * u + offset[1] * v
        places = at - to_axis * beam + parallel * aside, at + (to_detector - to_axis) * beam + aside, u, v
        names = "source", "detector_centre", "u_increasing_column", "v_increasing_row"
        vectors = {name: tuple(place) for name, place in zip(names, places, strict=True)}
        views.append(
            Geometry.create(
                **vectors, columns=size[0], rows=size[1], pixel_size_mm=(pitch, pitch), parallel=parallel
            )
        )
    return views


def projections(bodies, views):
    result = np.zeros((len(views), views[0].rows, views[0].columns), np.float32)
    for picture, view in zip(result, views, strict=True):
        rows, columns = (np.arange(count) - (count - 1) / 2 for count in picture.shape)
        across = np.outer(columns * view.pixel_size_mm[0], view.u_increasing_column)
        pixels = (
            view.detector_centre
            + across
            + np.outer(rows * view.pixel_size_mm[1], view.v_increasing_row)[:, None]
        )
        ways = np.subtract(view.detector_centre if view.parallel else pixels, view.source)
        ways /= np.linalg.norm(ways, axis=-1, keepdims=True)
        for at, half_axes, degrees, value in bodies:
            start, way = ((one @ _to_unit_ball(half_axes, degrees)) for one in (pixels - at, ways))
            a, b, c = (np.einsum("...i,...i", *pair) for pair in ((way, way), (start, way), (start, start)))
            picture += 2 * value * np.sqrt(np.maximum(b * b - a * (c - 1), 0)) / a
    return result


def places(volume):
    """The centre of each voxel, as (z, y, x, 3)."""
    return np.moveaxis(np.indices(volume.shape)[::-1], 0, -1) @ volume.affine[:3, :3].T + volume.affine[:3, 3]


def sampled(bodies, volume):
    points = places(volume)
    return sum(
        value * (np.square((points - at) @ _to_unit_ball(half_axes, degrees)).sum(axis=-1) <= 1)
        for at, half_axes, degrees, value in bodies
    )
