"""The operations on the GPU."""

import math
from collections import Counter
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from skiagraph.core.errors import DeviceMemoryError, note
from skiagraph.device import Buffers, DeviceArray, Program, Texture, blocks, card, free_memory, kernel
from skiagraph.device.tuning import fastest, winner
from skiagraph.filters.cuda import variants
from skiagraph.filters.cuda.launches import Launch, blend_of, make_whole, rows_are_aligned
from skiagraph.filters.cuda.passes import filter_axis, load_axis
from skiagraph.filters.cuda.structs import AXES, BANDS, GRID, REGION, SIGNS, WEIGHTS
from skiagraph.filters.cuda.tiling import (
    MAX_RADIUS,
    STENCIL,
    TENSOR,
    TENSOR_RADIUS,
    Tiling,
    bytes_tiling,
    fused_tilings,
    median_tiling,
)
from skiagraph.filters.operations import FLOAT, Method, Operations, Separable, falloff, sharpness, traffic
from skiagraph.filters.taps import FIXED_ONE, Mode, Taps, binomial, box, gaussian_radius

_BASELINES = {"naive": "naive", "texture": "textured", "shared": "tiled"}
_SIGNS = np.array((1, 2**32 - 1), SIGNS)
_VOXELS_WORTH_RACING = 2**24  # fewer take about as long as the launches


class _Fused(NamedTuple):
    program: Program
    tiling: Tiling
    shared_bytes: int
    arguments: tuple[np.ndarray, ...]


