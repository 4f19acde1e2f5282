"""`skiagraph drr`: project a volume to a radiograph."""

import argparse
from pathlib import Path

from skiagraph.cli.inputs import add_volume, volume_from
from skiagraph.cli.options import add_backend, add_output, add_params, given_params, size
from skiagraph.core.errors import note
from skiagraph.core.files import output_suffix
from skiagraph.core.render import MAIN, Request
from skiagraph.device import choose_backend
from skiagraph.drr.engine import renderer
from skiagraph.drr.export import FORMATS, save_radiograph
from skiagraph.drr.gantry import Gantry
from skiagraph.drr.geometry import Geometry
from skiagraph.drr.params import DrrParams

_OPTIONS = [
    "angle", "projection", "quantity", "tilt", "roll", "translation", "isocentre", "beam", "source_to_axis",
    "source_to_detector", "pixel_pitch", "detector_offset", "values", "threshold", "energy", "bone_gain",
    "raw_scale", "photons", "seed", "crop_x", "crop_y", "crop_z", "method", "skip_empty",
]  # fmt: skip


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_volume(parser)
    add_output(parser, FORMATS)
    add_backend(parser)
    parser.add_argument("--size", type=size, metavar="WxH", help="the detector's pixels. Default: 1024x1024.")
    parser.add_argument(
        "--geometry",
        dest="geometry_file",
        type=Path,
        metavar="G.json",
        help="place the source and the detector freely, by vectors or by a projection matrix",
    )
    parser.add_argument(
        "--save-geometry", type=Path, metavar="G.json", help="also write the view, with its projection matrix"
    )
    parser.add_argument(
        "--labels", dest="label_file", metavar="FILE", help="project only the voxels that this volume labels"
    )
    parser.add_argument(
        "--structures", type=_labels, metavar="N,N", help="the labels to project. Default: all but 0."
    )
    add_params(parser, DrrParams, _OPTIONS)


def _labels(text: str) -> list[int]:
    try:
        return [int(label) for label in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of labels, such as 1,4") from None


def run(args: argparse.Namespace) -> None:
    output_suffix(args.output, FORMATS)
    if args.save_geometry:
        output_suffix(args.save_geometry, [".json"])
    options = given_params(args, DrrParams)
    DrrParams.create(**options)  # before a large file is read
    backend = choose_backend(args.backend)
    volume = volume_from(args)
    if args.geometry_file:
        options["geometry"] = Geometry.load(args.geometry_file, facing=Gantry(volume).centre)
    params = DrrParams.given(**options)
    with renderer(volume, backend) as projector:
        frame = projector.update(Request(params, {}))
        pixels = projector.read(MAIN, frame.pictures[MAIN])
    if params.values == "auto":
        kind = "Hounsfield units" if frame.facts.hounsfield else "raw density"
        note(f"The values are read as {kind}; --values says otherwise.")
    if pixels.size > 1 and pixels.min() == pixels.max():
        note("The picture is blank: the beam meets nothing but air.")
    save_radiograph(args.output, pixels, frame.facts)
    if args.save_geometry:
        frame.facts.geometry.save(args.save_geometry)
