"""Nikon's .xtekct, with its numbered TIFFs and any list of angles."""

from pathlib import Path, PureWindowsPath

import numpy as np

from skiagraph.core.errors import note
from skiagraph.core.inputs import report_input
from skiagraph.recon.formats import angles, ini, naming
from skiagraph.recon.formats.stored import Options, Stored

_MOST_TILT = 2


def _files(path: Path, header: ini.Header) -> dict[int, Path]:
    # A full path is the scanner's own, and only its last part can have come along.
    inner = path.parent / PureWindowsPath(header.get("InputFolderName")).name
    for folder in filter(Path.is_dir, (inner, path.parent)):
        report_input(folder)
        for name in (header.get("InputName", "Name"), path.stem):
            if files := naming.numbered(folder, name + header.get("InputSeparator", default="_")):
                return files
    return {}


def has_pictures(path: Path) -> bool:
    return bool(_files(path, ini.Header(path)))


def read(paths: list[Path], options: Options) -> Stored:
    (path,) = paths
    header = ini.Header(path)
    header.choice("Units", {"mm": "mm"}, "mm")
    if abs(header.number("ObjectTilt", 0)) > _MOST_TILT:
        raise header.wrong("ObjectTilt", "and an axis that leans towards the source is not supported")
    files, count = _files(path, header), int(header.positive("Projections"))
    listed = {} if options.given("angles", "angle_step", "arc") else _listed(path, header, files, count)
    files = {number: file for number, file in files.items() if number in (listed or files)}
    data, places = ini.numbered_pictures(path, files, f"{header.get('Name', default=path.stem)}_0001.tif")
    if places[-1] + 1 < count:
        note(f"{path.name} names {count:,} projections, but {len(files):,} are there.")
    if not options.pixel_pitch:
        header.check_side("DetectorPixelsX", data.shape[2])
        header.check_side("DetectorPixelsY", data.shape[1])
    # The sample turns clockwise as seen from above, which is our gantry's positive sense.
    step = header.step("AngularStep")
    turn = header.number("InitialAngle", 0) + (np.array([*files]) - min(1, *files)) * step
    if listed:
        turn = np.array([listed[number] for number in files])
        turn *= np.sign(np.median(np.diff(turn)) * step) or 1  # an .ang file counts the other way
    across, down = (options.pixel_pitch or header.positive(f"DetectorPixelSize{axis}") for axis in "XY")
    raised = header.number("DetectorOffsetY", 0)
    return Stored(
        data,
        angles=turn,
        places=places,
        source_to_axis=options.source_to_axis or header.positive("SrcToObject"),
        source_to_detector=options.source_to_detector or header.positive("SrcToDetector"),
        pixel_size_mm=(across, down),
        source_row=(data.shape[1] - 1) / 2 + raised / down if raised else None,
        upright=True,
        flat=header.positive("WhiteLevel") if "WhiteLevel" in header else None,
        logged=False,
        name=path.stem,
    )


def _listed(path: Path, header: ini.Header, files: dict[int, Path], count: int) -> dict[int, float]:
    """The measured angles, by the pictures' numbers."""
    beside = {one.name.lower(): one for one in path.parent.iterdir()}
    stems = (header.get("Name").lower(), path.stem.lower(), "")
    names = (stem + end for end in ("_ctdata.txt", ".ang") for stem in stems)
    if not files or not (table := next((beside[name] for name in names if name in beside), None)):
        return {}
    rows = [
        row
        for row in angles.rows_of(table.name, angles.lines_of(table))
        if len(row) > 1 and abs(row[0]) < 1e9
    ]
    listed = {int(row[0]): row[1] for row in rows}
    wanted = [number for number in files if number <= count]
    if set(wanted) <= listed.keys() and angles.are_usable(np.array([listed[one] for one in wanted])):
        return {number: listed[number] for number in files if abs(listed.get(number, np.inf)) < 1e9}
    note(f"{table.name} lacks the angles of some pictures, so the even steps of {path.name} are used.")
    return {}
