"""A workspace's state as a command line."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from skiagraph.core.params import Params, specs
from skiagraph.files.kinds import InputKind
from skiagraph.jobs.copying.packed import pack
from skiagraph.jobs.copying.shells import OWN_SHELL, Shell, command_line
from skiagraph.jobs.copying.state import full_path, number, reading_options, require_file
from skiagraph.jobs.exporter import View, exporter_for
from skiagraph.jobs.inputs import named_inputs
from skiagraph.jobs.projects import Source
from skiagraph.jobs.workspaces import workspace


@dataclass
class Command:
    """A first draft, which the workspace's `copying.command` may amend."""

    params: Any
    output: str
    options: dict[str, Any]
    """By name. Those that are still models when it is done go into --packed."""
    view: View | None
    words: list[str] = field(default_factory=list)
    """What follows the input."""
    packed: list[str] = field(default_factory=list)
    """Further fields that no option can hold."""


def as_command(
    key: str, source: Source, params: Params, data: Any, *, view: View | None = None, shell: Shell = OWN_SHELL
) -> str:
    """The command that writes the workspace's first export, or a `view`, into the current folder."""
    require_file(source)
    one, options = workspace(key), params.changed(view=view is not None)
    if view:
        options["view"] = view.pane if len(one.engine.panes) > 1 else True
    draft = Command(params, f"{key}{next(iter(exporter_for(key).formats))}", options, view)
    if one.has("copying"):
        one.part("copying").command(draft, data)
    line = ["skiagraph", one.command, *(["--sample"] if source.sample else map(full_path, source.paths))]
    line += [*draft.words, *_settings(draft), *_reading(one.kind, reading_options(source))]
    if draft.view:
        line += _options({"view_size": _by(draft.view.size), "region": draft.view.region})
    return command_line([*line, "-o", "view.png" if draft.view else draft.output], shell)


def _settings(draft: Command) -> Iterator[str]:
    params: Params = draft.params
    fields, options = specs(type(params)), dict(draft.options)
    for named in named_inputs(draft.params):
        options.pop(named.field, None)
        reading = options.pop(named.mark.options, None)
        if named.path:
            yield from _options({named.mark.name: full_path(named.path)})
            yield from _reading(named.kind, reading.changed() if reading else {}, named.mark.name)
    packed = [name for name, value in options.items() if name in draft.packed or isinstance(value, Params)]
    for name, value in options.items():
        if name not in packed:
            yield from _options({name: _by(value) if name in fields and fields[name].is_size else value})
    if packed:
        yield from _options({"packed": pack(draft.params, packed)})


def _by(values: Any) -> str:
    return "x".join(map(number, np.atleast_1d(values).tolist()))


def _options(values: Mapping[str, Any]) -> Iterator[str]:
    for name, value in values.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        elif value is not None:
            yield f"--{flag}"
            for item in value if isinstance(value, tuple | list) else [value]:
                yield number(item) if type(item) is float else str(item)


def _reading(kind: InputKind, given: Mapping[str, Any], of: str = "") -> Iterator[str]:
    for option in kind.options:
        if (value := given.get(option.keyword)) is None:
            continue
        if option.form in ("lengths", "counts"):  # people write x first; arrays have it last
            value = _by(np.atleast_1d(value)[::-1])
        elif option.keyword == "dtype":
            value = np.dtype(value).name
        if value or option.form != "switch":
            yield from _options({option.flag(of).removeprefix("--"): value})
