"""The log of a Bruker SkyScan's projections."""

from pathlib import Path

from skiagraph.core.errors import FileError, note
from skiagraph.core.inputs import report_input
from skiagraph.recon.formats import ini, naming
from skiagraph.recon.formats.stored import Options, Stored

_STEP = "Rotation Step (deg)"
_AXIS = "Optical Axis (line)"


def is_of_slices(path: Path) -> bool:
    """NRecon copies the log to its slices, under their name, and adds its own sections to both."""
    header = ini.Header(path)
    return "Pixel Size (um)" in header and header.get("Filename Prefix").lower() != path.stem.lower()


def _files(path: Path, header: ini.Header) -> dict[int, Path]:
    report_input(path.parent)
    return naming.numbered(path.parent, path.stem) or naming.numbered(
        path.parent, header.get("Filename Prefix")
    )


def has_pictures(path: Path) -> bool:
    return _STEP in (header := ini.Header(path)) and not is_of_slices(path) and bool(_files(path, header))


def read(paths: list[Path], options: Options) -> Stored:
    (path,) = paths
    if is_of_slices(path):
        raise FileError(f"{path.name} is the log of reconstructed slices. Open their folder as a volume.")
    header = ini.Header(path)
    header.choice("Scanning Trajectory", {"round": "round"}, "round")
    data, places = ini.numbered_pictures(path, _files(path, header), f"{path.stem}0000.tif")
    if places[-1] + 2 < (count := header.number("Number Of Files", 0)):  # some count one file more
        note(f"{path.name} names {count:,.0f} projections, but {len(data):,} are there.")
    for shifts in path.parent.iterdir():
        if shifts.name.lower().startswith(path.stem.lower()) and shifts.suffix.lower() == ".csv":
            note(f"The shifts in {shifts.name} are not applied, since their signs and units are not known.")
    if not options.pixel_pitch:
        header.check_side("Number Of Rows", data.shape[1])
    to_axis = options.source_to_axis or header.positive("Object to Source (mm)")
    to_detector = options.source_to_detector or header.positive("Camera to Source (mm)")
    # The camera's own pixel size is nominal. That at the object is calibrated.
    pitch = options.pixel_pitch or header.positive("Image Pixel Size (um)") / 1000 * to_detector / to_axis
    # A sample that turns counter-clockwise is a gantry that turns in our negative sense.
    sense = 1 if header.get("Rotation Direction").upper() == "CW" else -1
    rows = header.number("Number Of Rows", 0) or data.shape[1]
    return Stored(
        data,
        angles=sense * places * header.step(_STEP) + 0.0,
        places=places,
        source_to_axis=to_axis,
        source_to_detector=to_detector,
        pixel_size_mm=(pitch, pitch),
        # Lines count from the bottom, as the reconstructed slices do.
        source_row=(1 - (header.number(_AXIS) + 0.5) / rows) * data.shape[1] - 0.5
        if _AXIS in header
        else None,
        upright=True,
        logged=False,
        name=path.stem,
    )
