"""Flames, against the card's own rate for scattered atomics.

If SKIAGRAPH_TEST_DATA names a folder with `flames/electricsheep.*`, those are timed, and not our samples.
So are the flames under `fractorium/` in its `flames/corpus.zip`.
"""

import copy
import os
import secrets
import statistics
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import get_args
from unittest.mock import patch

import numpy as np

from skiagraph.core.errors import collecting_notes
from skiagraph.core.render import Backend
from skiagraph.device import card, free_memory
from skiagraph.files.text import decode
from skiagraph.flame import Flame, Variation, Xform, load_flames, render
from skiagraph.flame.backends import histogram
from skiagraph.flame.cuda import orbits
from skiagraph.flame.cuda.histogram import BYTES_A_CELL, scatter_rate
from skiagraph.flame.formats import parse_flames
from skiagraph.flame.params import Method
from skiagraph.flame.rendering import tone
from skiagraph.flame.rendering.histogram import Grid, Histogram
from skiagraph.flame.rendering.tables import Structure
from skiagraph.flame.sample import sample_flames
from skiagraph.jobs.bench.measure import Row, measure

_FOR_LARGE: tuple[Method, ...] = ("auto", "atomic", "tiles")
_UPDATES = {
    "one_float4": "one float4 atomic",
    "one_word": "one 64-bit atomic, with carries",
    "four_floats": "four float atomics",
    "staged_floats": "staged, a thread for each channel",
}


def _corners(shrink: float, reach: tuple[float, float]) -> Flame:
    """Four linear xforms that pull towards the corners of a rectangle. At a half, they fill it evenly."""
    xforms = tuple(
        Xform(
            weight=1,
            color=place / 3,
            coefs=(shrink, 0, 0, shrink, (1 - shrink) * x * reach[0], (1 - shrink) * y * reach[1]),
            variations=(Variation(name="linear"),),
        )
        for place, (x, y) in enumerate([(-1, -1), (-1, 1), (1, -1), (1, 1)])
    )
    return Flame(xforms=xforms, palette=sample_flames()[0].palette, size=(1920, 1080), scale=960)


def _real_flames() -> dict[str, Flame]:
    folder = os.environ.get("SKIAGRAPH_TEST_DATA")
    paths = sorted(Path(folder, "flames").glob("electricsheep.*")) if folder else []
    with collecting_notes():
        return {path.stem: load_flames(path)[0] for path in paths} or {f.name: f for f in sample_flames()}


def _fractoriums_flames() -> list[Flame]:
    path = Path(os.environ.get("SKIAGRAPH_TEST_DATA", ""), "flames", "corpus.zip")
    if "SKIAGRAPH_TEST_DATA" not in os.environ or not path.is_file():
        return []
    with zipfile.ZipFile(path) as corpus, collecting_notes():
        names = [name for name in corpus.namelist() if name.startswith("fractorium/")]
        return [flame for name in names for flame in parse_flames(decode(corpus.read(name)), name)]


def _start(sums: Histogram, flame: Flame, iterations: float, method: Method = "auto") -> None:
    sums.clear(Grid(*flame.size, flame.supersample, tone.border(flame)), [flame], method, 0, iterations)
    sums.aim(flame)


def _accumulation(flame: Flame, backend: Backend, iterations: float, method: Method = "auto") -> Row:
    """Everything between the chaos game and the histogram counts."""
    with histogram(backend) as sums:
        _start(sums, flame, iterations, method)
        timing = measure(lambda: sums.advance(iterations), backend, 3)
        rate = sums.iterations / 4 / timing.ms * 1e3
        figures: dict[str, float | str] = {"G iterations/s": rate / 1e9}
        if len(timing.spans) > 1:
            figures |= {f"{name} ms": span.ms for name, span in timing.spans.items()}
        if (lost := sums.tally().lost_share) is not None:
            figures["% of hits lost"] = 100 * lost
    return Row("", timing.ms, figures)


def _rate(row: Row) -> float:
    return float(row.figures["G iterations/s"]) * 1e9


def _tone_ms(flame: Flame, backend: Backend, quality: float) -> float:
    with histogram(backend) as sums:
        iterations = quality * flame.size[0] * flame.size[1]
        _start(sums, flame, iterations)
        sums.advance(iterations)

        def frame() -> None:
            sums.develop(flame)
            sums.fill(tone.gamma(flame, False), np.empty((*flame.size[::-1], 4), np.uint8))

        spans = measure(frame, backend, 3).spans
    return sum(span.ms for name, span in spans.items() if name != "read-back")


