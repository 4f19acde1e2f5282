"""Terrain: shadow height against a copy and its baseline, days and years, viewsheds, and whole frames."""

import itertools
import math
import time
from collections.abc import Iterator
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.render import MAIN, Backend, Box, Request, Viewport
from skiagraph.core.timing import Work, timed
from skiagraph.device import DeviceArray, Target, free_memory
from skiagraph.jobs.bench.measure import Row, measure
from skiagraph.jobs.bench.outside import beyond_kernels
from skiagraph.terrain import shadow_height
from skiagraph.terrain.backends import ground_on
from skiagraph.terrain.engine import renderer
from skiagraph.terrain.export import layer_values
from skiagraph.terrain.ground import Ground
from skiagraph.terrain.model import Terrain
from skiagraph.terrain.params import TerrainParams
from skiagraph.terrain.scene import Scene
from skiagraph.terrain.sight.observer import observer_at
from skiagraph.terrain.sunlight.sweep import Method, Sun
from skiagraph.terrain.weather import Weather, load_weather

_ELEVATION = 15


def run(backend: Backend, quick: bool) -> Iterator[Row]:
    sizes = [128] if quick else [1024, 4096, 16384] if backend == "cuda" else [1024, 4096]
    azimuths = range(0, 360, 135 if quick else 15)
    for size in sizes:
        if backend == "cuda" and 21 * size**2 > free_memory():
            continue
        terrain = hills(size)
        with ground_on(backend, terrain.heights, TerrainParams().surface(terrain)) as ground:
            yield from _methods(ground, azimuths)
            if size <= 4096:
                yield _viewshed(ground, terrain)
        if size <= (4096 if backend == "cuda" else 1024):
            yield from _sums(terrain, backend, quick)
        if size == sizes[-1] or size == 4096:
            yield _frames(terrain, backend, Viewport(160, 100) if quick else Viewport(1600, 1000))


