"""A filtered volume as a command and as Python."""

from typing import Any

from skiagraph.core.params import specs
from skiagraph.filters.notation import MEASURED, options_of
from skiagraph.filters.params import FilterParams
from skiagraph.filters.steps import Step
from skiagraph.jobs.copying.command import Command
from skiagraph.jobs.copying.python import Script
from skiagraph.jobs.copying.state import number
from skiagraph.volume import Volume


def command(draft: Command, volume: Volume) -> None:
    params = draft.params
    draft.output, draft.words = "filtered.nrrd", [*map(step_text, params.active_steps)]
    draft.options.pop("steps", None)
    if draft.view:  # the command's defaults for these are not the window's
        draft.options |= {name: getattr(params, name) for name in ("compare", *"xyz")}
    elif not draft.words:
        draft.options["dtype"] = params.dtype  # a command with no step only converts


def python(script: Script, params: FilterParams, volume: Volume) -> None:
    arguments, options = [script.load(), *map(step_text, params.active_steps)], script.options(params)
    options.pop("steps", None)
    script.call("filtered = sg.filters.apply", arguments, options)


def step_text(step: Step) -> str:
    """The inverse of `parse_step`."""
    values = step.model_dump()
    options = {name: values[name] for name in options_of(values["filter"]) if _matters(step, name)}
    if values.get("axis_sizes"):
        options["size"] = values["axis_sizes"]
    if values.get("stretch", (1, 1, 1)) != (1, 1, 1):
        options["sigma"] = tuple(values["sigma"] * factor for factor in values["stretch"])
    unit, between = values.get("unit", "").replace("voxels", ""), ":" if values["filter"] == "crop" else ","
    words = [_option(name, value, between) + unit * (name in MEASURED) for name, value in options.items()]
    return f"{values['filter']}:{','.join(words)}".rstrip(":")


def _option(name: str, value: Any, between: str) -> str:
    if value is True:
        return name
    parts = value if isinstance(value, tuple) else [value]
    return f"{name}={value if isinstance(value, str) else between.join(map(number, parts))}"


def _matters(step: Step, name: str) -> bool:
    value, only = getattr(step, name), specs(type(step))[name].only
    return value is not None and value is not False and (only is None or only.test(step))
