"""What the rendering commands share: their input, output, view and batch options.

Until a command runs it imports no engine, so that help and completion are quick.
"""

import argparse
import textwrap
from collections.abc import Collection, Mapping
from pathlib import Path

from skiagraph.cli.catalogue import catalogue
from skiagraph.cli.inputs import add_inputs, add_reading
from skiagraph.cli.options import VIEW, add_backend, add_params, number, section, size
from skiagraph.jobs.paper import paper_named

_NAMES = """In a batch, OUT may hold {input}, {number} and swept names, as in 'out/{input}-{angle}.png'.
Without them files are numbered. A manifest beside them lets a rerun skip what is finished."""


def add_job(
    parser: argparse.ArgumentParser,
    workspace: str,
    what: str,
    help_text: str,
    examples: str,
    *,
    needs_output: bool = True,
) -> None:
    """`what` is the input's name in the usage."""
    formats = [*catalogue(workspace)["formats"], *catalogue(workspace)["movies"]]
    parser.usage = f"%(prog)s {what} -o OUT [options]"
    parser.epilog = f"examples:\n{textwrap.indent(textwrap.dedent(examples).strip(), '  ')}\n\n{_NAMES}"
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    help_text += "; or a project, or a PNG exported by the window, whose settings the options then change"
    parser.add_argument("input", nargs="*", default=[], metavar=what, help=help_text)
    help_text = f"the file to write; its suffix picks the format: {' '.join(formats)}"
    parser.add_argument("-o", "--output", type=Path, required=needs_output, metavar="OUT", help=help_text)
    parser.add_argument("--sample", action="store_true", help=f"the window's sample, in place of {what}")
    help_text = "the data for a project or picture, in place of its own; give it again for each tile or slice"
    parser.add_argument("--data", type=Path, action="append", metavar="FILE", help=help_text)
    add_backend(parser)
    parser.add_argument(
        "--packed", metavar="WORD", help="settings that have no option, from the window's Copy as command"
    )
    parser.set_defaults(parser=parser, views={}, view=None, view_size=None, dpi=None, marks=None, region=None)
    # For sweeps: options that cannot vary, other words with {fields}, and advice on a name that is no option.
    parser.set_defaults(unswept=(), templates=(), sweep_hint=lambda name: "")
    # And the names that the command itself gives a meaning, with a test for those that cannot be listed.
    parser.set_defaults(own_sweeps=tuple, is_own_sweep=lambda name: False, queue=False)
    # Outputs of the same jobs besides OUT, and the suffixes of tables that a batch joins into one.
    parser.set_defaults(further=(), joined=())
    parser.set_defaults(inputs_in=lambda path: [path])  # what a word of --each stands for


def add_options(
    parser: argparse.ArgumentParser,
    workspace: str,
    *,
    views: Mapping[str, str] | None = None,
    but: Collection[str] = (),
) -> None:
    """All that follows from the workspace's declarations. `views` are its panes, by their names in --view."""
    panes = catalogue(workspace)["panes"]
    views = dict(zip(panes, panes, strict=True)) if views is None else views
    if views:
        _add_view(parser, views)
    add_params(parser, workspace, but)
    _add_batches(parser)
    add_reading(parser, workspace)
    add_inputs(parser, workspace)
    # Help lists the sections as they were made, and a workspace's own matter more than those of all.
    parser._action_groups.sort(key=lambda group: str(group.title).startswith((VIEW, "batches", "reading")))


def _add_view(parser: argparse.ArgumentParser, views: Mapping[str, str]) -> None:
    add = section(parser, VIEW).add_argument
    which = {"choices": [*views]} if len(views) > 1 else {"action": "store_const", "const": next(iter(views))}
    add("--view", help="write that picture as an 8-bit PNG; a movie is always of a view", **which)
    help_text = "its largest size, in pixels or as a paper: A5 to A0, A4-portrait, Letter. Default: 1280x720."
    add("--view-size", type=size_or_paper, metavar="WxH", help=help_text)
    help_text = "for a print: the file records it, and the marks grow with it. Default: 300 for a paper."
    add("--dpi", type=number, metavar="N", help=help_text)
    add("--marks", action=argparse.BooleanOptionalAction, help="with its legends and captions. Default: on.")
    parser.set_defaults(views=views)


def size_or_paper(text: str) -> str | tuple[int, int]:
    try:
        return paper_named(text) or size(text)
    except argparse.ArgumentTypeError as error:
        raise argparse.ArgumentTypeError(f"{error}, or a paper, such as A3") from None


def _add_batches(parser: argparse.ArgumentParser) -> None:
    add = section(parser, "batches").add_argument
    add(
        "--sweep",
        action="append",
        metavar="NAME=VALUES",
        help="vary an option over A,B,C or FIRST..LAST:STEP; several sweeps give every combination",
    )
    add("--table", type=Path, metavar="CSV", help="one output for each row; the header names options")
    add("--each", type=Path, nargs="+", action="extend", metavar="FILE", help="do the same for each input")
    add("--force", action="store_true", help="also redo outputs that are finished")
    add(
        "--scheduler",
        metavar="ADDRESS",
        help="run on this Dask scheduler, or with `local` on all of this machine's GPUs",
    )
