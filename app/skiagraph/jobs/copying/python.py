"""A workspace's state as a script that uses the public calls."""

import datetime as dt
import textwrap
from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Any

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.core.params import Params, specs
from skiagraph.files.kinds import InputKind
from skiagraph.jobs.copying.state import full_path, reading_options, require_file
from skiagraph.jobs.inputs import named_inputs
from skiagraph.jobs.projects import Source
from skiagraph.jobs.workspaces import workspace

_WIDTH = 100


def as_python(key: str, source: Source, params: Params, data: Any) -> str:
    """A script that leaves the workspace's result in a variable, and writes no file."""
    if not workspace(key).has("copying"):
        raise ParameterError(f"The {workspace(key).engine.title} workspace has no Python call.")
    require_file(source)
    script = Script(key, source)
    workspace(key).part("copying").python(script, params, data)
    return "\n".join(["import skiagraph as sg", "", *script.lines, ""])


class Code(str):
    """Goes into a script as it is."""


class Script:
    """What a workspace's `copying.python` writes into. Data is read by `sg.load_KIND`."""

    def __init__(self, key: str, source: Source) -> None:
        self._key, self.source = key, source
        self.lines: list[str] = []

    def load(self) -> Code:
        """The workspace's data, into the variable whose name this returns."""
        kind, source = workspace(self._key).kind, self.source
        if source.sample:
            self.call(f"{kind.key} = sg.load_sample", [kind.key])
        else:
            paths = [full_path(path) for path in source.paths]
            options = {
                name: value for name, value in reading_options(source).items() if name in kind.keywords
            }
            self._load(kind.key, kind, paths if len(paths) > 1 else paths[0], options)
        return Code(kind.key)

    def options(self, params: Params) -> dict[str, Any]:
        """Those that a call needs. Further inputs are loaded first, and passed by name."""
        options = params.changed()
        for named in named_inputs(params):
            options.pop(named.field, None)
            reading = options.pop(named.mark.options, None)
            if named.path:
                self._load(
                    named.mark.name, named.kind, full_path(named.path), reading.changed() if reading else {}
                )
                options[named.mark.name] = Code(named.mark.name)
        return options

    def _load(self, variable: str, kind: InputKind, files: object, options: Mapping[str, Any]) -> None:
        self.call(f"{variable} = sg.load_{kind.key}", [files], options)

    def call(
        self, start: str, arguments: Iterable[Any] = (), options: Mapping[str, Any] | None = None
    ) -> None:
        self.lines.append(self._call(start, arguments, options or {}))

    def _call(self, start: str, arguments: Iterable[Any], options: Mapping[str, Any]) -> str:
        named = [f"{name}={self.literal(value)}" for name, value in options.items()]
        return _bracketed(f"{start}(", [*map(self.literal, arguments), *named], ")")

    def literal(self, value: Any) -> str:
        match value:
            case Code():
                return value
            case Params():
                name, public = type(value).__name__, import_module(f"skiagraph.{self._key}").__all__
                fields = {field: item for field, item in value if item != specs(type(value))[field].default}
                return self._call(f"sg.{self._key}.{name}" if name in public else "dict", (), fields)
            case list():
                return _bracketed("[", [*map(self.literal, value)], "]")
            case tuple():
                return _bracketed("(", [*map(self.literal, value)], ",)" if len(value) == 1 else ")")
            case dt.date():
                return repr(value.isoformat())
            case np.dtype():
                return repr(value.name)
            case float() if not np.isfinite(value):
                return f"float('{value}')"
        return repr(value.item() if isinstance(value, np.generic) else value)


def _bracketed(start: str, items: list[str], end: str) -> str:
    line = start + ", ".join(items) + end
    if len(line) <= _WIDTH and "\n" not in line:
        return line
    if all(len(item) < 25 and item.lstrip("-")[0].isdecimal() for item in items):
        body = textwrap.fill(", ".join(items), _WIDTH - 12, break_on_hyphens=False) + ","
    else:
        body = "\n".join(f"{item}," for item in items)
    # Not textwrap.indent, which also takes Unicode's separators for ends of lines.
    return f"{start}\n    " + body.replace("\n", "\n    ") + f"\n{end.lstrip(',')}"
