"""The operations on the GPU."""

import math
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from typing import Any

import numpy as np

from skiagraph.core.errors import DeviceMemoryError, note
from skiagraph.core.progress import report
from skiagraph.core.timing import Work
from skiagraph.device import DeviceArray, Kernel, Texture, blocks, card, kernel, synchronize
from skiagraph.filters import variants
from skiagraph.filters.operations import FLOAT, Method, Operations, Separable, falloff, sharpness, traffic
from skiagraph.filters.taps import MODES, WIDE, Mode, Taps, gaussian_radius
from skiagraph.filters.tiling import MAX_RADIUS, STENCIL, Tiling, fused_tiling, stream_depth

programs = variants.representative

_BLEND = np.dtype([("other", "u8"), ("amount", "f4")], align=True)
_TAPS = np.dtype([("coefficients", "u8"), ("gain", "f4"), ("before", "i4"), ("after", "i4")], align=True)
_BASELINES = {"naive": "naive", "texture": "textured", "shared": "tiled"}
_OPERATIONS_PER_LAUNCH_AND_MULTIPROCESSOR = 1 << 30  # about 10 ms, far from any display's watchdog


class CudaOperations(Operations[DeviceArray]):
    """Arrays that are released are kept for the next use, so that a frame allocates nothing."""

    patient = True
    """Whether to wait for a fused kernel to compile. If not, three passes give the same bytes meanwhile."""

    def __init__(self, mode: Mode = "reflect", method: Method = "auto") -> None:
        super().__init__(mode, method)
        self._spare: list[DeviceArray] = []
        self._texture: Texture | None = None
        self._coefficients: DeviceArray | None = None

    def empty(self, shape: tuple[int, ...], dtype: np.dtype) -> DeviceArray:
        for array in self._spare:
            if (array.shape, array.dtype) == (shape, dtype):
                self._spare.remove(array)
                return array
        while self._spare:
            with suppress(DeviceMemoryError):
                return DeviceArray(shape, dtype)
            self._spare.pop().free()
        return DeviceArray(shape, dtype)

    def release(self, array: DeviceArray) -> None:
        self._spare.append(array)

    def close(self) -> None:
        for held in (*self._spare, self._texture, self._coefficients):
            if held is not None:
                held.free()
        self._spare, self._texture, self._coefficients = [], None, None

    def separable(self, source: DeviceArray, out: DeviceArray, job: Separable[DeviceArray]) -> None:
        small = job.reduction == "sum" and all(taps.before == taps.after == 1 for taps in job.taps)
        if self.method in _BASELINES and small and job.other is None:
            self.stencil(source, out, np.einsum("i,j,k", *(taps.weights for taps in job.taps)))
        elif not self._fused(source, out, job):
            self._three_passes(source, out, job)

    def _fused(self, source: DeviceArray, out: DeviceArray, job: Separable[DeviceArray]) -> bool:
        """Run the fused kernel, unless three passes are wanted or needed."""
        axes = self.folded(job, source.shape)
        radii = tuple(taps.before for taps in axes)
        possible = max(radii) <= MAX_RADIUS and all(taps.before == taps.after for taps in axes)
        if self.method == "fused" and not possible:
            note(
                f"The fused kernel takes odd sizes up to a radius of {MAX_RADIUS}, so three passes were used."
            )
        if not possible or self.method == "three-pass":
            return False
        itemsize, aligned = source.dtype.itemsize, _aligned(source, out, job.other)
        tiling = fused_tiling(radii, itemsize, aligned, job.other is not None, card().shared_bytes_per_block)
        program = variants.fused(source.dtype, out.dtype, job, radii, tiling, aligned)
        if not (self.patient or variants.compiled_in_background(program)):
            return False
        packed = np.zeros((3, 1 + 2 * MAX_RADIUS), np.float32)
        for row, taps in zip(packed, axes, strict=True):
            row[0], row[1 : len(taps.weights)] = taps.gain, taps.coefficients
        shared_bytes = tiling.fused_bytes(itemsize, *radii[1:])
        arguments = (packed, _blend(job))
        self._stream(kernel(program, "fused"), source, out, tiling, shared_bytes, radii[0], *arguments)
        return True

    def _three_passes(self, source: DeviceArray, out: DeviceArray, job: Separable[DeviceArray]) -> None:
        along_z, along_y, along_x = self._upload(self.folded(job, source.shape))
        between = FLOAT if job.reduction == "sum" else source.dtype
        plain: Separable[DeviceArray] = Separable(job.taps, job.reduction)
        out_is_free = out.dtype == between and out is not job.other
        with (
            nullcontext(out) if out_is_free else self.borrowed(source.shape, between) as first,
            self.borrowed(source.shape, between) as second,
        ):
            self._along_rows(source, first, plain, along_x)
            self._across_rows(first, second, plain, along_y, 1)
            self._across_rows(second, out, job, along_z, 0)

    def _upload(self, axes: list[Taps]) -> list[np.ndarray]:
        """Each axis's `struct Taps`."""
        values = np.concatenate([*(taps.coefficients for taps in axes), np.zeros(1, FLOAT)])
        if self._coefficients is None or self._coefficients.size < len(values):
            self._coefficients = DeviceArray(max(len(values), 4096), FLOAT)
        address = self._coefficients[: len(values)].upload(values).pointer
        records = []
        for taps in axes:
            records.append(np.array((address, taps.gain, taps.before, taps.after), _TAPS))
            address += taps.coefficients.nbytes
        return records

    def _along_rows(self, source: DeviceArray, out: DeviceArray, job: Separable, taps: np.ndarray) -> None:
        _, ny, nx = source.shape
        reach, run = int(taps["before"] + taps["after"]), variants.row_run(nx)
        shared_bytes = 8 * (32 * run + reach) * 4
        if shared_bytes > card().shared_bytes_per_block:
            self._across_rows(source, out, job, taps, 2)
            return
        launch = kernel(
            variants.along_rows(source.dtype, out.dtype, job.reduction, run, _wide(job, taps)), "along_rows"
        )
        for first, last, work in _launches(source, out, reach + 16):
            rows = (last - first) * ny
            launch(
                blocks(rows * blocks(nx, 32 * run), 8),
                (32, 8),
                *(source[first:last], out[first:last], rows, nx, MODES.index(self.mode), taps),
                shared_bytes=shared_bytes,
                label=f"{self.label}, x pass",
                work=work,
            )

    def _across_rows(
        self, source: DeviceArray, out: DeviceArray, job: Separable, taps: np.ndarray, axis: int
    ) -> None:
        length, columns = source.shape[axis], math.prod(source.shape[axis + 1 :])
        aligned = columns % 4 == 0 and all(a is None or a.pointer % 16 == 0 for a in (source, out, job.other))
        launch = kernel(
            variants.across_rows(source.dtype, out.dtype, job, aligned, _wide(job, taps)), "across_rows"
        )
        lanes = columns // 4 if aligned else columns
        across = min(
            1 << (lanes - 1).bit_length(),
            max(32, 256 >> (blocks(length, variants.COLUMN_RUN) - 1).bit_length()),
        )
        down = 256 // across
        for first, last, work in _launches(source, out, int(taps["before"] + taps["after"]) + 16):
            if axis == 0:
                arrays, sheets, start, stop = (source, out), 1, first, last
            else:
                arrays, start, stop = (source[first:last], out[first:last]), 0, length
                sheets = arrays[0].size // (length * columns)
            launch(
                sheets * blocks(lanes, across) * blocks(stop - start, variants.COLUMN_RUN * down),
                (across, down),
                *(*arrays, length, columns, start, stop, MODES.index(self.mode), taps, _blend(job)),
                label=f"{self.label}, {'zyx'[axis]} pass",
                work=work,
            )

    def stencil(self, source: DeviceArray, out: DeviceArray, weights: np.ndarray) -> None:
        packed = np.array([*weights.flat, *weights.sum(axis=(1, 2)), weights.sum()], np.float32)
        method = self.method
        if method == "texture" and any(np.greater(source.shape, card().max_texture_3d)):
            note("The volume is longer than this GPU's largest 3D texture, so the default method was used.")
            method = "auto"
        if method in _BASELINES:
            launch = kernel(variants.typed("stencil_baselines", source.dtype, out.dtype), _BASELINES[method])
            voxels = self._as_texture(source) if method == "texture" else source
            label = f"{self.label}, {method}"
            self._cover(launch, source, out, (32, 4, 4), 4, 100, packed, voxels=voxels, label=label)
        else:
            program = variants.stencil(source.dtype, out.dtype, _aligned(source, out))
            shared_bytes = STENCIL.ring_bytes(source.dtype.itemsize, 1, 1)
            self._stream(kernel(program, "streamed"), source, out, STENCIL, shared_bytes, 1, packed)

    def _as_texture(self, source: DeviceArray) -> Texture:
        if self._texture is None or (self._texture.shape, self._texture.dtype) != (
            source.shape,
            source.dtype,
        ):
            self._texture = None
            self._texture = Texture(source.shape, source.dtype, linear=False)
        return self._texture.fill(source)

    def median(self, source: DeviceArray, out: DeviceArray, size: int) -> None:
        rows = variants.median_rows(source.dtype, card().capability)
        launch = kernel(variants.median(source.dtype, size, self.mode == "constant", rows), "median")
        self._cover(launch, source, out, (32, 4), variants.MEDIAN_DEPTH[size], 10 * size**3, rows=rows)

    def bilateral(
        self, source: DeviceArray, out: DeviceArray, sigmas: tuple[float, ...], range_sigma: float
    ) -> None:
        radii = np.array([gaussian_radius(sigma) for sigma in sigmas[::-1]], np.int32)
        falloffs = np.array([falloff(sigma) for sigma in sigmas[::-1]], np.float32)
        launch = kernel(variants.edge_preserving("bilateral", source.dtype, out.dtype), "bilateral")
        cost = 10 * math.prod((2 * radii + 1).tolist())
        self._cover(launch, source, out, (32, 8), 1, cost, radii, falloffs, sharpness(range_sigma * 2**0.5))

    def diffuse(self, source: DeviceArray, out: DeviceArray, kappa: float, rate: float) -> None:
        launch = kernel(variants.edge_preserving("diffuse", source.dtype, out.dtype), "diffuse")
        self._cover(launch, source, out, (32, 8), variants.DIFFUSION_DEPTH, 60, sharpness(kappa), float(rate))

    def _grid(self, source: DeviceArray, first: int, last: int) -> np.ndarray:
        return np.array([*source.shape, first, last, MODES.index(self.mode)], np.int32)

    def _cover(
        self,
        launch: Kernel,
        source: DeviceArray,
        out: DeviceArray,
        block: tuple[int, ...],
        depth: int,
        cost: int,
        *arguments: Any,
        voxels: DeviceArray | Texture | None = None,
        label: str = "",
        rows: int = 1,
    ) -> None:
        """Launch a kernel whose threads each write `depth` planes of so many `rows`."""
        tiles = blocks(source.shape[2], block[0]) * blocks(source.shape[1], rows * block[1])
        for first, last, work in _launches(source, out, cost):
            leading = (source if voxels is None else voxels, out, self._grid(source, first, last))
            count = tiles * blocks(last - first, depth)
            launch(count, block, *leading, *arguments, label=label or self.label, work=work)

    def _stream(
        self,
        launch: Kernel,
        source: DeviceArray,
        out: DeviceArray,
        tiling: Tiling,
        shared_bytes: int,
        z_radius: int,
        *arguments: Any,
    ) -> None:
        """Launch a kernel whose blocks stream along z."""
        tiles = blocks(source.shape[2], tiling.width) * blocks(source.shape[1], tiling.height)
        resident = launch.resident_blocks(tiling.threads, shared_bytes)
        for first, last, work in _launches(source, out, 20 + 10 * z_radius):
            depth = stream_depth(last - first, tiles, resident, 2 * z_radius + tiling.stages, tiling.depth)
            launch(
                tiles * blocks(last - first, depth),
                tiling.threads,
                *(source, out, self._grid(source, first, last), depth, *arguments),
                shared_bytes=shared_bytes,
                label=f"{self.label}, fused",
                work=work,
            )


def _aligned(*arrays: DeviceArray | None) -> bool:
    """Whether every row starts on 16 bytes."""
    return all(a is None or (a.pointer | a.shape[2] * a.dtype.itemsize) % 16 == 0 for a in arrays)


def _wide(job: Separable, taps: np.ndarray) -> bool:
    return job.reduction == "sum" and int(taps["before"] + taps["after"]) > WIDE


def _blend(job: Separable[DeviceArray]) -> np.ndarray:
    return np.array((0 if job.other is None else job.other.argument, job.amount), _BLEND)


def _launches(source: DeviceArray, out: DeviceArray, cost: int) -> Iterator[tuple[int, int, Work]]:
    """Runs of planes that each take a short time, at `cost` instructions a voxel. Can be cancelled."""
    planes = source.shape[0]
    budget = _OPERATIONS_PER_LAUNCH_AND_MULTIPROCESSOR * card().multiprocessors
    count = min(planes, blocks(source.size * cost, budget))
    for i in range(count):
        if i:
            synchronize()
            report()
        first, last = planes * i // count, planes * (i + 1) // count
        yield first, last, traffic(source, out, share=(last - first) / planes)
