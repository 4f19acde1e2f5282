"""DICOM: `images` reads the headers, `stacks` sorts them into volumes, and `pixels` decodes."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from skiagraph.core.errors import FileError, note
from skiagraph.core.parallel import spread, thread_count
from skiagraph.core.progress import report
from skiagraph.core.provenance import is_result, without_results
from skiagraph.files import archives, limits
from skiagraph.files.source import FileBytes
from skiagraph.volume import folders
from skiagraph.volume.formats import is_dicom
from skiagraph.volume.formats.dicom import pixels, segmentation, stacks, structure_set
from skiagraph.volume.formats.dicom.images import Image, images_in, read_dataset, study_in
from skiagraph.volume.storage import stored
from skiagraph.volume.storage.stored import Options, Stored

_HEADERS_SHARE = 0.3  # of the progress bar
_SLICES_AT_ONCE = 128
_MOST_READERS = 4  # more only wait for the GIL


def read(source: FileBytes, options: Options) -> Stored:
    """One file. A slice stands for its series, and a DICOMDIR for its folder."""
    path = source.path
    own = images_in(path)
    index = source.name.upper() == "DICOMDIR"
    if not own and not index:
        dataset = read_dataset(path, pixels=False)
        if dataset.get("Modality") == "RTSTRUCT":
            return structure_set.read(path, dataset, options)
        way = " Open its CT, and give it as the plan." * (dataset.get("Modality") == "RTPLAN")
        raise FileError(f"{path.name} is a DICOM file that holds no image.{way}")
    if len(own) > 1 or (own and own[0].modality == "SEG"):
        return _volume(path, _chosen(path, stacks.group(own), options), options)
    beside = [
        other for other in folders.files_under(path.parent, deep=index) if other != path and is_dicom(other)
    ]
    archives.report_used(*(other for other in beside if not is_result(other)))
    if index:
        return read_files(path.absolute().parent, without_results(beside), options)
    found = stacks.group(own + [image for image in _scan(beside) if image.series == own[0].series])
    stack = next((stack for stack in found if any(image is own[0] for image in stack)), own)
    if len(stack) > 1:
        note(f"{path.name} is one of {len(stack)} slices in its folder, which are all read.")
    return _volume(path, stack, options)


def read_files(folder: Path, paths: list[Path], options: Options) -> Stored:
    found = stacks.group(_scan(paths))
    if not found:
        raise FileError(f"The DICOM files of {folder.name} hold no images.")
    return _volume(folder, _chosen(folder, found, options), options)


def _scan(paths: list[Path]) -> list[Image]:
    images, damaged = [], []
    for index, path in enumerate(paths):
        try:
            images += images_in(path)
        except FileError as error:
            damaged.append(error)
        report(_HEADERS_SHARE * index / len(paths))
    if damaged and not images:
        raise damaged[0]
    if damaged:
        note(f"{len(damaged)} of {len(paths)} DICOM files cannot be used. {damaged[0]}")
    return images


def _chosen(path: Path, found: list[list[Image]], options: Options) -> list[Image]:
    return found[stored.chosen_series(path, stacks.summaries(found), options)]


def _volume(path: Path, stack: list[Image], options: Options) -> Stored:
    first = stack[0]
    archives.report_used(*{image.path for image in stack})
    study = study_in(read_dataset(first.path, pixels=False))
    if first.modality == "SEG":
        return replace(segmentation.read(stack, options), study=study)
    if "MOSAIC" in first.kinds:
        raise FileError(f"{path.name} holds mosaics of slices. Convert it to NIfTI, with dcm2niix for one.")
    limits.check_size(path.name, (len(stack), *first.size), np.int16)
    data = (_read_on_all_cores if all(image.plain for image in stack) else _decode)(path, stack, options)
    data, affine = stacks.placed(path.name, stack, data)
    return Stored(data, affine, first.units, spaced=first.spacing is not None, study=study)


def _holding(path: Path, stack: list[Image], data: np.ndarray | None, dtype: np.dtype) -> np.ndarray:
    """Each slice has its own rescaling, so a later one may need a wider type."""
    shape = (len(stack), *stack[0].size)
    if data is None:
        return limits.allocate(path.name, shape, dtype)
    wider = np.promote_types(dtype, data.dtype)
    limits.check_size(path.name, shape, wider)
    return data.astype(wider, copy=False)


def _decode(path: Path, stack: list[Image], options: Options) -> np.ndarray:
    data = None
    for done, (index, plane) in enumerate(pixels.planes(stack, options)):
        data = _holding(path, stack, data, plane.dtype)
        data[index] = plane
        report(_HEADERS_SHARE + (1 - _HEADERS_SHARE) * done / len(stack))
    assert data is not None
    return data


def _read_on_all_cores(path: Path, stack: list[Image], options: Options) -> np.ndarray:
    data = _holding(path, stack, None, pixels.plain_plane(stack[0], options).dtype)

    readers = min(thread_count(), _MOST_READERS)

    def read(reader: int, _: int, indices: range, into: np.ndarray) -> dict[int, np.ndarray]:
        """Returns the planes that need a wider type."""
        wider = {}
        for index in indices[reader::readers]:
            plane = pixels.plain_plane(stack[index], options)
            if np.can_cast(plane.dtype, into.dtype):
                into[index] = plane
            else:
                wider[index] = plane
        return wider

    for first in range(0, len(stack), _SLICES_AT_ONCE):
        report(_HEADERS_SHARE + (1 - _HEADERS_SHARE) * first / len(stack))
        indices = range(len(stack))[first : first + _SLICES_AT_ONCE]
        for wider in spread(read, readers, indices, data):
            for index, plane in wider.items():
                data = _holding(path, stack, data, plane.dtype)
                data[index] = plane
    return data
