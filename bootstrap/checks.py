"""`python run.py test`: lint, types and tests. Every check runs, even after one has failed."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import IO

from bootstrap import cuda, display, system
from bootstrap.console import SetupError, say
from bootstrap.environment import Environment
from skiagraph.cli.prerequisites import EMULATOR, TEST_TOOLS, VIRTUAL_DISPLAY, WINDOW, install_commands

_LINT = {
    "ruff check": ["-m", "ruff", "check", "."],
    "ruff format": ["-m", "ruff", "format", "--check", "."],
    "import-linter": ["-c", "from importlinter.cli import lint_imports_command; lint_imports_command()"],
}
_MYPY = ["-m", "mypy", "-p", "skiagraph", "-p", "bootstrap", "-m", "run"]
_PYTEST = ["-m", "pytest", "-n", "auto", "--maxprocesses", "8", "--dist", "loadgroup"]


def set_up(environment: Environment) -> None:
    """What the tests need besides the `dev` extra."""
    system.require(
        [*WINDOW, *(VIRTUAL_DISPLAY if display.needs_xvfb() else ())], "the tests", environment.log
    )
    system.require(EMULATOR, "running CUDA kernels without a GPU", environment.log)
    tools = [tool for tool in TEST_TOOLS if install_commands([tool])]
    offer = repr([tool.name for tool in tools])
    if environment.recorded("test tools") != offer:
        try:
            system.require(tools, "a few optional tests", environment.log)
        except SetupError as error:
            say(str(error))
        environment.record("test tools", offer)
    if cuda.has_wheels():
        cuda.install_compiler(environment)


def run(environment: Environment, pytest_arguments: Sequence[str]) -> int:
    with ExitStack() as stack:
        variables = dict(os.environ)
        if display.needs_xvfb():
            variables = display.window_variables(stack.enter_context(display.xvfb(environment.log)))
        # These turn skips into failures: a green run has driven the window and compiled the kernels.
        variables["SKIAGRAPH_REQUIRE_WINDOW"] = "1"
        if cuda.has_wheels():
            variables["SKIAGRAPH_REQUIRE_NVRTC"] = "1"
        path = [str(environment.python.parent), variables.get("PATH", os.defpath)]
        variables["PATH"] = os.pathsep.join(path)
        # Each of these needs one core. They use what pytest's workers leave idle, and report last.
        beside = {"mypy": _MYPY}
        if sys.platform == "linux" and not pytest_arguments:  # with some, the user has chosen the tests
            beside["emulated kernels"] = ["-m", "pytest", "--emulate"]
        outputs = {name: stack.enter_context(tempfile.TemporaryFile()) for name in beside}
        running = {
            name: stack.enter_context(_started(environment, words, variables, outputs[name]))
            for name, words in beside.items()
        }
        failed = []
        for name, words in {**_LINT, "pytest": [*_PYTEST, *pytest_arguments], **beside}.items():
            say(f"== {name}")
            process = running.get(name) or stack.enter_context(_started(environment, words, variables))
            if process.wait():
                failed.append(name)
            if output := outputs.get(name):
                output.seek(0)
                sys.stdout.buffer.write(output.read())
                sys.stdout.flush()
            say(f"== {name} {'failed' if name in failed else 'passed'}")
    say(f"Failed: {', '.join(failed)}." if failed else "All checks passed.")
    return 1 if failed else 0


@contextmanager
def _started(
    environment: Environment,
    words: Sequence[str],
    variables: Mapping[str, str],
    output: IO[bytes] | None = None,
) -> Iterator[subprocess.Popen[bytes]]:
    command = [str(environment.python), *words]
    with subprocess.Popen(
        command, cwd=environment.root, env=variables, stdout=output, stderr=output
    ) as check:
        try:
            yield check
        finally:
            check.kill()
