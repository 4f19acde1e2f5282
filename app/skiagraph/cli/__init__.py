"""The command line. A command is a module here with `add_arguments(parser)` and `run(args)`."""

import argparse
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from skiagraph import __version__
from skiagraph.cli.terminal import progress_bar, warn
from skiagraph.core.errors import SkiagraphError, SkiagraphWarning

COMMANDS = {
    "info": "say what a file holds",
    "drr": "project a volume to a radiograph",
    "filter": "run 3D filters on a volume",
    "shadow": "cast the sun's shadows on an elevation model",
    "flame": "render a fractal flame",
    "doctor": "check the GPU, the driver and OpenGL",
    "desktop": "add Skiagraph to the menu of applications",
    "bench": "measure speed",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SkiagraphError(f"{message} (see `{self.prog} --help`)")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0, or 2 after one line on stderr for bad input."""
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", SkiagraphWarning)
            warnings.showwarning = lambda message, *_, **__: warn(str(message))
            return _run(words)
    except SkiagraphError as error:
        print("skiagraph:", " ".join(str(error).splitlines()), file=sys.stderr)
        return 2
    except MemoryError:
        print("skiagraph: This job does not fit in the computer's memory.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _run(words: list[str]) -> int:
    # Only the chosen command is imported, which keeps --help quick.
    if words and words[0] in COMMANDS:
        name = words[0]
        parser = _Parser(prog=f"skiagraph {name}", description=f"{COMMANDS[name]}.", allow_abbrev=False)
        command = import_module(f"skiagraph.cli.{name}")
        command.add_arguments(parser)
        args = parser.parse_intermixed_args(words[1:])
        with progress_bar():
            return command.run(args) or 0
    parser = _Parser(
        prog="skiagraph",
        usage="%(prog)s [FILE] [options]\n       %(prog)s COMMAND [options]",
        description="Without a command, open the window.",
        epilog="commands, each with its own --help:\n"
        + "\n".join(f"  {name:8}{summary}" for name, summary in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"skiagraph {__version__}")
    command = import_module("skiagraph.cli.window")
    command.add_arguments(parser)
    return command.run(parser.parse_args(words))
