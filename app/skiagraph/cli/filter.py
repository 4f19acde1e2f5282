"""skiagraph filter VOLUME STEP... -o OUT"""

import argparse
from typing import get_args

from skiagraph.cli.inputs import add_volume, volume_from
from skiagraph.cli.options import add_backend, add_output
from skiagraph.core.files import output_suffix
from skiagraph.filters.calls import save_filtered
from skiagraph.filters.notation import options_of, parse_step
from skiagraph.filters.operations import Method
from skiagraph.filters.steps import STEPS
from skiagraph.filters.taps import MODES
from skiagraph.volume.writing import SUFFIXES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_volume(parser)
    parser.add_argument(
        "steps", nargs="+", metavar="STEP", help="a filter and its options; they run in order"
    )
    add_output(parser, SUFFIXES)
    parser.add_argument("--mode", choices=MODES, default="reflect", help="what lies beyond the faces")
    parser.add_argument(
        "--method", choices=get_args(Method), default="auto", help="the GPU's kernel strategy"
    )
    parser.add_argument(
        "--memory", type=_mebibytes, metavar="MIB", help="filter in slabs, within this much memory"
    )
    add_backend(parser)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "\n".join(
        [
            "steps, such as median:size=3  gaussian:sigma=1.5mm  bilateral:sigma=1,range_sigma=40:",
            *(f"  {name:25}{', '.join(options_of(name))}" for name in STEPS),
            "sigma and size may differ by axis: sigma=0,2,2 is z,y,x, and the same as sigma=2x2x0.",
        ]
    )


def _mebibytes(text: str) -> int:
    try:
        size = int(float(text) * 2**20)
    except (ValueError, OverflowError):
        size = 0
    if size <= 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of MiB, such as 500")
    return size


def run(args: argparse.Namespace) -> None:
    steps = [parse_step(text) for text in args.steps]
    output_suffix(args.output, SUFFIXES)
    options = {"mode": args.mode, "method": args.method, "backend": args.backend}
    save_filtered(volume_from(args), steps, args.output, memory_bytes=args.memory, **options)
