"""Which flames of a pack are key frames, and edits to them.

In flam3 all are. A pack here may hold other flames too, so once keys are edited each says that it is one.
"""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low

from skiagraph.core.errors import ParameterError
from skiagraph.flame.editing.pack import choosing, current_pack
from skiagraph.flame.model import Flame
from skiagraph.flame.params import FlameParams

_MARK = "key_frame"


def key_places(pack: Sequence[Flame]) -> list[int]:
    """In order of time. Of flames that share a time the first counts, since the others are copies."""
    marks = [dict(flame.extras).get(_MARK) for flame in pack]
    marked = any(marks)
    firsts = {
        pack[place].time: place for place in reversed(range(len(pack))) if not marked or marks[place] == "1"
    }
    times = sorted(firsts)
    return [firsts[time] for time in times] if marked or _is_animation(pack, times) else []


def _is_animation(pack: Sequence[Flame], times: list[float]) -> bool:
    """Fractorium numbers the flames of any pack in their `time`."""
    gaps = [later - earlier for earlier, later in pairwise(times)]
    return bool(gaps) and not (pack[0].program == "fractorium" and median_low(gaps) == 1)


def in_place_of(key: Flame, flame: Flame) -> Flame:
    """The flame, with what makes the other one a key frame."""
    if _MARK not in (own := dict(key.extras)):
        return flame
    extras = dict(flame.extras) | {name: own[name] for name in (_MARK, "fps") if name in own}
    return flame.replace(time=key.time, interpolation=key.interpolation, extras=[*extras.items()])


def with_extra(
    originals: Sequence[Flame], params: FlameParams, places: Sequence[int], name: str, text: str
) -> FlameParams:
    """With an attribute set in the flames at these places."""
    pack = current_pack(originals, params)

    def given(flame: Flame) -> Flame:
        return flame.replace(extras=[*(dict(flame.extras) | {name: text}).items()])

    edited = dict(params.edited) | {place: given(pack[place]) for place in places if place != params.index}
    flame = given(params.flame) if params.index in places else params.flame
    return params.replace(flame=flame, edited=sorted(edited.items()))


def _marked(flame: Flame, key: bool) -> Flame:
    extras = dict(flame.extras)
    if key or _MARK in extras:
        extras[_MARK] = "1" if key else "0"
    return flame if extras == dict(flame.extras) else flame.replace(extras=[*extras.items()])


def _arranged(
    originals: Sequence[Flame], params: FlameParams, pack: list[Flame], keys: list[int], shown: int
) -> FlameParams:
    """The keys change places so that the file has them in order of time, which flam3 needs."""
    moves = dict(zip(sorted(keys), sorted(keys, key=lambda place: pack[place].time), strict=True))
    pack = [_marked(pack[moves.get(place, place)], place in moves) for place in range(len(pack))]
    shown = next((place for place, source in moves.items() if source == shown), shown)
    whole = choosing(originals, params, 0).replace(flame=pack[shown], index=shown, edited=[*enumerate(pack)])
    return choosing(originals, whole, shown)


def _refuse_taken(pack: list[Flame], keys: list[int], time: float) -> None:
    if any(pack[place].time == time for place in keys):
        raise ParameterError(f"There is a key frame at {time:g} already. Choose another frame.")


def with_key(
    originals: Sequence[Flame], params: FlameParams, time: float, flame: Flame | None
) -> FlameParams:
    """With a new key, on view. By default that is the flame on view, or its copy if it is a key already."""
    pack = current_pack(originals, params)
    keys = key_places(pack)
    _refuse_taken(pack, keys, time)
    place = len(pack) if flame or params.index in keys else params.index
    manner = pack[keys[0]].interpolation if keys else pack[params.index].interpolation
    pack[place : place + 1] = [(flame or pack[params.index]).replace(time=time, interpolation=manner)]
    return _arranged(originals, params, pack, [*keys, place], place)


def with_key_at(originals: Sequence[Flame], params: FlameParams, time: float) -> FlameParams:
    """With the key on view moved."""
    pack = current_pack(originals, params)
    keys = key_places(pack)
    _refuse_taken(pack, [place for place in keys if place != params.index], time)
    pack[params.index] = pack[params.index].replace(time=time)
    return _arranged(originals, params, pack, keys, params.index)


def without_key(originals: Sequence[Flame], params: FlameParams) -> FlameParams:
    """The flame on view stays in the pack, but is no key."""
    pack = current_pack(originals, params)
    keys = [place for place in key_places(pack) if place != params.index]
    pack[params.index] = _marked(pack[params.index], True)
    return _arranged(originals, params, pack, keys, params.index)


def with_interpolation(originals: Sequence[Flame], params: FlameParams, manner: str) -> FlameParams:
    pack = current_pack(originals, params)
    for place in (keys := key_places(pack)):
        pack[place] = pack[place].replace(interpolation=manner)
    return _arranged(originals, params, pack, keys, params.index)
