"""The images of a store, and what OME-NGFF says of them. Only metadata are read here."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.errors import FileError, note
from skiagraph.core.progress import report
from skiagraph.core.questions import Series
from skiagraph.files import archives, limits, stores
from skiagraph.files.numbers import by_number
from skiagraph.files.source import FileBytes
from skiagraph.volume import hounsfield
from skiagraph.volume.formats.zarr.opening import open_array
from skiagraph.volume.storage import arrays, stored
from skiagraph.volume.storage.stored import Options, Stored

_DEEPEST = 8
_CHUNKS_REPORTED = 16


@dataclass(frozen=True)
class _Image:
    folder: Path
    attributes: dict[str, Any]
    """With OME's own, which 0.5 keeps apart."""
    pyramid: dict[str, Any]
    """An entry of "multiscales". It is empty for a plain array."""
    shape: list[int]
    axes: str
    beside: bool
    """Whether it is in another image's `labels` group."""


def read(source: FileBytes, options: Options) -> Stored:
    raise FileError(f"{source.path.name} is neither a Zarr store, which is a folder, nor a zip of one.")


def read_store(store: Path, options: Options) -> Stored:
    archives.report_used(store)
    image = _chosen(store, options)
    name, own = store.name, image.attributes.get("skiagraph", {})
    names = [str(one.get("label") or "") for one in image.attributes.get("omero", {}).get("channels", ())]
    axes = arrays.chosen(name, image.shape, image.axes, options, names)
    homes = [image.folder / one["path"] for one in image.pyramid.get("datasets", ())] or [image.folder]
    full, *coarser = (arrays.blocks(store, open_array(store, home), axes) for home in homes)
    # A few chunks tell this store from another with the same metadata. A batch looks at all of them.
    archives.report_used(*islice(stores.files_in(homes[0]), _CHUNKS_REPORTED))
    for home in homes:
        _report(home)
    places = _places(name, image)
    affine = places[0] if places else _plain_place(image.attributes)
    if len(places) == len(homes) and np.isfinite(places).all() and places[0].diagonal().all():
        to_full = [np.linalg.solve(places[0], place) for place in places[1:]]
    else:
        to_full = [arrays.in_place_of(full.shape, level.shape) for level in coarser]
    mark = str(own.get("values"))
    return Stored(
        full,
        np.eye(4) if affine is None else stored.with_axes(affine, own.get("affine")),
        hounsfield.marked(mark) or ("probably raw" if image.pyramid else None),
        spaced=affine is not None,
        levels=list(zip(coarser, to_full, strict=True)),
        kind="labels" if image.beside or "image-label" in image.attributes else hounsfield.kind_marked(mark),
    )


def _chosen(store: Path, options: Options) -> _Image:
    """An image's labels are series too, but nobody is asked about them."""
    images = sorted(islice(_images(store, store), limits.MAX_FILES), key=lambda image: image.beside)
    if not images:
        raise FileError(f"{store.name} holds no OME image, and no array of three to five axes.")
    listed = [
        Series("/".join(one.folder.relative_to(store).parts), "", arrays.space(one.shape, one.axes))
        for one in images
    ]
    if options.series is None and len(images) > 1 and images[1].beside and not images[0].beside:
        note(f"{store.name} also holds {listed[1].description}, which --series 1 opens.")
        return images[0]
    return images[stored.chosen_series(store, listed, options)]


def _images(store: Path, folder: Path, depth: int = 0, beside: bool = False) -> Iterator[_Image]:
    report()
    _report(folder)
    said = stores.metadata(store, folder)
    attributes = said.get("attributes") or {}
    attributes = attributes | attributes.get("ome", {})
    if "shape" in said:
        if 3 <= len(said["shape"]) <= 5:
            names = said.get("dimension_names") or attributes.get("_ARRAY_DIMENSIONS")
            yield _Image(folder, attributes, {}, said["shape"], arrays.axes_of(said["shape"], names), beside)
        return
    pyramids = attributes.get("multiscales", ())
    for pyramid in pyramids:
        if "coordinateSystems" in pyramid:
            raise FileError(f"{store.name} is a later OME-Zarr than 0.5. Save it as 0.4 or 0.5.")
        shape = open_array(store, folder / pyramid["datasets"][0]["path"]).shape
        yield _Image(folder, attributes, pyramid, shape, _axes(store.name, pyramid, shape), beside)
    children = [folder / "labels"] if pyramids else sorted(folder.iterdir(), key=by_number)
    for child in children if depth < _DEEPEST else ():
        if not child.is_symlink() and stores.is_store(child):
            yield from _images(store, child, depth + 1, beside or bool(pyramids))


def _report(folder: Path) -> None:
    archives.report_used(*filter(Path.exists, (folder / name for name in stores.METADATA)))


def _described(pyramid: dict[str, Any]) -> list[dict[str, Any]]:
    """Before 0.4 an axis was only a name, and before 0.3 there were always these five."""
    return [one if isinstance(one, dict) else {"name": one} for one in pyramid.get("axes", "tczyx")]


def _axes(name: str, pyramid: dict[str, Any], shape: list[int]) -> str:
    described = _described(pyramid)
    if len(described) != len(shape) or not 2 <= len(shape) <= 5:
        raise FileError(f"{name} names {len(described)} axes, but its array has {len(shape)}.")
    names = [str(one.get("name")).lower() for one in described]
    kinds = [one.get("type", "space" if one.get("name") in ("z", "y", "x") else "") for one in described]
    spatial = [one for one, kind in zip(names, kinds, strict=True) if kind == "space"]
    letters = iter(spatial if set(spatial) <= set("zyx") else "zyx"[-len(spatial) :])
    return arrays.axes_of(
        shape,
        [
            next(letters, "") if kind == "space" else "t" if kind == "time" or one == "t" else "c"
            for one, kind in zip(names, kinds, strict=True)
        ],
    )


def _places(name: str, image: _Image) -> list[np.ndarray]:
    """The affine of each level, if the image gives a scale."""
    datasets, described = image.pyramid.get("datasets", ()), _described(image.pyramid)
    if not datasets or not all(one.get("coordinateTransformations") for one in datasets):
        return []
    order = [image.axes.index(axis if axis in image.axes else "x") for axis in "xyz"]
    units = [described[index].get("unit") or "" for index in order]
    sized = next(filter(None, units), "")
    mm = np.array([stored.millimetres(unit or sized, name) for unit in units])
    places = []
    for dataset in datasets:
        scale, shift = np.ones(len(described)), np.zeros(len(described))
        for step in [
            *dataset["coordinateTransformations"],
            *(image.pyramid.get("coordinateTransformations") or ()),
        ]:
            if step["type"] == "scale":
                scale, shift = scale * step["scale"], shift * step["scale"]
            elif step["type"] == "translation":
                shift = shift + step["translation"]
            elif step["type"] != "identity":
                raise FileError(f"{name} has a transformation {str(step['type'])[:40]!r}, which 0.5 lacks.")
        places.append(stored.place(scale[order] * mm, shift[order] * mm))
        if "z" not in image.axes:
            places[-1][2] = 0, 0, places[0][0, 0], 0
    if not sized:
        note(f"{name} gives its spacing no unit, so it is taken as millimetres. --spacing gives another.")
    return places


def _plain_place(attributes: dict[str, Any]) -> np.ndarray | None:
    said = attributes.get("element_size_um")
    return None if said is None else stored.place(np.array(said, float)[:-4:-1] * 1e-3)