def hills(size: int) -> Terrain:
    """Rough hills 1500 m high on the equator, quick to make at any size."""
    random = np.random.default_rng(0)
    side = min(size, 2048)
    frequency = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side)).clip(1 / 512)
    tile = np.fft.irfft2(np.fft.rfft2(random.standard_normal((side, side))) / frequency**1.9)
    tile = (1500 * (tile - tile.min()) / np.ptp(tile)).astype(np.float32)
    return Terrain(np.tile(tile, (size // side, size // side)), (10.0, 10.0), latitude=0, longitude=0)


def _methods(ground: Ground, azimuths: range) -> Iterator[Row]:
    size, copy = f"{ground.shape[0]}^2", _copy_ms(ground)

    def times(method: Method, at: range) -> np.ndarray:
        casts = (partial(ground.cast, Sun(azimuth, _ELEVATION), method) for azimuth in at)
        return np.array([measure(cast, ground.backend, 3).ms for cast in casts])

    scan = times("scan", azimuths)
    figures = {
        "worst azimuth": azimuths[scan.argmax()],
        "best ms": scan.min(),
        "times a copy": scan.max() / copy,
    }
    yield Row(f"{size} copy", copy)
    yield Row(f"{size} scan", float(scan.max()), {name: float(value) for name, value in figures.items()})
    if ground.backend == "cuda":
        ray = times("ray", azimuths)
        walk = measure(partial(ground.cast, Sun(45, _ELEVATION), "ray"), "cuda").spans["walk rays"].ms
        against = {"least times scan": float((ray / scan).min()), "walk alone at 45° ms": walk}
        yield Row(f"{size} ray", float(ray.max()), {"best ms": float(ray.min()), **against})
    exact = float(times("exact", range(30, 360, 90)).max())
    yield Row(f"{size} exact", exact, {"times the scan": exact / float(scan.max())})


def _copy_ms(ground: Ground) -> float:
    if ground.backend == "cuda":
        source, target = (DeviceArray(ground.shape, np.float32).zero() for _ in range(2))
        ms = measure(partial(target.copy_from, source), "cuda").ms
        source.free()
        target.free()
        return ms
    pair = np.ones((2, *ground.shape), np.float32)

    def copy() -> None:
        with timed("copy", Work(pair.nbytes, "bytes")):
            pair[0] = pair[1]

    return measure(copy, "cpu").ms


def _viewshed(ground: Ground, terrain: Terrain) -> Row:
    """The slowest of three observers, who see to the map's edge."""
    ground.fill(0)
    places = (share * ground.shape[0] for share in (0.1, 0.3, 0.5))
    observers = filter(None, (observer_at(terrain.heights, at, at, 10, 0, math.inf) for at in places))
    return Row(
        f"{ground.shape[0]}^2 viewshed",
        max(measure(partial(ground.look, one), ground.backend, 3).ms for one in observers),
    )


def greensboro() -> Weather:
    """A typical year that comes with pvlib."""
    return load_weather(str(files("pvlib") / "data" / "723170TYA.CSV"))


def _sums(terrain: Terrain, backend: Backend, quick: bool) -> Iterator[Row]:
    """By the wall clock, from the parameters to the finished layer, which stays on the card."""
    weather, on_card = greensboro(), backend == "cuda"
    scene = Scene(terrain.to_device() if on_card else terrain, weather)
    jobs: dict[str, dict[str, Any]] = {
        "a day of sun hours": {"layer": "sun_hours", "whole_year": False, "date": "2025-03-20"},
        "a year of sun hours": {"layer": "sun_hours"},
        "a year of irradiation, with weather": {"layer": "irradiation"},
        "the same by month": {"layer": "irradiation", "monthly": True},
    }
    for name, job in jobs.items():
        place = {"latitude": weather.latitude, "longitude": weather.longitude, "time_zone": "-05:00"}
        params = TerrainParams.create(**job, **place, step_minutes=120 if quick else 5)
        walls = []
        for _ in range(1 if quick else 4 if on_card else 2):
            start = time.perf_counter()
            layer_values(scene, params, backend, on_device=on_card)
            walls.append((time.perf_counter() - start) * 1e3)
        yield Row(f"{terrain.shape[0]}^2 {name}", float(np.median(walls[1:] or walls)))


def _frames(terrain: Terrain, backend: Backend, viewport: Viewport) -> Row:
    """The whole map in view while the sun moves and the view pans, as during a drag."""
    free = free_memory() if backend == "cuda" else 0
    turns, params = itertools.count(), TerrainParams()
    with renderer(Scene(terrain), backend) as drawer:
        pixels = DeviceArray((viewport.height, viewport.width, 4), np.uint8) if backend == "cuda" else None
        side = drawer.extent[1]

        def frame() -> None:
            turn = next(turns)
            region = Box(-turn, 0, side * viewport.width / viewport.height, side)
            view = Viewport(viewport.width, viewport.height, region)
            request = Request(params.replace(azimuth=47 * turn), {MAIN: view}, draft=True)
            picture = drawer.update(request).pictures[MAIN]
            if pixels:
                drawer.draw(MAIN, Target.of(pixels.view(picture.shape)))
            else:
                drawer.read(MAIN, picture)

        measured = measure(frame, backend)
        figures: dict[str, float | str] = {f"{name} ms": span.ms for name, span in measured.spans.items()}
        figures["wall ms"] = measured.wall_ms
        if pixels:
            figures["bytes a cell"] = (free - free_memory()) / terrain.heights.size
            pixels.free()
    return Row(f"{terrain.heights.shape[0]}^2 frame", measured.ms, figures)


def dragged_data(backend: Backend, quick: bool) -> Terrain:
    """Hills on four scales."""
    side = 64 if quick else 4096 if backend == "cuda" else 2048
    along = np.arange(side, dtype=np.float32)
    waves = (
        np.outer(np.sin(along / size), np.cos(along / (1.3 * size))) * 6 * size for size in (5, 17, 60, 170)
    )
    return Terrain(np.asarray(sum(waves)), (30.0, 30.0), name=f"{side}^2 cells")


def huge_dragged_data() -> Terrain:
    tile = dragged_data("cuda", quick=False)
    return Terrain(np.tile(tile.heights, (2, 9)), tile.cell_size_m, name="8192 x 36864 cells")


def whole(backend: Backend, quick: bool, folder: Path) -> Iterator[Row]:
    if backend == "cuda":
        land = hills(128 if quick else 4096).to_device()
        yield beyond_kernels(
            "one sun by scan, on the card",
            lambda n: shadow_height(land, 7 * n, 20, method="scan", on_device=True),
            50,
        )
