"""Loops of one flame and transitions between two, frame by frame and with motion blur."""

import cmath
import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

from skiagraph.core.errors import note
from skiagraph.flame.editing.affine import spun
from skiagraph.flame.editing.mixing import mixed
from skiagraph.flame.model import Flame, Motion, Program, Variation, Xform
from skiagraph.flame.motion.curves import has_curves
from skiagraph.flame.variations import find, parameter_of

Clip = Callable[[float], Flame]
"""The flame at a time from 0 to 1."""

MAX_FRAMES = 1_000_000
MAX_MOMENTS = 33
"""In one frame. Files ask for 1,000, but each moment has to settle its orbits anew."""

_WAVES: dict[str, Callable[[float], float]] = {
    "sin": lambda u: math.sin(math.tau * u),
    "triangle": lambda u: abs((4 * u - 1) % 4 - 2) - 1,
    "hill": lambda u: (1 - math.cos(math.tau * u)) / 2,
}
_LEAST = {"weight": 0.0, "opacity": 0.0, "color": -math.inf, "color_speed": -math.inf}


def looped(flame: Flame, phase: float) -> Flame:
    """At a share of its loop, in which each xform that is animated turns once."""
    flame, turn = _moved(flame, phase), cmath.rect(1, math.tau * (phase % 1))
    return flame.replace(
        xforms=tuple(x.replace(coefs=spun(x.coefs, turn)) if x.animate else x for x in flame.xforms)
    )


def transition(first: Flame, second: Flame, phase: float) -> Flame:
    """Both go through one loop, while the first eases into the second. It has the first one's size."""
    share = phase * phase * (3 - 2 * phase)
    return mixed(_moved(first, phase), _moved(second.fitted(*first.size), phase), share, turns=phase)


def _moved(flame: Flame, phase: float) -> Flame:
    return flame.replace(
        xforms=tuple(_moved_xform(xform, phase, flame.program) for xform in flame.xforms),
        final=flame.final and _moved_xform(flame.final, phase, flame.program),
    )


def _moved_xform(xform: Xform, phase: float, program: Program) -> Xform:
    for motion in xform.motion:
        for name, steps in _steps(motion, phase):
            if name in ("coefs", "post"):
                moved = tuple(a + b for a, b in zip(getattr(xform, name), steps, strict=True))
                xform = xform.replace(**{name: moved})
            elif name in _LEAST:
                xform = xform.replace(**{name: max(getattr(xform, name) + steps[0], _LEAST[name])})
            else:
                xform = xform.replace(variations=_moved_variations(xform.variations, name, steps[0], program))
    return xform


def _steps(motion: Motion, phase: float) -> list[tuple[str, list[float]]]:
    wave = _WAVES[motion.function](motion.frequency * phase)
    return [(name, [wave * value for value in values]) for name, values in motion.amplitudes if values]


def _moved_variations(
    variations: tuple[Variation, ...], attribute: str, step: float, program: Program
) -> tuple[Variation, ...]:
    by_name = {variation.name: variation for variation in variations}
    name, parameter = parameter_of(attribute, program) or (attribute, None)
    if kind := find(name, program):
        old = by_name.get(name, Variation(name=name, weight=0))
        if parameter:
            value = dict(old.parameters).get(parameter, kind.defaults[parameter])
            by_name[name] = old.with_parameter(parameter, value + step)
        else:
            by_name[name] = old.replace(weight=old.weight + step)
    return tuple(by_name.values())


def note_unplayed(flames: Sequence[Flame]) -> None:
    if any(dict(flame.extras).get("temporal_filter_type", "box") != "box" for flame in flames):
        note("The flames' temporal_filter_type is not used: motion is blurred evenly.")
    if any(map(has_curves, flames)):
        note("The motion curves stay at the flame's frame: they play only on a timeline of that flame alone.")


def storyboard(flames: Sequence[Flame], loop_frames: int, transition_frames: int) -> list[tuple[Clip, int]]:
    """Each flame's loop and then its transition to the next, with their numbers of frames."""
    gaps = {later.time - earlier.time for earlier, later in pairwise(flames)}
    if transition_frames and (len(gaps) > 1 or any(flame.interpolation == "smooth" for flame in flames)):
        note(
            "The flames' time and smooth interpolation are not used: transitions are equally long. "
            "To use them, give --animate or export the timeline."
        )
    note_unplayed(flames)
    flames = [flame.fitted(*flames[0].size) for flame in flames]
    clips: list[tuple[Clip, int]] = []
    for flame, following in zip(flames, [*flames[1:], None], strict=True):
        if loop_frames:
            clips.append((partial(looped, flame), loop_frames))
        if transition_frames and following:
            clips.append((partial(_clamped_transition, flame, following), transition_frames))
    return clips


def _clamped_transition(first: Flame, second: Flame, phase: float) -> Flame:
    """The blur of the first and last frames reaches into the loops on either side."""
    if 0 <= phase <= 1:
        return transition(first, second, phase)
    return mixed(looped(first, phase), looped(second, phase), float(phase > 1))


def moments(clip: Clip, count: int, frame: int, shutter: float | None = None) -> list[Flame]:
    """What one of a clip's `count` frames is blurred over; the middle one is at the frame's own time.

    The shutter is open for so many frames: by default for the flame's `temporal_filter_width`.
    """
    start = clip(0)
    width = start.temporal_filter_width if shutter is None else shutter
    samples = (min(start.temporal_samples, MAX_MOMENTS) - 1) | 1 if width else 1
    return [clip((frame + width * (sample - samples // 2) / samples) / count) for sample in range(samples)]
