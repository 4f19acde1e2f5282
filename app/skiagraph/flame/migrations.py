"""What saved flames need to keep their meaning."""

from typing import Any

from skiagraph.flame.formats.settings import FIELDS
from skiagraph.flame.formats.writing import read_again
from skiagraph.flame.model import Flame

_AFFECTED = (
    *FIELDS,
    "xforms",
    "final",
    "further_finals",
    "idle_final",
    "layers",
    "curves",
    "extras",
    "children",
)


def from_version_1(params: dict[str, Any], options: dict[str, Any] | None) -> None:
    """It held the 3D camera, curves, layers and most variations' parameters as text that it did not read."""

    def understood(saved: dict[str, Any]) -> dict[str, Any]:
        flame = Flame.create(**saved)
        again = read_again(flame)
        return (flame.replace(**{name: getattr(again, name) for name in _AFFECTED})).model_dump(mode="json")

    if "flame" in params:
        params["flame"] = understood(params["flame"])
    if "edited" in params:
        params["edited"] = [(index, understood(flame)) for index, flame in params["edited"]]
