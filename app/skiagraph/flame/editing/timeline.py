"""A flame at any time: between key frames as in flam3, or along JWildfire's motion curves."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.flame.calls import render
from skiagraph.flame.editing.animation import MAX_FRAMES, moments, note_unplayed
from skiagraph.flame.editing.mixing import mixed, smoothly_mixed
from skiagraph.flame.model import Flame, as_flames
from skiagraph.flame.motion.curves import at_frame, has_curves, setting

_JWILDFIRE_FRAMES = 300


class Timeline:
    """An animation. Times are in frames, and need not be whole.

    Several flames are key frames, each at its `time`. They are mixed as `flam3-animate` does: on a
    Catmull-Rom spline after a key whose `interpolation` is "smooth", except from the first key and to the
    last, and otherwise linearly. All get the first one's size. A single flame follows its motion curves,
    from frame 1 to its `frame_count`.
    """

    def __init__(self, flames: Flame | Iterable[Flame]) -> None:
        keys = sorted(as_flames(flames, "Timeline"), key=lambda key: key.time)
        self.keys = tuple(key.fitted(*keys[0].size) for key in keys)
        """The flames, in order of time."""
        self._times = [key.time for key in keys]
        if shared := [a for a, b in pairwise(self._times) if a == b]:
            raise ParameterError(f"Two key frames have the time {shared[0]:g}. Give each a time of its own.")
        if len(keys) > 1:
            note_unplayed(keys)
            self.start, self.end = self._times[0], self._times[-1]
        elif has_curves(keys[0]):
            self.start, self.end = 1.0, max(setting(keys[0], "frame_count", _JWILDFIRE_FRAMES), 1.0)
        else:
            raise ParameterError(
                "An animation needs two key frames with different times, or a flame with motion curves."
            )

    def at(self, time: float) -> Flame:
        """The flame at a time. Before the first key and after the last, it stands still."""
        if not math.isfinite(time):
            raise ParameterError(f"The time cannot be {time}: it should be a number of frames.")
        if len(self.keys) == 1:
            return at_frame(self.keys[0], time)
        place = min(max(bisect_right(self._times, time) - 1, 0), len(self.keys) - 2)
        first, second = self.keys[place : place + 2]
        share = min(max((time - first.time) / (second.time - first.time), 0), 1)
        if first.interpolation == "smooth" and 0 < place < len(self.keys) - 2:
            return smoothly_mixed(self.keys[place - 1 : place + 3], share).replace(time=time)
        return mixed(first, second, share).replace(time=time)

    def times(self, step: float = 1) -> list[float]:
        """Those of its frames, from `start` up to and with `end`."""
        if not 0 < step < math.inf or (steps := (self.end - self.start) / step + 1e-9) >= MAX_FRAMES:
            raise ParameterError(
                f"The step cannot be {step:g}: it should be above 0, and give at most {MAX_FRAMES:,} frames."
            )
        return [self.start + step * number for number in range(int(steps) + 1)]

    def moments(self, time: float, step: float = 1, motion_blur: float | None = None) -> list[Flame]:
        """What `render` blurs a frame over. The shutter is open for `motion_blur` steps.

        By default that is the key's `temporal_filter_width`; motion curves have JWildfire's own blur.
        """
        if len(self.keys) > 1:
            return moments(lambda steps: self.at(time + step * steps), 1, 0, motion_blur)
        if motion_blur is None:
            return [self.at(time)]
        # JWildfire writes one sample into every file, and its own blur would come on top.
        extras = [item for item in self.keys[0].extras if item[0] != "motion_blur_length"]
        plain = self.keys[0].replace(temporal_samples=Flame().temporal_samples, extras=extras)
        return moments(lambda steps: at_frame(plain, time + step * steps), 1, 0, motion_blur)

    def frames(
        self, step: float = 1, motion_blur: float | None = None, **options: Any
    ) -> Iterator[np.ndarray]:
        """The picture at each of its `times`. The options are those of `render`."""
        return (render(self.moments(time, step, motion_blur), **options) for time in self.times(step))