class CudaOperations(Operations[DeviceArray]):
    """Arrays that are released are kept for the next use, so that a frame allocates nothing."""

    patient = True
    """Whether to wait for a fused kernel to compile. If not, three passes give the same bytes meanwhile."""
    expects_drag = False
    """Whether to have those passes ready even while they are not needed."""

    def __init__(self, mode: Mode = "reflect", method: Method = "auto") -> None:
        super().__init__(mode, method)
        self._spare: list[DeviceArray] = []
        self._texture: Texture | None = None
        self._buffers = Buffers()
        self._counters: dict[int, DeviceArray] = {}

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
        for held in (*self._spare, self._texture, self._buffers):
            if held is not None:
                held.free()
        self._spare, self._texture, self._counters = [], None, {}

    def _launch(
        self, program: Program, name: str, source: DeviceArray, out: DeviceArray, cost: int, method: str = ""
    ) -> Launch:
        label = f"{self.label}, {method}" if method else self.label
        return Launch(kernel(program, name), source, out, self.mode, label, cost)

    def separable(self, source: DeviceArray, out: DeviceArray, job: Separable[DeviceArray]) -> None:
        baseline = self.method in _BASELINES and job.reduction == "sum" and job.other is None
        if baseline and all(taps.before == taps.after == 1 for taps in job.taps):
            self.stencil(source, out, np.einsum("i,j,k", *(taps.weights for taps in job.taps)))
            return
        if source.dtype == out.dtype == np.uint8 and _is_plain_sum(job) and _are_short_bells(tuple(job.taps)):
            job = Separable(tuple(taps.fixed for taps in job.taps), fixed=True)
        job = replace(job, taps=tuple(self.folded(job, source.shape)))
        ways = self._fused_ways(source, out, job)
        way = self._fastest(ways, source, out, job) if ways else None
        if way is None or not (self.patient or variants.compiled_in_background(way.program)):
            self._three_passes(source, out, job)
            return
        self._fused(way, source, out, job)
        if self.expects_drag:
            self._load_three_passes(source, out, job)

    def _fused_ways(self, source: DeviceArray, out: DeviceArray, job: Separable[DeviceArray]) -> list[_Fused]:
        """None, if three passes are wanted or needed."""
        axes, packed = job.taps, _fused_taps(tuple(job.taps), job.fixed)
        if self.method == "fused" and packed is None:
            note(
                f"The fused kernel takes odd windows that fit in the volume, up to a radius of {MAX_RADIUS}, "
                "so three passes were used."
            )
        if packed is None or self.method == "three-pass":
            return []
        radii, itemsize = tuple(taps.before for taps in axes), source.dtype.itemsize
        aligned, isotropic = rows_are_aligned(source, out, job.other), axes[0] is axes[1] is axes[2]
        if aligned and isotropic and itemsize == 1 and (middle := _whole_middle(job, out)):
            tiling = bytes_tiling(source.shape[2])
            return [_Fused(variants.small_bytes(middle, tiling), tiling, tiling.ring_bytes(1, 1, 1), ())]
        ways = [
            _Fused(
                variants.fused(source.dtype, out.dtype, job, radii, tiling, aligned, isotropic),
                tiling,
                tiling.fused_bytes(itemsize, *radii[1:]),
                (packed, blend_of(job)),
            )
            for tiling in fused_tilings(radii, itemsize, aligned, job.other is not None, card())
        ]
        # On a short axis all of a window's weight may fall on one voxel, which 16 bits cannot hold.
        if job.fixed and min(source.shape[1:]) > TENSOR_RADIUS and (aligned or self.mode != "wrap"):
            shared_bytes = TENSOR.ring_bytes(1, TENSOR_RADIUS, TENSOR_RADIUS)
            arguments = _bands(*axes[1:]), packed["taps"][0]
            ways.insert(0, _Fused(variants.tensor(radii[0], aligned), TENSOR, shared_bytes, arguments))
        return ways

    def _fastest(
        self, ways: list[_Fused], source: DeviceArray, out: DeviceArray, job: Separable[DeviceArray]
    ) -> _Fused | None:
        """On this card. None stands for three passes. All give the same bytes."""
        if source.size < _VOXELS_WORTH_RACING or job.other is out or not ways[0].arguments:
            return ways[
                0
            ]  # one that adds to its output can run only once, and bytes have a kernel of their own
        candidates = [*ways, *[None] * (self.method != "fused")]

        def run(place: int) -> None:
            way = candidates[place]
            self._fused(way, source, out, job) if way else self._three_passes(source, out, job)

        kind = tuple(way and way.program for way in candidates)
        if (place := winner(kind, range(len(candidates)))) is None:
            compiled = map(variants.compiled_in_background, (way.program for way in ways))
            ready = self.patient or (self.expects_drag and all(compiled))
            if not (ready and _has_room_for_passes(source)):
                return ways[0]
            place = fastest(kind, range(len(candidates)), run)
        return candidates[place] or (None if _has_room_for_passes(source) else ways[0])

    def _fused(self, way: _Fused, source: DeviceArray, out: DeviceArray, job: Separable[DeviceArray]) -> None:
        radii = [taps.before for taps in job.taps]
        launch = self._launch(way.program, way.program.path.stem, source, out, 20 + 10 * max(radii), "fused")
        launch.streamed(way.tiling, way.shared_bytes, radii[0], *way.arguments)

    def _three_passes(self, source: DeviceArray, out: DeviceArray, job: Separable[DeviceArray]) -> None:
        between = FLOAT if job.reduction == "sum" else source.dtype
        plain: Separable[DeviceArray] = Separable(job.taps, job.reduction)
        out_is_free = out.dtype == between and out is not job.other
        with (
            nullcontext(out) if out_is_free else self.borrowed(source.shape, between) as first,
            self.borrowed(source.shape, between) as second,
        ):
            filter_axis(source, first, plain, 2, self.mode, self.label, self._buffers)
            filter_axis(
                first, second, replace(plain, fixed=job.fixed), 1, self.mode, self.label, self._buffers
            )
            filter_axis(second, out, replace(job, fixed=False), 0, self.mode, self.label, self._buffers)

    def _load_three_passes(self, source: DeviceArray, out: DeviceArray, job: Separable[DeviceArray]) -> None:
        """A drag uses them while each new radius is compiled, and must not wait for them in turn."""
        between = DeviceArray(
            source.shape, FLOAT if job.reduction == "sum" else source.dtype, within=(0, source)
        )
        plain: Separable[DeviceArray] = Separable(job.taps, job.reduction)
        load_axis(source, between, plain, 2)
        load_axis(between, between, replace(plain, fixed=job.fixed), 1)
        load_axis(between, out, replace(job, fixed=False), 0)

    def stencil(self, source: DeviceArray, out: DeviceArray, weights: np.ndarray) -> None:
        packed = np.array((weights, weights.sum(axis=(1, 2)), weights.sum()), WEIGHTS)
        method = self.method
        if method == "texture" and any(np.greater(source.shape, card().max_texture_3d)):
            note("The volume is longer than this GPU's largest 3D texture, so the default method was used.")
            method = "auto"
        if method in _BASELINES:
            program = variants.typed("stencil_baselines", source.dtype, out.dtype)
            launch = self._launch(program, _BASELINES[method], source, out, 100, method)
            texture = self._as_texture(source) if method == "texture" else None
            launch.tiled((4, 4, 32), (32, 4, 4), packed, texture=texture)
        else:
            program = variants.stencil(source.dtype, out.dtype, rows_are_aligned(source, out))
            launch = self._launch(program, "streamed", source, out, 50, "fused")
            launch.streamed(STENCIL, STENCIL.ring_bytes(source.dtype.itemsize, 1, 1), 1, packed)

    def _as_texture(self, source: DeviceArray) -> Texture:
        texture = self._texture
        if texture is None or (texture.shape, texture.dtype) != (source.shape, source.dtype):
            self._texture = texture = None  # frees the old one first
            self._texture = texture = Texture(source.shape, source.dtype, linear=False)
        return texture.fill(source)

    def median(self, source: DeviceArray, out: DeviceArray, size: int) -> None:
        tiling, radius = median_tiling(size, source.dtype.itemsize, card().capability), size // 2
        program = variants.median(source.dtype, size, tiling, rows_are_aligned(source, out))
        shared_bytes = tiling.ring_bytes(source.dtype.itemsize, radius, radius)
        self._launch(program, "median", source, out, 7 * size**3).streamed(
            tiling, shared_bytes, radius, _SIGNS
        )

    def bilateral(
        self, source: DeviceArray, out: DeviceArray, sigmas: tuple[float, ...], range_sigma: float
    ) -> None:
        radii = np.array([gaussian_radius(sigma) for sigma in sigmas[::-1]], np.int32)
        falloffs = np.array([falloff(sigma) for sigma in sigmas[::-1]], np.float32)
        program = variants.edge_preserving("bilateral", source.dtype, out.dtype)
        launch = self._launch(program, "bilateral", source, out, 10 * math.prod((2 * radii + 1).tolist()))
        launch.tiled((1, 8, 32), (32, 8), radii, falloffs, sharpness(range_sigma * 2**0.5))

    def diffuse(self, source: DeviceArray, out: DeviceArray, kappa: float, rate: float) -> None:
        program = variants.edge_preserving("diffuse", source.dtype, out.dtype)
        launch = self._launch(program, "diffuse", source, out, 60)
        launch.tiled((variants.DIFFUSION_DEPTH, 8, 32), (32, 8), sharpness(kappa), float(rate))

    def convert(self, source: DeviceArray, out: DeviceArray) -> None:
        if not (np.can_cast(source.dtype, out.dtype) or self.place in self._counters):
            self._counters[self.place] = self._buffers.get(f"clipped {self.place}", 1, np.uint64).zero()
        convert = kernel(variants.typed("convert", source.dtype, out.dtype), "convert")
        grid = np.array((*source.shape, 0, 0), GRID)
        region = np.array(([r.start for r in self.counted], [r.stop for r in self.counted]), REGION)
        convert(
            min(blocks(source.size, 2048), convert.resident_blocks(256)),
            256,
            *(source, out, grid, region, self._counters.get(self.place)),
            label=f"{self.label}, to {out.dtype}",
            work=traffic(source, out),
        )

    def take_clipped(self) -> Counter[int]:
        counters, self._counters = self._counters, {}
        return Counter({place: int(counter.download()[0]) for place, counter in counters.items()})


