"""Against stand-ins for the package managers and for sudo."""

import io
import sys

import pytest

from bootstrap import system
from bootstrap.console import SetupError
from skiagraph.cli import prerequisites
from skiagraph.cli.prerequisites import VIRTUAL_DISPLAY, WINDOW, cure

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux needs system packages")
XVFB = VIRTUAL_DISPLAY[:1]


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Adds a script to an otherwise empty PATH, of a user who is not root."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(prerequisites.os, "geteuid", lambda: 1000)

    def add(name, script=""):
        (tmp_path / name).write_text(f"#!/bin/sh\nPATH=$PATH:/usr/bin:/bin\n{script}\n")
        (tmp_path / name).chmod(0o755)

    return add


@pytest.fixture
def apt(program, tmp_path):
    """Installs an Xvfb, after a refresh that fails."""
    program("apt-get", f'[ "$1" = install ] && cp "$0" "{tmp_path}/Xvfb"')
    program("sudo", '[ "$1" = -v ] || exec "$@"')
    return tmp_path / "Xvfb"


@pytest.mark.parametrize(
    ("manager", "line"),
    [
        ("apt-get", "sudo apt-get update && sudo apt-get install -y --no-install-recommends libgl1 xvfb"),
        ("dnf", "sudo dnf install -y 'libGL.so.1()(64bit)' xorg-x11-server-Xvfb"),
        ("pacman", "sudo pacman -S --needed --noconfirm libglvnd xorg-server-xvfb"),
        ("zypper", "sudo zypper --non-interactive install 'libGL.so.1()(64bit)' xorg-x11-server-Xvfb"),
        ("other", "install libGL.so.1, Xvfb with your system's package manager"),
    ],
)
def test_cure_is_a_line_to_paste(program, manager, line):
    program(manager)
    assert cure([WINDOW[0], *XVFB]) == line


def test_root_installs_without_asking(apt, monkeypatch, tmp_path):
    monkeypatch.setattr(prerequisites.os, "geteuid", lambda: 0)
    system.require(XVFB, "the tests", tmp_path / "log")
    assert apt.exists()


def test_user_who_agrees_installs_with_sudo(apt, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "stdin", Terminal("y\n"))
    monkeypatch.setattr(sys, "stderr", Terminal())
    system.require(XVFB, "the tests", tmp_path / "log")
    assert apt.exists() and "Run that now?" in sys.stderr.getvalue()


@pytest.mark.parametrize(
    "stdin", [Terminal("n\n"), Terminal(""), io.StringIO("y\n")], ids=["no", "eof", "pipe"]
)
def test_without_consent_only_the_command_is_given(apt, monkeypatch, tmp_path, stdin):
    monkeypatch.setattr(sys, "stdin", stdin)
    monkeypatch.setattr(sys, "stderr", Terminal())
    with pytest.raises(SetupError, match=r"sudo apt-get install .* xvfb$"):
        system.require(XVFB, "the tests", tmp_path / "log")
    assert not apt.exists()
