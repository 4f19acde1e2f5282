"""The flame workspace's parameters."""

from typing import Annotated, Literal

from pydantic import Field

from skiagraph.core.params import Custom, Group, Params, Slider, ViewOnly
from skiagraph.flame.model import Flame

Method = Literal["auto", "atomic", "direct", "sort", "tiles"]


class FlameParams(Params):
    flame: Annotated[Flame, Custom()] = Flame()
    """The flame being edited."""
    index: Annotated[int, Field(ge=0), Custom()] = 0
    """Which of the file's flames it began as."""
    layer: Annotated[int, Field(ge=0), Custom(), ViewOnly()] = 0
    """The layer being edited. In `flame` it has changed places with the first."""
    edited: Annotated[tuple[tuple[int, Flame], ...], Custom()] = ()
    """By index, the other flames that differ from the file's or were added to them."""
    discarded: Annotated[tuple[int, ...], Custom(), ViewOnly()] = ()
    """The file's flames that were taken off the list. `index` and `edited` count without them."""
    quality: Annotated[float, Field(gt=0, title="Target quality"), Slider(10, 100_000, log=True)] = 2000.0
    """The picture is refined until it has this many samples for each pixel."""
    seed: Annotated[int, Field(ge=0, lt=2**63), Slider(0, 100), Group("Filters")] = 0
    """The same seed gives the same picture, up to rounding."""
    transparent: Annotated[bool, Group("Tone")] = False
    """Leave the background out."""
    method: Method = "auto"
    """How the GPU adds hits up. `auto` takes the fastest. All are exact but `direct`, which loses some."""
