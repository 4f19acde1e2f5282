"""A finished picture, in strips if it is too large for memory."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.core.progress import report
from skiagraph.core.render import BackendChoice
from skiagraph.device import DeviceArray, choose_backend, synchronize
from skiagraph.flame.backends import histogram
from skiagraph.flame.model import Flame, as_flames
from skiagraph.flame.motion.blur import exposure
from skiagraph.flame.params import FlameParams, Method
from skiagraph.flame.rendering import tone
from skiagraph.flame.rendering.histogram import Grid, Histogram, IterationCounts
from skiagraph.flame.rendering.layers import layers_in_turn
from skiagraph.flame.rendering.tables import is_empty, note_faults
from skiagraph.flame.rendering.undrawn import refuse_incomplete

_MOST_PIXELS = 2**31
_MOST_ITERATIONS = 1e14


def render(
    flame: Flame | Sequence[Flame],
    *,
    size: tuple[int, int] | None = None,
    quality: float | None = None,
    supersample: int | None = None,
    seed: int = 0,
    transparent: bool = False,
    bits: Literal[8, 16, 32] = 8,
    early_clip: bool = False,
    partial: bool = False,
    method: Method = "auto",
    backend: BackendChoice = "auto",
    on_device: bool = False,
) -> Any:
    """A flame's picture: RGBA of shape (height, width, 4) with straight alpha, in uint8 or uint16.

    With `bits=32` it is float32 in linear light: white is 1, and brighter colours are not clipped.

    It follows Draves and Reckase, "The Fractal Flame Algorithm": the chaos game, log density, density
    estimation and gamma.

    `size` (width, height), `quality` (iterations a pixel) and `supersample` are the flame's own unless given.
    Several flames are the moments of a motion blur: they share the iterations equally, and the middle one
    gives the size and the tone. `early_clip` applies gamma before the spatial filter, for smoother edges.
    `seed` picks the orbits, `transparent` leaves out the background, and `method` is how the GPU adds hits.
    A flame that uses what we cannot draw is refused, unless `partial` asks for the rest of it.
    With `on_device` the result is a `DeviceArray`, which CuPy and PyTorch take without a copy.
    """
    moments = as_flames(flame, "render")
    if not partial:
        refuse_incomplete(moments)
    if bits not in (8, 16, 32):
        raise ParameterError(f"bits cannot be {bits!r}: it should be 8, 16 or 32.")
    checked = FlameParams.create(seed=seed, method=method, transparent=transparent)
    seed, transparent = checked.seed, checked.transparent
    moments = exposure(moments)
    if supersample is not None:
        moments = [moment.replace(supersample=supersample) for moment in moments]
    flame = moments[len(moments) // 2]
    flame = flame.replace(
        size=flame.size if size is None else size, quality=flame.quality if quality is None else quality
    )
    width, height = flame.size
    moments = [moment.resized(width, height) for moment in moments]
    flame = moments[len(moments) // 2].replace(quality=flame.quality)
    iterations = flame.iterations
    if width * height > _MOST_PIXELS:
        raise ParameterError(f"{width} x {height} is too large: a picture can have {_MOST_PIXELS:,} pixels.")
    if iterations > _MOST_ITERATIONS:
        raise ParameterError(
            f"This size, quality and zoom need {iterations:.1e} iterations, and {_MOST_ITERATIONS:.0e} "
            "is the most. Lower the quality, or put the zoom into the scale."
        )
    chosen = choose_backend(backend, on_device=on_device)
    picture = _allocate(width, height, bits, on_device)

    note_faults(flame)
    turns = layers_in_turn(moments)
    drawn = [turn for turn in turns if not is_empty(turn[0])]
    tally, gamma = IterationCounts(), tone.gamma(flame, transparent, bits)
    if drawn:
        with histogram(chosen) as sums:
            strips = _strips(flame, sums.most_cells(method))
            for done, grid in enumerate(strips):
                # Every strip follows the same orbits, so no seam shows.
                sums.clear(grid, [each for each, _ in drawn], method, seed, iterations / len(turns))
                for share in _accumulate(sums, drawn, iterations / len(turns)):
                    report((done + share) / len(strips))
                sums.iterations *= len(turns) / len(drawn)  # an empty moment takes its share of the time
                sums.develop(flame, clip=gamma if early_clip else None)
                sums.fill(gamma, picture[grid.top : grid.top + grid.height])
                tally += sums.tally()
        tally.note_trouble()
    if not drawn or tally.exploded:
        blank = np.broadcast_to(tone.blank(flame, transparent, picture.dtype), picture.shape)
        if on_device:
            picture.upload(blank)
        else:
            picture[:] = blank
    if on_device:
        synchronize()
    return picture


def _allocate(width: int, height: int, bits: int, on_device: bool) -> Any:
    try:
        return (DeviceArray if on_device else np.empty)(
            (height, width, 4), "float32" if bits == 32 else f"uint{bits}"
        )
    except MemoryError:
        raise ParameterError(
            f"A picture of {width} x {height} does not fit in this computer's memory."
        ) from None


def _strips(flame: Flame, most_cells: int) -> list[Grid]:
    (width, height), s, border = flame.size, flame.supersample, tone.border(flame)
    # A CUDA grid has at most 65,535 rows of blocks.
    rows = (min(most_cells // Grid(width, 1, s, border).columns, 2**18) - 2 * border) // s
    if rows < 1:
        raise ParameterError(
            f"There is too little free memory for even one row of {width} pixels at supersample {s}."
        )
    count = math.ceil(height / rows)
    rows = math.ceil(height / count)  # as few strips, but of even height
    return [Grid(width, min(rows, height - top), s, border, top) for top in range(0, height, rows)]


def _accumulate(sums: Histogram, moments: list[tuple[Flame, bool]], each: float) -> Iterator[float]:
    """Yields the share done."""
    for done, (moment, anew) in enumerate(moments):
        sums.aim(moment, anew=anew)
        pieces = int(each / sums.stride) + 1
        for piece in range(1, pieces + 1):
            share = (done + piece / pieces) / len(moments)
            sums.advance(share * each * len(moments) - sums.iterations)
            sums.wait()
            yield share
