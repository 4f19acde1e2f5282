"""Bring the environment up to date, then hand over to the application or to the checks."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from bootstrap import checks, cuda, pycuda_build, system
from bootstrap.console import SetupError, say
from bootstrap.environment import Environment
from skiagraph.cli import commands
from skiagraph.cli.prerequisites import BASE, VENV, WINDOW
from skiagraph.cli.window import has_display

ROOT = Path(__file__).resolve().parent.parent


def main(words: list[str], root: Path = ROOT) -> int:
    # As an exception, so that pip and Xvfb are stopped on the way out.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        environment = Environment(root)
        if words == [pycuda_build.COMMAND]:
            getattr(os, "nice", int)(10)
            pycuda_build.build(environment)
            return 0
        with environment.locked():
            _set_up(environment, words)
            has_gpu = cuda.set_up(environment)
        if has_gpu and pycuda_build.is_due(environment):
            if words[:1] in (["setup"], ["test"]):
                pycuda_build.build(environment)
            elif not environment.is_locked("pycuda"):
                pycuda_build.start_in_background(environment)
        if words[:1] == ["test"]:
            return checks.run(environment, words[1:])
        if words[:1] == ["setup"]:
            return 1 if environment.recorded("cuda failure") or environment.recorded("pycuda failure") else 0
        return _launch(environment, words)
    except (SetupError, OSError) as error:
        say(f"run.py: {error}")
        return 2
    except KeyboardInterrupt:
        say("Stopped. Whatever was installed is kept for the next start.")
        return 130


def _set_up(environment: Environment, words: list[str]) -> None:
    testing = words[:1] == ["test"]
    if words[:1] == ["setup"]:
        if words[1:]:
            raise SetupError(
                "`setup` takes no arguments. It installs what is missing, and retries what failed."
            )
        environment.forget()
    if not environment.works():
        system.require([*VENV, *BASE], "Skiagraph's environment", environment.log)
        environment.create()
    if opens_window(words):
        system.require(WINDOW, "the window", environment.log)
    step = "development" if testing else "application"
    if environment.recorded(step) != environment.project_key:
        if testing:  # the pip that comes with Python 3.11 takes over twice as long to choose the versions
            environment.install("Updating pip", "pip>=26")
        environment.install(
            f"Installing Skiagraph and its {'test tools' if testing else 'libraries'} into .venv",
            "--editable",
            f"{environment.root}[{'dev' if testing else 'gis'}]",
            *(["--constraint", str(environment.lock_file)] if testing else []),
        )
        environment.record("application", environment.project_key)
        environment.record(step, environment.project_key)
    if testing:
        checks.set_up(environment)
    if opens_window(words):
        cuda.remind_of_failure(environment)


def opens_window(words: list[str]) -> bool:
    if (words and words[0] in (*commands(), "test", "setup")) or {"-h", "--help", "--version"} & set(words):
        return False
    return has_display()


def _launch(environment: Environment, words: list[str]) -> int:
    # -P keeps a stray numpy.py in the user's folder from being imported.
    command = [str(environment.python), "-P", "-m", "skiagraph", *words]
    if sys.platform != "win32":
        os.execv(command[0], command)
    signal.signal(signal.SIGINT, lambda *_: None)  # the application gets Ctrl-C too, and answers it
    return subprocess.call(command)
