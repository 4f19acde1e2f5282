"""A volume's densities on the GPU, in the forms that the methods read.

One form, a 3D texture or a plain array, is all that is needed. The rest is made only where there is room: the
stored values, to convert them again without an upload, and layered copies, which are twice as fast to sample.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.errors import DeviceMemoryError, note
from skiagraph.core.progress import report
from skiagraph.core.timing import Work
from skiagraph.device import Buffers, DeviceArray, Program, Texture, blocks, card, free_memory, kernel
from skiagraph.device.structs import C_TYPES, INT3, pointer, struct
from skiagraph.drr.attenuation import Material
from skiagraph.drr.densities import Bins, binned_affine
from skiagraph.drr.renderer import note_gaps
from skiagraph.volume.model import Volume, resident
from skiagraph.xray import formulas
from skiagraph.xray.cuda import derivatives
from skiagraph.xray.cuda.structs import GRID, VIEW, packed_views
from skiagraph.xray.rays import BRICK, FARTHEST, Rays

KERNELS = Path(__file__).parent / "kernels"

_RESERVE_BYTES = 256 * 2**20  # left to pictures and other workspaces
_SLAB = struct(
    "Slab",
    values=pointer("const SOURCE"),
    mask=pointer("const unsigned char"),  # or null
    nx="i4",
    ny="i4",
    first="i4",  # it holds slices `first` to `end` of the volume
    end="i4",
)
_MATERIAL = struct(
    "Material",
    **dict.fromkeys(("threshold", "air", "extra_bone_gain", "texels_per_density"), "f4"),
    crop_low=INT3,
    crop_high=INT3,
)


@cache
def converter(source: str, texel: str) -> Program:
    types = {"SOURCE": C_TYPES[source], "TEXEL": C_TYPES[texel]}
    defines: dict[str, int | str] = {**types, "BRICK": BRICK, "FARTHEST": FARTHEST}
    return Program(KERNELS / "convert.cu", defines, structs=(_MATERIAL, _SLAB), formulas=formulas)


def _has_room(size: int) -> bool:
    return free_memory() > 2 * size + _RESERVE_BYTES


class DeviceVoxels:
    texel: np.dtype
    value_range: tuple[float, float]
    _values: DeviceArray | None

    def __init__(self, volume: Volume, bins: Bins = (1, 1, 1), finest: "DeviceVoxels | None" = None) -> None:
        """With `bins` they are coarser, and share the stored values of the `finest`."""
        self._volume = volume
        self._buffers = Buffers()
        self._source = np.dtype(volume.dtype if volume.dtype.name in C_TYPES else np.float32)
        self._values = resident(volume) if self._source == volume.dtype else None
        self._texture: Texture | None = None
        self._linear: DeviceArray | None = None
        self._planes: dict[int, Texture | None] = {}  # None: there was no room
        self._stale = True

        least = [blocks(n, most) for n, most in zip(volume.shape, card().max_texture_3d, strict=True)]
        self.bin: Any = tuple(map(max, least[::-1], bins))
        """How many voxels make a texel, along x, y and z."""
        self.shape = tuple(blocks(n, step) for n, step in zip(volume.shape, self.bin[::-1], strict=True))
        self.affine = binned_affine(volume.affine, self.bin)
        if finest:
            self._values, self.value_range = finest._values, finest.value_range
            return
        if self.shape != volume.shape:
            sizes = " × ".join(map(str, self.shape[::-1]))
            note(f"The volume is longer than this GPU's textures, and is averaged down to {sizes} voxels.")
        if self._values is None and _has_room(2 * math.prod(volume.shape) * self._source.itemsize):
            self._values = self._upload("values", volume.data, self._source)
        self.value_range = self._find_range()

    def load(self, material: Material, mask: np.ndarray | DeviceArray | None) -> None:
        """Choose how densities are stored. They are converted when a method asks for them."""
        self._material, self._mask, self._stale = material, mask, True
        transfer = material.threshold, material.air, material.bone_gain - 1
        with np.errstate(over="ignore"):  # float64 voxels may lie beyond float32
            ends = np.array(self.value_range, np.float32).tolist()
        low, high = (formulas.density(value, *transfer) for value in ends)
        self.lowest, self.highest = min(low, 0.0), max(high, 0.0)
        if self._source.itemsize > 2 or self.lowest == -32768:  # a texture reads that as -32767
            self.texel, self.per_density = np.dtype(np.float32), 1.0
            return
        narrow = self._source == np.uint8 and not material.hounsfield
        self.texel = np.dtype(np.int16 if self.lowest < 0 else np.uint8 if narrow else np.uint16)
        # Interpolation rounds to 16 bits, so fill the range; a whole factor keeps whole values exact.
        factor = np.iinfo(self.texel).max / max(-self.lowest, self.highest, 1)
        self.per_density = math.floor(factor) or factor

    def per_sample(self, linear: bool) -> float:
        """The density of a sample of 1. Textures scale integers to 1."""
        return (1 if linear or self.texel.kind == "f" else np.iinfo(self.texel).max) / self.per_density

    def grid(self, *, linear: bool, axes: list[int], skip_empty: bool, knee: float) -> np.ndarray:
        """`struct Grid`, with a plain array or else a texture, and if possible planes across `axes`."""
        held = self._linear if linear else self._texture
        if held is None or held.dtype != self.texel:
            self._allocate(linear)
        if self._stale:
            self._convert()
        for axis in axes:
            if axis not in self._planes:
                self._add_planes(axis)
        parts = [
            self._texture,
            *map(self._planes.get, range(3)),
            self._linear,
            self._clearance if skip_empty else None,
        ]
        texture, *planes, plain, clearance = (part.argument if part else 0 for part in parts)
        return np.array(
            (texture, planes, plain, clearance, *self.shape[::-1], knee / self.per_sample(linear)), GRID
        )

    def differentiate(self, pictures: DeviceArray, rays: Rays, motions: np.ndarray, gain: float) -> None:
        grid = self.grid(linear=False, axes=rays.main_axes(), skip_empty=True, knee=0)
        views = self._buffers.at_least("views", len(rays), VIEW).upload(packed_views(rays))
        derivatives.differentiate(pictures, grid, rays, views, motions, gain * self.per_sample(False))

    def free(self) -> None:
        self._free_densities()
        self._buffers.free()

    def _free_densities(self) -> None:
        for part in (self._texture, self._linear, *self._planes.values()):
            if part:
                part.free()
        self._texture, self._linear, self._planes, self._stale = None, None, {}, True

    def _allocate(self, linear: bool) -> None:
        self._free_densities()
        if linear:
            self._linear = DeviceArray(self.shape, self.texel)
        else:
            self._texture = Texture(self.shape, self.texel)

    def _upload(self, name: str, host: np.ndarray, dtype: np.dtype) -> DeviceArray:
        return self._buffers.get(name, host.shape, dtype).upload(host.astype(dtype, copy=False))

    def _slabs(self) -> Iterator[tuple[slice, DeviceArray]]:
        """The stored values: all at once if they are on the GPU, or else a small share at a time."""
        slices = self._volume.shape[0]
        if self._values:
            yield slice(0, slices), self._values
            return
        step = blocks(self.shape[0], 32) * self.bin[2]
        for first in range(0, slices, step):
            report(first / slices)
            run = slice(first, min(first + step, slices))
            yield run, self._upload("slab", self._volume.data[run], self._source)
        self._buffers.drop("slab")

    def _find_range(self) -> tuple[float, float]:
        # Any texel type will do for this kernel; the likeliest saves a compilation.
        texel = "float32" if self._source.itemsize > 2 else "uint8" if self._source == np.uint8 else "uint16"
        search = kernel(converter(self._source.name, texel), "value_range")
        found = self._upload("range", np.array([2**31 - 1, -(2**31), 0]), np.dtype(np.int32))
        for _, values in self._slabs():
            grid = min(search.resident_blocks(256), blocks(values.size, 4096))
            search(grid, 256, values, np.uint64(values.size), found, work=Work(values.nbytes, "bytes"))
        bits = found.download()
        note_gaps(int(bits.view(np.uint32)[2]))
        low, high = np.where(bits[:2] < 0, bits[:2] ^ 0x7FFFFFFF, bits[:2]).view(np.float32).tolist()
        return (low, high) if low <= high else (0.0, 0.0)

    def _convert(self) -> None:
        program, material = converter(self._source.name, self.texel.name), self._material
        transfer = material.threshold, material.air, material.bone_gain - 1, self.per_density
        packed = np.array((*transfer, *np.transpose(material.crop)), _MATERIAL)
        bricks = [blocks(count, BRICK) for count in self.shape]
        marks, spare = (self._buffers.get(name, bricks, np.uint8) for name in ("marks", "spare"))
        kernel(program, "clear_bricks")(
            blocks(marks.size, 256), 256, marks, marks.size, label="map empty space"
        )
        for run, values in self._slabs():
            mask = None if self._mask is None else self._mask[run]
            if isinstance(mask, np.ndarray):
                mask = self._upload("mask", mask, mask.dtype)
            pointers = values.argument, mask.argument if mask else 0
            slab = np.array((*pointers, *values.shape[:0:-1], run.start, run.stop), _SLAB)
            grid = blocks(self.shape[2], 64), blocks(self.shape[1], 4), blocks(values.shape[0], self.bin[2])
            surface = self._texture.surface if self._texture else None
            work = Work(values.nbytes + values.size * self.texel.itemsize, "bytes")
            kernel(program, "convert")(
                grid,
                (64, 4),
                slab,
                packed,
                *self.bin,
                *self.shape[::-1],
                surface,
                self._linear,
                marks,
                work=work,
            )
        self._buffers.drop("mask")
        for axis, length in enumerate(bricks):
            stride = math.prod(bricks[axis + 1 :])
            kernel(program, "spread_clearance")(
                blocks(marks.size, 256),
                256,
                marks,
                spare,
                marks.size,
                stride,
                length,
                label="map empty space",
            )
            marks, spare = spare, marks
        self._clearance = marks
        for axis in self._planes:
            self._fill_planes(axis)
        self._stale = False

    def _add_planes(self, axis: int) -> None:
        assert self._texture
        others = list(self.shape)
        shape = (others.pop(2 - axis), *others)
        fits = all(count <= most for count, most in zip(shape, card().max_texture_layered, strict=True))
        self._planes[axis] = None
        if fits and _has_room(self._texture.nbytes):
            with suppress(DeviceMemoryError):
                self._planes[axis] = Texture(shape, self.texel, layered=True)
        self._fill_planes(axis)

    def _fill_planes(self, axis: int) -> None:
        if self._texture and (planes := self._planes[axis]):
            block = (16, 4, 8)
            grid = [blocks(count, step) for count, step in zip(planes.shape[::-1], block, strict=True)]
            copy = kernel(converter(self._source.name, self.texel.name), "copy_planes")
            work = Work(2 * planes.nbytes, "bytes")
            copy(grid, block, self._texture.surface, planes.surface, *self.shape[::-1], axis, work=work)
