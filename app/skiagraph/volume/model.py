"""A 3D image and where it lies."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from skiagraph.core.errors import ParameterError
from skiagraph.core.progress import report
from skiagraph.core.questions import UnitsQuestion
from skiagraph.device import DeviceArray
from skiagraph.device.exchange import borrow, is_on_gpu
from skiagraph.volume.contours import Contours

_Array = TypeVar("_Array", np.ndarray, DeviceArray)
_IDENTITY = np.broadcast_to(np.eye(4), (4, 4))  # which makes it read-only

Units = Literal["HU", "raw", "probably HU", "probably raw", "maybe offset HU", "unknown"]
"""The first two are the word of the file or the user. The others are judged from the values."""


@dataclass(frozen=True)
class Segment:
    """A named structure: the voxels of `Volume.layers[layer]` that equal `label`, which no other has."""

    label: int
    name: str
    layer: int = 0


@dataclass(frozen=True)
class Study:
    """What DICOM says of where data belongs. What is unknown is empty."""

    position: str = ""
    """How the patient lay, such as HFS."""
    frame: str = ""
    """The UID of the frame of reference."""
    details: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Of the patient and the study, by keyword."""


class Volume:
    """An immutable array of voxels, indexed (z, y, x), on the host, on the GPU or on both.

    Give either `spacing` (z, y, x, in mm) or `affine`, the 4 x 4 matrix from (x, y, z) indices to LPS
    millimetres. `hounsfield` says whether the values are Hounsfield units, and `mask` whether they only mark
    what is inside, as a boolean array's do. The voxels are not copied, be they NumPy's, CuPy's or PyTorch's.
    With `labels` they number objects, and are never interpolated.
    """

    def __init__(
        self,
        data: ArrayLike | DeviceArray,
        spacing: float | tuple[float, float, float] | None = None,
        *,
        affine: ArrayLike | None = None,
        hounsfield: bool = False,
        name: str = "",
        mask: bool | None = None,
        labels: bool = False,
    ) -> None:
        self._device = _checked(borrow(data)) if is_on_gpu(data) else None
        self._host = _voxels(data) if self._device is None else None
        held = self._host if self._device is None else self._device
        assert held is not None
        self._shape, self._dtype = held.shape, held.dtype
        self._affine = _IDENTITY if spacing is None and affine is None else _affine(spacing, affine)
        self._name = name
        self._units: Units = "HU" if hounsfield else "raw"
        self._is_mask: bool | None = _is_boolean(data) if mask is None else bool(mask)
        self._is_labels = bool(labels)
        self._segments: tuple[Segment, ...] = ()
        self._layers: tuple[np.ndarray, ...] = ()
        self._study = Study()
        self._contours: Contours | None = None

    @property
    def data(self) -> np.ndarray:
        """The voxels, read-only. They are downloaded from the GPU on first use if need be."""
        if self._host is None:
            assert self._device is not None
            self._host = _voxels(self._device.download())
        return self._host

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of voxels along z, y and x."""
        return self._shape

    @property
    def dtype(self) -> np.dtype:
        return self._dtype

    @property
    def affine(self) -> np.ndarray:
        """The 4 x 4 matrix from a voxel's indices (x, y, z, 1) to its centre in LPS millimetres."""
        return self._affine

    @property
    def hounsfield(self) -> bool:
        """Whether the values are taken as Hounsfield units."""
        return self._units in ("HU", "probably HU")

    @property
    def units(self) -> Units:
        """It is "HU" or "raw" where the file or the user says so, else a guess like "probably HU"."""
        return self._units

    @property
    def mask(self) -> bool:
        """Whether it was made from a boolean array, or from a file that holds only 0 and 1."""
        if self._is_mask is None:  # a mapped file is searched only when someone asks
            self._is_mask = all(map(_is_binary, self.data))
        return self._is_mask

    @property
    def labels(self) -> bool:
        """Whether the values number objects: by the word of its maker or its file, or as a segmentation."""
        return self._is_labels or (bool(self._segments) and not self.mask)

    @property
    def segments(self) -> tuple[Segment, ...]:
        """The structures that a segmentation's file names."""
        return self._segments

    @property
    def layers(self) -> tuple[np.ndarray, ...]:
        """Just `data`, unless segments overlap. Then `data` has the first label at each voxel, these all."""
        return self._layers or (self.data,)

    @property
    def name(self) -> str:
        return self._name

    @property
    def spacing(self) -> tuple[float, float, float]:
        """The millimetres between voxel centres along z, y and x."""
        x, y, z = (math.hypot(*column) for column in self._affine[:3, :3].T.tolist())
        return z, y, x

    def __repr__(self) -> str:
        return f"Volume({self.name!r}, shape={self.shape}, dtype={self.dtype}, spacing={self.spacing})"


