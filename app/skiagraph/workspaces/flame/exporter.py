"""Pictures of flames, and the frames of their loops and transitions."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.core.params import Custom
from skiagraph.flame.editing.animation import Clip, moments, storyboard
from skiagraph.flame.editing.pack import from_file_of
from skiagraph.flame.formats import SUFFIXES, holds_flames, save_flames, save_picture, without_file_names
from skiagraph.flame.model import Flame
from skiagraph.flame.motion.curves import rekeyed
from skiagraph.flame.output import MAX_FRAMES, Output, develop
from skiagraph.flame.params import FlameParams
from skiagraph.flame.rendering.undrawn import refuse_incomplete
from skiagraph.jobs.exporter import Exporter, Rendered, View


class FlameSettings(Output):
    indices: tuple[int, ...] = (0,)
    """In the file: the flame of a picture, or those of an animation in their order."""
    frame: Annotated[int | None, Custom()] = None
    """Of an animation, from 0."""
    edited: tuple[tuple[int, Flame], ...] = ()
    """Flames that stand in for the file's."""

    def chosen(self, originals: Sequence[Flame]) -> list[Flame]:
        pack = dict(enumerate(originals)) | dict(self.edited)
        if absent := [index for index in self.indices if index not in pack]:
            raise ParameterError(f"There is no flame {absent[0]}: the file has changed.")
        return [pack[index] for index in self.indices]

    def frames(self, originals: Sequence[Flame]) -> dict[int, Self]:
        """Of each chosen flame's loop, and of its transition to the next."""
        count = self.loop * len(self.indices) + self.transition * (len(self.indices) - 1)
        if self.transition and len(self.indices) < 2:
            raise ParameterError("A transition needs two flames or more.")
        if not 0 < count <= MAX_FRAMES:
            raise ParameterError(f"An animation can have 1 to {MAX_FRAMES:,} frames, not {count:,}.")
        if not self.partial:  # once, and not for each frame
            refuse_incomplete(self.chosen(originals))
        return {frame: self.model_copy(update={"frame": frame}) for frame in range(count)}


class FlameExporter(Exporter[list[Flame], Any]):
    """Takes `FlameSettings`. The window's movies are of its own view, and come with its `FlameParams`."""

    key, settings = "flame", FlameSettings
    formats: ClassVar = {
        ".png": "PNG picture, with the flame inside",
        ".ppm": "PPM picture",
        ".npy": "NumPy array",
        **dict.fromkeys(SUFFIXES, "Flame file"),
    }
    _story: tuple[object, list[tuple[Clip, int]]] = None, []

    @classmethod
    def anonymous(cls, params: FlameParams) -> FlameParams:
        edited = [(index, without_file_names(rekeyed(flame))) for index, flame in params.edited]
        return params.replace(flame=without_file_names(rekeyed(params.flame)), edited=edited)

    @classmethod
    def is_complete(cls, png: Path) -> bool:
        return holds_flames(png)

    def _moments(self, params: FlameSettings) -> list[Flame]:
        if params.frame is None:
            return params.chosen(self.data)
        key, frame = (params.indices, params.edited, params.loop, params.transition), params.frame
        if self._story[0] != key:
            self._story = key, storyboard(params.chosen(self.data), params.loop, params.transition)
        for clip, count in self._story[1]:
            if frame < count:
                return moments(clip, count, frame, params.motion_blur)
            frame -= count
        raise ParameterError(f"The animation has no frame {params.frame}.")

    def picture(self, params: FlameSettings | FlameParams, view: View) -> np.ndarray:
        if isinstance(params, FlameParams):
            return super().picture(params, view)
        return develop(self._moments(params), params.replace(bits=8), self.backend)[0]

    def _result(self, params: FlameSettings, output: Path) -> Rendered:
        if output.suffix.lower() in SUFFIXES:
            flames = from_file_of(self.data, [params.applied_to(flame) for flame in params.chosen(self.data)])
            return Rendered(partial(save_flames, flames, output), 0)
        params.check(output)
        pixels, flame = develop(self._moments(params), params, self.backend)
        return Rendered(partial(save_picture, output, pixels, flame), pixels.nbytes)


EXPORTER = FlameExporter
