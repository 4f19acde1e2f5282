"""`python run.py test`: lint, types and tests. Every check runs, even after one has failed."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack

from bootstrap import cuda, display, system
from bootstrap.console import SetupError, say
from bootstrap.environment import Environment
from skiagraph.cli.prerequisites import EMULATOR, TEST_TOOLS, VIRTUAL_DISPLAY, WINDOW, install_commands

_LINT = {
    "ruff check": ["-m", "ruff", "check", "."],
    "ruff format": ["-m", "ruff", "format", "--check", "."],
    "mypy": ["-m", "mypy", "-p", "skiagraph", "-p", "bootstrap", "-m", "run"],
    "import-linter": ["-c", "from importlinter.cli import lint_imports_command; lint_imports_command()"],
}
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
        checks = {**_LINT, "pytest": [*_PYTEST, *pytest_arguments]}
        if sys.platform == "linux" and not pytest_arguments:  # with some, the user has chosen the tests
            checks["emulated kernels"] = [*_PYTEST, "--emulate"]
        failed = [name for name, words in checks.items() if not _passes(environment, name, words, variables)]
    say(f"Failed: {', '.join(failed)}." if failed else "All checks passed.")
    return 1 if failed else 0


def _passes(environment: Environment, name: str, words: Sequence[str], variables: Mapping[str, str]) -> bool:
    say(f"== {name}")
    start = time.monotonic()
    path = os.pathsep.join([str(environment.python.parent), variables.get("PATH", os.defpath)])
    status = subprocess.call(
        [environment.python, *words], cwd=environment.root, env={**variables, "PATH": path}
    )
    say(f"== {name} {'failed' if status else 'passed'} in {time.monotonic() - start:.0f} s")
    return status == 0
