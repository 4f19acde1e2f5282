"""A 3D image and where it lies."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from skiagraph.core.errors import ParameterError
from skiagraph.core.progress import report
from skiagraph.core.questions import UnitsQuestion
from skiagraph.device import DeviceArray
from skiagraph.device.exchange import borrow, is_on_gpu
from skiagraph.volume.blocks import Blocks
from skiagraph.volume.contours import Contours

_Array = TypeVar("_Array", np.ndarray, DeviceArray, Blocks)
_IDENTITY = np.broadcast_to(np.eye(4), (4, 4))  # which makes it read-only

Units = Literal["HU", "raw", "probably HU", "probably raw", "maybe offset HU", "unknown"]
"""The first two are the word of the file or the user. The others are judged from the values."""
Marked = Literal["labels", "mask"] | None
"""What a file says that its values are, if they are no intensities."""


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


@dataclass(frozen=True)
class Frames:
    """The channels and times of a file, and which of them a volume is."""

    channels: tuple[str, ...] = ("",)
    times: int = 1
    channel: int | None = 0
    time: int = 0
    read: Callable[..., "Volume"] | None = None
    """Reads the file again, given `channel` and `time`."""


Level = tuple[Blocks, np.ndarray]
"""A coarser copy of the voxels, and the matrix from its indices (x, y, z, 1) to those of the full volume."""


class Volume:
    """An immutable array of voxels, indexed (z, y, x), on the host, on the GPU or on both.

    Give either `spacing` (z, y, x, in mm) or `affine`, the 4 x 4 matrix from (x, y, z) indices to LPS
    millimetres. `hounsfield` says whether the values are Hounsfield units, and `mask` whether they only mark
    what is inside, as a boolean array's do. The voxels are not copied, be they NumPy's, CuPy's or PyTorch's.
    With `labels` they number objects, and are never interpolated.
    """

    def __init__(
        self,
        data: ArrayLike | DeviceArray | Blocks,
        spacing: float | tuple[float, float, float] | None = None,
        *,
        affine: ArrayLike | None = None,
        hounsfield: bool = False,
        name: str = "",
        mask: bool | None = None,
        labels: bool = False,
    ) -> None:
        self._device = _checked(borrow(data)) if is_on_gpu(data) else None
        self._blocks = _checked(data) if isinstance(data, Blocks) else None
        self._host = _voxels(data) if self._device is None and self._blocks is None else None
        held = next(one for one in (self._host, self._device, self._blocks) if one is not None)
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
        self._levels: tuple[Level, ...] = ()
        self._frames = Frames()

    @property
    def data(self) -> np.ndarray:
        """The voxels, read-only. They are downloaded from the GPU on first use if need be.

        Those of a `lazy` volume are read now, which is a `FileError` if they exceed the computer's memory.
        """
        if self._host is None:
            self._host = _voxels(self._blocks if self._device is None else self._device.download())
        return self._host

    @property
    def lazy(self) -> bool:
        """Whether the voxels are still in their file, as those of a large Zarr store or HDF5 file are."""
        return self._blocks is not None and self._host is None

    @property
    def blocks(self) -> np.ndarray | Blocks:
        """The voxels, to be sliced: `blocks[:64, :, 100:200]` reads no more of a `lazy` volume than that."""
        return self._blocks if self._blocks is not None and self._host is None else self.data

    def coarse(self, factor: int) -> "Volume":
        """The volume in the same place, with about `factor` times fewer voxels along each axis.

        It is the nearest level of the file's pyramid, or else every so many voxels, so labels stay labels.
        That of a `lazy` volume is lazy too.
        """
        if not isinstance(factor, int | np.integer) or factor < 1:
            raise ParameterError(f"A volume is made coarser by a whole factor from 1, not {factor!r}.")
        if factor == 1:
            return self
        levels = [one for one in self._levels if one[1].diagonal().max() < factor * math.sqrt(2)]
        voxels, to_full = min(levels, key=lambda one: one[0].size, default=(self.blocks, _IDENTITY))
        steps = np.maximum(1, np.rint(factor / to_full.diagonal()[:3])).astype(int).tolist()
        box = tuple(slice(None, None, step) for step in steps[::-1])
        part = voxels.view(*box) if isinstance(voxels, Blocks) else voxels[box]
        other = with_voxels(self, part, same_labels=True)
        other._affine = _affine(None, self._affine @ to_full @ np.diag([*steps, 1]))
        return other

    @property
    def channels(self) -> tuple[str, ...]:
        """The name of each channel in its file. That of an unnamed one may be empty."""
        return self._frames.channels

    @property
    def channel(self) -> int | None:
        """Which of `channels` this is. None for the brightness of a file in colour."""
        return self._frames.channel

    @property
    def times(self) -> int:
        """How many time steps its file has."""
        return self._frames.times

    @property
    def time(self) -> int:
        """Which of them this is, from 0."""
        return self._frames.time

    def select(self, channel: int | str | None = None, time: int | None = None) -> "Volume":
        """Another channel (by index or name) or time of the same file, read with the same options."""
        channel, time = self.channel if channel is None else channel, self.time if time is None else time
        own = None if self.channel is None else self.channels[self.channel]
        if channel in (self.channel, own) and time == self.time:
            return self
        if self._frames.read is None:
            raise ParameterError(f"{self.name or 'This volume'} has only one channel and one time.")
        return self._frames.read(channel=channel, time=None if self.times == 1 and not time else time)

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
            self._is_mask = not self.lazy and all(map(_is_binary, self.data))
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


def levels_of(volume: Volume) -> list[tuple[int, ...]]:
    """The shapes of the coarser copies in its file."""
    return [voxels.shape for voxels, _ in volume._levels]


def factor_to_fit(volume: Volume, voxels: int) -> int:
    """The least power of two for which `volume.coarse` has at most so many voxels."""
    factors = (2**power for power in range(63))
    return next(one for one in factors if math.prod(-(-size // one) for size in volume.shape) <= voxels)


def contours_of(volume: Volume) -> Contours | None:
    """Those that its labels were filled from."""
    return volume._contours


def with_voxels(
    volume: Volume,
    data: np.ndarray | DeviceArray | Blocks,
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
    other._frames = Frames(("" if volume.channel is None else volume.channels[volume.channel],))
    if same_labels:
        other._segments = tuple(replace(segment, layer=0) for segment in volume.segments)
    return other


def from_file(
    data: np.ndarray | Blocks,
    affine: np.ndarray,
    name: str,
    units: Units,
    segments: Sequence[Segment] = (),
    layers: Sequence[np.ndarray] = (),
    study: Study | None = None,
    contours: Contours | None = None,
    kind: Marked = None,
) -> Volume:
    volume = Volume(data, affine=affine, name=name, labels=kind == "labels" and data.dtype.kind in "iu")
    # Programs copy a header's mark to what they compute, so voxels that are at hand are asked instead.
    volume._units, volume._is_mask = (
        units,
        False if volume._is_labels else (kind == "mask" and volume.lazy) or volume._is_mask or None,
    )
    volume._study, volume._contours = study or Study(), contours
    volume._segments, volume._layers = tuple(segments), tuple(map(_voxels, layers))
    return volume


def set_rest_of_file(volume: Volume, frames: Frames, levels: Sequence[Level]) -> None:
    """The other frames and the coarser copies that its file holds."""
    volume._frames, volume._levels = frames, tuple(levels)


def require_units(volume: Volume) -> None:
    """For a result that depends on whether the values are Hounsfield units."""
    if volume.units in ("maybe offset HU", "unknown"):
        raise UnitsQuestion(volume.name, offset=volume.units != "unknown")


def _is_boolean(data: Any) -> bool:
    if isinstance(data, Blocks):
        return data.boolean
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
