"""A batch of our own radiographs, whose manifest has the geometry of each."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from skiagraph.core.errors import FileError, ParameterError, SkiagraphError, note
from skiagraph.core.files import reading
from skiagraph.core.pictures import png_text
from skiagraph.core.progress import report
from skiagraph.files import text
from skiagraph.files.numbers import by_number
from skiagraph.files.source import FileBytes, regular_file
from skiagraph.recon.formats import pictures
from skiagraph.recon.formats.stored import Options, Stored
from skiagraph.recon.scan import MOST_VIEWS
from skiagraph.volume.storage import stored
from skiagraph.xray.geometry import Geometry
from skiagraph.xray.rays import Views

NAME = "skiagraph-manifest.jsonl"

_VERSION = 2
_RECORD_KEY = "skiagraph-radiograph"
_IS_LOGGED = {"line integral": True, "value times mm": True, "transmitted share": False}
# What may differ between the views of one scan: their places, their noise, and how they are shown.
_OF_A_VIEW = {
    "preset", "angle", "tilt", "roll", "transform", "mirrored", "translation", "isocentre", "beam",
    "source_to_axis", "source_to_detector", "pixel_pitch", "detector_offset", "gantry_angle", "couch_angle",
    "collimator_angle", "plan_beam", "control_point", "seed", "mas", "photons", "window", "level", "colormap",
    "geometry",
}  # fmt: skip

Entry = dict[str, Any]


def _lines(path: Path) -> Iterator[Entry]:
    """A killed batch may leave a torn one."""
    with text.opened(regular_file(path)) as file:
        for number, line in enumerate(file, 1):
            report()
            try:
                entry = json.loads(line) if line.strip() else None
            except (ValueError, RecursionError):
                note(f"Line {number} of {path.name} is damaged, so what it lists is left out.")
                continue
            if isinstance(entry, dict):
                yield entry


def radiographs(path: Path) -> dict[Path, Entry]:
    """By their files. Those that failed have no facts."""
    lines = _lines(path)
    if (version := next(lines, {}).get("version")) not in range(1, _VERSION + 1):
        raise FileError(
            f"{path.name} has format version {version!r}, and this Skiagraph reads up to {_VERSION}."
        )
    found: dict[Path, Entry] = {}
    settings: dict[str, Entry] = {}
    for entry in lines:
        name, params = entry.get("output"), entry.get("params")
        placed = isinstance(facts := entry.get("facts"), dict) and "geometry" in facts
        if not (placed or entry.get("workspace") == "drr") or "view" in entry or not isinstance(params, dict):
            continue
        if not isinstance(name, str) or PureWindowsPath(name).anchor:
            raise FileError(f"{path.name} lists an output that is not in its folder.")
        setting = {key: value for key, value in params.items() if key not in _OF_A_VIEW}
        setting["input"] = entry.get("input")
        angle = params.get("gantry_angle") or params.get("angle")
        found[path.parent.absolute() / name] = {
            "facts": facts,
            "angle": angle if isinstance(angle, int | float) else 0,
            "setting": settings.setdefault(json.dumps(setting, sort_keys=True), setting),
        }
        if len(found) > MOST_VIEWS:
            raise FileError(f"{path.name} lists over {MOST_VIEWS:,} radiographs, the limit for a scan.")
    return found


def has_pictures(path: Path) -> bool:
    return len(radiographs(path)) > 1


def lists(manifest: Path, paths: list[Path]) -> bool:
    with suppress(SkiagraphError), reading(manifest, "a manifest"):
        return {path.absolute() for path in paths} <= radiographs(manifest).keys()
    return False


def read(paths: list[Path], options: Options) -> Stored:
    manifest, *chosen = paths
    name, entries = manifest.parent.absolute().name, radiographs(manifest)
    if chosen:
        wanted = {path.absolute() for path in chosen}
        entries = {path: entry for path, entry in entries.items() if path in wanted}
    if not entries:
        raise FileError(f"The manifest of {name} lists no radiographs.")
    files = [path for path, entry in entries.items() if entry["facts"] and path.is_file()]
    files.sort(key=lambda path: (entries[path]["angle"], by_number(path)))
    if lost := sorted(entries.keys() - set(files), key=by_number):
        more = f" and {len(lost) - 1:,} more" * (len(lost) > 1)
        note(f"Radiographs that failed or are gone are left out: {lost[0].name}{more}.")
    pictures.check_count(name, len(files))
    placed = {path: _placed(path, entries[path]["facts"]) for path in files}
    first = entries[files[0]]["setting"]
    for path in files:
        setting = entries[path]["setting"]
        if setting is not first and (keys := [key for key in first if setting.get(key) != first[key]]):
            raise FileError(
                f"{files[0].name} and {path.name} differ in their {keys[0].replace('_', ' ')}, so they are "
                "not views of one scan. Open the files of one."
            )
    data = pictures.of_files(name, files, _Values(placed))
    logged = _IS_LOGGED[entries[files[0]]["facts"]["quantity"]]
    views = Views.of([*placed.values()])
    if field := first.get("field_size"):  # outside which the pictures are 0, as if nothing came through
        sides = np.array([views.columns, views.rows])
        columns, rows = map(int, np.rint((sides - field / views.pitch[0]) / 2).clip(0, (sides - 1) // 2))
        data = data.view(slice(None), slice(rows, views.rows - rows), slice(columns, views.columns - columns))
        views = views.inset(rows, columns)
    water = entries[files[0]]["facts"].get("water_per_mm")
    water = water if isinstance(water, float) and 0 < water < 1e6 else None
    return Stored(data, views, flat=None if logged else 1.0, logged=logged, water=water, name=name)


def _placed(path: Path, facts: Any) -> Geometry:
    report()
    if not (isinstance(facts, dict) and isinstance(quantity := facts.get("quantity"), str)):
        raise FileError(f"The manifest does not say what {path.name} shows.")
    if quantity not in _IS_LOGGED:
        raise FileError(
            f"{path.name} shows {quantity[:40]!r}, from which nothing can be reconstructed. "
            "Render the batch again with --projection xray and without --processed."
        )
    return _geometry(path, facts)


def _geometry(path: Path, record: Entry) -> Geometry:
    try:
        return Geometry.create(**{name: record["geometry"][name] for name in Geometry.model_fields})
    except (KeyError, TypeError, ParameterError):
        raise FileError(f"The geometry that is recorded for {path.name} is damaged.") from None


class _Values:
    """Reads a radiograph's values, which 16 bits hold by a slope and an intercept."""

    def __init__(self, placed: dict[Path, Geometry]) -> None:
        self._placed = placed

    def __call__(self, path: Path) -> np.ndarray:
        with reading(path, "a radiograph"):
            values, record = _values(path)
        geometry = self._placed[path]
        if values.shape != (geometry.rows, geometry.columns) or (
            record and _geometry(path, record) != geometry
        ):
            raise FileError(f"{path.name} is not the view that its manifest describes. Run the batch again.")
        return values.astype(np.float32, copy=False)


def _values(path: Path) -> tuple[np.ndarray, Entry | None]:
    match path.suffix.lower():
        case ".npy":
            return pictures.read_picture(path), None
        case ".npz":
            with np.load(path) as arrays:
                return arrays["picture"], None
        case ".dcm":
            from skiagraph.volume.formats.dicom import images, pixels

            record = _record(path, images.read_dataset(path, pixels=False).get("ImageComments", ""))
            ((_, values),) = pixels.planes(images.images_in(path), stored.Options())
            return values, record
        case ".png":
            record = _record(path, png_text(path).get(_RECORD_KEY, ""))
        case ".tif" | ".tiff":
            from skiagraph.volume.formats import tiff

            with tiff.opened(FileBytes(path)) as file:
                record = _record(path, file.pages.first.description)
        case _:
            raise FileError(f"{path.name} is in no format in which Skiagraph writes radiographs.")
    return pictures.read_picture(path) * float(record["slope"]) + float(record["intercept"]), record


def _record(path: Path, written: str) -> Entry:
    with suppress(ValueError):
        if isinstance(record := json.loads(written), dict) and "slope" in record:
            return record
    raise FileError(f"{path.name} has lost the scale of its values, as when another program saves it again.")
