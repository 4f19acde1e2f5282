"""A file's flames as the user has edited them, and added to them."""

from collections.abc import Sequence

from skiagraph.flame.model import Flame
from skiagraph.flame.params import FlameParams


def current_pack(originals: Sequence[Flame], params: FlameParams) -> list[Flame]:
    by_index = dict(enumerate(originals)) | dict(params.edited) | {params.index: params.flame}
    return [by_index[index] for index in sorted(by_index)]


def choosing(
    originals: Sequence[Flame], params: FlameParams, index: int, added: Sequence[Flame] = ()
) -> FlameParams:
    """With another flame on view, after appending some. The one that leaves the view keeps its edits."""
    pack = [*current_pack(originals, params), *added]
    edited = tuple(
        (place, flame)
        for place, flame in enumerate(pack)
        if place != index and (place >= len(originals) or flame is not originals[place])
    )
    return params.replace(flame=pack[index], index=index, edited=edited)
