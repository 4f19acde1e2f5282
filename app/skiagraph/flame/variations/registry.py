"""Variations by name, with their parameters, other spellings and `pre_` and `post_` forms."""

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from importlib import import_module, util
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from skiagraph.core.errors import note
from skiagraph.core.folders import config_folder
from skiagraph.flame.emitter.tracer import check
from skiagraph.flame.model import Program
from skiagraph.flame.variations.defaults import IN_JWILDFIRE

Function = TypeVar("Function", bound=Callable[..., Any])
Stage = Literal["pre", "sum", "post"]

Whole = Annotated[float, "whole"]
"""A parameter that the editor moves in whole numbers. So does one annotated as `int`."""
Mode = Annotated[int, "mode"]
"""A whole number that picks one of a few formulas. It is compiled in, so that the others cost nothing."""

_LONGEST_NAME = 100
_SYNONYMS = {
    "bwraps2": "bwraps",
    "bwraps7": "bwraps",
    "pre_bwraps2": "pre_bwraps",
    "post_bwraps2": "post_bwraps",
}
_SYNONYMS_IN_JWILDFIRE = {"bwraps": "bwraps7", "bwraps2": "bwraps7"}
_PARAMETER_ALIASES = {
    f"{prefix}{part}_{letter}": f"mobius_{part}_{letter}".lower()
    for prefix in ("", "Mobius_")
    for part in ("Re", "Im")
    for letter in "ABCD"
}


@dataclass(frozen=True, eq=False, repr=False)
class Kind:
    """What a variation's name stands for."""

    name: str
    function: Callable[..., Any]
    defaults: Mapping[str, float]
    """Its parameters, by short name."""
    number: int | None = None
    """Its number in flam3. None means that flam3 cannot draw it."""
    stage: Stage = "sum"
    adds: bool = False
    """Before or after the sum, its result is added to the point and does not replace it."""
    hands_on: bool = False
    """If it gives no depth, Fractorium takes the point's own times the weight."""
    author: str = ""
    whole: frozenset[str] = frozenset()
    """The parameters that are whole numbers."""
    modes: tuple[str, ...] = ()
    """Those of them that are compiled in."""
    in_fractorium: Mapping[str, str] = field(default_factory=dict)
    """The parameters to which Fractorium gives other names."""

    def __repr__(self) -> str:
        return f"<{self.name} in the stage {self.stage}>"

    @property
    def is_ours(self) -> bool:
        return self.function.__module__.startswith(f"{__package__}.")

    @property
    def family(self) -> str:
        return self.function.__module__.rpartition(".")[2]


def variation(
    number: int | None = None,
    *,
    author: str = "",
    adds: bool = False,
    hands_on: bool = False,
    in_fractorium: Mapping[str, str] | None = None,
) -> Callable[[Function], Function]:
    """Mark a function as a variation. Its arguments with defaults are its parameters.

    It takes any of `z` (the point, complex), `x`, `y`, `depth`, `colour`, `w` (the weight) and the xform's
    coefficients, and returns a complex number, a pair or a `Point`, with `w` applied. `number` is its number
    in flam3. With `adds`, the result of a `pre_` or `post_` variation is added to the point, and does not
    replace it. With `hands_on`, a variation of the plane passes on the depth times `w` in Fractorium's
    flames, and `in_fractorium` has that program's names for parameters, where they differ.
    """

    def mark(function: Function) -> Function:
        arguments = inspect.signature(function).parameters.values()
        # Underscores at the ends keep `sin_`, `in_` and `_3side` apart from Python's own words.
        own = {a.name.strip("_"): a for a in arguments if a.default is not a.empty}
        name = function.__name__.rstrip("_")
        vars(function)["kind"] = Kind(
            *(name, function, {key: float(a.default) for key, a in own.items()}, number, _stage(name)),
            *(adds, hands_on, author),
            frozenset(key for key, a in own.items() if a.annotation in (Whole, Mode, int)),
            tuple(key for key, a in own.items() if a.annotation == Mode),
            in_fractorium or {},
        )
        return function

    return mark


def _stage(name: str) -> Stage:
    stages: tuple[Stage, ...] = ("pre", "post")
    return next((stage for stage in stages if name.startswith(f"{stage}_")), "sum")


def _marked(namespace: Mapping[str, Any]) -> dict[str, Kind]:
    found = (getattr(value, "kind", None) for value in namespace.values() if inspect.isfunction(value))
    return {kind.name: kind for kind in found if isinstance(kind, Kind)}


@cache
def built_in() -> dict[str, Kind]:
    """Ours, with flam3's first. Their modules are imported only now."""
    found: dict[str, Kind] = {}
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        found |= _marked(vars(import_module(f"{__package__}.{module.name}")))
    return dict(
        sorted(found.items(), key=lambda item: (item[1].number is None, item[1].number or 0, item[0]))
    )


