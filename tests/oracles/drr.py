"""Closed forms for radiographs, written from the definition of a view."""

import numpy as np
from scipy.spatial.transform import Rotation


def rays(geometry):
    """Each pixel's start and end in the world, as (rows, columns, 3)."""
    row, column = np.indices((geometry.rows, geometry.columns))[..., None]
    ends = (
        geometry.detector_centre
        + (column - (geometry.columns - 1) / 2) * geometry.pixel_size_mm[0] * geometry.u_increasing_column
        + (row - (geometry.rows - 1) / 2) * geometry.pixel_size_mm[1] * geometry.v_increasing_row
    )
    beam = np.subtract(geometry.detector_centre, geometry.source)
    return ends - beam if geometry.parallel else np.broadcast_to(geometry.source, ends.shape), ends


def box_chords(geometry, low, high, affine=None):
    """The length of each ray within a box, which `affine` takes to the world."""
    starts, ends = rays(geometry)
    affine = np.eye(4) if affine is None else affine
    a, b = ((points - affine[:3, 3]) @ np.linalg.inv(affine[:3, :3]).T for points in (starts, ends))
    with np.errstate(divide="ignore"):
        crossings = np.array([(low - a) / (b - a), (high - a) / (b - a)])
    enter, leave = crossings.min(0).max(-1).clip(0, 1), crossings.max(0).min(-1).clip(0, 1)
    return np.maximum(leave - enter, 0) * np.linalg.norm(ends - starts, axis=-1)


def sphere_chords(geometry, centre, radius):
    starts, ends = rays(geometry)
    miss = np.linalg.norm(np.cross(centre - starts, ends - starts), axis=-1) / np.linalg.norm(
        ends - starts, axis=-1
    )
    return 2 * np.sqrt(np.maximum(radius**2 - miss**2, 0))


def centroid(picture):
    """As (column, row)."""
    return (np.indices(picture.shape) * picture).sum(axis=(1, 2))[::-1] / picture.sum()


OBLIQUE = np.array([[0.9, -0.5, 0.3, 40], [-0.4, -1.1, 0.5, -700], [0.2, 0.3, 1.9, 1200], [0, 0, 0, 1]])
"""Anisotropic, turned, sheared, mirrored and far from the origin."""


def rt_image_pixel(image, point):
    """The (column, row) of an LPS point in a DICOM RT Image, through IEC 61217's chain of frames."""
    x, y, z = np.subtract(point, np.array(image.IsocenterPosition, float))
    fixed = (x, z, -y)  # head first, supine
    gantry = Rotation.from_euler("YX", [image.GantryAngle, image.GantryPitchAngle], degrees=True)
    x, y, z = gantry.inv().apply(fixed)
    on_plane = np.array([x, y, 0]) * image.RTImageSID / (image.RadiationMachineSAD - z)
    receptor = Rotation.from_euler("Z", image.XRayImageReceptorAngle, degrees=True)
    x, y, _ = receptor.inv().apply(on_plane - np.array(image.XRayImageReceptorTranslation, float))
    (left, top), (between_rows, between_columns) = image.RTImagePosition, image.ImagePlanePixelSpacing
    return (x - left) / between_columns, (top - y) / between_rows
