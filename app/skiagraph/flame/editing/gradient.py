"""A palette while it is edited: its stops, and adjustments that are always made afresh from the original."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from skiagraph.flame.editing.palettes import eight_bit, spread
from skiagraph.flame.palette import Palette

_MOST_FITTED = 16
_GAP = 1 / 25  # of the palette, between fitted stops, so that each can be taken hold of
_CLOSE = 0.06  # how far a colour may stray from the blend of the fitted stops
_PLAIN = np.zeros((1, 4))


class Stop(NamedTuple):
    colour: np.ndarray
    detail: np.ndarray = _PLAIN
    """How the colours from here to the next stop differ from a blend of the two. It stretches with them."""


Stops = dict[int, Stop]
"""By entry. After the last comes the first."""


@dataclass(frozen=True, eq=False)
class Gradient:
    """Editing a stop works on the colours as they are seen, and so takes the adjustments into the base."""

    base: Palette
    own_stops: Stops | None = None
    """Those of the base. Until there are any, some are fitted to it."""
    hue: float = 0.0
    saturation: float = 1.0
    brightness: float = 1.0
    blur: float = 0.0
    backwards: bool = False
    rotation: int = 0

    @cached_property
    def palette(self) -> Palette:
        palette = self.base
        if (self.hue, self.saturation, self.brightness, self.blur) != (0, 1, 1, 0):
            palette = palette.adjusted(hue=self.hue, saturation=self.saturation, brightness=self.brightness)
            palette = eight_bit(palette.blurred(self.blur).array)
        palette = palette.reversed() if self.backwards else palette
        return palette.rotated(self.rotation) if self.rotation else palette

    @cached_property
    def stops(self) -> Stops:
        if self.own_stops and self.palette is self.base:
            return self.own_stops
        places = np.array([*(self.own_stops or _fitted(self.base))])
        places = (-1 - places if self.backwards else places) + self.rotation
        return _cut(self.palette, (places % self.base.size).tolist())

    def reversed(self) -> "Gradient":
        return replace(self, backwards=not self.backwards, rotation=-self.rotation % self.base.size)

    def with_stop(self, place: int) -> "Gradient":
        """No colour changes."""
        return Gradient(self.palette, _cut(self.palette, [*{*self.stops, place}]))

    def moved(self, place: int, to: int) -> "Gradient":
        """It may pass other stops, but not land on one."""
        if to in self.stops:
            return self
        return self._of({to if at == place else at: stop for at, stop in self.stops.items()})

    def recoloured(self, place: int, rgba: tuple[float, ...]) -> "Gradient":
        return self._of(self.stops | {place: self.stops[place]._replace(colour=np.array(rgba))})

    def without(self, place: int) -> "Gradient":
        """Its neighbours blend into each other. The last stop stays."""
        if not (rest := {at: stop for at, stop in self.stops.items() if at != place}):
            return self
        before = max((at for at in rest if at < place), default=max(rest))
        return self._of(rest | {before: Stop(rest[before].colour)})

    def simplified(self) -> "Gradient":
        """Nothing but blends from stop to stop."""
        return self._of({place: Stop(stop.colour) for place, stop in self.stops.items()})

    def _of(self, stops: Stops) -> "Gradient":
        stops, size = {place: stops[place] for place in sorted(stops)}, self.base.size
        colours = spread([*stops], np.array([stop.colour for stop in stops.values()]), size)
        for stop, entries in zip(stops.values(), _spans([*stops], size), strict=True):
            count = len(stop.detail)
            colours[entries] += spread(np.arange(count) * len(entries) / count, stop.detail, len(entries))
        return Gradient(eight_bit(colours), stops)


def _spans(places: list[int], size: int) -> list[np.ndarray]:
    """The entries from each of some sorted places up to the next."""
    return [np.arange(*ends) % size for ends in zip(places, [*places[1:], places[0] + size], strict=True)]


def _detail(colours: np.ndarray, places: list[int]) -> np.ndarray:
    return colours - spread(places, colours[places], len(colours))


def _cut(palette: Palette, places: list[int]) -> Stops:
    colours, places = palette.array, sorted(places)
    detail = _detail(colours, places)
    return {int(span[0]): Stop(colours[span[0]], detail[span]) for span in _spans(places, palette.size)}


@lru_cache(maxsize=4)
def _fitted(palette: Palette) -> list[int]:
    """A few places whose blend comes close: the worst entry is added each time, and idle ones are dropped."""
    colours, places = palette.array, [0]

    def errors(kept: list[int]) -> np.ndarray:
        return np.linalg.norm(_detail(colours, kept), axis=1)

    while len(places) < _MOST_FITTED:
        free = abs(np.arange(palette.size)[:, None] - places).min(axis=1) >= _GAP * palette.size
        if (left := errors(places) * free).max() <= _CLOSE:
            break
        places.append(int(left.argmax()))
    for place in places[:]:
        if (rest := [at for at in places if at != place]) and errors(rest).max() <= _CLOSE:
            places = rest
    return places
