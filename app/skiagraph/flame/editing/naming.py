"""A flame's settings by the names that a sweep gives them: `gamma`, `center_x`, `xform2.julian_power`."""

import difflib
import re
from typing import Any

from skiagraph.core.errors import ParameterError
from skiagraph.core.params import Params, Route, specs
from skiagraph.files.numbers import typed
from skiagraph.flame.model import Flame, Program, Xform
from skiagraph.flame.numbers import with_number
from skiagraph.flame.variations import find

_IN_XFORM = re.compile(r"(?:xform(\d{1,9})|final)[._](.+)")
_COEFFICIENTS = ("xx", "xy", "yx", "yy", "ox", "oy")
_TRUTH = {"true": 1, "yes": 1, "on": 1, "false": 0, "no": 0, "off": 0}


def _fields(model: type[Params]) -> dict[str, Route]:
    routes: dict[str, Route] = {}
    for name, spec in specs(model).items():
        if spec.kind == "vector":
            axes = ("red", "green", "blue") if name in ("background", "balance") else "xyz"
            routes |= {f"{name}_{axes[i]}": (name, i) for i in range(len(spec.item_types))}
        elif spec.kind != "custom":
            routes[name] = (name,)
    return routes


def flame_settings() -> list[str]:
    return [*_fields(Flame)]


def _of_xform(xform: Xform, program: Program) -> dict[str, Route]:
    routes = _fields(Xform) | {"var_color": ("var_color",)}
    routes |= {f"{at}_{name}": (at, i) for at in ("coefs", "post") for i, name in enumerate(_COEFFICIENTS)}
    for place, used in enumerate(xform.variations):
        if kind := find(used.name, program):
            routes.setdefault(used.name.lower(), ("variations", place, "weight"))
            for name in kind.defaults:
                routes.setdefault(f"{used.name}_{name}".lower(), ("variations", place, "parameters", name))
    return routes


def _route(flame: Flame, name: str) -> Route:
    if not (match := _IN_XFORM.fullmatch(name)):
        return _fields(Flame)[name]
    at: Route
    if match[1] is None:
        at, xform, title = ("final",), flame.final, "The final xform"
    else:
        place = int(match[1]) - 1
        at, xform, title = ("xforms", place), dict(enumerate(flame.xforms)).get(place), f"Xform {place + 1}"
    if xform is None:
        has = "no final xform" if match[1] is None else f"xforms 1 to {len(flame.xforms)}"
        raise ParameterError(f"There is no {name}: the flame has {has}.")
    routes = _of_xform(xform, flame.program)
    if (own := match[2].replace(".", "_")) not in routes:
        alike = difflib.get_close_matches(own, routes, 1, 0.8)
        advice = f"Is it {alike[0]}?" if alike else f"It has {', '.join(routes):.600}."
        raise ParameterError(f"{title} has no {own!r}. {advice}")
    return *at, *routes[own]


def is_setting(name: str) -> bool:
    """Whether some flame could have it."""
    return name in _fields(Flame) or _IN_XFORM.fullmatch(name) is not None


def with_setting(flame: Flame, name: str, text: str) -> Flame:
    route = _route(flame, name)
    spec = specs(Flame)[str(route[0])]
    try:
        value: Any = text if spec.kind == "choice" else typed(str(_TRUTH.get(text.lower(), text)))
    except ValueError:
        raise ParameterError(f"{name} cannot be {text!r}: it should be a number, such as 2.5.") from None
    return with_number(flame, route, value)
