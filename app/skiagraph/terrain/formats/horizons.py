"""A horizon as a table, and in the forms that PVGIS and PVsyst import."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skiagraph.core.errors import FileError, ParameterError
from skiagraph.core.files import replacing

FORMS = ("csv", "pvgis", "pvsyst")
FORM_OF_SUFFIX = {".csv": "csv", ".txt": "pvgis", ".hor": "pvsyst"}

_STEP = 3
"""Degrees. PVsyst itself thins finer surveys to these 120 points, and PVGIS's own horizons have 48."""


def write_horizon(
    path: Path, azimuths: ArrayLike, elevations: ArrayLike, form: str, *, latitude: float, longitude: float
) -> None:
    """Angles are in degrees, and `azimuths` run clockwise from true north."""
    azimuths, elevations = np.asarray(azimuths, np.float64), np.asarray(elevations, np.float64)
    if not np.isfinite(elevations).all():
        raise ParameterError("This place has no horizon. Choose one where the model has a height.")
    if form == "csv":
        points = zip(azimuths, np.round(elevations, 3) + 0.0, strict=True)  # the sum turns -0 into 0
        lines = ["azimuth,elevation", *(f"{azimuth:g},{elevation:.3f}" for azimuth, elevation in points)]
    elif form == "pvgis":
        if path.suffix.lower() not in (".txt", ".csv"):
            raise FileError(f"{path.name} must end in .txt or .csv, or PVGIS will not take it.")
        lines = [f"{height:.2f}" for height in _thinned(azimuths, elevations, np.arange(0, 360, _STEP))]
    elif form == "pvsyst":
        # PVsyst counts from the equator's side, and west is positive in both hemispheres.
        turns = np.arange(-180, 180, _STEP)
        heights = _thinned(azimuths, elevations, turns + 180 if latitude >= 0 else -turns)
        sense = "clockwise from south" if latitude >= 0 else "counterclockwise from north"
        lines = [
            f"Horizon at Latitude {latitude:.5f}, Longitude {longitude:.5f}",
            f"Azimuth ({sense}) and height in degrees",
            *(f"{turn} {height:.2f}" for turn, height in zip(turns, heights, strict=True)),
        ]
    else:
        raise ParameterError(f"The form of a horizon is one of {', '.join(FORMS)}, not {form!r}.")
    with replacing(path) as scratch:
        scratch.write_text("\n".join(lines) + "\n", "ascii", newline="\r\n" if form == "pvsyst" else "\n")


def _thinned(
    azimuths: NDArray[np.float64], elevations: NDArray[np.float64], directions: NDArray[np.int_]
) -> NDArray[np.float64]:
    """The mean above level around each direction: a sample could miss a mast, and a maximum widens it."""
    around = directions[:, None] + _STEP * ((np.arange(60) + 0.5) / 60 - 0.5)
    return np.asarray(np.interp(around, azimuths, np.maximum(elevations, 0), period=360).mean(axis=1))
