"""Loading a scan of any format."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Literal

import numpy as np

from skiagraph.core.errors import FileError, note
from skiagraph.core.files import PathLike, reading
from skiagraph.core.inputs import report_input
from skiagraph.core.paths import as_paths, whole_of
from skiagraph.files import limits
from skiagraph.recon.formats import pictures
from skiagraph.recon.formats.finding import FORMATS, identify
from skiagraph.recon.formats.likeness import look_logged
from skiagraph.recon.formats.orbits import orbit_of
from skiagraph.recon.formats.projections import pictures_in
from skiagraph.recon.formats.stored import Options, Stored, flags
from skiagraph.recon.scan import Scan
from skiagraph.volume.blocks import Blocks

_OF_AN_ORBIT = ("beam", "source_to_axis", "source_to_detector", "pixel_pitch", "angles", "angle_step", "arc")


def load_scan(
    path: PathLike | Sequence[PathLike],
    *,
    beam: Literal["cone", "parallel"] | None = None,
    source_to_axis: float | None = None,
    source_to_detector: float | None = None,
    pixel_pitch: float | None = None,
    angles: PathLike | Sequence[float] | None = None,
    angle_step: float | None = None,
    arc: float | None = None,
    flats: PathLike | Sequence[PathLike] | None = None,
    darks: PathLike | Sequence[PathLike] | None = None,
    white: float | None = None,
    logged: bool | None = None,
    projections: PathLike | None = None,
    mmap: bool | None = None,
) -> Scan:
    """Read a CT scan: a folder, list or stack of projections, DXchange HDF5, a Nikon .xtekct, a SkyScan log,
    an RTK geometry, or the manifest of a batch of radiographs. The keywords overrule the files.

    A cone needs `source_to_axis`, `source_to_detector` and `pixel_pitch` (at the detector), all in mm.
    `angles` has one for each picture, in degrees, or is a text file of them. Even steps are given by
    `angle_step`, or by the whole `arc`. Pictures are in the order of the numbers in their names.

    `flats` and `darks` are files or folders, and are averaged. `white` is the open beam's level, in place of
    flats. `logged` says whether the pictures are line integrals already. `projections` is the stack that
    belongs to an RTK geometry. `mmap` leaves the pictures on the disk until they are used; by default that
    is done for those over a quarter of the computer's memory.
    """
    options = Options(**{name: value for name, value in locals().items() if name != "path"})
    paths = as_paths(path)
    whole = whole_of(paths)
    with reading(whole, "a scan"):
        key, paths = identify(paths)
    report_input(*paths)
    # Broken headers give NaN and infinity, which the readers' checks turn into a sentence.
    with reading(whole_of(paths), FORMATS[key]), np.errstate(all="ignore"):
        stored = import_module(f"skiagraph.recon.formats.{key}").read(paths, options)
        pictures.check_count(whole.name, len(stored.pictures))
        pictures.check_pictures(whole.name, stored.pictures.shape, stored.pictures.dtype)
        unused = options.given(*_OF_AN_ORBIT * (stored.views is not None), *["projections"] * (key != "rtk"))
        if unused:
            note(f"{whole.name} is {FORMATS[key]}, which takes no {flags(unused)}.")
        stored = _with_levels(whole, stored, options)
        geometry = orbit_of(whole, stored, options) if stored.views is None else stored.views
        data = stored.pictures
        limits.check_size(whole.name, data.shape, data.dtype, in_memory=mmap is False)
        if not limits.stays_on_disk(data.nbytes, mmap) and isinstance(data, Blocks | np.memmap):
            data = np.asarray(data if isinstance(data, Blocks) else Blocks(data))
    return Scan(
        data, geometry, bool(stored.logged), stored.flat, stored.dark, stored.water, stored.name or whole.name
    )


def _with_levels(path: Path, stored: Stored, options: Options) -> Stored:
    """With its flat and dark settled, and whether it is logged."""
    flat, dark = (
        own if given is None else pictures.mean_of_files(pictures_in(as_paths(given)), stored.pictures.shape)
        for own, given in ((stored.flat, options.flats), (stored.dark, options.darks))
    )
    flat = float(options.white) if options.white else flat
    logged = False if options.given("flats", "darks", "white") else options.logged
    logged = stored.logged if logged is None else bool(logged)
    if logged is None and flat is None and dark is None and stored.pictures.dtype.kind == "f":
        logged = look_logged(stored.pictures)
        taken, cure = ("line integrals", "--no-logged") if logged else ("intensities", "--logged")
        note(f"The values of {path.name} are taken for {taken}. If that is wrong, give {cure}.")
    if logged:
        return replace(stored, logged=True, flat=None, dark=None)
    if flat is not None and not np.any(flat > (0 if dark is None else dark)):
        raise FileError(
            f"The flats of {path.name} are no brighter than its darks, or are black. "
            "Give the right ones with --flats and --darks, or a level with --white."
        )
    assert not isinstance(dark, float)
    return replace(stored, logged=False, flat=flat, dark=dark)
