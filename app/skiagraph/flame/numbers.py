"""Single numbers of a flame, by their routes through the model."""

from typing import Any

from skiagraph.core.params import Params, Route, specs
from skiagraph.flame.model import Variation

_TINY = 1e-6


def bounded(model: type[Params], name: str, value: Any) -> Any:
    """The nearest value that the field allows, since curves overshoot their keys."""
    if isinstance(value, tuple):
        return tuple(bounded(model, name, part) for part in value)
    spec = specs(model)[name]
    if spec.low is not None and value <= spec.low:
        return spec.low + _TINY * any(hasattr(mark, "gt") for mark in model.model_fields[name].metadata)
    return value if spec.high is None else min(value, spec.high)


def with_number(owner: Any, route: Route, value: Any) -> Any:
    """The route ends in a field, a place in a tuple, or a variation's `parameters` and a name."""
    step, rest = route[0], route[1:]
    if isinstance(owner, Variation) and step == "parameters":
        return owner.with_parameter(str(rest[0]), value)
    if isinstance(step, int):
        return (*owner[:step], with_number(owner[step], rest, value) if rest else value, *owner[step + 1 :])
    return owner.replace(**{step: with_number(getattr(owner, step), rest, value) if rest else value})
