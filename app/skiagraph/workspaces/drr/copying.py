"""A radiograph as a command and as Python."""

from skiagraph.drr.params import DrrParams
from skiagraph.jobs.copying.command import Command
from skiagraph.jobs.copying.python import Script
from skiagraph.jobs.copying.state import number
from skiagraph.volume import Volume


def _without_xrays(params: DrrParams) -> DrrParams:
    return params.replace(xray_file=None, second_xray_file=None)


def command(draft: Command, volume: Volume) -> None:
    draft.output, params, options = "radiograph.png", draft.params, draft.options
    draft.params = params = params if draft.view else _without_xrays(params)
    draft.packed += [name for name in ("transform", "left_out") if name in options]
    lists = {
        "structures": [*map(str, params.structures or ())],
        "materials": [f"{structure}={substance}" for structure, substance in params.materials],
        "filtration": [f"{name}={number(float(mm))}" for name, mm in params.filtration],
    }
    for name in lists.keys() & options.keys():
        if lists[name] and not any("," in one or one.startswith("-") for one in lists[name]):
            options[name] = ",".join(lists[name])
        else:
            draft.packed.append(name)
    draft.packed += [name for name, value in options.items() if value is None]  # in place of a preset's


def python(script: Script, params: DrrParams, volume: Volume) -> None:
    volume_name, options = script.load(), script.options(_without_xrays(params))
    options.pop("join_study", None)
    if params.processed and params.projection == "xray":
        options["processed"] = True  # which a preset does not give a call
    script.call("radiograph = sg.drr.project", [volume_name], options)
