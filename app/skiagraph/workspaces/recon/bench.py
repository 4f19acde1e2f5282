"""Reconstruction: the back-projectors, whole jobs, and the slices of a drag."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from skiagraph.core.parallel import thread_count
from skiagraph.core.render import Backend, Request, Viewport
from skiagraph.jobs.bench.measure import Row, measure
from skiagraph.recon import reconstruct
from skiagraph.recon.backends import operations
from skiagraph.recon.geometry import matrices, on_orbit
from skiagraph.recon.iterative import METHODS
from skiagraph.recon.operators import Projection
from skiagraph.recon.params import ReconParams
from skiagraph.recon.plan import plan_for
from skiagraph.recon.renderer import SLICES, renderer
from skiagraph.recon.scan import Orbit, Scan
from skiagraph.xray.rays import Views


def cone_scan(views: int, side: int) -> Scan:
    """Noise, seen so that `side` voxels of 1 mm fill the detector, from four times as far."""
    orbit = Orbit(np.arange(views) * 360 / views, (1.5, 1.5), 4 * side, 6 * side)
    pictures = np.random.default_rng(0).random((views, side, side), np.float32)
    return Scan(pictures, on_orbit(orbit, side, side, reverse=False, transposed=False), logged=True)


def dragged_data(backend: Backend, quick: bool) -> Scan:
    views, side = _size(backend, quick)
    return replace(cone_scan(views, side), name=f"{views} x {side}²")


def _size(backend: Backend, quick: bool) -> tuple[int, int]:
    return (8, 16) if quick else (720, 512) if backend == "cuda" else (360, 256)


def iteration_ms(scan: Scan, method: str, backend: Backend, repeats: int = 3) -> float:
    plan, ops = plan_for(scan, ReconParams.create(method=method)), operations(backend)
    steps = METHODS[method](Projection(ops, plan.grid, plan.views), ops.put(scan.pictures), plan.params)
    return measure(lambda: ops.dot(*[next(steps)[0]] * 2), backend, repeats).wall_ms


def run(backend: Backend, quick: bool) -> Iterator[Row]:
    views, side = _size(backend, quick)
    scan, ops, repeats = cone_scan(views, side), operations(backend), 1 if quick else 3
    assert isinstance(scan.geometry, Views)
    plan, size, billions = (
        plan_for(scan, ReconParams()),
        f"{views} x {side}² to {side}³",
        views * side**3 / 1e9,
    )
    pictures, volume = ops.put(scan.pictures), ops.zeros(plan.grid.shape)
    to_pixels = matrices(plan.views) @ plan.grid.affine

    def back_project(baseline: bool) -> float:
        def job() -> None:
            ops.back_project(volume, pictures, to_pixels, by_depth=True, baseline=baseline)

        return measure(job, backend, repeats).spans["back-project"].ms

    plain, ms = back_project(True), back_project(False)
    yield Row(f"back-projection, {size}, baseline", plain, {"G updates/s": billions / plain * 1e3})
    rates = {"G updates/s": billions / ms * 1e3, "times the baseline": plain / ms}
    each = {"on each core": billions / ms * 1e3 / thread_count()} if backend == "cpu" else {}
    yield Row(f"back-projection, {size}", ms, {**rates, **each})

    geometries = list(scan.geometry.geometries())
    whole = measure(lambda: reconstruct(scan.pictures, geometries, backend=backend), backend, repeats)
    parts = {f"{name}, ms": span.ms for name, span in whole.spans.items() if span.ms > whole.ms / 50}
    yield Row(
        "FDK, from NumPy to NumPy", whole.wall_ms, {"G updates/s": billions / whole.wall_ms * 1e3, **parts}
    )
    for method in METHODS:
        yield Row(f"one iteration of {method}", iteration_ms(scan, method, backend, 1))

    with renderer(replace(scan, pictures=pictures), backend) as live:
        viewports, centres = dict.fromkeys(SLICES, Viewport(side, side)), itertools.count(side / 2 - 2, 0.1)
        live.update(Request(ReconParams(), viewports))

        def frame() -> None:
            request = Request(ReconParams(centre=next(centres)), viewports, draft=True)
            for pane, picture in live.update(request).pictures.items():
                live.read(pane, picture)

        ms = measure(frame, backend, 1 if quick else 15).wall_ms
    yield Row("three slices, while the centre is dragged", ms, {"frames/s": 1e3 / ms})
