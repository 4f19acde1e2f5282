"""`skiagraph filter`: run 3D filters on a volume."""

import argparse
import os
import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from skiagraph.cli.catalogue import catalogue
from skiagraph.cli.options import given, mebibytes, offering, section
from skiagraph.cli.rendering import add_job, add_options
from skiagraph.core.errors import ParameterError

if TYPE_CHECKING:
    from skiagraph.cli.planning import Invocation
    from skiagraph.workspaces.filters.exporter import FilterSettings

_EXAMPLES = """
    skiagraph filter head.nrrd median:size=3 gaussian:sigma=1.5mm -o smooth.nrrd
    skiagraph filter head.nrrd bilateral:sigma=1,range_sigma=40 -o skull.png --view 3D
    skiagraph filter head.nrrd 'gaussian:sigma={s}' -o 'sigma-{s}.nii.gz' --sweep s=1,2,4
    skiagraph filter median -o 'clean/{input}.nrrd' --each scans/*.nrrd
    skiagraph filter head.nrrd threshold:low=300 label -o labels.nrrd --measure bones.csv --mesh bones.stl
    skiagraph filter gaussian:sigma=0.4um otsu split keep:min_size=20um3 --measure all.csv --each cells/*.tif
"""


def declared() -> dict[str, list[str]]:
    """For the catalogue: each step's options."""
    from skiagraph.filters.notation import options_of
    from skiagraph.filters.steps import STEPS

    return {name: options_of(name) for name in STEPS}


def _steps() -> dict[str, list[str]]:
    return catalogue("filters")["own"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job(
        parser,
        "filters",
        "VOLUME",
        "a volume file, or its slices or their folder",
        _EXAMPLES,
        needs_output=False,
    )
    steps = _steps()
    action = parser.add_argument(
        "steps", nargs="*", default=[], metavar="STEP", help="a filter and its options; they run in order"
    )
    action.completer = offering(steps)  # type: ignore[attr-defined]
    help_text = "filter in slabs, within this much memory"
    parser.add_argument("--memory", dest="memory_bytes", type=mebibytes, metavar="MIB", help=help_text)
    add = section(parser, "objects").add_argument
    help_text = "write each object's size, place, shape and original values; a batch gives one table"
    add("--measure", type=Path, metavar="TABLE.csv", help=help_text)
    help_text = "also measure the values of these channels of the input, by name or from 0, or of all"
    add("--measure-channels", type=_names, metavar="A,B", help=help_text)
    add(
        "--mesh",
        type=Path,
        metavar="OUT.stl",
        help="write the objects' closed surfaces: .stl .ply .glb .gltf",
    )
    parser.set_defaults(unswept=["measure", "mesh"], joined=[".csv"])
    add_options(parser, "filters")
    parser.usage = "%(prog)s VOLUME STEP... [-o OUT] [--measure TABLE.csv] [--mesh OUT.stl] [options]"
    parser.epilog = "\n".join(
        [
            "steps, and their options:",
            *(f"  {name:25}{', '.join(options)}" for name, options in steps.items()),
            "sigma and size may differ by axis: sigma=0,2,2 is z,y,x, and the same as sigma=2x2x0.",
            "Lengths are in voxels, or have a unit: sigma=0.4um, radius=2mm, min_size=50um3.",
            "threshold alone is Otsu's. open:radius=2mm is short for ball:operation=open,radius=2mm.",
            "crop takes slices: z=10:50. A bare spacing is in mm. A switch stands alone: keep:largest.",
            f"\n{parser.epilog}",
        ]
    )


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(","))


def run(args: argparse.Namespace) -> None:
    from skiagraph.cli.running import run_jobs
    from skiagraph.volume.scans import scans_in

    args.output, *args.further = _outputs(args)
    args.inputs_in = scans_in
    words = [*args.input, *args.steps]
    named = not (args.sample or args.each or args.table or args.sweep)
    if named and words and words[0].partition(":")[0] in _steps() and _is_step(words[0]):
        raise ParameterError(f"The volume comes before the step {words[0]} (see `skiagraph filter --help`).")
    count = next((n for n, word in enumerate(words) if n >= named and _is_step(word, n > 0)), len(words))
    args.input, args.steps = words[:count], words[count:]
    args.templates, args.sweep_hint = args.steps, partial(_sweep_hint, args.steps)
    run_jobs(args, "filters", _settings)


def _outputs(args: argparse.Namespace) -> list[Path]:
    from skiagraph.workspaces.filters.exporter import MESHES, TABLES

    for option, path, suffixes in (("--measure", args.measure, TABLES), ("--mesh", args.mesh, MESHES)):
        if path and path.suffix.lower() not in suffixes:
            raise ParameterError(
                f"The file of {option} must end in {' or '.join(suffixes)}, unlike {path.name}."
            )
    if args.view and not args.output:
        raise ParameterError("--view needs a picture to write: give -o OUT.png.")
    if not (paths := list(dict.fromkeys(filter(None, (args.output, args.measure, args.mesh))))):
        raise ParameterError("There is nothing to write: give -o OUT, --measure TABLE.csv or --mesh OUT.stl.")
    if args.measure_channels and not any(path.suffix.lower() in TABLES for path in paths):
        raise ParameterError("--measure-channels needs a table to write: give --measure TABLE.csv.")
    return paths


def _sweep_hint(steps: list[str], name: str) -> str:
    taken = any(name in _steps().get(step.partition(":")[0], ()) for step in steps)
    return f" A step takes it as {name}={{{name}}}." * taken


def _is_step(word: str, after_input: bool = False) -> bool:
    """Whatever is no file and does not look like one. After the input, a filter's name always is."""
    name = word.partition(":")[0]
    if after_input and name in _steps():
        return True
    like_one = re.fullmatch(r"\s*([A-Za-z_-]{2,}\s*(:.*)?|\w{2,}:\w+=.*)", word)
    return bool(like_one) and not os.path.exists(word)  # noqa: PTH110


def _settings(call: "Invocation") -> "FilterSettings":
    from skiagraph.filters.notation import parse_step
    from skiagraph.jobs.batches.naming import filled
    from skiagraph.workspaces.filters.exporter import MESHES, TABLES

    options = call.options() | given(call.args, ["memory_bytes", "measure_channels"])
    if call.args.steps:
        options["steps"] = [parse_step(filled(text, call.values)) for text in call.args.steps]
    elif "steps" not in call.saved:
        of_objects = call.args.further or call.suffix in TABLES | MESHES
        if not (call.viewing or of_objects or options.keys() & {"dtype", "kind"}):
            raise ParameterError(
                "There is no STEP, such as gaussian:sigma=2 (see `skiagraph filter --help`)."
            )
        options["steps"] = ()
    return call.params(options)
