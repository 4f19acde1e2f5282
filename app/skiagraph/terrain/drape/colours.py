"""From a picture's bands to RGBA bytes."""

import math
from typing import Any, NamedTuple

import numpy as np

from skiagraph.core.errors import FileError, note

_SAMPLED = 256  # pixels along a side


class Bands(NamedTuple):
    """What a file's bands mean. They count from 1."""

    colours: list[int]
    """Red, green and blue, or a single one."""
    alpha: int | None
    palette: np.ndarray | None
    white: float
    nodata: float | None

    def read(self, dataset: Any, window: Any, shape: tuple[int, int]) -> np.ndarray:
        """A window as RGBA of this shape. GDAL takes the file's overviews where it has some."""
        from rasterio.enums import MaskFlags, Resampling

        how = Resampling.average if self.palette is None else Resampling.nearest
        part = {"window": window, "out_shape": shape, "resampling": how}
        values, rgba = dataset.read(self.colours, **part), np.full((*shape, 4), 255, np.uint8)
        if self.palette is None:
            rgba[..., :3] = np.moveaxis(_bytes(values, self.white), 0, -1)
        else:
            rgba = self.palette.take(values[0], axis=0, mode="clip")
        if self.alpha:
            alpha = dataset.read(self.alpha, **part)
            rgba[..., 3] = _bytes(alpha, 65535 if alpha.max() > 255 else 255)
        elif dataset.mask_flag_enums[0] == [MaskFlags.per_dataset]:
            rgba[..., 3] = dataset.read_masks(1, **part)
        rgba[self.is_void(values)] = 0
        return rgba

    def is_void(self, values: np.ndarray) -> np.ndarray:
        """A pixel with one band at the no-data value is just a strong colour."""
        return (
            (values == self.nodata) | (values != values) if self.nodata is not None else values != values
        ).all(0)


def bands_of(name: str, dataset: Any, nodata: float | None) -> Bands:
    if "complex" in dataset.dtypes[0]:
        raise FileError(f"{name} holds complex numbers, not colours.")
    kinds = [kind.name for kind in dataset.colorinterp]
    if {"red", "green", "blue"} <= set(kinds):
        colours = [kinds.index(kind) + 1 for kind in ("red", "green", "blue")]
    else:
        colours = [1, 2, 3] if dataset.count >= 3 else [1]
    alpha = kinds.index("alpha") + 1 if "alpha" in kinds else None
    if alpha == 4 and dataset.driver not in ("PNG", "WEBP") and not _is_mask(_sample(dataset, [alpha])):
        note(
            f"The fourth band of {name} is marked as transparency but seems to be infrared, and is left out."
        )
        alpha = None
    if kinds[0] == "palette":
        entries = dataset.colormap(1)
        return Bands([1], alpha, np.array([entries[n] for n in range(len(entries))], np.uint8), 255, nodata)
    bands = Bands(colours, alpha, None, 255, nodata)
    if dataset.dtypes[0] == "uint8":
        return bands._replace(white=2 ** int(dataset.tags(1, "IMAGE_STRUCTURE").get("NBITS", 8)) - 1)
    # Cameras fill 11 to 16 of the bits, and files seldom say how many.
    sample = _sample(dataset, colours)
    levels = sample[:, ~bands.is_void(sample) & np.isfinite(sample).all(0)]
    bright = float(np.percentile(levels, 99.5)) if levels.size else 255
    return bands._replace(white=1 if bright < 2 else 2 ** max(math.ceil(math.log2(bright + 1)), 8) - 1)


def _sample(dataset: Any, bands: list[int]) -> np.ndarray:
    return dataset.read(bands, out_shape=tuple(min(side, _SAMPLED) for side in dataset.shape))


def _is_mask(band: np.ndarray) -> bool:
    """GDAL marks any fourth band of bytes as transparency. A true one is mostly clear or solid."""
    return bool(((band == 0) | (band == band.max())).mean() > 0.5)


def _bytes(values: np.ndarray, white: float) -> np.ndarray:
    if values.dtype == np.uint8 and white == 255:
        return values
    return (np.nan_to_num(values.clip(0, None) / white).clip(0, 1) * 255 + 0.5).astype(np.uint8)