def resident(volume: Volume) -> DeviceArray | None:
    """The volume's voxels if they are on the GPU. They belong to the volume: neither change nor free them."""
    return volume._device


def study_of(volume: Volume) -> Study:
    return volume._study


def contours_of(volume: Volume) -> Contours | None:
    """Those that its labels were filled from."""
    return volume._contours


def with_voxels(
    volume: Volume,
    data: np.ndarray | DeviceArray,
    *,
    hounsfield: bool | None = None,
    mask: bool | None = None,
    same_labels: bool = False,
    labels: bool | None = None,
    affine: np.ndarray | None = None,
) -> Volume:
    """Other voxels, by default in the same place. None keeps what is known or guessed of the old."""
    affine = volume.affine if affine is None else affine
    other = Volume(data, affine=affine, name=volume.name, mask=volume.mask if mask is None else mask)
    other._is_labels = volume._is_labels if labels is None else labels
    other._units = volume.units if hounsfield is None else "HU" if hounsfield else "raw"
    other._study = volume._study
    if same_labels:
        other._segments = tuple(replace(segment, layer=0) for segment in volume.segments)
    return other


def from_file(
    data: np.ndarray,
    affine: np.ndarray,
    name: str,
    units: Units,
    segments: Sequence[Segment] = (),
    layers: Sequence[np.ndarray] = (),
    study: Study | None = None,
    contours: Contours | None = None,
) -> Volume:
    volume = Volume(data, affine=affine, name=name)
    volume._units, volume._is_mask = units, None
    volume._study, volume._contours = study or Study(), contours
    volume._segments, volume._layers = tuple(segments), tuple(map(_voxels, layers))
    return volume


def require_units(volume: Volume) -> None:
    """For a result that depends on whether the values are Hounsfield units."""
    if volume.units in ("maybe offset HU", "unknown"):
        raise UnitsQuestion(volume.name, offset=volume.units != "unknown")


def _is_boolean(data: Any) -> bool:
    dtype = data.dtype if hasattr(data, "dtype") else np.asarray(data).dtype
    return dtype.kind == "b" if isinstance(dtype, np.dtype) else str(dtype).endswith("bool")  # torch.bool


def _is_binary(plane: np.ndarray) -> bool:
    report()
    return bool(((plane == 0) | (plane == 1)).all())


def _checked(array: _Array) -> _Array:
    if len(array.shape) != 3 or array.size == 0:
        raise ParameterError(
            f"A volume needs three axes and at least one voxel; this has shape {array.shape}."
        )
    if array.dtype.kind not in "biuf":
        raise ParameterError(f"A volume holds real numbers, not {array.dtype}.")
    return array


def _voxels(data: Any) -> np.ndarray:
    if np.ma.is_masked(data):
        raise ParameterError("A volume has no mask. Give the masked voxels a value with filled().")
    try:
        array = np.asarray(data)
    except ValueError:
        raise ParameterError("A volume's rows must all have the same length.") from None
    if array.ndim == 0 and not isinstance(data, np.ndarray):
        way = " load_volume opens a file." if isinstance(data, str | os.PathLike) else ""
        raise ParameterError(f"A volume's voxels must be an array, not a {type(data).__name__}.{way}")
    array = _checked(array)
    dtype = np.dtype(np.uint8) if array.dtype.kind == "b" else array.dtype.newbyteorder("=")
    array = np.ascontiguousarray(array, dtype).view()
    array.flags.writeable = False
    return array


def _affine(spacing: float | tuple[float, float, float] | None, affine: ArrayLike | None) -> np.ndarray:
    if affine is None:
        steps = _numbers(spacing)
        steps = np.repeat(steps, 3) if steps.ndim == 0 else steps
        if steps.shape != (3,) or not (np.isfinite(steps) & (steps > 0)).all():
            raise ParameterError(f"spacing must be one or three positive numbers (z, y, x), not {spacing}.")
        matrix = np.diag([*steps[::-1], 1])
    elif spacing is not None:
        raise ParameterError("Give a volume either spacing or an affine, not both.")
    else:
        matrix = _numbers(affine)
        if (
            matrix.shape != (4, 4)
            or not np.isfinite(matrix).all()
            or np.linalg.matrix_rank(matrix[:3, :3]) < 3
        ):
            raise ParameterError(
                "A volume's affine must be a finite 4 x 4 matrix whose axes span three dimensions."
            )
        if not np.allclose(matrix[3], (0, 0, 0, 1)):
            raise ParameterError("The last row of an affine must be 0 0 0 1. Is this one transposed?")
    matrix.flags.writeable = False
    return matrix


def _numbers(values: Any) -> np.ndarray:
    """NaN for what is not numbers, which the checks then refuse."""
    try:
        return np.array(values, float)
    except (TypeError, ValueError):
        return np.array(np.nan)
