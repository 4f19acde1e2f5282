"""What users may rely on, held against the list in public-surface.txt.

To promise something new, run this file as a script: it adds to the list, and never takes from it.
"""

import argparse
import inspect
import textwrap
from pathlib import Path
from typing import get_args

import skiagraph as sg
from skiagraph.cli import command_module, commands
from skiagraph.cli.catalogue import catalogue
from skiagraph.core.params import Params, specs
from skiagraph.drr.params import DrrParams
from skiagraph.recon.params import ReconParams
from skiagraph.terrain import calls as terrain_calls
from skiagraph.terrain.options import OPTIONS
from skiagraph.terrain.params import TerrainParams

LIST = Path(__file__).with_name("public-surface.txt")

# Besides a model's fields and its `replace`. A class's other members may change.
MEMBERS = {
    "Volume": "data shape dtype spacing affine hounsfield name",
    "Terrain": "heights shape cell_size_m latitude longitude true_north metres_per_unit name to_device",
    "Projector": "project project_many masks views derivatives register register_frames close __enter__",
    "Scan": "pictures shape name",
    "Geometry": "matrix to_pixels from_matrix load save",
    "Spectrum": "tube load mean_kev half_value_layer_mm",
    "Fit": "transform score good message attempt history overlays save",
    "Flame": "resized",
    "Palette": "of array size from_stops reversed rotated adjusted blurred",
    "Timeline": "at times frames keys start end",
    "RenderQueue": "jobs run run_next move cancel retry",
}
# Arguments that only our own readers and variations give.
UNPROMISED = {"self", "georeference", "number"}


def parameters(call):
    """With their places, if they can be given by place, and their defaults."""
    listed = [one for one in inspect.signature(call).parameters.values() if one.name not in UNPROMISED]
    for place, one in enumerate(listed):
        if one.kind is one.VAR_KEYWORD:
            if call.__module__ == terrain_calls.__name__:  # but not those that are refused for some layers
                only = {name.removesuffix("_file"): spec.only for name, spec in specs(TerrainParams).items()}
                yield from (
                    name
                    for name in OPTIONS
                    if name not in ("soft", "albedo", "zones", "drape")
                    and not getattr(only.get(name), "refused", False)
                )
            for options in get_args(one.annotation):
                yield from options.__annotations__
        else:
            name = one.name if one.kind is one.KEYWORD_ONLY else f"{place}:{one.name}"
            yield name if one.default is one.empty else f"{name}={one.default!r}".replace(" ", "")


def fields(model, without=()):
    for name, spec in specs(model).items():
        if name not in without and not (spec.look or (model is DrrParams and spec.view_only)):
            yield name
            yield from (f"{name}={choice}" for choice in spec.choices)


def of_class(label, kind):
    names = MEMBERS.get(kind.__name__, "").split()
    if issubclass(kind, Params):
        names.append("replace")
        yield f"{label}()", fields(kind)
    elif not issubclass(
        kind, Exception | sg.drr.Fit | sg.drr.Masks | sg.recon.Scan
    ):  # results, which users do not make
        yield f"{label}()", parameters(kind)
    yield label, [name for name in names if name in {*dir(kind), *inspect.get_annotations(kind)}]
    for name in names:
        if callable(method := getattr(kind, name, None)):
            yield f"{label}.{name}()", parameters(method)


def of_python():
    for module in (sg, sg.drr, sg.recon, sg.filters, sg.terrain, sg.flame):
        yield module.__name__, module.__all__
        for name in module.__all__:
            label, thing = f"{module.__name__}.{name}", getattr(module, name)
            if module is not sg and name in sg.__all__:
                assert thing is getattr(sg, name)
            elif inspect.isclass(thing):
                yield from of_class(label, thing)
            elif callable(thing):
                yield f"{label}()", parameters(thing)
    yield "options of a reconstruction", fields(ReconParams, without=["projection", *"xyz"])
    yield (
        "options of a radiograph",
        fields(DrrParams, without=["label_file", "plan_file", "xray_file", "second_xray_file", "join_study"]),
    )


def flags(command):
    parser = argparse.ArgumentParser(add_help=False)
    command_module(command).add_arguments(parser)
    for action in parser._actions:
        yield from action.option_strings
        listed = action.metavar.strip("{}").split(",") if str(action.metavar).startswith("{") else ()
        name = (action.option_strings or [action.dest])[0]
        yield from (f"{name}={choice}" for choice in action.choices or listed)


def of_commands():
    yield "commands", commands()
    for command in ("window", *commands()):
        yield f"command {command}", flags(command)
    for workspace in ("drr", "filters", "terrain", "flame", "recon"):
        yield f"outputs of {workspace}", catalogue(workspace)["formats"] + catalogue(workspace)["movies"]
    for step, options in catalogue("filters")["own"].items():
        yield f"step {step}", options


def offered():
    return [(owner, item) for owner, items in (*of_python(), *of_commands()) for item in items]


def promised():
    entries = [line.split(" | ") for line in LIST.read_text("utf-8").replace("\n    ", " ").splitlines()]
    return [(owner, item) for owner, items in entries for item in items.split()]


def test_nothing_that_was_promised_is_gone():
    assert not set(promised()) - set(offered())


def test_nothing_is_public_by_accident():
    assert not set(offered()) - set(promised()), "if it is meant, run python tests/test_public_surface.py"


if __name__ == "__main__":
    by_owner = {}
    for owner, item in dict.fromkeys(promised() + offered()):
        by_owner.setdefault(owner, []).append(item)
    wrap = textwrap.TextWrapper(110, subsequent_indent="    ", break_on_hyphens=False).fill
    LIST.write_text("".join(wrap(f"{k} | {' '.join(v)}") + "\n" for k, v in by_owner.items()), "utf-8")
