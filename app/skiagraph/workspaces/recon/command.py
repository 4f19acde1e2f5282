"""`skiagraph reconstruct`: a volume from a CT scan."""

import argparse
import json

from skiagraph.cli.options import given, mebibytes
from skiagraph.cli.rendering import add_job, add_options
from skiagraph.cli.terminal import say
from skiagraph.core.errors import ParameterError

_EXAMPLES = """
    skiagraph reconstruct tooth.h5 -o tooth.nrrd --rings 5 --json
    skiagraph reconstruct scan/ -o part.nrrd --source-to-axis 309 --source-to-detector 458 --pixel-pitch 1.11
    skiagraph reconstruct part.xtekct -o part.ome.zarr --filter hann --scheduler local
    skiagraph reconstruct few-views.h5 -o few.nrrd --method tv --smoothing 3
    skiagraph reconstruct tooth.h5 -o 'centre-{centre}.png' --view axial --sweep centre=290..300:1
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job(
        parser, "recon", "SCAN", "a scan's file, its header, or its projections or their folder", _EXAMPLES
    )
    parser.add_argument("--json", action="store_true", help="print the centre and all else that was taken")
    help_text = "work in slabs, within this much memory"
    parser.add_argument("--memory", dest="memory_bytes", type=mebibytes, metavar="MIB", help=help_text)
    add_options(parser, "recon")


def run(args: argparse.Namespace) -> None:
    from skiagraph.cli.running import run_jobs
    from skiagraph.recon.alignment import found_in

    if args.json and (args.view or args.each or args.sweep or args.table):
        raise ParameterError("--json is for one volume. A batch has the same facts in its manifest.")
    facts = run_jobs(
        args, "recon", lambda call: call.params(call.options() | given(call.args, ["memory_bytes"]))
    )
    if args.json:
        print(json.dumps({"version": 1, **facts}))
    elif text := found_in(facts):
        say(text)
