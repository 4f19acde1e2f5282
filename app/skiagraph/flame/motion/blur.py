"""JWildfire's motion blur, which its stills have too."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from skiagraph.flame.model import Flame, Layer
from skiagraph.flame.motion.curves import frozen, has_curves, setting
from skiagraph.flame.palette import Palette

_MOST_MOMENTS = 129
_LONGEST = 100_000


def exposure(flames: Sequence[Flame], most: int = _MOST_MOMENTS) -> list[Flame]:
    """The moments to draw, with no curves left. The middle one is at the middle flame's own frame."""
    each = [_moments(flame, max(most // len(flames), 1)) for flame in flames]
    moments = [moment for own in each for moment in own]
    moments.insert(len(moments) // 2, moments.pop(sum(map(len, each[: len(each) // 2]))))
    return moments


@lru_cache(maxsize=4)
def _moments(flame: Flame, most: int) -> list[Flame]:
    """The frame itself, and then the steps back through time, each dimmer than the last."""
    length = int(min(setting(flame, "motion_blur_length", 0), _LONGEST))
    if length < 1:
        return [frozen(flame)]
    steps = np.arange(length + 1)
    offsets = np.where(steps, (length / 2 - steps) * setting(flame, "motion_blur_timestep", 0.05), 0)
    weights = np.clip(1 - 0.07 * setting(flame, "motion_blur_decay", 0.03) * steps**2 / length, 0.01, 1)
    groups = np.array_split(steps, min(most, length + 1) if has_curves(flame) else 1)
    moments = []
    for group in groups:
        moment = frozen(flame, float(offsets[group].mean()) if group[0] else 0)
        weight = float(weights[group].mean())
        moments.append(
            moment.replace(
                palette=_dimmed(moment, weight),
                layers=[layer.replace(palette=_dimmed(layer, weight)) for layer in moment.layers],
                # JWildfire divides each cell's hits by the number of moments, but not its colours.
                contrast=moment.contrast * (length + 1),
                low_density_brightness=0,
                extras=[item for item in moment.extras if item[0] != "motion_blur_length"],
            )
        )
    return moments


def _dimmed(layer: Flame | Layer, weight: float) -> Palette:
    return Palette.of(layer.palette.array.clip(0, 1) * (weight, weight, weight, 1))
