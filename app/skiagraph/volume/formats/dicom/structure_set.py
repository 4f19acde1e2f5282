"""DICOM RT Structure Sets. Alone they get a grid of their own; as labels they are filled on the CT's."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.errors import FileError, note
from skiagraph.files import limits
from skiagraph.volume.contours import Contours
from skiagraph.volume.formats.dicom.images import numbers_of, study_in
from skiagraph.volume.model import Segment
from skiagraph.volume.storage import segments, stored
from skiagraph.volume.storage.stored import Options, Stored

_MOST_PIXELS = 256  # along a side of its own grid, whose pixels are otherwise 1 mm
_MOST_SLICES = 4096


def read(path: Path, dataset: Any, options: Options) -> Stored:
    contours = _contours(path, dataset)
    affine, shape = _own_grid(contours)
    if contours.slice_axis(affine) is None:
        raise FileError(f"The contours of {path.name} do not lie in parallel planes.")
    limits.check_size(path.name, shape, np.uint16)
    layers, places = contours.layers(affine, shape)
    found = [Segment(label, contours.names[label], layer) for label, layer in places.items()]
    frames = (one.get("ReferencedFrameOfReferenceUID") for one in dataset.StructureSetROISequence)
    study = study_in(dataset, frame=next(filter(None, frames), ""))
    whole = segments.segmentation(path.name, layers, found, affine, options)
    kept = {one.label: contours.polygons[one.label] for one in whole.segments}
    return replace(whole, study=study, contours=replace(contours, polygons=kept))


def _contours(path: Path, dataset: Any) -> Contours:
    named = {int(one.ROINumber): str(one.get("ROIName") or "") for one in dataset.StructureSetROISequence}
    names, polygons, drawn = {}, {}, set()
    for structure in dataset.get("ROIContourSequence", []):
        number = int(structure.ReferencedROINumber)
        closed = [one for one in structure.get("ContourSequence", []) if "CLOSED" in one.ContourGeometricType]
        corners = [np.reshape(numbers_of([one], "ContourData", None) or [], (-1, 3)) for one in closed]
        if corners := [one for one in corners if len(one) > 2]:
            label = number if number > 0 else max(named) + 1 - number  # 0 is no label
            names[label], polygons[label] = named[number] or f"ROI {number}", corners
            drawn.add(number)
    if not polygons:
        raise FileError(f"{path.name} has no closed contours.")
    if left := [name for number, name in named.items() if number not in drawn]:
        note(f"Structures without closed contours are left out: {', '.join(left)}.")
    return Contours(names, polygons)


def _own_grid(contours: Contours) -> tuple[np.ndarray, tuple[int, ...]]:
    every = [one for own in contours.polygons.values() for one in own]
    normal = max(
        (np.cross(one - one[0], np.roll(one, 1, 0) - one[0]).sum(0) for one in every), key=np.linalg.norm
    )
    if not normal.any():
        raise ValueError("its contours enclose nothing")
    normal = normal / np.linalg.norm(normal) * np.sign(normal[abs(normal).argmax()])
    across = np.eye(3)[abs(normal).round(6).argmin()]
    across = (across - normal * (across @ normal)) / np.sqrt(1 - (across @ normal) ** 2)
    axes = np.array([across, np.cross(normal, across), normal])
    corners = np.vstack(every) @ axes.T
    gaps = np.diff(np.unique(np.round([one[0] @ normal for one in every], 2)))
    low, extent = corners.min(axis=0), np.ptp(corners, axis=0)
    pixel = max(1, extent[:2].max() / _MOST_PIXELS)
    steps = np.array([pixel, pixel, max(np.median(gaps) if gaps.size else 1, extent[2] / _MOST_SLICES)])
    counts = np.maximum(np.rint(extent / steps) + np.array([0, 0, 1]), 1).astype(int)
    return stored.place(steps, (low + steps * (0.5, 0.5, 0)) @ axes, axes), tuple(counts[::-1].tolist())