def _compile_ms(flame: Flame) -> float:
    """Past our cache, and past NVRTC's own, which has never seen this kernel's name."""
    program = copy.copy(orbits.program(Structure.of([flame]), "Atomic"))
    program.options += (f"-Diterate=iterate_{secrets.token_hex(8)}",)
    with tempfile.TemporaryDirectory() as empty, patch.dict(os.environ, SKIAGRAPH_CACHE=empty):
        start = time.perf_counter()
        program.cubin(card().capability)
        return (time.perf_counter() - start) * 1e3


def run(backend: Backend, quick: bool) -> Iterator[Row]:
    on_gpu = backend == "cuda"
    size = (96, 54) if quick else (1920, 1080)
    iterations = 1e5 if quick else 5e8 if on_gpu else 1e7
    limit = 0.0
    if on_gpu:
        for name, title in _UPDATES.items():
            rate = scatter_rate(name, size[0] * size[1], 1 if quick else 512)
            limit = limit or rate
            yield Row(f"uniformly scattered: {title}", iterations / rate * 1e3, {"G hits/s": rate / 1e9})

    def named(case: str, row: Row, **more: float) -> Row:
        share = {"% of float4 atomics": 100 * _rate(row) / limit} if limit else {}
        return Row(case, row.ms, row.figures | share | {k.replace("_", " "): v for k, v in more.items()})

    # Every iteration of these two is a hit.
    light = _corners(0.5, (0.5**0.5, 0.5**0.5 * 9 / 16)).resized(*size)
    piled = _corners(0, (0.3, 0.2)).resized(*size)
    for method in get_args(Method)[slice(1, None) if on_gpu else slice(1)]:
        spread_out, heaped = (_accumulation(flame, backend, iterations, method) for flame in (light, piled))
        yield named(f"light flame over half the picture, {method}", spread_out)
        yield named(f"flame on four pixels, {method}", heaped, times_slower=_rate(spread_out) / _rate(heaped))

    flames = list(_real_flames().items())[: 1 if quick else None]
    rows = {}
    for name, flame in flames:
        rows[name] = _accumulation(flame.resized(*size).replace(supersample=1), backend, iterations)
        yield named(name, rows[name])
    middle = statistics.median_low(map(_rate, rows.values()))
    yield named(f"median of {len(rows)} flames", next(row for row in rows.values() if _rate(row) == middle))

    if examples := [] if quick else _fractoriums_flames():
        found = [_accumulation(f.fitted(*size).replace(supersample=1), backend, iterations) for f in examples]
        found.sort(key=_rate)
        case, slowest = f"median of {len(found)} flames of Fractorium's", _rate(found[0]) / 1e9
        yield named(case, found[(len(found) - 1) // 2], slowest_G=slowest)

    covering = _corners(0.5, (1, 9 / 16))
    for title, large in {"4K": (3840, 2160), "8K": (7680, 4320)}.items() if on_gpu and not quick else ():
        for kind, group in (
            ("a flame that covers the picture", [covering]),
            ("median flame", dict(flames).values()),
        ):
            for method in _FOR_LARGE:
                sized = [flame.resized(*large).replace(supersample=2) for flame in group]
                if Grid(*large, 2, 64).cells * BYTES_A_CELL < 0.8 * free_memory():
                    found = sorted(
                        (_accumulation(f, backend, 4 * iterations, method) for f in sized), key=_rate
                    )
                    row, slowest = found[(len(found) - 1) // 2], _rate(found[0]) / 1e9
                    yield named(f"{title}, supersample 2, {kind}, {method}", row, slowest_G=slowest)

    for quality in (1, 30, 1000) if on_gpu and not quick else (1,):
        plain = [flame.resized(*size).replace(supersample=1) for _, flame in flames]
        times = [_tone_ms(flame, backend, quality) for flame in plain]
        case = f"density estimation and tone mapping at quality {quality}"
        yield Row(case, statistics.median(times), {"slowest ms": max(times)})

    if on_gpu:
        times = [_compile_ms(flame) for _, flame in flames]
        yield Row("compiling a flame", statistics.median(times), {"slowest ms": max(times)})
    if on_gpu and examples:
        times = [*map(_compile_ms, examples)]
        yield Row("compiling a flame of Fractorium's", statistics.median(times), {"slowest ms": max(times)})
    if on_gpu and not quick:
        walls, kept = [], []
        for name, flame in flames:
            still = flame.replace(supersample=2, zoom=0, scale=flame.pixels_per_unit, quality=1000)
            timing = measure(lambda f=still: render(f, size=(1280, 800), backend=backend), backend, 3)  # type: ignore[misc]
            walls.append(timing.wall_ms)
            kept.append(100 * 1280 * 800 * 1000 / timing.ms * 1e3 / _rate(rows[name]))
        figures: dict[str, float | str] = {
            "slowest ms": max(walls),
            "% of rate kept": statistics.median(kept),
        }
        figures["least % kept"] = min(kept)
        yield Row("whole render, 1280 x 800, supersample 2, quality 1000", statistics.median(walls), figures)
