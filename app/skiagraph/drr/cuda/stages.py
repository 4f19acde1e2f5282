"""The steps from sums to a picture on the GPU."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.device import Buffers, DeviceArray, Kernel, Program, Target, blocks, kernel
from skiagraph.device.structs import pointer, struct
from skiagraph.drr.imaging import formulas
from skiagraph.drr.imaging.stages import (
    CELLS,
    MEASURED,
    MOST_VIEWS,
    PROBES,
    TERMS,
    WIDEST_BLUR,
    Developed,
    halved,
)
from skiagraph.drr.physics.beam import BINS, PATHS, Beam
from skiagraph.drr.physics.materials import table
from skiagraph.drr.registration import formulas as of_patches
from skiagraph.xray.cuda.projection import KERNELS as XRAY_KERNELS
from skiagraph.xray.cuda.projection import SEED_DEFINES

_KERNELS = Path(__file__).parent / "kernels"
_BLOCK = 32, 8
_THICKNESSES, _GAPS, _GAUSSIANS = 10, 8, 8  # of the table of scatter

_PICTURES = struct("Pictures", pixels=pointer("float"), rows="i4", columns="i4")
_BEAM = struct(
    "Beam", attenuation=("f4", (PATHS, BINS)), signal=("f4", BINS), variance=("f4", BINS), open="f4"
)
_WEIGHTS = struct("Weights", outwards=("f4", WIDEST_BLUR + 1), reach="i4")
_SMALL_LEVELS = 5  # from MEASURED down
_BANDS = struct("Bands", gains=("f4", _SMALL_LEVELS), boosts=("f4", _SMALL_LEVELS), count="i4")
_MARKERS = struct("Markers", of_views=("i4", MOST_VIEWS))
_SCATTER = struct(
    "Scatter",
    amplitudes=pointer("const float"),
    thickness_step="f4",
    sigmas=("f4", _GAUSSIANS),
    cell_mm=("f4", 2),
    distances=("f4", MOST_VIEWS),
)
_NONE = np.zeros((), _PICTURES)


@cache
def programs() -> tuple[Program, Program, Program]:
    sizes = {"BINS": BINS, "PATHS": PATHS, "CELLS": CELLS, "PROBES": PROBES}
    sizes |= {"THICKNESSES": _THICKNESSES, "GAPS": _GAPS, "GAUSSIANS": _GAUSSIANS}
    imaging = Program(
        _KERNELS / "imaging.cu",
        {**sizes, **SEED_DEFINES},
        structs=(_PICTURES, _BEAM, _SCATTER, _WEIGHTS),
        formulas=formulas,
        generated={"noise.cuh": (XRAY_KERNELS / "noise.cuh").read_text("utf-8")},
    )
    processing = Program(_KERNELS / "processing.cu", structs=(_PICTURES, _BANDS, _MARKERS), formulas=formulas)
    return imaging, processing, Program(_KERNELS / "match.cu", formulas=of_patches)


def _imaging(name: str) -> Kernel:
    return kernel(programs()[0], name)


def _processing(name: str) -> Kernel:
    return kernel(programs()[1], name)


def _pictures(array: DeviceArray | None) -> np.ndarray:
    return _NONE if array is None else _struct_of(array.pointer, array.shape)


@lru_cache(maxsize=128)
def _struct_of(address: int, shape: tuple[int, ...]) -> np.ndarray:
    return np.array((address, *shape[1:]), _PICTURES)


def _each_pixel(launch: Kernel, shape: tuple[int, ...], label: str, *arguments: Any) -> None:
    launch(
        (blocks(shape[2], _BLOCK[0]), blocks(shape[1], _BLOCK[1]), shape[0]), _BLOCK, *arguments, label=label
    )


def _filled(values: np.ndarray | None, count: int) -> np.ndarray:
    filled = np.zeros(count)
    if values is not None:
        filled[: len(values)] = values
    return filled


@lru_cache(maxsize=8)
def _packed(beam: Beam) -> np.ndarray:
    """Spare bins repeat the last, with no weight. The open beam is summed as the kernel does, to give 1."""
    signal, variance = _filled(beam.signal, BINS), _filled(beam.variance, BINS)
    attenuation = beam.attenuation.take(range(BINS), 1, mode="clip")
    return np.array((attenuation, signal, variance, np.cumsum(signal, dtype=np.float32)[-1]), _BEAM)


class CudaStages:
    def __init__(self) -> None:
        self._buffers = Buffers()
        self._amplitudes: tuple[np.ndarray, DeviceArray] | None = None

    def array(self, name: str, shape: tuple[int, ...]) -> DeviceArray:
        return self._buffers.at_least(name, shape, np.float32)

    def zeros(self, name: str, shape: tuple[int, ...], dtype: type = np.float32) -> DeviceArray:
        return self._buffers.at_least(name, shape, dtype).zero()

    def uploaded(self, name: str, host: np.ndarray) -> DeviceArray:
        return self._buffers.at_least(name, host.shape, host.dtype).upload(host)

    def on_host(self, array: DeviceArray) -> np.ndarray:
        return array.download()

    def absorb(
        self,
        beam: Beam,
        sums: DeviceArray,
        lengths: DeviceArray | None,
        signal: DeviceArray,
        quanta: DeviceArray,
        per_integral: float,
    ) -> None:
        arguments = (
            _packed(beam),
            sums,
            _excess(sums),
            lengths,
            _pictures(signal),
            quanta,
            float(per_integral),
        )
        _each_pixel(_imaging("absorb"), signal.shape, "spectrum", *arguments)

    def scatter(
        self,
        amplitudes: np.ndarray,
        distances: np.ndarray,
        cell_mm: np.ndarray,
        sums: DeviceArray,
        signal: DeviceArray,
    ) -> DeviceArray:
        if self._amplitudes is None or self._amplitudes[0] is not amplitudes:
            self._amplitudes = (
                amplitudes,
                self.array("amplitudes", (_THICKNESSES, _GAPS, _GAUSSIANS)).upload(amplitudes),
            )
        count, tables = len(distances), table("scatter")
        fields = self._amplitudes[1].argument, tables["thickness_mm"][1], tables["sigma_mm"], cell_mm
        scatter = np.array((*fields, _filled(distances, MOST_VIEWS)), _SCATTER)
        sources, cells = (
            self.array("sources", (count, _GAUSSIANS, CELLS, CELLS)),
            self.array("cells", (count, CELLS, CELLS)),
        )
        arguments = scatter, sums, _excess(sums), _pictures(signal), sources
        _imaging("scatter_sources")((CELLS // 4, CELLS, count), (32, 4), *arguments, label="scatter")
        _imaging("spread_scatter")(
            (1, CELLS, count), (CELLS, _GAUSSIANS), scatter, sources, _pictures(cells), label="scatter"
        )
        return cells

    def blur(self, source: DeviceArray, blurred: DeviceArray, weights: np.ndarray, down: bool) -> None:
        packed = np.array((_filled(weights, WIDEST_BLUR + 1), len(weights) - 1), _WEIGHTS)
        _each_pixel(
            _imaging("blur"), source.shape, "blur", _pictures(source), _pictures(blurred), packed, down
        )

    def count(
        self,
        signal: DeviceArray,
        scattered: DeviceArray | None,
        quanta: DeviceArray,
        photons: float,
        seed: int,
    ) -> None:
        arguments = _pictures(signal), _pictures(scattered), quanta, float(photons), np.uint64(seed)
        _each_pixel(_imaging("count"), signal.shape, "noise" if photons else "scatter", *arguments)

    def read_out(
        self, signal: DeviceArray, noise: float, seed: int, least: float, per_integral: float
    ) -> None:
        arguments = _pictures(signal), float(noise), np.uint64(seed), float(least), float(per_integral)
        _each_pixel(_imaging("read_out"), signal.shape, "read out", *arguments)

    def enhance(
        self, integrals: DeviceArray, gains: np.ndarray, boosts: np.ndarray
    ) -> tuple[DeviceArray, DeviceArray]:
        pyramid = [integrals]
        while max(pyramid[-1].shape[1:]) > MEASURED:
            pyramid.append(self.array(f"level {len(pyramid)}", halved(pyramid[-1].shape)))
            _each_pixel(_processing("shrink"), pyramid[-1].shape, "processing", *map(_pictures, pyramid[-2:]))
        coarse, depth, count = pyramid.pop(), len(pyramid), integrals.shape[0]
        small = (
            _filled(gains[depth:], _SMALL_LEVELS),
            _filled(boosts[depth:], _SMALL_LEVELS),
            len(gains) - depth,
        )
        raised, levels = (
            self.array("raised", (2 * _SMALL_LEVELS * count, *coarse.shape[1:])),
            self.array("levels", (count, 2)),
        )
        arguments: tuple = _pictures(coarse), np.array(small, _BANDS), levels, raised
        _processing("small_levels")((1, 1, count), (32, 32), *arguments, label="processing")
        for depth, fine in reversed([*enumerate(pyramid)]):
            enhanced = self.array(f"enhanced {depth}", fine.shape)
            arguments = *map(_pictures, (fine, coarse, raised)), levels, gains[depth], boosts[depth], enhanced
            _each_pixel(_processing("expand"), fine.shape, "processing", *arguments)
            coarse, raised = fine, enhanced
        return raised[:count], levels

    def get_ready_to_frame(self) -> None:
        _processing("frame")

    def frame(self, developed: Developed, target: Target) -> None:
        markers = np.array((_filled(developed.markers, MOST_VIEWS),), _MARKERS)
        shape = developed.pictures.shape[0], target.rows, target.columns
        _each_pixel(
            _processing("frame"),
            shape,
            "frame",
            target,
            _pictures(developed.pictures),
            developed.levels,
            markers,
        )

    def match(
        self,
        pictures: DeviceArray,
        targets: DeviceArray,
        side: int,
        m_floor: float,
        f_floor: float,
        trust: float,
    ) -> np.ndarray:
        _, count, rows, columns = pictures.shape
        results, threads = self.array("terms", (count, TERMS)), 64 if rows * columns <= 64 * side**2 else 256
        arguments = pictures, targets, targets.shape[0], rows, columns, side, m_floor, f_floor, trust, results
        kernel(programs()[2], "match")(count, threads, *arguments)
        return results.download()

    def free(self) -> None:
        self._buffers.free()
        self._amplitudes = None


def _excess(sums: DeviceArray) -> np.uint64 | None:
    return np.uint64(sums.pointer + sums.nbytes // 2) if sums.shape[0] > 1 else None
