"""A terrain with the further inputs of its job."""

import math
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, get_type_hints

from skiagraph.core.errors import ParameterError, note
from skiagraph.core.params import specs
from skiagraph.files.kinds import kind_in
from skiagraph.terrain.drape.model import Drape
from skiagraph.terrain.drape.overlay import Overlay
from skiagraph.terrain.features.buildings import with_buildings
from skiagraph.terrain.features.load import as_features
from skiagraph.terrain.features.model import Features
from skiagraph.terrain.grid.labelled import is_labelled
from skiagraph.terrain.layers import LAYERS
from skiagraph.terrain.model import Terrain, cell_at
from skiagraph.terrain.params import TerrainParams
from skiagraph.terrain.sight.observer import Observer, observer_at
from skiagraph.terrain.surroundings import Surroundings
from skiagraph.terrain.weather import Weather


@dataclass(eq=False)
class Scene:
    terrain: Terrain
    weather: Weather | None = None
    observers: Features | None = None
    zones: Features | None = None
    buildings: Features | None = None
    surroundings: Terrain | None = None
    drape: Drape | None = None

    def __post_init__(self) -> None:
        self._built: tuple[object, Terrain] | None = None

    @cached_property
    def around(self) -> Surroundings | None:
        return Surroundings.around(self.terrain, self.surroundings) if self.surroundings else None

    @cached_property
    def overlay(self) -> Overlay | None:
        return Overlay(self.drape, self.terrain) if self.drape else None

    @property
    def sky(self) -> str:
        """What irradiation is taken under, for legends and tags. It names no file."""
        if self.weather is None:
            return "clear-sky bound"
        north, east = self.weather.latitude, self.weather.longitude
        return f"weather of {abs(north):.2f}° {'NS'[north < 0]} {abs(east):.2f}° {'EW'[east < 0]}"

    def on(self, terrain: Terrain) -> "Scene":
        """The same inputs, for the same land in other cells or in other memory."""
        return replace(self, terrain=terrain)

    def check(self, params: TerrainParams) -> None:
        if LAYERS[params.layer].lost and self.buildings is None and not params.drawn:
            raise ParameterError(f"The layer {params.layer} needs planned buildings, and there are none.")

    def built(self, params: TerrainParams) -> Terrain:
        """With the planned buildings on it."""
        if self.buildings is None and not params.drawn:
            return self.terrain
        if self._built is None or self._built[0] != params.drawn:
            drawn = [(one.corners, one.height) for one in params.drawn]
            self._built = params.drawn, with_buildings(self.terrain, self.buildings, drawn)
        return self._built[1]

    def lands(self, params: TerrainParams) -> list[Terrain]:
        """The built one, and for a loss the bare one too."""
        return [self.built(params), *[self.terrain] * LAYERS[params.layer].lost]

    def standing(self, params: TerrainParams) -> tuple[Observer, ...]:
        """The observers. With none given, one stands at the map's centre."""
        terrain, listed = (
            self.built(params),
            self.observers.points(self.terrain).tolist() if self.observers else [],
        )
        sight = params.observer_height, params.target_height, params.sight_radius or math.inf
        cells = [cell_at(terrain, *place) for place in params.at]
        for place in listed:
            with suppress(ParameterError):
                cells.append(cell_at(terrain, *place))
        cells = cells or [params.surface(self.terrain).centre] * (not listed)
        found = tuple(filter(None, (observer_at(terrain.heights, *cell, *sight) for cell in cells)))
        if not found and (listed or params.at):
            raise ParameterError("No observer stands where the map has data.")
        if (missing := len(params.at) + len(listed) - len(found)) > 0:
            note(
                f"Observers off the map or on no data are left out: {missing:,} of {missing + len(found):,}."
            )
        return found


def given_input(name: str, thing: Any) -> Any:
    """A script's further input, which may still be a file's name."""
    mark = next(one.input for one in specs(TerrainParams).values() if one.input and one.input.name == name)
    kind = kind_in(mark.package)
    if isinstance(thing, str | os.PathLike):
        return kind.load([Path(thing)])
    if mark.package == "terrain.features":
        return as_features(thing)
    if name == "surroundings" and is_labelled(thing):
        return Terrain(thing)
    if not isinstance(thing, get_type_hints(Scene)[name]):
        raise ParameterError(f"{name} must be a file's name or {kind.name}, not {type(thing).__name__}.")
    return thing
