"""Registration: how often it ends right from far away, how near, how fast, and whether it knows."""

import os
import time
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from skiagraph.core.errors import collecting_notes
from skiagraph.core.render import Backend
from skiagraph.drr import Geometry, Projector
from skiagraph.drr.gantry import Gantry
from skiagraph.jobs.bench.measure import Row, measure
from skiagraph.volume import Volume, load_volume
from skiagraph.volume.phantom import head_phantom
from skiagraph.workspaces.drr.bench import dense_volume, filling_view
from skiagraph.xray.rigid import target_error, transforms_of

RIGHT_MM = 2
# The search has none of this: it takes joseph's line integrals of one material.
_UNLIKE_THE_SEARCH = {"method": "siddon", "kvp": 80, "scatter": True, "grid_ratio": 10, "photons": 20_000}
# Distances of the starts in mm, and their number. The last is out of reach, to give wrong poses a verdict.
_PROTOCOLS = {"cuda": ([*range(10, 101, 10), 150], 100), "cpu": ([60, 100, 150], 40)}


def volumes() -> dict[str, Volume]:
    """The head phantom of the test data and the chest of the package diffdrr, or else the sample."""
    diffdrr = find_spec("diffdrr")
    files = {
        "head": Path(os.environ.get("SKIAGRAPH_TEST_DATA", ""), "volumes/ct/head_phantom.mha"),
        "chest": Path(diffdrr.origin if diffdrr and diffdrr.origin else ".").parent / "data/cxr.nii.gz",
    }
    return {name: load_volume(file) for name, file in files.items() if file.exists()} or {
        "sample": head_phantom()
    }


def xrays(projector: Projector, views: int, side: int = 512) -> tuple[np.ndarray, list[Geometry]]:
    """From the front and the side, as intensities."""
    view = {
        "angle": [0, 90][:views],
        "size": (side, side),
        "source_to_axis": 1000,
        "source_to_detector": 1500,
    }
    pictures = projector.project_many(**view, **_UNLIKE_THE_SEARCH, quantity="intensity", seed=1)  # type: ignore[call-overload]
    return pictures, projector.views(**view)


def starts(centre: np.ndarray, mm: int, count: int) -> np.ndarray:
    """Transforms with that mean target error, in random directions where a degree counts as a mm."""
    poses = np.random.default_rng(mm).normal(size=(count, 6))
    for _ in range(12):
        poses *= mm / target_error(transforms_of(poses, centre), np.eye(4), centre)[:, None]
    return transforms_of(poses, centre)


def _trials(projector: Projector, centre: np.ndarray, job: tuple, mm: int, count: int) -> np.ndarray:
    """For each start: the final error, that along the first beam, the verdict, and the time."""
    rows = []
    for start in starts(centre, mm, count):
        began = time.perf_counter()
        with collecting_notes():
            fit = projector.register(job[0], job[1], start)
        ms, depth = 1e3 * (time.perf_counter() - began), abs(fit.attempt[1] @ [*centre, 1] - centre[1])
        rows.append((target_error(fit.attempt, np.eye(4), centre), depth, fit.good, ms))
    return np.array(rows)


def _derivatives(backend: Backend, side: int, pixels: int) -> Row:
    view = filling_view(side, pixels).changed() | {"on_device": backend == "cuda"}
    with Projector(dense_volume(side), backend=backend) as projector:
        times = [
            [
                measure(partial(job, angle=angle, **view), backend, 3).ms
                for job in (projector.derivatives, projector.project)
            ]
            for angle in range(0, 91, 30)
        ]
    both, plain = np.mean(times, axis=0)
    return Row(f"{side}³ to {pixels}², with six derivatives", both, {"times the plain picture": both / plain})


def run(backend: Backend, quick: bool) -> Iterator[Row]:
    yield _derivatives(backend, *((32, 64) if quick else (512, 1024)))
    distances, count = ([60], 1) if quick else _PROTOCOLS[backend]
    every = []
    for name, volume in volumes().items():
        centre = Gantry(volume).centre
        with Projector(volume, backend=backend) as projector:
            for views in (1, 2):
                job = xrays(projector, views, 128 if quick else 512)
                projector.register(*job)  # which compiles, and makes the coarse volumes
                for mm in distances:
                    every.append(trials := _trials(projector, centre, job, mm, count))
                    error, depth, _, ms = np.median(trials, axis=0)
                    figures = {"% right": 100 * (trials[:, 0] < RIGHT_MM).mean(), "median error, mm": error}
                    yield Row(f"{name}, {views} X-rays, from {mm} mm", ms, figures | {"in depth, mm": depth})
    errors, _, good, ms = np.vstack(every).T
    verdicts = {
        f"{kind} poses called good": f"{good[own].sum():.0f} of {own.sum()}"
        for kind, own in (("right", errors < RIGHT_MM), ("wrong", errors >= RIGHT_MM))
    }
    yield Row("all of them", float(np.median(ms)), {**verdicts})