@cache
def kinds() -> dict[str, Kind]:
    """Every variation under its own name, without the prefixed forms."""
    found = dict(built_in())
    for path in filter(Path.is_file, users_files()):
        found |= _users(path)
    return found


def reload() -> None:
    """Read the user's files again."""
    for remembered in (kinds, _in_lower_case, find, parameter_of):
        remembered.cache_clear()


def users_files() -> list[Path]:
    """The user's folder of variations, if there is one, and its files. Any of them can change a picture."""
    folder = config_folder("variations")
    return [folder, *sorted(folder.glob("*.py"))] if folder.is_dir() else []


def _users(path: Path) -> dict[str, Kind]:
    """The variations in one of the user's files. A fault in it costs only those."""
    try:
        spec = util.spec_from_file_location(path.stem, path)
        assert spec and spec.loader
        module = util.module_from_spec(spec)
        spec.loader.exec_module(module)
        found = _marked(vars(module))
        for kind in found.values():
            check(kind.function, {name: round(kind.defaults[name]) for name in kind.modes})
    except Exception as error:
        note(f"The variations in {path} are left out: {' '.join(str(error).split()).rstrip('.')}.")
        return {}
    return found


@cache
def _in_lower_case() -> dict[str, Kind]:
    """Fractorium heeds no case, and writes `Juliac` for JWildfire's `juliac`."""
    return {name.lower(): kind for name, kind in kinds().items()}


def _is_users(name: str) -> bool:
    return kinds().get(name) is not built_in().get(name)


@lru_cache(4096)  # a file has the same names on every xform
def find(name: str, program: Program = "flam3") -> Kind | None:
    """What a program means by this name, in any spelling and with or without a prefix, if we can draw it."""
    if not _is_users(name):  # a user's own is never taken for a synonym
        name = (_SYNONYMS_IN_JWILDFIRE if program == "jwildfire" else _SYNONYMS).get(name, name)
    kind = kinds().get(name) or _in_lower_case().get(name.lower())
    stage, rest = _stage(name), name.partition("_")[2]
    if kind and kind.number is None and stage != "sum" and _is_users(rest) and not _is_users(name):
        kind = None  # a user's own `crop` also stands for `post_crop`
    if not kind and stage != "sum" and _stage(rest) == "sum" and (plain := find(rest, program)):
        kind = _prefixed(plain, stage) if plain.stage == "sum" else None
    return _as_in_jwildfire(kind) if kind and program == "jwildfire" else kind


# Kinds are told apart by identity, so each form is made once.
@cache
def _prefixed(kind: Kind, stage: Stage) -> Kind:
    return replace(kind, name=f"{stage}_{kind.name}", number=None, stage=stage)


@cache
def _as_in_jwildfire(kind: Kind) -> Kind:
    return (
        replace(kind, defaults={**kind.defaults, **IN_JWILDFIRE.get(kind.name, {})}) if kind.is_ours else kind
    )


@cache
def _moved(kind: Kind, stage: Stage) -> Kind:
    return kind if stage == kind.stage else replace(kind, stage=stage, adds=kind.adds or kind.stage == "sum")


def placed(name: str, priority: int | None, program: Program) -> Kind | None:
    """The variation at the stage to which JWildfire's priority moves it. None if it is not run."""
    kind = find(name, program)
    if not kind or program != "jwildfire":
        return kind
    if priority is None:
        return _moved(kind, "post") if kind.name == "flatten" else kind
    if kind.stage == "pre" and priority >= 0:
        return None  # it then works on a copy that is thrown away
    return _moved(kind, "pre" if priority < 0 else "post" if priority else "sum")


@lru_cache(4096)
def parameter_of(attribute: str, program: Program = "flam3") -> tuple[str, str] | None:
    """The canonical variation and the short name for an xform's attribute such as `pre_julian_power`."""
    prefix = next((p for p in ("pre_", "post_") if attribute.startswith(p)), "")
    rest = attribute.removeprefix(prefix)
    rest = _PARAMETER_ALIASES.get(rest, rest)
    if rest.startswith("oscope_"):
        rest = rest.replace("oscope", "oscilloscope", 1)
    whole = prefix + rest
    for cut in (i for i, letter in enumerate(whole[:_LONGEST_NAME]) if letter == "_"):
        kind = find(whole[:cut], program)
        if not kind:
            continue
        short = whole[cut + 1 :].strip("_")
        for own in sorted(kind.defaults, key=lambda own: own != short):
            if short.lower() in (own.lower(), kind.in_fractorium.get(own, own).lower()):
                return kind.name, own
    return None
