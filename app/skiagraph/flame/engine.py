"""The flame workspace: a picture at the canvas's size that is refined for as long as nothing moves."""

import math
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

import numpy as np

from skiagraph.core.errors import note
from skiagraph.core.params import specs
from skiagraph.core.render import MAIN, Backend, Engine, Frame, Picture, Renderer, Request, Viewport
from skiagraph.core.timing import Limit, Work
from skiagraph.device import DeviceRenderer, card
from skiagraph.flame.backends import histogram
from skiagraph.flame.calls import render
from skiagraph.flame.cuda.histogram import BYTES_A_CELL, scatter_rate
from skiagraph.flame.model import Flame, Xform
from skiagraph.flame.motion.blur import exposure
from skiagraph.flame.params import FlameParams
from skiagraph.flame.rendering import tone
from skiagraph.flame.rendering.histogram import Grid, IterationCounts
from skiagraph.flame.rendering.layers import layers_in_turn
from skiagraph.flame.rendering.tables import Structure, is_empty, note_faults
from skiagraph.flame.rendering.undrawn import missing_parts
from skiagraph.flame.sample import sample_flames

# A change to one of these only needs the hits developed, and to one of the next not even that.
_DEVELOPING = (
    "brightness",
    "contrast",
    "white_level",
    "low_density_brightness",
    "balance",
    "layer_weight",
    "filter",
    "filter_shape",
    "estimator_radius",
    "estimator_minimum",
    "estimator_curve",
)
_EXPOSING = (
    *("gamma", "gamma_threshold", "vibrancy", "highlight_power", "background", "curves", "saturation"),
    *("fg_opacity", "name", "quality", "idle_final", "extras", "layer_extras", "children", "source"),
    *(name for name, spec in specs(Flame).items() if spec.group == "Animation"),
)
_ORBITS = tuple(name for name in Flame.model_fields if name not in (*_DEVELOPING, *_EXPOSING))
_BLUR_MOMENTS = 9  # each has to settle its orbits in every update
_ROOM = 24  # pixels of border: enough for the filters' sliders to move without a new start


@dataclass(frozen=True)
class Facts:
    samples_per_pixel: float = 0
    iterations_per_second: float = 0
    lost_share: float | None = None
    """Of the hits, for a method that loses some."""
    compiling: bool = False

    def __str__(self) -> str:
        if self.compiling:
            return "Compiling the flame…"
        rate = self.iterations_per_second
        speed = f"{rate / 1e9:.1f} G" if rate >= 1e9 else f"{rate / 1e6:.0f} M"
        lost = "" if self.lost_share is None else f", {self.lost_share:.1%} of hits lost"
        return f"{self.samples_per_pixel:,.0f} samples per pixel, {speed} iterations/s{lost}"


def _grid(flame: Flame) -> Grid:
    return Grid(*flame.size, flame.supersample, max(tone.border(flame), _ROOM * flame.supersample))


