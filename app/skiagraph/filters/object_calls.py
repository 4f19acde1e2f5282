"""The public calls that make masks and labels, and measure them. `apply` lists their options."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from skiagraph.core.render import BackendChoice
from skiagraph.filters.calls import Options, V
from skiagraph.filters.notation import make_step
from skiagraph.filters.objects.distance import Operation
from skiagraph.filters.objects.meshing import Mesh
from skiagraph.filters.running import findings
from skiagraph.filters.running.choices import Choices
from skiagraph.filters.running.dispatch import run
from skiagraph.filters.steps import Unit
from skiagraph.filters.steps.objects import Connectivity, SizeUnit


def threshold(
    data: V,
    low: float | None = None,
    high: float | None = None,
    *,
    dark: bool = False,
    **options: Unpack[Options],
) -> V:
    """The mask of `low <= value <= high`. That of an array is boolean.

    With neither end, it is what lies above the threshold of Otsu (1979), or if `dark`, the rest.
    """
    return run(data, [make_step("threshold", low=low, high=high, dark=dark)], **options)


def fill_holes(mask: V, **options: Unpack[Options]) -> V:
    """As `scipy.ndimage.binary_fill_holes`."""
    return run(mask, [make_step("fill_holes")], **options)


def ball(
    data: V, operation: Operation, radius: float, *, unit: Unit = "voxels", **options: Unpack[Options]
) -> V:
    """With a ball of `radius` in `unit`, "erode", "dilate", "open" or "close" a mask or labels.

    Labels shrink each on its own, and grow only into the background.
    """
    return run(data, [make_step("ball", operation=operation, radius=radius, unit=unit)], **options)


def label(mask: V, connectivity: Connectivity = 6, **options: Unpack[Options]) -> V:
    """uint32 labels, as `scipy.ndimage.label` gives: 0 is background, and objects count up in scan order.

    Voxels are joined by their faces (6), also by their edges (18), or also by their corners (26).
    """
    return run(mask, [make_step("label", connectivity=connectivity)], **options)


def keep(
    data: V,
    *,
    min_size: float | None = None,
    max_size: float | None = None,
    unit: SizeUnit = "voxels",
    largest: int | None = None,
    off_border: bool = False,
    connectivity: Connectivity = 6,
    **options: Unpack[Options],
) -> V:
    """Some of the objects of a mask, or of labels, which are numbered from 1 again in their order.

    Sizes are in `unit`: "voxels", "mm3" or "um3". `off_border` drops what touches a face of the volume. Of
    the rest, only the `largest` so many stay. `connectivity` is for a mask.
    """
    sizes = {"min_size": min_size, "max_size": max_size, "unit": unit, "largest": largest or None}
    return run(
        data, [make_step("keep", **sizes, off_border=off_border, connectivity=connectivity)], **options
    )


def distance(mask: V, **options: Unpack[Options]) -> V:
    """The exact Euclidean distance to the nearest background voxel: mm for a Volume, voxels for an array.

    It is float32, and infinite if there is no background. For labels, other objects are background too.
    """
    return run(mask, [make_step("distance")], **options)


def split(data: V, depth: float | None = None, *, unit: Unit = "voxels", **options: Unpack[Options]) -> V:
    """Labels for a mask or labels, with touching objects parted by a watershed of the distance.

    Two are parted where their neck's radius is less than the thinner one's by over `depth`, in `unit`. By
    default that is a voxel, and a tenth of the radius.
    """
    return run(data, [make_step("split", depth=depth, unit=unit)], **options)


def measure(
    labels: Any, values: Any = None, *, backend: BackendChoice = "auto", memory_bytes: int | None = None
) -> dict[str, np.ndarray]:
    """A dict of columns, with a row for each label. A mask is one object. An array's voxels are 1 mm.

    The columns are `label`, `voxels`, `volume_mm3`, `diameter_mm` (of a ball of that volume), `area_mm2` and
    `sphericity`; and for x, y and z, `centroid_x_mm`, `box_min_x_mm` and `box_max_x_mm` in LPS, with
    `box_start_x` and `box_stop_x` in voxels. `values` on the same grid add `mean`, `minimum` and `maximum`.
    A mapping of them, such as {"dapi": ...}, adds `mean_dapi` and so on for each.
    """
    channels = values if isinstance(values, Mapping) else {} if values is None else {"": values}
    return findings.table(labels, channels, Choices.create(backend=backend, memory_bytes=memory_bytes))


def mesh(
    data: Any, *, smooth: bool = True, backend: BackendChoice = "auto", memory_bytes: int | None = None
) -> Mesh:
    """The closed surface of a mask, or of each label, in LPS millimetres. `save` writes STL, PLY or glTF.

    Without `smooth`, vertices lie halfway between voxels, which shows their steps.
    """
    return findings.surface(data, Choices.create(backend=backend, memory_bytes=memory_bytes), smooth=smooth)
