"""Volumes, as a kind of data."""

import math
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.lengths import unit_for
from skiagraph.core.progress import report
from skiagraph.files import stores
from skiagraph.files.kinds import Claim, Facts, Kind
from skiagraph.files.reading_options import LAYOUT, ReadingOption
from skiagraph.files.source import FileBytes
from skiagraph.volume import Volume, formats, load_volume, save_volume
from skiagraph.volume.formats import identify
from skiagraph.volume.formats.headerless import layouts
from skiagraph.volume.model import levels_of
from skiagraph.volume.survey import first_picture, holds_pictures, is_map, is_one_file, survey

_CHUNK = 2**22
_LABELS = {"shape": "shape (z, y, x)", "dtype": "type", "units": "values"}
_OPTIONS = (
    ReadingOption("spacing", "Spacing", "lengths", "voxel size, such as 0.5x0.5x2 (mm) or 0.2x0.2x0.8um"),
    ReadingOption("series", "Series", "index", "which series, position or data set, from 0"),
    ReadingOption("channel", "Channel", "text", "which channel: its name, or its number from 0"),
    ReadingOption("time", "Time", "index", "which time step, from 0"),
    ReadingOption("frame", "Frame", "index", "which time step, channel or layer, from 0"),
    ReadingOption("coarse", "Coarser by", "index", "take a level of the pyramid, or every Nth voxel"),
    ReadingOption(
        "stack",
        "All are slices",
        "switch",
        "take pictures for slices, even if named as channels or times",
    ),
    ReadingOption("hounsfield", "Hounsfield units", "yes or no", "whether the values are Hounsfield units"),
    ReadingOption("hounsfield_offset", "Offset", "number", "the values are HU plus this, such as 1024"),
    ReadingOption(
        "guess_units", "Guess the units", "switch", "never ask: unless the file says, only air means HU"
    ),
    *LAYOUT,
)


def _claim(paths: list[Path]) -> Claim:
    if any(map(stores.store_of, paths)):
        return Claim.BOTH
    if is_one_file(paths):
        return _claim_file(FileBytes(paths[0]))
    found = survey(paths)
    if "dicom" in found.values():
        return Claim.NAME
    if picture := first_picture(found):
        return _claim_slices(picture)
    return _claim_file(next(iter(found))) if len(paths) > 1 else Claim.POSSIBLE


def _claim_slices(picture: FileBytes) -> Claim:
    return Claim.NONE if is_map(picture) else Claim.LIKELY


def _claim_file(source: FileBytes) -> Claim:
    if stores.zipped(source) is not None:
        return Claim.BOTH
    if source.several:
        return _claim_slices(source) if holds_pictures(source) else Claim.POSSIBLE
    match identify(source):
        case "slices" | None:
            return Claim.NONE
        case "mrc" | "neuro":
            return Claim.BOTH
        case "tiff":
            from skiagraph.volume.formats import tiff

            return Claim.CONTENT if tiff.is_stack(source) else Claim.NONE
        case "npy":
            from skiagraph.volume.formats import npy

            shape = npy.read_header(source)[0]
            flat = len(shape) == 3 and 1 in shape and not npy.header_path(source.path).exists()
            return Claim.NONE if len(shape) < 3 else Claim.POSSIBLE if flat else Claim.CONTENT
        case "raw":
            from skiagraph.volume.formats import raw

            known = raw.header_beside(source) or layouts.remembered(source.path) or raw.known_layout(source)
            return Claim.CONTENT if known else Claim.POSSIBLE
        case key:
            return Claim.POSSIBLE if key == "vienna" else Claim.CONTENT  # that one has no signature


def _statistics(volume: Volume) -> Facts:
    if volume.lazy:  # they would take all of it
        return dict.fromkeys(["min", "max", "sum", "nonfinite_voxels"])
    flat = volume.data.reshape(-1)
    low, high, total, finite = math.inf, -math.inf, 0, 0
    for start in range(0, flat.size, _CHUNK):
        report(start / flat.size)
        chunk = flat[start : start + _CHUNK]
        if chunk.dtype.kind == "f":
            chunk = chunk[np.isfinite(chunk)]
        if chunk.size:
            low, high = min(low, chunk.min().item()), max(high, chunk.max().item())
            exact = float if chunk.dtype.kind == "f" else object if chunk.itemsize == 8 else np.int64
            with np.errstate(over="ignore", invalid="ignore"):
                total += chunk.sum(dtype=exact, keepdims=True).item()
            finite += chunk.size
    return {
        "min": low if finite else None,
        "max": high if finite else None,
        "sum": total if math.isfinite(total) else None,
        "nonfinite_voxels": flat.size - finite,
    }


def _describe(paths: list[Path], **options: Any) -> Facts:
    volume = load_volume(paths, **options)
    segments = [
        asdict(one) | {"voxels": int(np.count_nonzero(volume.layers[one.layer] == one.label))}
        for one in volume.segments
    ]
    return {
        "shape": list(volume.shape),
        "dtype": volume.dtype.name,
        "spacing": list(volume.spacing),
        **_statistics(volume),
        "hounsfield": volume.hounsfield,
        "units": volume.units,
        "affine": volume.affine.tolist(),
        **({"segments": segments} if segments else {}),
        **({"labels": True} if volume.labels else {}),
        **(
            {"channels": list(volume.channels), "channel": volume.channel}
            if any(volume.channels) or len(volume.channels) > 1
            else {}
        ),
        **({"times": volume.times, "time": volume.time} if volume.times > 1 else {}),
        **({"levels": [*map(list, levels)]} if (levels := levels_of(volume)) else {}),
    }


def _rows(facts: Facts) -> Iterator[tuple[str, Any]]:
    unit, mm = unit_for(max(facts["spacing"]))
    for name, value in facts.items():
        if name == "segments":
            yield from (
                (f"segment {one['label']}", f"{one['name']}, {one['voxels']:,} voxels") for one in value
            )
        elif name == "levels":
            yield from ((f"level {number}", shape) for number, shape in enumerate(value, 1))
        elif name == "spacing":
            yield f"spacing (z, y, x), {unit}", [length / mm for length in value]
        elif name == "affine":
            lines = ["".join(f"{number / mm:<12.6g}" for number in row) for row in value[:3]]
            yield from zip([f"(x, y, z) to LPS {unit}", "", ""], lines, strict=True)
        elif name != "hounsfield":  # which the units say better
            yield _LABELS.get(name, name.replace("_", " ")), value


def _keep(volume: Volume, path_for: Callable[[str], Path]) -> dict[str, Any]:
    save_volume(volume, path_for(".nrrd"))
    return {}


def _adopt(thing: Any) -> Volume | None:
    if isinstance(thing, Volume):
        return thing
    shape = thing.shape if hasattr(thing, "shape") else np.shape(thing)
    one_band = hasattr(thing, "coords") and shape[:1] == (1,)  # a map, as rioxarray gives it
    return Volume(thing) if len(shape) == 3 and not one_band else None


KIND = Kind(
    key="volume",
    name="a volume",
    title="Volumes",
    patterns=" ".join(f"*{suffix}" for suffix in formats.SUFFIXES)
    + " *.gz *.bz2 *.zip *.map DICOMDIR zarr.json .zattrs",
    claim=_claim,
    load=load_volume,
    describe=_describe,
    rows=_rows,
    keep=_keep,
    adopt=_adopt,
    options=_OPTIONS,
    axes="xyz",
    length_unit="mm",
)
