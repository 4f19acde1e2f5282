"""Real X-rays, from DICOM, PNG and TIFF."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from skiagraph.core.errors import FileError, ParameterError, SkiagraphError
from skiagraph.core.files import PathLike, reading
from skiagraph.core.inputs import report_input
from skiagraph.core.paths import as_paths
from skiagraph.core.pictures import png_text
from skiagraph.files.source import FileBytes
from skiagraph.volume.formats import identify
from skiagraph.volume.storage.stored import Options
from skiagraph.xray.geometry import Geometry

RECORD_KEY = "skiagraph-radiograph"
"""Of the text in which our own PNG files hold their geometry."""
_MODALITIES = "XA", "RF", "DX", "CR", "MG", "RTIMAGE"

Placer = Callable[[np.ndarray], Geometry]
"""Gives a geometry, for the CT's centre: most files place the beam only about the patient."""


@dataclass(frozen=True, eq=False)
class Xray:
    """What `load_xray` gives."""

    frames: np.ndarray
    """(frames, rows, columns)"""
    name: str = "The X-ray"
    placer: Placer | str = field(default="it is an array", repr=False)
    """Or why there is none."""

    @property
    def pixels(self) -> np.ndarray:
        """Of the first frame."""
        return self.frames[0]

    def frame(self, index: int) -> "Xray":
        return replace(self, frames=self.frames[index : index + 1])

    def geometry(self, centre: np.ndarray) -> Geometry:
        if isinstance(self.placer, str):
            raise ParameterError(
                f"{self.name} has no geometry, since {self.placer}. "
                "Give one: under Geometry in the window, by --geometry, or as geometries in Python."
            )
        return self.placer(centre)


def load_xray(path: PathLike | Sequence[PathLike]) -> Xray:
    """Read a DICOM, PNG, JPEG, TIFF or .npy picture, or its frames, with any geometry that it has."""
    file, *others = as_paths(path)
    if others:
        raise ParameterError(f"An X-ray is one file, not {len(others) + 1}. Load each by itself.")
    report_input(file)
    with reading(file, "an X-ray"):
        source = FileBytes(file)
        reader = {"dicom": _dicom, "tiff": _tiff, "slices": _picture, "npy": _array}.get(
            identify(source) or ""
        )
        if reader is None:
            raise ValueError("it is no DICOM, PNG, JPEG, TIFF or .npy picture")
        frames, placer = reader(source)
        if frames.ndim not in (2, 3) or frames.dtype.kind not in "biuf" or not frames.size:
            raise ValueError(f"it holds {frames.dtype} of shape {frames.shape}")
        return Xray(frames.reshape(-1, *frames.shape[-2:]), file.name, placer)


def is_xray(path: Path) -> bool | None:
    """None for a single picture that does not say what it shows."""
    with suppress(SkiagraphError), reading(path, "a picture"):
        source = FileBytes(path)
        match identify(source):
            case "dicom":
                from skiagraph.volume.formats.dicom.images import read_dataset

                return read_dataset(path, pixels=False).get("Modality") in _MODALITIES
            case "slices":
                return RECORD_KEY in png_text(path) or None
            case "tiff":
                from skiagraph.volume.formats import tiff

                with tiff.opened(source) as file:
                    single = (
                        len(file.series[0].shape) - ("S" in file.series[0].axes) == 2 and not file.is_geotiff
                    )
                    return single and (callable(_recorded(file.pages.first.description)) or None)
    return False


def _recorded(text: str) -> Placer | str:
    """Our own radiographs say where they were taken, in their CT's coordinates."""
    with suppress(ValueError, KeyError, TypeError):
        stored = json.loads(text)["geometry"]
        geometry = Geometry.create(**{name: stored[name] for name in Geometry.model_fields})
        return lambda _: geometry
    return "the file holds none"


def _array(source: FileBytes) -> tuple[np.ndarray, Placer | str]:
    return np.load(source.path, mmap_mode="r").astype(np.float32), _recorded("")


def _picture(source: FileBytes) -> tuple[np.ndarray, Placer | str]:
    from skiagraph.volume.formats.slices import read_slice

    return read_slice(source.path, source.path.name, Options()), _recorded(
        png_text(source.path).get(RECORD_KEY, "")
    )


def _tiff(source: FileBytes) -> tuple[np.ndarray, Placer | str]:
    from skiagraph.volume.formats import tiff

    with tiff.opened(source) as file:
        series = file.series[0]
        pixels = tiff.samples(source, file, series.shape, series, mmap=False)
        pixels = np.moveaxis(pixels, series.axes.index("S"), -1) if "S" in series.axes else pixels[..., None]
        grey = pixels[..., :3].mean(axis=-1, dtype=np.float32)
        return grey, _recorded(file.pages.first.description)


def _dicom(source: FileBytes) -> tuple[np.ndarray, Placer | str]:
    from skiagraph.drr.registration.positioners import placer_of
    from skiagraph.volume.formats.dicom import images, pixels

    dataset, frames = images.read_dataset(source.path, pixels=False), images.images_in(source.path)
    if not frames or dataset.get("Modality") in ("CT", "MR", "SEG"):
        raise FileError(
            f"{source.path.name} is DICOM of the modality {dataset.get('Modality')}, and no X-ray."
        )
    planes = np.array([plane for _, plane in pixels.planes(frames, Options())])
    own = _recorded(str(dataset.get("ImageComments", "")))
    return planes, own if callable(own) else placer_of(dataset)
