"""The settings with which flames become files."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from skiagraph.core.errors import ParameterError
from skiagraph.core.params import Group, Params, Slider, Unit
from skiagraph.core.render import BackendChoice
from skiagraph.flame import render
from skiagraph.flame.editing.animation import MAX_FRAMES
from skiagraph.flame.formats.pictures import JPEG_SUFFIXES
from skiagraph.flame.model import Flame
from skiagraph.flame.params import Method

_LONGEST_JPEG = 65_500
_FASTEST_GIF = 50  # viewers slow down a frame of under two hundredths of a second

_Pixels = Annotated[int, Field(ge=1, le=1_000_000)]
_Frames = Annotated[int, Field(ge=0, le=MAX_FRAMES), Slider(0, 600)]


class Output(Params):
    """How flames become files. What is left open is each flame's own."""

    size: Annotated[tuple[_Pixels, _Pixels] | None, Unit("px")] = None
    """Width and height, if not the flame's own. The picture shows the same width of the plane at any size."""
    dpi: Annotated[float | None, Field(ge=48, le=2400, title="Resolution"), Slider(72, 600), Unit("dpi")] = (
        None
    )
    """For a print: a PNG, JPEG or EXR records it. It is 300 for a paper, if not given."""
    quality: Annotated[float | None, Field(gt=0), Slider(10, 100_000, log=True)] = None
    """Iterations for each pixel. The flame's own, if not given."""
    supersample: Annotated[int | None, Field(ge=1, le=16), Slider(1, 4)] = None
    """Histogram cells along each side of a pixel. The flame's own, if not given."""
    bits: Annotated[Literal[8, 16, 32], Field(title="Bits a channel")] = 8
    """The depth of each channel. 32 is linear light, which an EXR always has: in half floats at 16."""
    transparent: bool = False
    """Leave the background out, and write straight alpha."""
    early_clip: bool = False
    """Apply gamma before the spatial filter, which smooths the edges of very bright parts."""
    partial: bool = False
    """Draw a flame although it uses a variation, a camera or colours that are missing here."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """The same seed gives the same picture, up to rounding."""
    method: Method = "auto"
    """How the GPU adds hits up. `auto` takes the fastest. All are exact but `direct`, which loses some."""
    loop: Annotated[_Frames, Field(title="Frames in a loop"), Group("Animation")] = 0
    """Write this many frames of each flame's loop, in which its xforms turn once."""
    transition: Annotated[_Frames, Field(title="Frames in a transition"), Group("Animation")] = 0
    """Write this many frames in which each flame turns into the next."""
    animate: Annotated[bool, Group("Animation")] = False
    """Write the frames from the first key frame's time to the last's, or those of a flame's motion curves."""
    step: Annotated[
        float, Field(gt=0, title="Time between frames"), Slider(0.1, 10, log=True), Group("Animation")
    ] = 1.0
    """How far that time moves on from one frame to the next. 0.5 gives twice the frames."""
    time: Annotated[float | None, Group("Animation")] = None
    """Write one picture of that animation, at this time."""
    fps: Annotated[
        float | None, Field(ge=0.01, le=1000, title="Frames a second"), Slider(1, 60), Group("Animation")
    ] = None
    """Of a movie: 24, 23.976, 30000/1001 or any other. The flame's own, or else 25, if not given."""
    motion_blur: Annotated[
        float | None, Field(ge=0, le=100), Slider(0, 2), Unit("frames"), Group("Animation")
    ] = None
    """How long the shutter is open; 0 is no blur. The flame's temporal_filter_width, if not given."""

    def applied_to(self, flame: Flame) -> Flame:
        """The flame that these settings render, which is also the one that a picture carries."""
        flame = flame.resized(*self.size) if self.size else flame
        return flame.replace(
            quality=self.quality or flame.quality, supersample=self.supersample or flame.supersample
        )

    @model_validator(mode="after")
    def _is_one_animation(self) -> Self:
        if bool(self.loop or self.transition) + self.animate + (self.time is not None) > 1:
            raise ValueError("Give only one of animate, time, and loop or transition")
        return self

    @property
    def is_animated(self) -> bool:
        return bool(self.loop or self.transition or self.animate)

    def refusal(self, suffix: str, size: tuple[int, int] | None = None) -> str:
        """Why a format cannot hold such a picture, or nothing."""
        kind = "A JPEG file" if suffix in JPEG_SUFFIXES else f"A {suffix[1:].upper()} file"
        if self.transparent and suffix in (".ppm", *JPEG_SUFFIXES):
            return f"{kind} cannot be transparent: write a .png."
        if self.bits == 16 and suffix in JPEG_SUFFIXES:
            return f"{kind} cannot have 16 bits: write a .png."
        if self.bits == 32 and suffix in (".png", ".ppm", *JPEG_SUFFIXES):
            return f"{kind} cannot have 32 bits: write an .exr."
        if suffix in JPEG_SUFFIXES and max(self.size or size or (0,)) > _LONGEST_JPEG:
            return f"{kind} cannot have a side of more than {_LONGEST_JPEG:,} pixels: write a .png."
        if suffix == ".gif" and (self.fps or 0) > _FASTEST_GIF:
            return f"{kind} cannot play more than {_FASTEST_GIF} frames a second: write an .mp4."
        return ""

    def check(self, suffix: str, size: tuple[int, int] | None = None) -> None:
        if refusal := self.refusal(suffix, size):
            raise ParameterError(refusal)


def develop(
    moments: Sequence[Flame], output: Output, backend: BackendChoice, suffix: str = ""
) -> tuple[np.ndarray, Flame]:
    """The pixels of a single flame, or of a blur over several moments; and the flame to save with them."""
    moments = [output.applied_to(moment) for moment in moments]
    output.check(suffix, moments[0].size)
    pixels = render(
        moments,
        seed=output.seed,
        transparent=output.transparent,
        bits=32 if suffix == ".exr" else output.bits,
        early_clip=output.early_clip,
        partial=output.partial,
        method=output.method,
        backend=backend,
    )
    if suffix == ".exr" and output.bits == 16:
        pixels = pixels.clip(0, np.finfo(np.float16).max).astype(np.float16)
    return pixels, moments[len(moments) // 2]