class FlameRenderer(Renderer[FlameParams]):
    follows_view: ClassVar[bool] = True

    def __init__(self) -> None:
        self._sums = histogram(self.backend)
        self._compiler = ThreadPoolExecutor(1, thread_name_prefix="skiagraph-flame-compiler")
        self._compiling: tuple[object, Future[None]] | None = None
        self._started: object = None  # what the hits so far are of
        self._developed: object = None
        self._rate = 1e9 if self.backend == "cuda" else 1e7
        self._develop_seconds = 0.0
        self.preview: Flame | None = None
        """Drawn in place of the parameters' flame, which a timeline must not change."""

    def _shown(self, flame: Flame, view: Viewport, coarse: bool) -> Flame:
        """The flame at the size and supersampling that this back end can keep up with."""
        shrink = math.ceil(math.sqrt(view.width * view.height / 100_000)) if coarse else 1
        size = max(view.width // max(shrink, 1), 1), max(view.height // max(shrink, 1), 1)
        return flame.fitted(*size).replace(supersample=1)

    def _seconds(self, draft: bool) -> float:
        """To iterate for in one update."""
        return 0.012 if draft else min(max(0.1, 2 * self._develop_seconds), 1)

    def _estimates_quickly(self, flame: Flame) -> bool:
        return False

    def update(self, request: Request[FlameParams]) -> Frame:
        params, view = request.params, request.viewports[MAIN]

        def exposed(coarse: bool) -> list[Flame]:
            shown = self._shown(self.preview or params.flame, view, coarse)
            return exposure([shown], 1 if coarse else _BLUR_MOMENTS)

        def identity(moments: list[Flame]) -> object:
            flame = moments[len(moments) // 2]
            share = flame.layer_weight if flame.layers else None  # beside others, it is in the hits' colours
            return params.seed, params.method, share, [getattr(m, name) for m in moments for name in _ORBITS]

        moments = exposed(coarse=False)
        if request.draft and identity(moments) != self._started:
            moments = exposed(coarse=True)
        flame = moments[len(moments) // 2]
        pixels, empty = flame.size[0] * flame.size[1], all(map(is_empty, flame.each_layer))
        if identity(moments) != self._started or tone.border(flame) > self._sums.grid.border:
            unseen = {"xforms": (Xform(weight=1, opacity=0),), "final": None}
            drawn = [
                each.replace(**unseen) if is_empty(each) else each for each, _ in layers_in_turn(moments)
            ]
            if not self._compiled(drawn, params):
                return Frame({}, more=True, status=str(Facts(compiling=True)), facts=Facts(compiling=True))
            self._started = None
            self._start(drawn, params)
            self._started = identity(moments)

        target = 0 if empty else params.quality * pixels
        if self._asked < target:
            # Without a floor, a fixed cost above the time allowed would shrink each batch in turn to nothing.
            batch = max(self._rate * self._seconds(request.draft), self._sums.stride / 32)
            self._advance(min(target, self._asked + batch))
        self._develop(flame, estimate=not request.draft or self._estimates_quickly(flame))
        if not request.draft:
            self._take_stock(flame)
            self._describe(self.preview or params.flame)
        self._gamma = tone.gamma(flame, params.transparent)

        facts = Facts(self._sums.iterations / pixels, 0 if empty else self._rate, self._tally.lost_share)
        picture = Picture(flame.size[1], flame.size[0], "rgba", (view.width, view.height))
        return Frame({MAIN: picture}, self._asked < target, str(facts), facts)

    def _compiled(self, layers: list[Flame], params: FlameParams) -> bool:
        """Whether its code is ready. It waits only if there is no older picture to leave on view."""
        wanted = Structure.of(layers), params.method, _grid(layers[0]).cells
        if self._compiling is None or self._compiling[0] != wanted:
            if self._compiling:
                self._compiling[1].cancel()
            self._compiling = wanted, self._compiler.submit(self._sums.prepare, *wanted)
        job = self._compiling[1]
        if not wait([job], timeout=0.02 if self._started else None).done:
            return False
        job.result()
        return True

    def _start(self, layers: list[Flame], params: FlameParams) -> None:
        self._layers, flame = layers, layers[0]
        # The number of orbits must not depend on the target, which can be raised later.
        self._sums.clear(
            _grid(flame), layers, params.method, params.seed, 1000 * flame.size[0] * flame.size[1]
        )
        self._sums.aim(flame)
        self._asked, self._tally, self._noted, self._developed = 0.0, IterationCounts(), False, None

    def _advance(self, total: float) -> None:
        before, start = self._sums.iterations, time.perf_counter()
        for done, layer in enumerate(self._layers, 1):
            if len(self._layers) > 1:
                self._sums.aim(layer, anew=True)
            self._sums.advance(before + (total - before) * done / len(self._layers) - self._sums.iterations)
        self._sums.wait()
        self._asked = total
        # A short last batch, or a hiccup, says little about the speed.
        self._rate += 0.5 * ((self._sums.iterations - before) / (time.perf_counter() - start) - self._rate)

    def _develop(self, flame: Flame, estimate: bool) -> None:
        flame = flame.replace(brightness=0, low_density_brightness=0) if self._tally.exploded else flame
        state = self._sums.iterations, [getattr(flame, name) for name in _DEVELOPING]
        if self._developed not in ((state, True), (state, estimate)):
            start = time.perf_counter()
            self._sums.develop(flame, estimate=estimate)
            self._developed, self._develop_seconds = (state, estimate), time.perf_counter() - start

    def _take_stock(self, flame: Flame) -> None:
        """This reads back, so it is done once for a flame unless there are losses or few hits to follow."""
        if not self._noted or self._tally.offered or self._tally.is_sparse:
            self._tally = self._sums.tally()
        if not self._noted:
            self._noted = True
            self._develop(flame, estimate=True)

    def _describe(self, flame: Flame) -> None:
        """In every frame, since a notice lasts for as long as it is repeated."""
        if missing := missing_parts(flame):
            note(missing)
        note_faults(flame)
        if not is_empty(flame):
            self._tally.note_trouble()

    def draw(self, pane: str, target: Any) -> None:
        self._sums.draw(self._gamma, target)

    def result(self, params: FlameParams) -> np.ndarray:
        size, quality = ((1920, 1080), 200) if self.backend == "cuda" else ((640, 360), 20)
        flame = params.flame.fitted(*size).replace(supersample=1, quality=quality / 4**params.flame.zoom)
        return render(flame, partial=True, seed=params.seed, method=params.method, backend=self.backend)

    def close(self) -> None:
        self._compiler.shutdown(cancel_futures=True)
        self._sums.close()
        super().close()


class DeviceFlameRenderer(FlameRenderer, DeviceRenderer[FlameParams]):
    def _shown(self, flame: Flame, view: Viewport, coarse: bool) -> Flame:
        fitted = flame.fitted(max(view.width, 1), max(view.height, 1))
        # A 4K view at supersample 2 would take most of a small card, which other workspaces share.
        roomy = 4 * view.width * view.height * BYTES_A_CELL < card().memory_bytes / 4
        return fitted.replace(supersample=min(flame.supersample, 2 if roomy else 1))

    def _seconds(self, draft: bool) -> float:
        return 0.002 if draft else 0.006

    def _estimates_quickly(self, flame: Flame) -> bool:
        """Whether the worst case takes a few milliseconds."""
        return (
            self._sums.grid.cells * (2 * tone.estimator_reach(flame) + 1) ** 2 < 1e8 * card().multiprocessors
        )

    def limit(self) -> Limit:
        return Limit("rate of scattered atomics", Work(_atomic_rate(), "iterations"))


_atomic_rate = cache(scatter_rate)


def _renderer(flames: list[Flame], backend: Backend) -> Renderer[FlameParams]:
    return DeviceFlameRenderer() if backend == "cuda" else FlameRenderer()


ENGINE = Engine(
    title="Flame",
    params=FlameParams,
    renderer=_renderer,
    sample=sample_flames,
    adapt=lambda params, flames: params.replace(flame=flames[0], index=0, layer=0, edited=(), discarded=()),
)
