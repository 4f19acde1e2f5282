"""The public calls."""

from collections.abc import Sequence
from typing import Any, Literal, TypedDict, TypeVar, Unpack

from numpy.typing import ArrayLike, DTypeLike

from skiagraph.core.errors import ParameterError
from skiagraph.core.render import BackendChoice
from skiagraph.filters.forms import KindChoice
from skiagraph.filters.notation import make_step, parse_step
from skiagraph.filters.operations import Method
from skiagraph.filters.running.dispatch import run
from skiagraph.filters.steps import Unit
from skiagraph.filters.taps import Mode
from skiagraph.volume.model import Volume

V = TypeVar("V", Volume, Any)
Sizes = int | Sequence[int]
Sigmas = float | Sequence[float]
Span = tuple[int, int] | None


class Options(TypedDict, total=False):
    """What every filter takes. See `apply`."""

    dtype: DTypeLike | None
    kind: KindChoice
    mode: Mode
    method: Method
    backend: BackendChoice
    on_device: bool
    out: Any
    memory_bytes: int | None


def apply(data: V, *steps: str, **options: Unpack[Options]) -> V:
    """Run steps written as for the command, such as "median:size=3" and "gaussian:sigma=1.5mm".

    Like every filter, it takes voxels indexed (z, y, x). It gives a Volume for a
    Volume, a lazy Dask array for a Dask array, and a NumPy array for any other array. CuPy and PyTorch arrays
    are read where they lie. A `size` is a width in voxels, and a `sigma` a standard deviation in `unit`,
    which is "voxels", "mm" or "um". Both are one number or three (z, y, x). The options are:

    dtype: the result's type: uint8, uint16, int16 or float32. By default it is the input's, but float32 for a
        derivative and for a smoothed mask. "input" rounds a mask too. A warning counts any clipped voxels.
    kind: what the input is: "values", "mask" or "labels". By default a Volume says so itself, a boolean array
        is a mask, and any other array is values, unless the steps ask for objects and it can hold them.
    mode: what lies beyond the faces: "reflect" (default), "nearest", "constant" (zero), "mirror" or "wrap".
    method: the GPU's kernel strategy. "auto" is the fastest.
    backend: "auto", "cuda" or "cpu".
    on_device: leave the result on the GPU, as an array that CuPy and PyTorch take without a copy.
    out: the array to fill, which may be memory-mapped or on the GPU. Its type is the result's.
    memory_bytes: the most working memory for a result on the host. More is done in slabs, to the same bytes.
    """
    if not all(isinstance(step, str) for step in steps):
        raise ParameterError('Give each step as a string of its own, such as "gaussian:sigma=2".')
    return run(data, [parse_step(step) for step in steps], **options)


def box(data: V, size: Sizes = 3, **options: Unpack[Options]) -> V:
    """The mean of a window `size` voxels wide (one or z, y, x), as `scipy.ndimage.uniform_filter`."""
    return run(data, [make_step("box", size=size)], **options)


def binomial(data: V, size: Sizes = 3, **options: Unpack[Options]) -> V:
    """A mean over `size` voxels along each axis, weighted by a row of Pascal's triangle, such as 1 2 1."""
    return run(data, [make_step("binomial", size=size)], **options)


def gaussian(data: V, sigma: Sigmas, *, unit: Unit = "voxels", **options: Unpack[Options]) -> V:
    """As `scipy.ndimage.gaussian_filter`, cut off at four standard deviations.

    `sigma` is one number or three (z, y, x), in `unit`: "voxels", "mm" or "um".
    """
    return run(data, [make_step("gaussian", sigma=sigma, unit=unit)], **options)


def convolve(data: V, weights: ArrayLike, **options: Unpack[Options]) -> V:
    """As `scipy.ndimage.convolve`, with weights (z, y, x) of 3 x 3 x 3. A sum of zero gives float32."""
    return run(data, [make_step("convolve", weights=weights)], **options)


def median(data: V, size: int = 3, **options: Unpack[Options]) -> V:
    """The median of a cube 3 or 5 voxels wide, as `scipy.ndimage.median_filter`."""
    return run(data, [make_step("median", size=size)], **options)


def gradient_magnitude(data: V, sigma: Sigmas = 1, *, unit: Unit = "voxels", **options: Unpack[Options]) -> V:
    """As `scipy.ndimage.gaussian_gradient_magnitude`: float32, per voxel even if `sigma` is in mm."""
    return run(data, [make_step("gradient_magnitude", sigma=sigma, unit=unit)], **options)


