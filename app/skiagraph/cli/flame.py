"""`skiagraph flame`: render flames to pictures or to the frames of an animation."""

import argparse
from pathlib import Path

from skiagraph.cli.options import add_backend, add_output, add_params, given_params, size
from skiagraph.core.errors import ParameterError, note
from skiagraph.core.files import output_suffix
from skiagraph.flame.formats import PICTURE_SUFFIXES, SUFFIXES, load_flames, save_flames
from skiagraph.flame.output import Output, write_animation, write_picture, write_stills

_OUTPUTS = (*PICTURE_SUFFIXES, *SUFFIXES)
_OPTIONS = (
    "quality", "supersample", "bits", "transparent", "early_clip", "seed", "method",
    "loop", "transition", "motion_blur",
)  # fmt: skip


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Several pictures are numbered: with -o sheep.png they are sheep-0000.png and so on."
    parser.add_argument(
        "file", type=Path, metavar="FILE", help="a .flame or .flam3, or a PNG with a flame inside"
    )
    add_output(parser, _OUTPUTS)
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "--index", type=int, action="append", metavar="N", help="which flame, from 0; give it again for more"
    )
    which.add_argument("--all", action="store_true", help="every flame in the file")
    parser.add_argument("--size", type=size, metavar="WxH", help="in pixels; the flame's own, if not given")
    add_params(parser, Output, _OPTIONS)
    add_backend(parser)


def run(args: argparse.Namespace) -> None:
    output = Output.create(**given_params(args, Output))
    animated = bool(output.loop or output.transition)
    suffix = output_suffix(args.output, PICTURE_SUFFIXES if animated else _OUTPUTS)
    if output.motion_blur and not animated:
        raise ParameterError("--motion-blur needs --loop or --transition.")
    flames = load_flames(args.file)
    indices = _chosen(args, len(flames), every=args.all or bool(output.transition))
    chosen = [flames[index] for index in indices]
    if suffix in SUFFIXES:
        save_flames(args.output, map(output.applied_to, chosen))
    elif animated:
        write_animation(args.output, chosen, output, args.backend)
    elif args.all or len(chosen) > 1:
        write_stills(args.output, dict(zip(indices, chosen, strict=True)), output, args.backend)
    else:
        write_picture(args.output, chosen, output, args.backend)


def _chosen(args: argparse.Namespace, count: int, *, every: bool) -> list[int]:
    for index in args.index or ():
        if not 0 <= index < count:
            held = (
                "one flame, with index 0" if count == 1 else f"{count} flames, with indices 0 to {count - 1}"
            )
            raise ParameterError(f"There is no flame {index}: {args.file.name} has {held}.")
    if args.index or every:
        return args.index or list(range(count))
    if count > 1:
        note(f"{args.file.name} has {count} flames, and the first is taken; see --index and --all.")
    return [0]
