"""The steps from sums to a picture on the CPU: twins of `kernels/imaging.cu` and `processing.cu`."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from skiagraph.core.jit import compile_formulas, kernel
from skiagraph.core.parallel import spread
from skiagraph.core.timing import timed
from skiagraph.drr.cpu.matching import match
from skiagraph.drr.imaging import formulas
from skiagraph.drr.imaging.stages import CELLS, MEASURED, PROBES, TERMS, Developed, halved
from skiagraph.drr.physics.beam import Beam
from skiagraph.drr.physics.materials import table
from skiagraph.xray.seeds import picture_seed

compile_formulas(formulas)

_PIXELS_AT_ONCE = 2048  # their bins stay in the cache
_STREAMS = 8  # of random numbers for a picture, however many cores there are
_f32: Any = np.float32
_of_arrays: Any = formulas  # they are declared for numbers


class CpuStages:
    def array(self, name: str, shape: tuple[int, ...]) -> np.ndarray:
        return np.empty(shape, np.float32)

    def zeros(self, name: str, shape: tuple[int, ...], dtype: type = np.float32) -> np.ndarray:
        return np.zeros(shape, dtype)

    def uploaded(self, name: str, host: np.ndarray) -> np.ndarray:
        return host

    def on_host(self, array: np.ndarray) -> np.ndarray:
        return array

    def absorb(
        self,
        beam: Beam,
        sums: np.ndarray,
        lengths: np.ndarray | None,
        signal: np.ndarray,
        quanta: np.ndarray,
        per_integral: float,
    ) -> None:
        used = [*range(len(sums)), *([] if lengths is None else range(2, 2 + len(lengths)))]
        paths = (sums if lengths is None else np.concatenate([sums, lengths])).reshape(len(used), -1)
        attenuation, weights = (
            beam.attenuation[used].T.astype(_f32),
            np.array([beam.signal, beam.variance], _f32),
        )

        def some(first: int, stop: int) -> None:
            for start in range(first, stop, _PIXELS_AT_ONCE):
                run = slice(start, min(start + _PIXELS_AT_ONCE, stop))
                each = attenuation @ paths[:, run]
                least = each.min(axis=0)
                np.exp(np.maximum(np.subtract(least, each, out=each), -80, out=each), out=each)
                share, variance = weights @ each
                integral = least - np.log(share)
                signal.ravel()[run] = (
                    integral * per_integral if per_integral else np.exp(np.minimum(-integral, 10))
                )
                quanta.ravel()[run] = variance / share

        with timed("spectrum"):
            spread(some, signal.size)

    def scatter(
        self,
        amplitudes: np.ndarray,
        distances: np.ndarray,
        cell_mm: np.ndarray,
        sums: np.ndarray,
        signal: np.ndarray,
    ) -> np.ndarray:
        with timed("scatter"):
            rows, columns = (
                (2 * np.arange(CELLS * PROBES) + 1) * n // (2 * CELLS * PROBES) for n in signal.shape[1:]
            )
            shares, probed = (one.take(rows, -2).take(columns, -1) for one in (signal, sums))
            mm = _of_arrays.water_mm(probed[0], probed[1] if len(probed) > 1 else 0)
            source, moment = (
                one.reshape(-1, CELLS, PROBES, CELLS, PROBES).mean(axis=(2, 4))[..., None]
                for one in (shares * mm, shares * mm * mm)
            )
            thickness = moment / (source + 1e-30)
            nodes = (
                thickness / table("scatter")["thickness_mm"][1],
                _of_arrays.gap_node(distances[:, None, None, None], thickness),
            )
            thick, far = (
                _of_arrays.tent(np.clip(at, 0, n - 1) - np.arange(n))
                for at, n in zip(nodes, amplitudes.shape, strict=False)
            )
            sources = source * np.einsum(
                "vyxt,vyxg,tgs->vyxs", thick, far, amplitudes, optimize=["einsum_path", (0, 2), (0, 1)]
            )
            across, down = map(_spreading, cell_mm.tolist())
            return (down @ sources.transpose(0, 3, 1, 2) @ across).sum(axis=1).astype(_f32)

    def blur(self, source: np.ndarray, blurred: np.ndarray, weights: np.ndarray, down: bool) -> None:
        with timed("blur"):
            spread(_blur, math.prod(source.shape[:2]), source, blurred, weights, down)

    def count(
        self, signal: np.ndarray, scattered: np.ndarray | None, quanta: np.ndarray, photons: float, seed: int
    ) -> None:
        if scattered is not None:
            with timed("scatter"):
                signal += _stretching(signal.shape[1]) @ scattered @ _stretching(signal.shape[2]).T

        def draw(stream: int) -> None:
            random, part = _stream(signal, seed, stream, 0)
            quantum = quanta[part] / _f32(photons)
            signal[part] = random.poisson(signal[part] / quantum) * quantum

        if photons:
            with timed("noise"):
                spread(_each, len(signal) * _STREAMS, draw)

    def read_out(
        self, signal: np.ndarray, noise: float, seed: int, least: float, per_integral: float
    ) -> None:
        def read(stream: int) -> None:
            random, part = _stream(signal, seed, stream, 1)
            if noise:
                signal[part] += _f32(noise) * random.standard_normal(signal[part].shape, _f32)
            if per_integral:
                signal[part] = np.log(np.maximum(signal[part], least)) * -per_integral

        with timed("read out"):
            spread(_each, len(signal) * _STREAMS, read)

    def enhance(
        self, integrals: np.ndarray, gains: np.ndarray, boosts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        with timed("processing"):
            pyramid = [integrals]
            while len(pyramid) < len(gains):
                pyramid.append(np.empty(halved(pyramid[-1].shape), _f32))
                _shrink(*pyramid[-2:])
            small = next(one for one in pyramid if max(one.shape[1:]) <= MEASURED)
            mean, mean_square = (
                np.average(small**power, (1, 2), _of_arrays.in_patient(small)) for power in (1, 2)
            )
            levels = np.column_stack([mean, _of_arrays.latitude(mean, mean_square)]).astype(_f32)
            coarse = raised = levels[:, :1, None].copy()
            for fine, gain, boost in reversed([*zip(pyramid, gains, boosts, strict=True)]):
                enhanced = np.empty_like(fine)
                _expand(fine, coarse, raised, levels, gain, boost, enhanced)
                coarse, raised = fine, enhanced
        return raised, levels

    def frame(self, developed: Developed, target: np.ndarray) -> None:
        (top, left), (_, rows, columns) = developed.inset, developed.pictures.shape
        target[...] = 0
        field = target[:, top : top + rows, left : left + columns]
        if developed.levels is None:
            field[...] = developed.pictures
            return
        markers = np.zeros(len(field), np.int32) if developed.markers is None else developed.markers
        with timed("processing"):
            _present(developed.pictures, developed.levels, markers)
            field[...] = developed.pictures

    def match(
        self,
        pictures: np.ndarray,
        targets: np.ndarray,
        side: int,
        m_floor: float,
        f_floor: float,
        trust: float,
    ) -> np.ndarray:
        bands = np.zeros((pictures.shape[1] * pictures.shape[2] // side, TERMS))
        with timed("match"):
            spread(
                match,
                len(bands),
                pictures,
                targets,
                side,
                m_floor,
                f_floor,
                trust,
                bands,
                chunks_per_thread=1,
            )
        return bands.reshape(pictures.shape[1], -1, TERMS).sum(axis=1)


def _each(first: int, stop: int, work: Callable[[int], None]) -> None:
    for index in range(first, stop):
        work(index)


def _stream(pictures: np.ndarray, seed: int, stream: int, purpose: int) -> tuple[np.random.Generator, tuple]:
    view, part = divmod(stream, _STREAMS)
    rows = slice(*(pictures.shape[1] * edge // _STREAMS for edge in (part, part + 1)))
    return np.random.default_rng([picture_seed(seed, view), part, purpose]), (view, rows)


@lru_cache(maxsize=4)
def _spreading(cell_mm: float) -> np.ndarray:
    """(Gaussians, CELLS, CELLS): what a cell's even source gives at another's middle, along one axis."""
    edges = (np.arange(CELLS + 1) - 0.5) * cell_mm / math.sqrt(2) / table("scatter")["sigma_mm"][:, None]
    shares = np.diff(np.vectorize(math.erf)(edges)) / 2
    return shares[:, abs(np.arange(CELLS) - np.arange(CELLS)[:, None])]


def _stretching(pixels: int) -> np.ndarray:
    places = ((np.arange(pixels, dtype=_f32) + 0.5) * CELLS / pixels - 0.5).clip(0, CELLS - 1)
    return _of_arrays.tent(places[:, None] - np.arange(CELLS, dtype=_f32))


@kernel
def _blur(
    first: int, stop: int, source: np.ndarray, blurred: np.ndarray, weights: np.ndarray, down: bool
) -> None:
    (_, rows, columns), reach = source.shape, len(weights) - 1
    padded = np.empty(columns + 2 * reach, _f32)
    for line in range(first, stop):
        view, row = divmod(line, rows)
        sums = blurred[view, row]
        for x in range(len(padded) * (not down)):
            padded[x] = source[view, row, min(max(x - reach, 0), columns - 1)]
        sums[:] = 0
        for offset in range(-reach, reach + 1):
            other = source[view, min(max(row + offset, 0), rows - 1)] if down else padded[reach + offset :]
            weight = weights[abs(offset)]
            for x in range(columns):
                sums[x] += weight * other[x]


@kernel
def _shrink(fine: np.ndarray, coarse: np.ndarray) -> None:
    _, rows, columns = fine.shape
    line, three = np.empty(columns + 3, _f32), _f32(3)
    for view in range(len(fine)):
        for y in range(coarse.shape[1]):
            a, b = fine[view, max(2 * y - 1, 0)], fine[view, 2 * y]
            c, d = fine[view, min(2 * y + 1, rows - 1)], fine[view, min(2 * y + 2, rows - 1)]
            for x in range(columns):
                line[x + 1] = a[x] + d[x] + three * (b[x] + c[x])
            line[0], line[-2], line[-1] = line[1], line[-3], line[-3]
            for x in range(coarse.shape[2]):
                coarse[view, y, x] = (
                    line[2 * x] + line[2 * x + 3] + three * (line[2 * x + 1] + line[2 * x + 2])
                ) / _f32(64)


@kernel
def _enlarge(coarse: np.ndarray, y: int, spare: np.ndarray, line: np.ndarray) -> None:
    """One row of the picture of twice the size."""
    (rows, columns), quarter = coarse.shape, _f32(0.25)
    near, far = coarse[min(y // 2, rows - 1)], coarse[min(max(y // 2 + 2 * (y % 2) - 1, 0), rows - 1)]
    for x in range(columns):
        spare[x + 1] = near[x] + quarter * (far[x] - near[x])
    spare[0], spare[columns + 1 :] = spare[1], spare[columns]
    for x in range(len(line) // 2):
        line[2 * x] = spare[x + 1] + quarter * (spare[x] - spare[x + 1])
        line[2 * x + 1] = spare[x + 1] + quarter * (spare[x + 2] - spare[x + 1])


@kernel
def _expand(
    fine: np.ndarray,
    coarse: np.ndarray,
    raised: np.ndarray,
    levels: np.ndarray,
    gain: float,
    boost: float,
    enhanced: np.ndarray,
) -> None:
    half = (fine.shape[2] + 1) // 2
    spare, before, after = np.empty(half + 2, _f32), np.empty(2 * half, _f32), np.empty(2 * half, _f32)
    for view in range(len(fine)):
        width = levels[view, 1]
        for y in range(fine.shape[1]):
            _enlarge(coarse[view], y, spare, before)
            _enlarge(raised[view], y, spare, after)
            for x in range(fine.shape[2]):
                enhanced[view, y, x] = after[x] + formulas.band(
                    fine[view, y, x] - before[x], gain, boost, width
                )


@kernel
def _present(pictures: np.ndarray, levels: np.ndarray, markers: np.ndarray) -> None:
    _, rows, columns = pictures.shape
    for view, picture in enumerate(pictures):
        mean, width, marker = levels[view, 0], levels[view, 1], markers[view]
        for y in range(rows):
            for x in range(columns):
                picture[y, x] = formulas.brightness(picture[y, x], mean, width)
        for y in range(rows // 8 * (marker != 0)):
            for x in range(columns):
                picture[y, x] = formulas.marked(picture[y, x], x, y, columns, rows, marker)
