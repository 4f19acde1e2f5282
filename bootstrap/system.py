"""Installing the system's packages: at once as root, after asking at a terminal, and otherwise never."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from bootstrap import console
from skiagraph.cli.prerequisites import Need, cure, install_commands, is_root, missing


def require(needs: Iterable[Need], purpose: str, log: Path) -> None:
    """Return with all of `needs` present, or raise with the command that installs them."""
    absent = missing(needs)
    if not absent:
        return
    commands = install_commands(absent)
    failure = ""
    if commands and (is_root() or _user_agrees(absent, purpose)):
        sudo = [] if is_root() else ["sudo", "env", "DEBIAN_FRONTEND=noninteractive"]
        variables = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
        # One stale source fails the refresh of the lists, and the install may work all the same.
        for command in commands:
            title = (
                "Refreshing package lists" if command is not commands[-1] else "Installing system packages"
            )
            try:
                console.run(f"{title} for {purpose}", [*sudo, *command], log, variables)
            except console.SetupError as error:
                failure = f"{error}\n"
    if absent := missing(absent):
        raise console.SetupError(f"{failure}{_lack(absent, purpose)} To cure it:\n  {cure(absent)}")


def _lack(absent: list[Need], purpose: str) -> str:
    return f"This system lacks {', '.join(need.name for need in absent)}, for {purpose}."


def _user_agrees(absent: list[Need], purpose: str) -> bool:
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty() and shutil.which("sudo")):
        return False
    print(
        f"{_lack(absent, purpose)}\n  {cure(absent)}\nRun that now? [Y/n] ",
        end="",
        file=sys.stderr,
        flush=True,
    )
    answer = sys.stdin.readline()
    if not answer or answer.strip().lower() not in ("", "y", "yes"):
        return False
    return (
        subprocess.run(["sudo", "-v"]).returncode == 0
    )  # the password, before progress draws over its prompt
