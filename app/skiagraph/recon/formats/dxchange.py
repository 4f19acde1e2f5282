"""The Data Exchange layout of HDF5, which synchrotrons write."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.errors import FileError, note
from skiagraph.recon.formats import angles, pictures
from skiagraph.recon.formats.stored import Options, Stored
from skiagraph.volume.blocks import Blocks
from skiagraph.volume.formats import hdf5
from skiagraph.volume.storage.stored import millimetres

_DATA = "exchange/data"
_INSTRUMENT = "measurement/instrument/"
_AT_THE_SAMPLE = (
    "detector/actual_pixel_size_{}",
    "detection_system/objective/resolution",
    "objective/resolution",
)


def holds_scan(path: Path) -> bool:
    """Reconstructed slices are kept in the same layout, but with no angles or flats."""
    with suppress(OSError), hdf5.opened(path) as file:
        found = hdf5.contents(file)
        beside = {"exchange/theta", "exchange/data_white", "exchange/data_dark"} & found.keys()
        return _DATA in found and bool(beside or "theta" in _said(found[_DATA], "axes"))
    return False


def read(paths: list[Path], options: Options) -> Stored:
    (path,) = paths
    with hdf5.opened(path) as file:
        found = {name: one for name, one in hdf5.contents(file).items() if isinstance(one, hdf5.h5py.Dataset)}
        if _DATA not in found or found[_DATA].ndim != 3:
            raise FileError(
                f"{path.name} has no /exchange/data with three axes, so it is no DXchange scan. "
                "Links to other files are not followed."
            )
        data = _stack(path, found[_DATA])
        pictures.check_count(path.name, len(data))
        levels = {
            name: _mean(path, found.get(f"exchange/data_{name}"), data.shape)
            for name, overruling in (("white", ("flats", "white")), ("dark", ("darks",)))
            if not (options.logged or options.given(*overruling))
        }
        given = options.given("angles", "angle_step", "arc")
        return Stored(
            data,
            angles=None if given else _theta(path.name, found.get("exchange/theta"), len(data)),
            parallel=True,
            pixel_size_mm=_pixel_size(path.name, found),
            upright=True,
            flat=levels.get("white"),
            dark=levels.get("dark"),
        )


def _said(data: Any, attribute: str) -> str:
    return hdf5.text_of(data.attrs.get(attribute, "")).strip().lower()


def _stack(path: Path, data: Any) -> Blocks:
    names = re.split(r"\s*[:,]\s*", _said(data, "axes") or "theta:y:x")[-data.ndim :]
    axes = [name if name in ("x", "y") else "z" for name in names]
    if sorted(axes) != ["x", "y", "z"][: data.ndim] or data.ndim < 2:
        raise FileError(
            f"{path.name} gives {data.name} the axes {':'.join(names)[:40]!r}, not theta, y and x."
        )
    stack = hdf5.blocks_of(path, data, axes)
    pictures.check_pictures(path.name, stack.shape, stack.dtype)
    return stack


def _mean(path: Path, data: Any, shape: tuple[int, ...]) -> np.ndarray | None:
    """Scanners leave these empty, or zero, if none were taken."""
    if data is None or not data.size:
        return None
    stack = _stack(path, data)
    pictures.check_fit(f"{data.name} of {path.name}", stack.shape, shape)
    pictures.check_count(f"{data.name} of {path.name}", max(len(stack), 2))
    return mean if (mean := pictures.mean_of(stack)).any() else None


def _theta(name: str, theta: Any, count: int) -> np.ndarray | None:
    if theta is None or not theta.size:
        return None
    if theta.size != count:
        raise FileError(
            f"{name} has {count:,} pictures, but {theta.size:,} angles. "
            "Give the right ones with --angles, --angle-step or --arc."
        )
    hdf5.check_own(name, theta)
    values, unit = np.array(theta, float).ravel(), _said(theta, "units")
    if not angles.are_usable(values):
        return None
    if not unit.startswith("rad") and angles.could_be_radians(values):
        note(f"The angles of {name} span only {np.ptp(values):.3g}, so they are taken for radians.")
        unit = "rad"
    return np.degrees(values) if unit.startswith("rad") else values


def _pixel_size(name: str, found: dict[str, Any]) -> tuple[float, float] | None:
    """At the sample. The detector's own `pixel_size` is before its lens, and so of no use."""
    for pattern in _AT_THE_SAMPLE:
        sizes = [found.get(_INSTRUMENT + pattern.format(axis)) for axis in "xy"]
        usable = [one for one in sizes if one is not None and one.size == 1 and one.dtype.kind in "iuf"]
        if len(usable) == 2 and all(_said(one, "units") for one in usable):
            for one in usable:
                hdf5.check_own(name, one)
            across, down = (
                np.array(one, float).item() * millimetres(_said(one, "units"), name) for one in usable
            )
            if across > 0 and down > 0:
                return across, down
    return None
