"""A file's flames as the user has edited them, and added to them."""

from collections.abc import Callable, Sequence

from skiagraph.flame.editing.edits import layers_of, new_flame, swapped, with_layers
from skiagraph.flame.model import Flame, Layer
from skiagraph.flame.params import FlameParams


def remaining(originals: Sequence[Flame], params: FlameParams) -> list[Flame]:
    discarded = set(params.discarded)
    return [flame for index, flame in enumerate(originals) if index not in discarded]


def current_pack(originals: Sequence[Flame], params: FlameParams) -> list[Flame]:
    by_index = dict(enumerate(remaining(originals, params))) | _own(params)
    return [by_index[index] for index in sorted(by_index)]


def _own(params: FlameParams) -> dict[int, Flame]:
    return dict(params.edited) | {params.index: swapped(params.flame, params.layer)}


def is_edited(originals: Sequence[Flame], params: FlameParams) -> bool:
    differs = (index >= len(originals) or flame != originals[index] for index, flame in _own(params).items())
    return bool(params.discarded) or any(differs)


def rebasing(
    old: Sequence[Flame], new: Sequence[Flame], saved: FlameParams
) -> Callable[[FlameParams], FlameParams]:
    """What makes parameters mean the same flames once their file holds `new`, which `saved` made of `old`.

    From the first place at which the file may hold another flame, its flames count as discarded.
    """
    old = list(old)
    began_as = dict(enumerate(remaining(old, saved)))

    def rebased(params: FlameParams) -> FlameParams:
        pack, originals = current_pack(old, params), remaining(old, params)
        same = {place for place, flame in enumerate(originals) if flame is began_as.get(place)}
        pairs = [*enumerate(zip(pack, new, strict=False))]
        kept = next((place for place, (a, b) in pairs if place not in same and a != b), len(pairs))
        edited = _others(new[:kept], pack, params.index)
        return params.replace(edited=edited, discarded=tuple(range(kept, len(new))))

    return rebased


def from_file_of(originals: Sequence[Flame], flames: Sequence[Flame]) -> list[Flame]:
    """To be saved with the rest of the originals' file, which a project's edited flames do not carry."""
    pack = originals[0].source.pack if originals else None
    return [f if f.source.pack else f.replace(source=f.source.replace(pack=pack)) for f in flames]


def without_current(originals: Sequence[Flame], params: FlameParams) -> FlameParams:
    """With the flame on view gone, and a neighbour in its place."""
    pack = current_pack(originals, params)
    del pack[params.index]
    places = [place for place in range(len(originals)) if place not in params.discarded]
    params = params.replace(discarded=sorted([*params.discarded, *places[params.index : params.index + 1]]))
    return _viewing(originals, params, pack, min(params.index, len(pack) - 1))


def choosing(
    originals: Sequence[Flame], params: FlameParams, index: int, added: Sequence[Flame] = ()
) -> FlameParams:
    """With another flame on view, after appending some. The one that leaves the view keeps its edits."""
    return _viewing(originals, params, [*current_pack(originals, params), *added], index)


def _viewing(originals: Sequence[Flame], params: FlameParams, pack: list[Flame], index: int) -> FlameParams:
    edited = _others(remaining(originals, params), pack, index)
    return params.replace(flame=pack[index], index=index, edited=edited, layer=0)


def _others(originals: Sequence[Flame], pack: list[Flame], index: int) -> list[tuple[int, Flame]]:
    return [
        (place, flame)
        for place, flame in enumerate(pack)
        if place != index and (place >= len(originals) or flame is not originals[place])
    ]


def choosing_layer(params: FlameParams, layer: int) -> FlameParams:
    return params.replace(flame=swapped(swapped(params.flame, params.layer), layer), layer=layer)


def with_new_layer(params: FlameParams) -> FlameParams:
    flame = swapped(params.flame, params.layer)
    added = Layer(xforms=new_flame().xforms, palette=params.flame.palette, palette_mode=flame.palette_mode)
    return _editing(params, [*layers_of(flame), added], len(flame.layers) + 1)


def without_current_layer(params: FlameParams) -> FlameParams:
    layers = layers_of(swapped(params.flame, params.layer))
    del layers[min(params.layer, len(layers) - 1)]
    return _editing(params, layers, min(max(params.layer - 1, 0), len(layers) - 1))


def _editing(params: FlameParams, layers: list[Layer], layer: int) -> FlameParams:
    return params.replace(flame=swapped(with_layers(params.flame, layers), layer), layer=layer)
