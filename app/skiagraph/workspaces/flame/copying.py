"""A flame's picture as a command and as Python."""

from typing import Any

from skiagraph.flame.editing.pack import choosing_layer
from skiagraph.flame.model import Flame, OriginalXml
from skiagraph.flame.params import FlameParams
from skiagraph.flame.rendering.undrawn import undrawn
from skiagraph.jobs.copying.command import Command
from skiagraph.jobs.copying.python import Code, Script
from skiagraph.jobs.copying.state import full_path


def _rendering(params: FlameParams) -> dict[str, Any]:
    options = {
        name: value
        for name, value in params.changed().items()
        if name not in ("flame", "index", "layer", "edited", "discarded")
    }
    return {"quality": params.quality} | options | ({"partial": True} if undrawn(params.flame) else {})


def command(draft: Command, flames: list[Flame]) -> None:
    params = draft.params = choosing_layer(draft.params, 0)
    draft.options, draft.view = _rendering(params), None
    if not params.discarded and params.index < len(flames) and flames[params.index] == params.flame:
        draft.options["index"] = params.index
    else:
        draft.params = params.replace(flame=params.flame.replace(source=OriginalXml()))
        draft.options["flame"] = draft.params.flame


def python(script: Script, params: FlameParams, flames: list[Flame]) -> None:
    params = choosing_layer(params, 0)
    if not params.discarded and params.index < len(flames):
        if len(paths := script.source.paths) > 1:
            each = [Code(f"*sg.load_flames({full_path(path)!r})") for path in paths]
            script.lines.append(f"flames = {script.literal(each)}")
        else:
            script.load()
        chosen, original = f"flame = flames[{params.index}]", flames[params.index]
        if edits := {name: value for name, value in params.flame if value != getattr(original, name)}:
            script.call(f"{chosen}.replace", options=edits)
        else:
            script.lines.append(chosen)
    else:
        script.lines.append(f"flame = {script.literal(params.flame)}")
    script.call("picture = sg.flame.render", [Code("flame")], _rendering(params))
