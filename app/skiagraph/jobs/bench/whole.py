"""Whole jobs, each beside its baseline. A workspace adds its own with `whole` in its `bench`."""

import sys
import tempfile
import time
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from skiagraph.core.render import Backend
from skiagraph.jobs.bench.loading import write_dicom
from skiagraph.jobs.bench.measure import Row
from skiagraph.jobs.bench.noise import noisy_ct
from skiagraph.jobs.bench.outside import against_baseline, python, wall_ms
from skiagraph.jobs.workspaces import workspaces
from skiagraph.volume import load_volume, save_volume

_LOAD = """
import time, skiagraph
load = skiagraph.load_volume
start = time.perf_counter()
load(".")
print(1e3 * (time.perf_counter() - start))
"""


def run(backend: Backend, quick: bool) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(prefix="skiagraph-") as name:
        folder = Path(name)
        yield from _compressed(folder, quick)
        for one in workspaces().values():
            if one.has("bench") and (whole := getattr(one.part("bench"), "whole", None)):
                yield from whole(backend, quick, folder)
    yield _dicom(4 if quick else 2048)
    if (
        sys.platform == "linux" and not quick
    ):  # elsewhere there is always a display, and the window would open
        yield against_baseline("a new user's first pictures, on the CPU", _first_pictures)


def _compressed(folder: Path, quick: bool) -> Iterator[Row]:
    """It leaves a ct.nii.gz for the workspaces' commands."""
    ct, repeats = noisy_ct(16, 32) if quick else noisy_ct(400), 1 if quick else 3
    start = time.perf_counter()
    packed = zlib.compress(ct.data.data, 1)
    deflate_ms, inflate_ms = (
        1e3 * (time.perf_counter() - start),
        wall_ms(partial(zlib.decompress, packed), repeats),
    )
    for name in ("ct.nii.gz", "ct.nrrd", "ct.mha"):
        path = folder / name
        ms = wall_ms(partial(save_volume, ct, path, compress=True), repeats)
        figures = {
            "times as fast as zlib at level 1": deflate_ms / ms,
            "times its size": path.stat().st_size / len(packed),
        }
        yield Row(f"saving {name}, compressed", ms, {**figures})
        ms = wall_ms(partial(load_volume, path), repeats)
        yield Row(f"loading {name}", ms, {"times as fast as zlib.decompress": inflate_ms / ms})


def _dicom(slices: int) -> Row:
    with tempfile.TemporaryDirectory(prefix="skiagraph-") as name:
        folder = write_dicom(Path(name), (noisy_ct(1).data[0] + 1100).astype("<u2"), slices)
        return against_baseline(
            f"loading a DICOM folder of {slices // 2:,} MiB",
            lambda variables: min(float(python(["-c", _LOAD], folder, variables)) for _ in range(2)),
        )


def _first_pictures(variables: dict[str, str]) -> float:
    with tempfile.TemporaryDirectory(prefix="skiagraph-") as name:
        fresh = dict.fromkeys(("SKIAGRAPH_CACHE", "SKIAGRAPH_CONFIG", "NUMBA_CACHE_DIR"), name)
        start = time.perf_counter()
        python(
            ["-m", "skiagraph", "--display", "cpu"],
            Path(name),
            variables | fresh | {"DISPLAY": "", "WAYLAND_DISPLAY": ""},
        )
        return 1e3 * (time.perf_counter() - start)
