"""`skiagraph drr`: project a volume to a radiograph."""

import argparse
import json
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from skiagraph.cli.options import given, number, path, section
from skiagraph.cli.rendering import add_job, add_options
from skiagraph.cli.terminal import warn
from skiagraph.core.errors import ParameterError, note
from skiagraph.core.files import output_suffix

if TYPE_CHECKING:
    from skiagraph.cli.planning import Invocation
    from skiagraph.drr.params import DrrParams
    from skiagraph.xray.geometry import Geometry

_EXAMPLES = """
    skiagraph drr head.nrrd -o lateral.png --angle 90
    skiagraph drr chest.nii.gz -o pa.png --preset chest-pa
    skiagraph drr ct -o field.dcm --plan rtplan.dcm --plan-beam 2 --join-study
    skiagraph drr head.nrrd -o turn.mp4 --sweep angle=0..358:2 --colormap bone
    skiagraph drr head.nrrd -o 'train/{number}.npy' --table poses.csv --size 256x256
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job(parser, "drr", "VOLUME", "a volume file, or its slices or their folder", _EXAMPLES)
    add = section(parser, "source and detector").add_argument
    help_text = "place the source and the detector freely, by vectors or by a projection matrix"
    add("--geometry", dest="geometry_file", type=Path, metavar="G.json", help=help_text)
    add(
        "--save-geometry", type=Path, metavar="G.json", help="also write the view, with its projection matrix"
    )
    help_text = "move the volume as this result of `skiagraph register` says"
    section(parser, "pose").add_argument("--transform", type=path, metavar="FILE", help=help_text)
    add = section(parser, "beam").add_argument
    help_text = "the tube's filters in mm, such as Al=2.5,Cu=0.1. Default: Al=2.5."
    add("--filtration", type=_filtration, metavar="Al=MM,Cu=MM", help=help_text)
    help_text = "a text file of energies in keV, each with its photons, in place of the tube's spectrum"
    add("--spectrum", type=path, metavar="FILE", help=help_text)
    add = section(parser, "structures").add_argument
    add_structures(add, "the labels to project, outline or make masks of")
    help_text = "structures that hold iodine, titanium or steel, such as aorta=iodine,7=steel"
    add("--materials", type=_materials, metavar="NAME=MATERIAL", help=help_text)
    add_options(parser, "drr")
    parser.set_defaults(unswept=["save_geometry"])


def add_structures(add: Callable[..., object], what: str) -> None:
    add(
        "--structures",
        type=_structures,
        metavar="N,NAME",
        help=f"{what}, by number or by name. Default: all but 0.",
    )


def _structures(text: str) -> list[str]:
    """Numbers may also have spaces between them. The parameters tell a number from a name."""
    numbers = re.fullmatch(r"[-\d\s,]*", text)
    words = text.replace(",", " ").split() if numbers else [word.strip() for word in text.split(",")]
    if not words or not all(words):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of labels, such as 1,4 or liver,spleen")
    return words


def _pairs(text: str) -> dict[str, str]:
    pairs = [[word.strip() for word in pair.rsplit("=", 1)] for pair in text.split(",")]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of NAME=VALUE")
    return {name: value.lower() for name, value in pairs}


def _materials(text: str) -> dict[str, str]:
    pairs = _pairs(text)
    if unknown := set(pairs.values()) - {"iodine", "titanium", "steel"}:
        raise argparse.ArgumentTypeError(f"a material is iodine, titanium or steel, not {min(unknown)!r}")
    return pairs


def _filtration(text: str) -> dict[str, float]:
    """A plus also parts the filters, since in a sweep a comma parts the values."""
    pairs = _pairs(text.replace("+", ",") if "=" in text else f"Al={text}")
    if unknown := [name for name in pairs if name.lower() not in ("al", "cu")]:
        raise argparse.ArgumentTypeError(f"a filter is of Al or Cu, not of {unknown[0]!r}")
    return {name.capitalize(): number(mm.removesuffix("mm")) for name, mm in pairs.items()}


def run(args: argparse.Namespace) -> None:
    from skiagraph.cli.running import run_jobs
    from skiagraph.xray.geometry import Geometry

    if args.save_geometry:
        output_suffix(args.save_geometry, [".json"])
        if args.sweep or args.table or args.each or args.scheduler:
            raise ParameterError("A batch takes no --save-geometry: its manifest holds each geometry.")
        if args.view:
            raise ParameterError("--save-geometry describes the detector's pixels, which --view resamples.")
    also = [args.save_geometry] if args.save_geometry else []
    facts = run_jobs(args, "drr", partial(_settings, seeds_used=Counter()), also)
    if "seed" in facts and args.seed is None and (suffix := args.output.suffix.lower()) in (".npy", ".npz"):
        warn(f"A {suffix} file has no room for the noise's seed. --seed {facts['seed']} repeats it.")
    if args.save_geometry:
        fields = {name: facts["geometry"][name] for name in Geometry.model_fields}
        Geometry.create(**fields).save(args.save_geometry)


def _settings(call: "Invocation", seeds_used: Counter[int]) -> "DrrParams":
    from skiagraph.drr.formats.radiographs import OF_FLOATS
    from skiagraph.drr.params import DrrParams, consequences
    from skiagraph.drr.registration.fit import load_transform
    from skiagraph.jobs.copying.packed import unpack
    from skiagraph.workspaces.drr.exporter import Unseeded
    from skiagraph.xray.seeds import picture_seed

    options = call.options() | given(call.args, ["structures", "materials", "filtration", "spectrum"])
    if call.args.transform:
        options["transform"] = load_transform(call.args.transform)
    if call.args.geometry_file:
        options["geometry"] = _geometry(call)
    if options.get("processed") and call.suffix in OF_FLOATS:
        note(f"--processed has no effect on a {call.suffix} file, whose numbers are never processed.")
    if options.get("join_study") and call.suffix != ".dcm":
        note("--join-study has no effect without a .dcm file.")
    if (options.get("outlines") or call.suffix == ".npz") and not {**call.saved, **options}.get("label_file"):
        raise ParameterError("Outlines, and the masks of a .npz file, need --labels FILE.")
    usual = consequences(options) | ({"isolate": False} if call.suffix == ".npz" else {})
    if call.suffix in OF_FLOATS and not options.get("processed"):
        usual["processed"] = False
    seed = {**call.saved, **options}.get("seed")
    saved = {**call.saved, **usual, **(unpack(call.args.packed) if call.args.packed else {})}
    params = replace(call, saved=saved).params(options, Unseeded if seed is None else DrrParams)
    if seed is None or not params.noise:
        return params
    seeds_used[seed] += 1  # outputs that are given one seed are numbered, as the pictures of one call are
    return params.replace(seed=picture_seed(seed, seeds_used[seed] - 1))


def _geometry(call: "Invocation") -> "Geometry":
    from skiagraph.drr.gantry import Gantry
    from skiagraph.xray.geometry import Geometry

    file = call.args.geometry_file
    geometry = Geometry.load(file)
    if "source" in json.loads(file.read_bytes()):
        return geometry
    return Geometry.load(file, facing=Gantry(call.data()).centre)  # a matrix does not tell front from back