def _has_room_for_passes(source: DeviceArray) -> bool:
    return free_memory() > 3 * FLOAT.itemsize * source.size


@lru_cache(maxsize=64)
def _fused_taps(axes: tuple[Taps, ...], fixed: bool) -> np.ndarray | None:
    """`struct Axes` of fused.cu, if that kernel can take these."""
    if any(not taps.before == taps.after <= MAX_RADIUS for taps in axes):
        return None
    packed = np.zeros((), AXES)
    for record, taps in zip(packed["taps"], axes, strict=True):
        record["gain"], record["coefficient"][: len(taps.weights) - 1] = taps.gain, taps.coefficients
    if fixed:
        make_whole(packed["taps"][1:2])
    return packed


def _is_plain_sum(job: Separable) -> bool:
    return job.reduction == "sum" and job.other is None


@lru_cache(maxsize=64)
def _are_short_bells(axes: tuple[Taps, ...]) -> bool:
    """Whether tensor.cu could take these, in a volume of the right shape.

    A box is left out: its sums are simple fractions, which should not be rounded on the way.
    """
    means = all(abs(taps.gain - 1) < 1e-9 and taps.weights.min() >= 0 for taps in axes)
    short = all(taps.before == taps.after <= TENSOR_RADIUS for taps in axes)
    return means and short and all(taps.before > 1 and taps.weights[0] < taps.weights[1] for taps in axes[1:])


@lru_cache(maxsize=64)
def _bands(*axes: Taps) -> np.ndarray:
    return np.array(
        tuple(np.pad(taps.weights * FIXED_ONE, TENSOR_RADIUS - taps.before) for taps in axes), BANDS
    )


def _whole_middle(job: Separable, out: DeviceArray) -> int | None:
    """The MIDDLE of bytes.cu, if the job is one of its two."""
    plain = _is_plain_sum(job) and out.dtype == np.uint8
    return {box(3): 1, binomial(3): 2}.get(job.taps[0]) if plain else None
