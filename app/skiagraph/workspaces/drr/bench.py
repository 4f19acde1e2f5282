"""Radiographs: each method over half a turn, the physics, masks, empty space, and a large volume."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import get_args

import numpy as np

from skiagraph.core.render import MAIN, Backend, Request
from skiagraph.device import DeviceArray, Target, free_memory
from skiagraph.drr import Projector, project
from skiagraph.drr.engine import renderer
from skiagraph.drr.params import DrrParams
from skiagraph.drr.renderer import DrrRenderer
from skiagraph.jobs.bench.measure import Measured, Row, measure
from skiagraph.jobs.bench.noise import noise_volume
from skiagraph.jobs.bench.outside import beyond_kernels, bus_ms, command, wall_ms
from skiagraph.volume.model import Volume
from skiagraph.volume.phantom import head_phantom
from skiagraph.xray.rays import Method, Rays

ANGLES = range(0, 181, 15)


@dataclass(frozen=True)
class Sweep:
    times_ms: list[float]
    samples: float
    """A view's, on average."""

    @property
    def ms(self) -> float:
        return fmean(self.times_ms)

    @property
    def rate(self) -> float:
        return self.samples / self.ms * 1e3

    def figures(self) -> dict[str, float | str]:
        return {"G samples/s": self.rate / 1e9, "slowest / fastest": max(self.times_ms) / min(self.times_ms)}


