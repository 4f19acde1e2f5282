"""The layer on show, and the images that are made of it."""

import math
import time
from dataclasses import dataclass
from typing import Any

from skiagraph.core.errors import collecting_notes, note
from skiagraph.core.render import Backend
from skiagraph.terrain.backends import ground_on
from skiagraph.terrain.computation import LayerComputation
from skiagraph.terrain.ground import Ground, Photo, Source, Window
from skiagraph.terrain.layers import LAYERS
from skiagraph.terrain.model import Terrain, held
from skiagraph.terrain.params import TerrainParams
from skiagraph.terrain.recipes import one_sun, recipe_for
from skiagraph.terrain.scene import Scene
from skiagraph.terrain.sunlight.sweep import Sun
from skiagraph.terrain.view.legend import Legend, lamp_for

_HILLSHADE = Sun(315, 40)


@dataclass(frozen=True)
class Facts:
    legend: Legend
    sun: Sun | None
    heights_m: tuple[float, float]
    sky: str
    block_width_m: float = 0.0
    """What the 3D view's picture spans from side to side, at the block's centre."""


class ShownLayer:
    """A ground with the layer that it holds, and the images made of that."""

    def __init__(self, scene: Scene, params: TerrainParams, backend: Backend) -> None:
        self.scene, self.terrain, self.drawn = scene, scene.terrain, params.drawn
        self._backend, self._surface = backend, params.surface(scene.terrain)
        with collecting_notes() as self._ground_notes:
            self.ground = self._ground_of(scene.built(params))
        self._layer_notes: list[str] = []
        self._bare: Ground | None = None
        self.computation: LayerComputation
        self._key: object = None
        self._images: dict[str, tuple[object, Any]] = {}
        self._lit = False

    def _ground_of(self, terrain: Terrain) -> Ground:
        ground = ground_on(self._backend, held(terrain, self._backend), self._surface)
        ground.surroundings = self.scene.around
        return ground

    def stands_for(self, params: TerrainParams) -> bool:
        """Whether its ground is the one that these parameters ask for."""
        return (self._surface.curvature, self.drawn) == (params.surface(self.terrain).curvature, params.drawn)

    def close(self) -> None:
        for ground in filter(None, (self.ground, self._bare)):
            ground.close()

    def holds(self, params: TerrainParams) -> bool:
        return self._key == self._key_of(params)

    def forget(self) -> None:
        self._key = None

    def begin(self, params: TerrainParams) -> None:
        if not self.holds(params):
            self._key = None
            self.scene.check(params)
            with collecting_notes() as self._layer_notes:
                recipe = recipe_for(self.scene, params.replace(monthly=False), self.ground.height_range)
            if LAYERS[params.layer].lost and not self._bare:
                self._bare = self._ground_of(self.terrain)
                self._bare.height_range = self.ground.height_range
            self.computation = LayerComputation(
                self.ground, recipe, self._bare if LAYERS[params.layer].lost else None
            )
            self._key, self._lit = self._key_of(params), False
            self._images = {name: kept for name, kept in self._images.items() if name.endswith("heights")}
        for text in self._ground_notes + self._layer_notes:  # each frame says what holds for it
            note(text)

    def advance(self, suns: int, seconds: float) -> None:
        key, self._key = self._key, None  # a sun that is cancelled midway spoils the sum
        stop, due = self.computation.done + suns, time.perf_counter() + seconds
        while not self.computation.finished and self.computation.done < stop:
            self.computation.advance()
            self._lit = False
            if time.perf_counter() > due:
                break
        self._key = key

    def finish(self) -> None:
        done = self.computation.done
        key, self._key = self._key, None
        self.computation.finish()
        self._key, self._lit = key, self._lit and self.computation.done == done

    def painter(
        self, pane: str, window: Window, facts: Facts, params: TerrainParams, photo: Photo | None
    ) -> Any:
        tint, share = facts.legend.tint, max(self.computation.share, 1e-9)
        if params.layer != "relief":
            so_far = tint._replace(low=tint.low * share, high=tint.high * share)
            shaded = params.layer == "viewshed" and not photo  # its few colours would hide the land's form
            if shaded and not self._lit:
                self.ground.illuminate(_HILLSHADE, "everywhere", lamp_for(_HILLSHADE), math.inf)
                self._lit = True
            light = self.image(pane, "light", window) if shaded else None
            return self.ground.painter(self.image(pane, "values", window), light, so_far, photo)
        if not self._lit:
            assert facts.sun
            lamp = lamp_for(facts.sun)
            lamp = lamp._replace(sun=lamp.sun / share)
            self.ground.illuminate(*one_sun(self.terrain, params), lamp, self.computation.recipe.lit_below)
            self._lit = True
        return self.ground.painter(
            self.image(pane, "heights", window), self.image(pane, "light", window), tint, photo
        )

    def image(self, pane: str, source: Source, window: Window) -> Any:
        name, key = f"{pane} {source}", (window, source == "heights" or self.computation.done)
        if name not in self._images or self._images[name][0] != key:
            self._images.pop(name, None)
            self._images[name] = key, self.ground.resample(source, window, name)
        return self._images[name][1]

    def _key_of(self, params: TerrainParams) -> object:
        method = params.method if params.sums_days else params.method_on(self.ground.surface)
        return params.changed() | {"method": method}