def laplacian_of_gaussian(
    data: V, sigma: Sigmas = 1, *, unit: Unit = "voxels", **options: Unpack[Options]
) -> V:
    """As `scipy.ndimage.gaussian_laplace`: float32, per voxel squared even if `sigma` is in mm.

    It is negative in bright blobs, and crosses zero at edges (Marr and Hildreth 1980).
    """
    return run(data, [make_step("laplacian_of_gaussian", sigma=sigma, unit=unit)], **options)


def difference_of_gaussians(
    data: V, sigma: Sigmas = 1, *, ratio: float = 1.6, unit: Unit = "voxels", **options: Unpack[Options]
) -> V:
    """The Gaussian of `sigma` less that of `ratio * sigma`, as float32 in the input's units.

    A ratio of 1.6 comes near the shape of a Laplacian of Gaussian (Marr and Hildreth 1980).
    """
    return run(data, [make_step("difference_of_gaussians", sigma=sigma, ratio=ratio, unit=unit)], **options)


def unsharp_mask(
    data: V, sigma: Sigmas = 1, *, amount: float = 1, unit: Unit = "voxels", **options: Unpack[Options]
) -> V:
    """`data + amount * (data - gaussian(data, sigma))`. Integers stop at the ends of their range."""
    return run(data, [make_step("unsharp_mask", sigma=sigma, amount=amount, unit=unit)], **options)


def erode(data: V, size: Sizes = 3, **options: Unpack[Options]) -> V:
    """The minimum of a box `size` voxels wide, as `scipy.ndimage.grey_erosion`."""
    return run(data, [make_step("erode", size=size)], **options)


def dilate(data: V, size: Sizes = 3, **options: Unpack[Options]) -> V:
    """The maximum of a box `size` voxels wide, as `scipy.ndimage.grey_dilation`."""
    return run(data, [make_step("dilate", size=size)], **options)


def opening(data: V, size: Sizes = 3, **options: Unpack[Options]) -> V:
    """Erode, then dilate, by a box `size` voxels wide, as `scipy.ndimage.grey_opening`."""
    return run(data, [make_step("open", size=size)], **options)


def closing(data: V, size: Sizes = 3, **options: Unpack[Options]) -> V:
    """Dilate, then erode, by a box `size` voxels wide, as `scipy.ndimage.grey_closing`."""
    return run(data, [make_step("close", size=size)], **options)


def bilateral(
    data: V, sigma: Sigmas = 1, *, range_sigma: float, unit: Unit = "voxels", **options: Unpack[Options]
) -> V:
    """A mean weighted by Gaussians of distance and of difference in value (Tomasi and Manduchi 1998).

    `sigma` is in `unit`, and `range_sigma` in the units of the values, such as HU.
    """
    return run(data, [make_step("bilateral", sigma=sigma, range_sigma=range_sigma, unit=unit)], **options)


def diffusion(
    data: V, *, kappa: float, iterations: int = 5, rate: float = 0.125, **options: Unpack[Options]
) -> V:
    """Anisotropic diffusion (Perona and Malik 1990), over six neighbours whatever their spacing.

    An iteration adds `rate * d * exp(-(d / kappa)^2)` for each neighbour's difference d. `kappa` is in the
    units of the values, and `rate` is at most 1/6.
    """
    return run(data, [make_step("diffusion", kappa=kappa, iterations=iterations, rate=rate)], **options)


def background(
    data: V, radius: float, *, unit: Unit = "voxels", light: bool = False, **options: Unpack[Options]
) -> V:
    """How far each voxel lies above an uneven dark background, or below a `light` one, as float32.

    `radius`, in `unit`, is that of the largest object. The background is a grey opening by a wider box.
    """
    return run(data, [make_step("background", radius=radius, unit=unit, light=light)], **options)


def crop(data: V, *, z: Span = None, y: Span = None, x: Span = None, **options: Unpack[Options]) -> V:
    """A box, given by (start, stop) in voxels along any of the axes. A Volume stays where it was."""
    return run(data, [make_step("crop", z=z, y=y, x=x)], **options)


def resample(
    data: V,
    spacing: Sigmas | None = None,
    *,
    factor: float | None = None,
    unit: Literal["mm", "um"] = "mm",
    **options: Unpack[Options],
) -> V:
    """To voxels of `spacing` (one length or z, y, x), or `factor` times as many along each axis.

    With neither, they become cubes of the finest spacing. The volume's faces stay where they were. Values are
    interpolated linearly, and averaged where the grid gets coarser. A mask or labels take the nearest.
    """
    return run(data, [make_step("resample", spacing=spacing, factor=factor, unit=unit)], **options)
