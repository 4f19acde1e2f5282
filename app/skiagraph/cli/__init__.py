"""The command line. A command is a module with `add_arguments(parser)` and `run(args)`."""

import argparse
import errno
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn, cast

from skiagraph import __version__
from skiagraph.cli.options import path
from skiagraph.cli.terminal import progress_bar, say, stoppable, warn
from skiagraph.core.collector import collect_rarely
from skiagraph.core.driver import start_in_background
from skiagraph.core.errors import SkiagraphError, SkiagraphWarning
from skiagraph.core.inputs import collecting_inputs, sparing
from skiagraph.core.progress import Cancelled
from skiagraph.jobs.workspaces import workspaces

_TOOLS = {
    "queue": "show, run or rearrange the render queue",
    "doctor": "check the GPU, the driver and OpenGL",
    "desktop": "add Skiagraph to the menu of applications",
    "bench": "measure speed",
    "completion": "print the code for completion in a shell",
}


def commands() -> dict[str, str]:
    """What each does, by name."""
    own = dict(pair for one in workspaces().values() for pair in ((one.command, one.summary), *one.tools))
    return {"info": "say what a file holds", **own, **_TOOLS}


def command_module(name: str) -> Any:
    for one in workspaces().values():
        if name == one.command or name in dict(one.tools):
            return one.part("command" if name == one.command else f"command_{name}")
    return import_module(f"skiagraph.cli.{name}")


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.allow_abbrev = False
        self._negative_number_matcher = re.compile(r"-\.?\d")  # also -1e-3 and -07:00 are values
        self.register("type", Path, path)

    def error(self, message: str) -> NoReturn:
        raise SkiagraphError(f"{message} (see `{self.prog} --help`)")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0, or 2 after one line on stderr for bad input."""
    if argv is None and "_ARGCOMPLETE" in os.environ:
        _complete()
    if argv is None:
        collect_rarely()
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # under pythonw, or closed by the caller
            setattr(sys, name, Path(os.devnull).open("w", errors="replace"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):  # as stderr does: a code page lacks some of our signs
        sys.stdout.reconfigure(errors="replace")
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", SkiagraphWarning)
            warn_once = cache(warn)
            warnings.showwarning = lambda message, *_, **__: warn_once(str(message))
            status = _run_command(*words) if words and words[0] in commands() else _open_window(words)
            sys.stdout.flush()
            return status
    except SkiagraphError as error:
        say(f"skiagraph: {error}")
        return 2
    except MemoryError:
        say("skiagraph: This job does not fit in the computer's memory.")
        return 2
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        gone = isinstance(error, BrokenPipeError)  # as under `| head`
        if not gone and error.errno != errno.ENOSPC:
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails too
        if not gone:
            say("skiagraph: The disk is full.")
        return 141 if gone else 2


def _run_command(name: str, *words: str) -> int:
    # Not at the top: it needs isal, and run.py imports this module before anything is installed.
    from skiagraph.files.inflating import head_start

    # Only the chosen command is imported, which keeps --help quick.
    summary = commands()[name]
    parser = _Parser(prog=f"skiagraph {name}", description=f"{summary[0].upper()}{summary[1:]}.")
    command = command_module(name)
    command.add_arguments(parser)
    args = parser.parse_intermixed_args(_undashed(words))
    if getattr(args, "backend", "cpu") != "cpu" and not getattr(args, "scheduler", None):
        start_in_background()
    with progress_bar() as progress, stoppable(progress) as signals, collecting_inputs() as inputs:
        try:
            with sparing(inputs), head_start(next(iter(getattr(args, "input", ())), "")):
                return command.run(args) or 0
        except (KeyboardInterrupt, Cancelled, Exception):
            if not signals:  # libraries wrap an interruption in errors of their own
                raise
            return 128 + signals[0]


def _undashed(words: Sequence[str]) -> list[str]:
    """After `--` a word with a dash names a file, but `parse_intermixed_args` takes it for an option."""
    end = words.index("--") + 1 if "--" in words else len(words)
    return [*words[:end], *(f"./{word}" if word.startswith("-") else word for word in words[end:])]


def _main_parser() -> _Parser:
    parser = _Parser(
        prog="skiagraph",
        usage="%(prog)s [FILE] [options]\n       %(prog)s COMMAND [options]",
        description="Without a command, open the window.",
        epilog="commands, each with its own --help:\n"
        + "\n".join(f"  {name:12}{summary}" for name, summary in commands().items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"skiagraph {__version__}")
    return parser


def _open_window(words: list[str]) -> int:
    if words and re.fullmatch("[A-Za-z]{1,20}", words[0]) and not Path(words[0]).exists():
        raise SkiagraphError(f"{words[0]} is neither a file nor a command: {', '.join(commands())}.")
    parser, command = _main_parser(), import_module("skiagraph.cli.window")
    command.add_arguments(parser)
    return command.run(parser.parse_args(words))


def _complete() -> None:
    """Answer the shell's question, and exit."""
    import argcomplete

    words = os.environ["COMP_LINE"][: int(os.environ["COMP_POINT"])].split(" ")
    name, parser = next(filter(None, words[1:-1]), ""), _main_parser()
    if name in commands():
        command_module(name).add_arguments(parser.add_subparsers().add_parser(name))
    else:
        import_module("skiagraph.cli.window").add_arguments(parser)

    files = argcomplete.FilesCompleter()

    def anything(prefix: str, action: argparse.Action, **_: Any) -> list[str]:
        if action.option_strings and action.metavar not in ("OUT", "FILE", "CSV", "G.json"):
            return []
        return [*(() if name else commands()), *files(prefix)]

    argcomplete.autocomplete(parser, always_complete_options=False, default_completer=cast(Any, anything))
