"""Reading a photograph for its colours."""

import io
import math
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from skiagraph.core.errors import ParameterError
from skiagraph.core.files import PathLike, reading
from skiagraph.core.inputs import report_input
from skiagraph.core.paths import as_path
from skiagraph.flame.editing.sampling import sampled
from skiagraph.flame.palette import Palette

PHOTOGRAPH_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".avif", ".tif", ".tiff", ".bmp", ".gif")

_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF")
_SIDE = 200  # of the sample of pixels
_MOST_COLOURS = 64


def palette_from_picture(picture: PathLike | ArrayLike, colours: int = 12) -> Palette:
    """A smooth loop through up to that many of a picture's characteristic colours.

    The picture is a file, or rows of RGB or RGBA as uint8, uint16 or from 0 to 1. Clear pixels do not count.
    """
    if colours not in range(1, _MOST_COLOURS + 1):
        raise ParameterError(f"A palette takes 1 to {_MOST_COLOURS} colours from a picture, not {colours}.")
    if isinstance(picture, str | os.PathLike):
        path = as_path(picture)
        report_input(path)
        with reading(path, "a picture"):
            return sampled(_visible(_read(path)), int(colours))
    try:
        return sampled(_visible(np.asarray(picture)), int(colours))
    except ValueError as error:
        raise ParameterError(f"The picture gives no palette: {error}.") from None


def _visible(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim != 3 or pixels.shape[2] not in (3, 4) or not pixels.size:
        raise ValueError(f"its shape is {pixels.shape}, and not (rows, columns, 3 or 4)")
    step = math.ceil(math.sqrt(pixels[..., 0].size) / _SIDE)
    white = np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else 1
    rows = pixels[::step, ::step].reshape(-1, pixels.shape[2]) / white
    if not 0 <= rows.min() <= rows.max() <= 1:
        raise ValueError("its values are not uint8, uint16 or from 0 to 1")
    if rows.shape[1] == 4 and not len(rows := rows[rows[:, 3] > rows[:, 3].max() / 2]):
        raise ValueError("it is wholly transparent")
    return rows[:, :3]


def _read(path: Path) -> np.ndarray:
    """Small, and in sRGB."""
    from PIL import Image, ImageCms, UnidentifiedImageError

    try:
        opened = Image.open(path, formats=_FORMATS)
    except UnidentifiedImageError:
        raise ValueError(f"it is none of {', '.join(_FORMATS)}") from None
    with opened:
        opened.draft(None, (_SIDE, _SIDE))
        small = opened.resize((_SIDE, _SIDE), Image.Resampling.NEAREST)  # averaging would invent colours
    if small.mode.startswith(("I", "F")):  # deep greys, which Pillow's conversion clips
        return np.dstack([np.asarray(small)] * 3)
    small = small if small.mode == "CMYK" else small.convert("RGBA")
    with suppress(ImageCms.PyCMSError):  # without a colour profile that fits, viewers take it for sRGB too
        profile, srgb = io.BytesIO(small.info.get("icc_profile") or b""), ImageCms.createProfile("sRGB")
        mode = "RGB" if small.mode == "CMYK" else "RGBA"
        small = ImageCms.profileToProfile(small, profile, srgb, outputMode=mode) or small
    return np.asarray(small.convert("RGBA"))
