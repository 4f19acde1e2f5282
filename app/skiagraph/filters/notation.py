"""Steps as text, such as `gaussian:sigma=1.5mm`, and from the arguments of a call."""

import re
from functools import lru_cache
from typing import Any, get_args

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.core.lengths import parse_length
from skiagraph.core.params import specs
from skiagraph.files.numbers import typed
from skiagraph.filters.objects.distance import Operation
from skiagraph.filters.steps import STEPS, Step
from skiagraph.filters.steps.base import MM_IN
from skiagraph.filters.steps.regridding import END

_ALIASES = {
    "gradient": "gradient_magnitude",
    "log": "laplacian_of_gaussian",
    "dog": "difference_of_gaussians",
    "unsharp": "unsharp_mask",
    "opening": "open",
    "closing": "close",
    "otsu": "threshold",
    "watershed": "split",
}
_IMPLIED = {"on", "filter", "unit", "stretch", "axis_sizes"}
_UNIT = re.compile(r"\s*([nuµμmc]?m)\^?[3³]?$", re.I)

MEASURED = {"sigma": 1, "radius": 1, "depth": 1, "spacing": 1, "min_size": 3, "max_size": 3}
"""The options that are in a step's `unit`, and the power of a length that each is."""


def options_of(name: str) -> list[str]:
    return [option for option in specs(STEPS[name]) if option not in _IMPLIED]


def make_step(name: str, **options: Any) -> Step:
    """`sigma` and `size` may be one number or three (z, y, x), and `weights` a 3 x 3 x 3 array."""
    if all(isinstance(value, int | float | str) for value in options.values()):
        return _plain_step(name, **options)
    return _step(name, **options)


def _step(name: str, **options: Any) -> Step:
    fields = specs(STEPS[name])
    options = {key: np.asarray(value, object).tolist() for key, value in options.items()}
    for key in ("sigma", "size"):
        if isinstance(values := options.get(key), list):
            if len(values) != 3 or not {"stretch", "axis_sizes"} & fields.keys():
                counts = "one number" if name == "median" else "one number, or three (z, y, x)"
                raise ParameterError(f"{key} cannot be {values!r:.60}: it should be {counts}.")
            options[key] = 1
            options["stretch" if key == "sigma" else "axis_sizes"] = values
    if isinstance(spacing := options.get("spacing"), int | float):
        options["spacing"] = [spacing] * 3
    elif isinstance(spacing, list) and len(spacing) != 3:
        raise ParameterError(
            f"spacing cannot be {spacing!r:.60}: it should be one length, or three (z, y, x)."
        )
    if options.get("unit") in ("µm", "μm"):
        options["unit"] = "um"
    if "weights" in options:
        weights = np.asarray(options["weights"], object)
        if weights.shape not in ((27,), (3, 3, 3)):
            raise ParameterError(f"weights should be 3 x 3 x 3 numbers; these have shape {weights.shape}.")
        options["weights"] = weights.ravel().tolist()
    try:
        step = STEPS[name].create(**options)
        step.check_effect(options.keys() - _IMPLIED)
        return step
    except ParameterError as error:
        raise ParameterError(
            re.sub(r"^stretch\.\d", "sigma", re.sub(r"^axis_sizes\.\d", "size", str(error)))
        ) from None


# On the GPU, checking a step takes a good part of the time of running it.
_plain_step = lru_cache(maxsize=256, typed=True)(_step)


@lru_cache(maxsize=256)
def parse_step(text: str) -> Step:
    """`name` or `name:option=value,option=value`. Three values are z,y,x, or else XxYxZ."""
    name, _, rest = text.strip().partition(":")
    name = name.strip().lower().replace("-", "_")
    name = _ALIASES.get(name, name)
    if name not in STEPS:
        raise ParameterError(f"There is no filter {name!r}. Choose from {', '.join(STEPS)}.")
    try:
        texts: dict[str, str | None] = {}
        for part in re.split(r"[,:](?=\s*[A-Za-z_-]+\s*(?:[=,:]|$))", rest) if rest.strip() else []:
            key, equals, value = (word.strip() for word in part.partition("="))
            if (key := key.replace("-", "_")) in texts:
                raise ParameterError(f"{key} is given twice")
            texts[key] = value if equals else None
        if name in get_args(Operation) and "radius" in texts:
            name, texts = "ball", {"operation": name} | texts
        if name == "threshold" and texts.keys() <= {"otsu", "dark"}:
            texts.pop("otsu", None)
        return make_step(name, **_options(name, texts))
    except ParameterError as error:
        raise ParameterError(f"In the step {text!r:.80}, {str(error).rstrip('.')}.") from None


def _options(name: str, texts: dict[str, str | None]) -> dict[str, Any]:
    fields, options = specs(STEPS[name]), dict[str, Any]()
    found = (_UNIT.search(word) for key in texts if key in MEASURED for word in _words(texts[key] or ""))
    suffixes = [match[1].lower() for match in found if match]
    for key, text in texts.items():
        if key not in options_of(name) or (
            text is None and not (fields[key].kind == "bool" or key == "largest")
        ):
            shown = (key + "=N" * (fields[key].kind != "bool") for key in options_of(name))
            raise ParameterError(f"{name} takes {', '.join(shown) or 'no options'}")
        if text is None:
            options[key] = 1
        elif fields[key].kind == "bool" or key == "operation":
            options[key] = text.lower()
        elif name == "crop":
            options[key] = _span(text)
        elif key in MEASURED and suffixes:
            unit = "mm" if suffixes[0] in ("mm", "cm", "m") else "um"
            options[key], options["unit"] = (
                _lengths(text, unit, MEASURED[key]),
                unit + "3" * (MEASURED[key] > 1),
            )
        else:
            options[key] = _numbers(text)
    return options


def _span(text: str) -> tuple[int, int]:
    if not (ends := re.fullmatch(r"(\d{0,18})\s*[:,]\s*(\d{0,18})", text)):
        raise ParameterError(f"{text!r} is not a start and a stop in voxels, such as 10:50")
    return int(ends[1] or 0), min(int(ends[2] or END), END)


def _lengths(text: str, unit: str, power: int) -> Any:
    """In `unit`. Of three, one that has no unit has that of the last that does."""
    words = [word.strip() for word in _words(text)]
    if not (given := [match for match in map(_UNIT.search, words) if match]):
        raise ParameterError(f"{text!r} needs a unit too")
    lengths = []
    for word in words:
        match = _UNIT.search(word) or _UNIT.search(word + given[-1][0])
        assert match
        mm = parse_length(match.string, power)
        exact = match[1].lower() == unit  # as it was typed
        lengths.append(
            _numbers(match.string[: match.start()]) if exact else float(f"{mm / MM_IN[unit] ** power:.15g}")
        )
    return lengths[0] if len(lengths) == 1 else lengths


def _words(text: str) -> list[str]:
    """Commas part the values here, so they are never decimal marks."""
    return text.split(",") if "," in text else re.split("[xX×]", text)[::-1]


def _numbers(text: str) -> Any:
    try:
        numbers = [int(word) if word.strip().isdecimal() else typed(word) for word in _words(text)]
    except ValueError:
        raise ParameterError(f"{text!r} is not a number, such as 2.5") from None
    return numbers[0] if len(numbers) == 1 else numbers
