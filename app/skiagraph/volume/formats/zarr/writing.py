"""OME-Zarr 0.4 and 0.5, written a box at a time. Each level of the pyramid is made from the one before."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numcodecs
import numpy as np
import zarr
from zarr.codecs import BloscCodec

from skiagraph.core.errors import ParameterError
from skiagraph.core.lengths import unit_for
from skiagraph.core.progress import report, share
from skiagraph.files.stores import replacing_store
from skiagraph.volume import hounsfield
from skiagraph.volume.model import Volume, with_voxels

_CHUNK = (64, 128, 128)
_BOX = (64, 512, 1024)
_SMALLEST_LEVEL = 128
_UNITS = {"nm": "nanometer", "µm": "micrometer", "mm": "millimeter", "m": "meter"}
_BLOSC: dict[str, Any] = {"cname": "zstd", "clevel": 1}


def write(
    volume: Volume, path: Path, *, version: str = "0.5", labels: Mapping[str, Volume] | None = None
) -> None:
    labels = labels or {}
    if version not in ("0.4", "0.5"):
        raise ParameterError(f'OME-Zarr is written as version "0.4" or "0.5", not {version!r}.')
    for name, one in labels.items():
        if not re.fullmatch(r"[^\W_][\w -]*", name):
            raise ParameterError(f"{name!r} cannot name labels: use letters, digits, spaces, - and _.")
        if not isinstance(one, Volume) or one.shape != volume.shape or one.dtype.kind not in "iu":
            raise ParameterError(
                f"The labels {name!r} must be a Volume of integers, of shape {volume.shape}."
            )
    with replacing_store(path) as scratch:
        root = zarr.create_group(scratch, zarr_format=3 if version == "0.5" else 2)
        folders = ["labels"] * bool(labels)
        for index, (name, one) in enumerate(labels.items(), 1):
            with share((index - 1) / (len(labels) + 1), index / (len(labels) + 1)):
                group = root.require_group("labels").create_group(name)
                placed = with_voxels(volume, one.blocks, hounsfield=False, mask=False, labels=True)
                levels = _write_image(group, placed, version, True, {"source": {"image": "../../"}})
            folders += [f"labels/{name}", *(f"labels/{name}/{level}" for level in levels)]
        if labels:
            root["labels"].attrs.update(_versioned({"labels": list(labels)}, version))
        with share(len(labels) / (len(labels) + 1), 1):
            folders += _write_image(root, volume, version, volume.labels, {})
        root.attrs["skiagraph"] = {**root.attrs["skiagraph"], "folders": folders}  # type: ignore[dict-item]


def _versioned(ome: dict[str, Any], version: str) -> dict[str, Any]:
    return {"ome": {"version": version, **ome}} if version == "0.5" else ome


def _write_image(group: Any, volume: Volume, version: str, labels: bool, source: dict[str, Any]) -> list[str]:
    """Returns the names of its levels."""
    averaged = not (labels or volume.mask)
    symbol, mm = unit_for(max(volume.spacing))
    spacing, origin = np.array(volume.spacing) / mm, volume.affine[2::-1, 3] / mm
    steps = list(_halvings(volume.shape, volume.spacing))
    finer: Any = volume.blocks
    factors, datasets, ends = np.ones(3, int), [], []
    for level, step in enumerate(steps):
        factors *= step
        array = _new_array(group, str(level), -(-np.array(volume.shape) // factors), volume.dtype, version)
        with share(1 - 4.0**-level, 1 - 4.0 ** -(level + 1)):
            for box in _boxes(
                array.shape, [size // by for size, by in zip(_BOX, (1, *step[1:]), strict=True)]
            ):
                wide = tuple(slice(one.start * by, one.stop * by) for one, by in zip(box, step, strict=True))
                array[box] = voxels = _reduced(finer[wide], step, averaged)
                if level == 0:
                    ends += _range(voxels)
        # A mean lies amid its voxels, and a picked one where the first of them does.
        shift = origin + spacing * (factors - 1) / 2 * averaged
        moves = {"scale": spacing * factors, "translation": shift}
        listed = [{"type": kind, kind: [float(f"{one:.15g}") for one in moves[kind]]} for kind in moves]
        datasets.append({"path": str(level), "coordinateTransformations": listed})
        finer = array
    stated = {"version": version} if version == "0.4" else {}
    axes = [{"name": axis, "type": "space", "unit": _UNITS[symbol]} for axis in "zyx"]
    method = {"name": "labels" if labels else "image", "type": "mean" if averaged else "nearest"}
    ome: dict[str, Any] = {"multiscales": [{**stated, **method, "axes": axes, "datasets": datasets}]}
    if labels:
        ome["image-label"] = stated | source
    else:
        low, high = min(ends, default=0), max(ends, default=1)
        window = {"min": low, "max": high, "start": low, "end": high}
        name = volume.channels[volume.channel] if volume.channel is not None else ""
        ome["omero"] = {"channels": [{"label": name, "color": "FFFFFF", "active": True, "window": window}]}
    own = {"affine": volume.affine[:3].ravel().tolist(), "values": hounsfield.mark_of(volume)}
    group.attrs.update(_versioned(ome, version) | {"skiagraph": own})
    return [one["path"] for one in datasets]  # type: ignore[misc]


def _halvings(shape: Sequence[int], spacing: Sequence[float]) -> Iterator[tuple[int, ...]]:
    """From each level to the next. An axis that is already coarse waits for the others."""
    sizes, lengths = np.array(shape), np.array(spacing)
    yield 1, 1, 1
    while sizes.max() > _SMALLEST_LEVEL:
        step = np.where((sizes > 1) & (lengths < math.sqrt(2) * lengths[sizes > 1].min()), 2, 1)
        sizes, lengths = -(-sizes // step), lengths * step
        yield tuple(step.tolist())


def _new_array(group: Any, name: str, shape: np.ndarray, dtype: np.dtype, version: str) -> Any:
    layout: dict[str, Any] = {
        "dimension_names": tuple("zyx"),
        "compressors": BloscCodec(**_BLOSC, shuffle="shuffle"),
    }
    if version == "0.4":
        layout = {
            "compressors": numcodecs.Blosc(**_BLOSC),
            "chunk_key_encoding": {"name": "v2", "separator": "/"},
        }
    chunks = np.minimum(shape, _CHUNK).tolist()
    return group.create_array(name, shape=shape.tolist(), dtype=dtype, chunks=chunks, fill_value=0, **layout)


def _boxes(shape: Sequence[int], box: Sequence[int]) -> Iterator[tuple[slice, ...]]:
    starts = [range(0, size, step) for size, step in zip(shape, box, strict=True)]
    for done, corner in enumerate(product(*starts)):
        report(done / math.prod(map(len, starts)))
        yield tuple(slice(start, start + step) for start, step in zip(corner, box, strict=True))


def _reduced(voxels: np.ndarray, step: Sequence[int], averaged: bool) -> np.ndarray:
    if not averaged or max(step) == 1:
        return voxels[tuple(slice(None, None, by) for by in step)]
    mean, exact = voxels, np.result_type(voxels.dtype, np.float32)
    with np.errstate(invalid="ignore"):
        for axis in np.flatnonzero(np.array(step) > 1):
            planes = np.moveaxis(mean, axis, 0)
            halved, pairs = planes[::2].astype(exact), len(planes) // 2
            halved[:pairs] *= 0.5
            halved[:pairs] += planes[1::2] * exact.type(0.5)
            mean = np.moveaxis(halved, 0, axis)
        return (mean if voxels.dtype.kind == "f" else np.rint(mean)).astype(voxels.dtype)


def _range(voxels: np.ndarray) -> list[float]:
    """For a viewer's window. JSON has only finite numbers."""
    if not np.isfinite(ends := [voxels.min(), voxels.max()]).all():
        finite = voxels[np.isfinite(voxels)]
        ends = [finite.min(), finite.max()] if finite.size else []
    return [*map(float, ends)]
