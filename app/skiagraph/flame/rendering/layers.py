"""JWildfire's layers, as flames that take turns at one histogram."""

from collections.abc import Sequence
from functools import lru_cache

from skiagraph.flame.model import Flame
from skiagraph.flame.palette import Palette


def heaviest(flame: Flame) -> float:
    """The largest weight of a layer. It tints the whole picture, and the palettes hold the rest."""
    return max([flame.layer_weight, *(layer.layer_weight for layer in flame.layers)])


def layers_in_turn(moments: Sequence[Flame]) -> list[tuple[Flame, bool]]:
    """Each layer at all its moments, and whether it is another layer than the one before."""
    turns = []
    for place in range(1 + max(len(moment.layers) for moment in moments)):
        own = [
            _weighed(m.each_layer[place], heaviest(m)) if m.layers else m
            for m in moments
            if place <= len(m.layers)
        ]
        turns += [(flame, flame is own[0] and any(m.layers for m in moments)) for flame in own]
    return turns


def _weighed(layer: Flame, most: float) -> Flame:
    return layer.model_copy(update={"palette": _dimmed(layer.palette, layer.layer_weight / (most or 1))})


@lru_cache(maxsize=64)
def _dimmed(palette: Palette, factor: float) -> Palette:
    return Palette.of(palette.array.clip(0, 1) * (factor, factor, factor, 1))