def dense_volume(side: int) -> Volume:
    """Random uint16 with no empty space. Slices repeat, which no cache can tell."""
    slices = np.random.default_rng(0).integers(1, 4096, (min(side, 32), side, side), np.uint16)
    return Volume(np.tile(slices, (side // len(slices), 1, 1)))


def filling_view(side: int, pixels: int) -> DrrParams:
    """A cone in which the volume fills the detector."""
    return DrrParams(
        source_to_axis=4 * side,
        source_to_detector=6 * side,
        size=(pixels, pixels),
        pixel_pitch=1.5 * side / pixels,
    )


def sweep(projector: DrrRenderer, params: DrrParams, angles: range = ANGLES) -> Sweep:
    """The kernel time of each angle."""
    on_gpu, volume = projector.backend == "cuda", projector.volume
    pixels = DeviceArray(params.size[::-1], np.float32) if on_gpu else None
    times, samples = [], []
    for angle in angles:
        request = Request(params.replace(angle=angle), {})
        if pixels:
            projector.update(request)
            times.append(measure(lambda: projector.draw(MAIN, Target.of(pixels)), "cuda", 5).ms)
        else:
            times.append(measure(lambda: projector.result(request.params), "cpu", 1).ms)  # noqa: B023
        rays = Rays.of(projector.gantry.views(request.params, {}), volume.affine, volume.shape)
        samples.append(rays.steps(params.method, 128)[0])
    if pixels:
        pixels.free()
    return Sweep(times, fmean(samples))


def _fetch_rate() -> Row:
    from skiagraph.xray.cuda.projection import fetch_rate

    return Row(
        "a billion trilinear fetches from the cache", 1e12 / fetch_rate(), {"G samples/s": fetch_rate() / 1e9}
    )


def _methods(backend: Backend, side: int, pixels: int, angles: range, limit: Row | None) -> Iterator[Row]:
    view = filling_view(side, pixels)
    with renderer(dense_volume(side), backend) as projector:
        sweeps = {
            method: sweep(projector, view.replace(method=method), angles) for method in get_args(Method)
        }
    for method, result in sweeps.items():
        figures = result.figures() | {"times as fast as march": sweeps["march"].ms / result.ms}
        if limit and method == "march":
            figures["% of fetch rate"] = result.rate / 1e7 / float(limit.figures["G samples/s"])
        yield Row(f"{side}³ uint16 to {pixels}², {method}", result.ms, figures)


def skipping(volume: Volume, backend: Backend, pixels: int, angles: range = ANGLES) -> Row:
    with renderer(volume, backend) as projector:
        on, off = (
            sweep(projector, DrrParams(size=(pixels, pixels), skip_empty=skip), angles)
            for skip in (True, False)
        )
    return Row(
        f"{volume.name} to {pixels}², skipping empty space",
        on.ms,
        {"times as fast as without": off.ms / on.ms},
    )


def random_poses(count: int, side: int) -> dict[str, np.ndarray]:
    """All round the gantry, with some tilt, roll and shift, as for training data."""
    random = np.random.default_rng(0)
    tilt, roll = random.uniform(-20, 20, (2, count))
    shift = random.uniform(-side / 20, side / 20, (count, 3))
    return {"angle": random.uniform(0, 360, count), "tilt": tilt, "roll": roll, "translation": shift}


def _poses(backend: Backend, side: int, pixels: int, count: int) -> Row:
    """By the clock on the wall, with the pictures left where they are made."""
    view, poses = filling_view(side, pixels), random_poses(count, side)
    with renderer(dense_volume(side), backend) as projector:
        ms = measure(
            lambda: projector.expose(view, projector.gantry.views(view, poses), backend == "cuda"), backend, 1
        ).wall_ms
    return Row(f"{side}³ uint16 to {pixels}², {count:,} poses in one call", ms, {"poses/s": count / ms * 1e3})


def organs(side: int) -> np.ndarray:
    """100 structures that fill the volume, with curved borders."""
    z, y, x = (5 * (axis + 0.5) / side for axis in np.ogrid[:side, :side, :side])
    x, y, z = ((one + 0.2 * np.sin(2 * other)).clip(0, 4.99) for one, other in ((x, y), (y, z), (z, x)))
    return 1 + x.astype(np.uint8) + 5 * y.astype(np.uint8) + 25 * (0.8 * z).astype(np.uint8)


def _beyond_plain(backend: Backend, side: int, pixels: int, angles: range) -> Iterator[Row]:
    """By the clock on the wall, with the results left where they are made. Jobs take turns at each angle."""
    ct = Volume((dense_volume(side).data // 2).astype(np.int16) - 1000, hounsfield=True)
    view = filling_view(side, pixels).changed() | {"isolate": False, "on_device": backend == "cuda"}
    jobs: dict[str, dict] = {
        "the plain picture": {},
        "spectrum, scatter, noise and processing": {
            "kvp": 120,
            "scatter": True,
            "mas": 100,
            "processed": True,
        },
        "the picture with masks of 100 structures": {"masks": True},
        "tilted by 20°": {"tilt": 20},
    }
    times: dict[str, list[Measured]] = {name: [] for name in jobs}
    with Projector(ct, labels=organs(side), backend=backend) as projector:
        for angle, (name, options) in itertools.product(angles, jobs.items()):
            job = partial(projector.project, angle=angle, **view, **options)
            kernels = measure(job, backend, 3 if backend == "cuda" else 1)
            times[name].append(replace(kernels, wall_ms=wall_ms(job)))
    means = {name: np.mean([(one.wall_ms, one.ms) for one in runs], axis=0) for name, runs in times.items()}
    for name, (wall, kernels_ms) in means.items():
        plain = means["the plain picture"]
        figures = {"times the plain picture": wall / plain[0], "in kernels alone": kernels_ms / plain[1]}
        yield Row(f"{side}³ CT to {pixels}², {name}", wall, {**figures})


def run(backend: Backend, quick: bool) -> Iterator[Row]:
    on_gpu = backend == "cuda"
    side, pixels = (32, 64) if quick else (512, 1024) if on_gpu else (256, 512)
    angles = ANGLES if on_gpu and not quick else range(0, 91, 45)
    limit = _fetch_rate() if on_gpu else None
    if limit:
        yield limit
    yield from _methods(backend, side, pixels, angles, limit)
    yield _poses(backend, side, pixels // 4, 10_000 if on_gpu and not quick else 50)
    yield from _beyond_plain(backend, *((side, pixels) if quick else (512, 1024)), range(0, 91, 30))
    if quick:
        return
    yield skipping(head_phantom(), backend, pixels, angles)
    if on_gpu and free_memory() > 1.3 * 2 * 1024**3:
        yield from _methods(backend, 1024, pixels, angles, limit)


def dragged_data(backend: Backend, quick: bool) -> Volume:
    return noise_volume(32 if quick else 512 if backend == "cuda" else 256)


def huge_dragged_data() -> Volume:
    return noise_volume(1024)


def whole(backend: Backend, quick: bool, folder: Path) -> Iterator[Row]:
    if backend == "cuda":
        volume = noise_volume(32 if quick else 512)
        with Projector(volume) as kept:
            yield beyond_kernels(
                "a kept Projector, on the card", lambda n: kept.project(angle=7 * n, on_device=True), 50
            )
        ms, (upload, _) = wall_ms(lambda: project(volume.data, angle=30)), bus_ms(volume.data)
        yield Row(f"one radiograph of {volume.name}, from NumPy", ms, {"times the upload": ms / upload})
    yield command(f"drr ct.nii.gz -o o.png --backend {backend}", folder, 1 if quick else 3)
