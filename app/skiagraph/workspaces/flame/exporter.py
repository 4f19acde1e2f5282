"""Pictures of flames, and the frames of their loops and transitions."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.core.files import output_suffix
from skiagraph.core.params import Custom
from skiagraph.flame.editing.animation import MAX_FRAMES, moments, storyboard
from skiagraph.flame.editing.naming import with_setting
from skiagraph.flame.editing.pack import from_file_of
from skiagraph.flame.editing.timeline import Timeline
from skiagraph.flame.formats import (
    PICTURE_SUFFIXES,
    SUFFIXES,
    holds_flames,
    save_flames,
    save_picture,
    without_file_names,
)
from skiagraph.flame.model import Flame
from skiagraph.flame.motion.curves import rekeyed, setting
from skiagraph.flame.output import Output, develop
from skiagraph.flame.palette import Palette
from skiagraph.flame.params import FlameParams
from skiagraph.flame.rendering.undrawn import refuse_incomplete
from skiagraph.jobs.exporter import Exporter, Rendered, View
from skiagraph.jobs.movies import FORMATS, FRAMES_PER_SECOND

MOVIE_SUFFIXES = tuple(suffix for suffix in FORMATS if suffix != ".png")


def own_rate(flame: Flame) -> float:
    """Frames a second, which only JWildfire's flames state."""
    return min(max(setting(flame, "fps", FRAMES_PER_SECOND), 1), 1000)


class FlameSettings(Output):
    indices: tuple[int, ...] = (0,)
    """In the file: the flame of a picture, or those of an animation in their order."""
    frame: Annotated[int | None, Custom()] = None
    """Of an animation, from 0."""
    edited: tuple[tuple[int, Flame], ...] = ()
    """Flames that stand in for the file's."""
    changes: tuple[tuple[str, str], ...] = ()
    """What a sweep sets in each flame: names, and values as they were typed."""
    palette: Annotated[Palette | None, Custom()] = None
    """In place of each flame's own."""

    def chosen(self, originals: Sequence[Flame]) -> list[Flame]:
        pack = dict(enumerate(originals)) | dict(self.edited)
        if absent := [index for index in self.indices if index not in pack]:
            raise ParameterError(f"There is no flame {absent[0]}: the file has changed.")
        flames = [pack[index] for index in self.indices]
        flames = [flame.replace(palette=self.palette) for flame in flames] if self.palette else flames
        for name, text in self.changes:
            flames = [with_setting(flame, name, text) for flame in flames]
        return flames

    def frames(self, originals: Sequence[Flame]) -> dict[int, Self]:
        """Of each chosen flame's loop, and of its transition to the next; or of their timeline."""
        flames = self.chosen(originals)
        count = self.loop * len(flames) + self.transition * (len(flames) - 1)
        if self.animate:
            count = len(Timeline(flames).times(self.step))
        if self.transition and len(self.indices) < 2:
            raise ParameterError("A transition needs two flames or more.")
        if not 0 < count <= MAX_FRAMES:
            raise ParameterError(f"An animation can have 1 to {MAX_FRAMES:,} frames, not {count:,}.")
        if not self.partial:  # once, and not for each frame
            refuse_incomplete(flames)
        fps = self.fps or own_rate(flames[0])
        return {frame: self.model_copy(update={"frame": frame, "fps": fps}) for frame in range(count)}


class FlameExporter(Exporter[list[Flame], Any]):
    key, settings = "flame", FlameSettings
    formats: ClassVar = {
        ".png": "PNG picture, with the flame inside",
        **dict.fromkeys((".jpg", ".jpeg"), "JPEG picture, with the flame inside"),
        ".exr": "EXR picture in linear light, with the flame inside",
        ".ppm": "PPM picture",
        ".npy": "NumPy array",
        **dict.fromkeys(SUFFIXES, "Flame file"),
    }
    _story: tuple[object, Any] = None, None

    @classmethod
    def anonymous(cls, params: FlameParams) -> FlameParams:
        edited = [(index, without_file_names(rekeyed(flame))) for index, flame in params.edited]
        return params.replace(flame=without_file_names(rekeyed(params.flame)), edited=edited)

    @classmethod
    def is_complete(cls, png: Path) -> bool:
        return holds_flames(png)

    @classmethod
    def frame_rate(cls, params: FlameSettings) -> float | None:
        return params.fps

    def _kept(self, params: FlameSettings, make: Callable[[list[Flame]], Any]) -> Any:
        """What all the frames of an animation share."""
        key = params.indices, params.edited, params.changes, params.palette, params.loop, params.transition
        if self._story[0] != key:
            self._story = key, make(params.chosen(self.data))
        return self._story[1]

    def _moments(self, params: FlameSettings) -> list[Flame]:
        if params.animate or params.time is not None:
            timeline = self._kept(params, Timeline)
            time = timeline.start + params.step * (params.frame or 0) if params.animate else params.time
            return timeline.moments(time, params.step, params.motion_blur)
        if (frame := params.frame) is None:
            return params.chosen(self.data)
        for clip, count in self._kept(
            params, lambda flames: storyboard(flames, params.loop, params.transition)
        ):
            if frame < count:
                return moments(clip, count, frame, params.motion_blur)
            frame -= count
        raise ParameterError(f"The animation has no frame {params.frame}.")

    def picture(self, params: FlameSettings, view: View) -> np.ndarray:
        return develop(self._moments(params), params.replace(bits=8), self.backend)[0]

    def _result(self, params: FlameSettings, output: Path) -> Rendered:
        if output.suffix.lower() in SUFFIXES:
            chosen = params.chosen(self.data)
            chosen = chosen if params.time is None else [Timeline(chosen).at(params.time)]
            flames = from_file_of(self.data, [*map(params.applied_to, chosen)])
            return Rendered(partial(save_flames, flames, output), 0)
        suffix = output_suffix(output, PICTURE_SUFFIXES)
        pixels, flame = develop(self._moments(params), params, self.backend, suffix)
        return Rendered(partial(save_picture, output, pixels, flame, params.dpi), pixels.nbytes)


EXPORTER = FlameExporter
