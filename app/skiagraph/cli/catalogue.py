"""What help and completion need to know of a workspace, kept in the cache folder.

They read it from there, and so need not import NumPy and pydantic, which is slow.
"""

import json
from dataclasses import asdict
from functools import cache
from typing import TYPE_CHECKING, Any

from skiagraph.core.files import read_cache, write_cache
from skiagraph.jobs.workspaces import workspace

if TYPE_CHECKING:
    from skiagraph.core.params import Spec
    from skiagraph.files.kinds import InputKind


@cache
def catalogue(key: str) -> dict[str, Any]:
    # run.py imports this module before anything is installed.
    from skiagraph.core.folders import cache_folder
    from skiagraph.core.sources import package_digest

    path = cache_folder("options", f"{key}-{package_digest()}")
    if not (stored := read_cache(path)):
        write_cache(path, stored := json.dumps(_declared(key)).encode())
    return json.loads(stored)


def _declared(key: str) -> dict[str, Any]:
    from skiagraph.core.params import specs
    from skiagraph.jobs import movies
    from skiagraph.jobs.exporter import exporter_for
    from skiagraph.jobs.inputs import named_inputs

    one, exporter = workspace(key), exporter_for(key)
    fields = specs(exporter.settings)
    inputs = {
        named.field: {
            "name": named.mark.name,
            "help": fields[named.field].help,
            "group": fields[named.field].group,
            "options_field": named.mark.options,
            "reading": _reading(named.kind, named.reading_options),
        }
        for named in named_inputs(exporter.settings())
    }
    return {
        "formats": [*exporter.formats],
        "movies": [suffix for suffix in movies.FORMATS if suffix != ".png"],
        "panes": [*one.engine.panes],
        "options": {name: _option(spec) for name, spec in fields.items() if spec.kind != "custom"},
        "kind": one.kind.key,
        "reading": _reading(one.kind, one.kind.options),
        "inputs": inputs,
        "own": getattr(one.part("command"), "declared", dict)(),
    }


def _reading(kind: "InputKind", options: Any) -> list[dict[str, Any]]:
    return [{"axes": kind.axes, **asdict(option)} for option in options]


def _option(spec: "Spec") -> dict[str, Any]:
    between = "x" if spec.is_size else " "
    default = between.join(map(str, spec.default)) if isinstance(spec.default, tuple) else spec.default
    told = default is not None and (spec.kind != "bool" or default)
    entry: dict[str, Any] = {
        "help": spec.help + (f" Default: {'on' if default is True else default}." if told else ""),
        "group": spec.group,
        "type": "size" if spec.is_size else spec.kind,
        "unit": spec.unit,
        "view_only": spec.view_only,
    }
    if spec.kind == "choice":
        entry |= {"type": type(spec.choices[0]).__name__, "choices": [*map(str, spec.choices)]}
    elif entry["type"] == "vector":
        entry |= {"type": spec.item_types[0].__name__, "count": len(spec.item_types), "default": spec.default}
    return {name: value for name, value in entry.items() if value}
