"""CT scans, as a kind of data."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.errors import SkiagraphError
from skiagraph.core.files import reading
from skiagraph.core.paths import whole_of
from skiagraph.files.kinds import Claim, Facts, Kind
from skiagraph.files.reading_options import ReadingOption
from skiagraph.recon.formats import batches, finding, kept, load_scan, naming, skyscan
from skiagraph.recon.formats.projections import pictures_in
from skiagraph.recon.scan import Orbit, Scan
from skiagraph.volume import folders
from skiagraph.volume.survey import is_one_file

_OPTIONS = (
    ReadingOption(
        "beam", "Beam", "choice", "the beam of a scan; distances imply a cone", ("cone", "parallel")
    ),
    ReadingOption("source_to_axis", "Source to axis", "length", "mm from the source to the axis of rotation"),
    ReadingOption("source_to_detector", "Source to detector", "length", "mm from the source to the detector"),
    ReadingOption(
        "pixel_pitch", "Pixel pitch", "length", "a detector pixel's side, such as 0.2 (mm) or 6.5um"
    ),
    ReadingOption("arc", "Arc", "number", "degrees that the scan turned in all, in even steps"),
    ReadingOption("angle_step", "Angle step", "number", "degrees from one projection to the next"),
    ReadingOption("angles", "Angles", "path", "a text file with the degrees of each projection"),
    ReadingOption("flats", "Flats", "path", "a file or folder of pictures of the open beam"),
    ReadingOption("darks", "Darks", "path", "a file or folder of pictures with the beam off"),
    ReadingOption("white", "White level", "number", "the open beam's level, in place of flats"),
    ReadingOption(
        "logged", "Line integrals", "yes or no", "whether the projections are line integrals already"
    ),
    ReadingOption("projections", "Projections", "path", "the stack that belongs to an RTK geometry"),
)


def _claim(paths: list[Path]) -> Claim:
    # Every file is offered here, and another kind will say what is wrong with a broken one.
    with suppress(SkiagraphError), reading(paths[0], "a scan"):
        if is_one_file(paths):
            return _claim_file(paths[0])
        if len(paths) == 1:
            return _claim_folder(paths[0]) or _claim_names(paths)
        key, (header, *_) = finding.identify(paths)
        return _claim_file(header) if key != "projections" and header in paths else _claim_names(paths)
    return Claim.NONE


def _claim_file(path: Path) -> Claim:
    match finding.format_of(path):
        case None:
            return Claim.NONE
        case "dxchange":
            from skiagraph.recon.formats import dxchange

            return Claim.BOTH if dxchange.holds_scan(path) else Claim.NONE
        case _:
            return Claim.BOTH


def _claim_folder(folder: Path) -> Claim:
    for key, header in finding.headers_in(folder):
        if key == "batches":  # which may have been written among the slices that it shows
            others = set(folders.files_under(folder.absolute())) - batches.radiographs(header).keys()
            return Claim.NONE if folders.candidates([*others]) else Claim.BOTH
        if key == "skyscan":
            logs = [one for one in folder.iterdir() if one.suffix.lower() == ".log" and one.stat().st_size]
            return Claim.LIKELY if any(map(skyscan.is_of_slices, logs)) else Claim.BOTH
        if key == "nikon":
            return Claim.BOTH
    return Claim.NONE


def _claim_names(paths: list[Path]) -> Claim:
    """Plain pictures are slices, unless their names tell otherwise."""
    found = naming.sort_out(whole_of(paths).absolute(), pictures_in(paths))
    likely = found.named or 0 < max(len(found.flats), len(found.darks)) < len(found.projections)
    return Claim.LIKELY if likely and len(found.projections) > 1 else Claim.NONE


def _describe(paths: list[Path], **options: Any) -> Facts:
    scan = load_scan(paths, **options)
    geometry, flat = scan.geometry, scan.flat
    facts: Facts = {
        "shape": list(scan.shape),
        "dtype": scan.pictures.dtype.name,
        "values": "line integrals" if scan.logged else "intensities",
    }
    if not scan.logged:
        facts |= {"flats": isinstance(flat, np.ndarray), "darks": scan.dark is not None}
        facts |= {"white": flat} if isinstance(flat, float) else {}
    if not isinstance(geometry, Orbit):
        beam = "parallel" if geometry.parallel.all() else "mixed" if geometry.parallel.any() else "cone"
        return facts | {"geometry": "exact", "beam": beam, "pixel_pitch": geometry.pitch[0].tolist()}
    facts |= {"geometry": "orbit", "beam": "cone" if geometry.source_to_axis else "parallel"}
    if geometry.source_to_axis:
        facts |= {
            "source_to_axis": geometry.source_to_axis,
            "source_to_detector": geometry.source_to_detector,
        }
    return facts | {
        "pixel_pitch": list(geometry.pixel_size_mm),
        "first_angle": float(geometry.angles[0]),
        "last_angle": float(geometry.angles[-1]),
    }


def _rows(facts: Facts) -> list[tuple[str, Any]]:
    labels = {"shape": "views, rows, columns", "dtype": "type"}
    labels |= {one.keyword: f"{one.title.lower()}, mm" for one in _OPTIONS if one.form == "length"}
    return [(labels.get(name, name.replace("_", " ")), value) for name, value in facts.items()]


def _keep(scan: Scan, path_for: Callable[[str], Path]) -> dict[str, Any]:
    kept.write(scan, path_for(kept.SUFFIX))
    return {}


KIND = Kind(
    key="scan",
    name="a scan",
    title="CT scans",
    patterns="*.xtekct *.log *.xml *.h5 *.hdf5 *.hdf *.tif *.tiff *.png *.npy *.mha *.mhd *.nrrd "
    + batches.NAME,
    claim=_claim,
    load=load_scan,
    describe=_describe,
    rows=_rows,
    keep=_keep,
    adopt=lambda thing: thing if isinstance(thing, Scan) else None,
    options=_OPTIONS,
    implied_by=[one.keyword for one in _OPTIONS],
    length_unit="mm",
)
