"""What pip cannot install: Linux's own packages, how to tell that one is missing, and the command for it.

`run.py` imports this before there is an environment, so it uses the standard library alone.
"""

import ctypes
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

_INSTALL = {
    "apt-get": [["apt-get", "update"], ["apt-get", "install", "-y", "--no-install-recommends"]],
    "dnf": [["dnf", "install", "-y"]],
    "pacman": [["pacman", "-S", "--needed", "--noconfirm"]],
    "zypper": [["zypper", "--non-interactive", "install"]],
}
_MSVC = "Microsoft.VisualStudio.Component.VC.Tools.x86.x64"
_INSTALL_MSVC = (
    "winget install Microsoft.VisualStudio.2022.BuildTools --override "
    '"--wait --passive --add Microsoft.VisualStudio.Workload.VCTools --includeRecommended"'
)


@dataclass(frozen=True)
class Need:
    name: str
    present: Callable[[], object]
    packages: dict[str, str]
    """By package manager. An empty string means that the distribution has none."""


def _need(name: str, present: Callable[[], object], *packages: str) -> Need:
    return Need(name, present, dict(zip(_INSTALL, packages, strict=True)))


def _loads(soname: str) -> bool:
    try:
        ctypes.CDLL(soname)
    except OSError:
        return False
    return True


def _library(soname: str, apt: str, pacman: str) -> Need:
    # RPM packages can be asked for by a library that they hold.
    provides = f"{soname}()(64bit)"
    return _need(soname, lambda: _loads(soname), apt, provides, pacman, provides)


def _program(name: str, *packages: str) -> Need:
    return _need(name, lambda: shutil.which(name), *packages)


def compiler() -> list[str]:
    """The command of the C++ compiler that pip's builds use."""
    return shlex.split(os.environ.get("CXX") or sysconfig.get_config_var("CXX") or "g++")


_PYTHON = "{}.{}".format(*sys.version_info)
_SUSE_PYTHON = "python" + _PYTHON.replace(".", "")
_MESA = (
    "libglx-mesa0 libgl1-mesa-dri",
    "mesa-libGL mesa-dri-drivers",
    "mesa",
    "Mesa-libGL1 Mesa-dri",
)

# Beyond Python itself, for the wheels that read files.
BASE = (
    _library("libstdc++.so.6", "libstdc++6", "gcc-libs"),
    _library("libexpat.so.1", "libexpat1", "expat"),
)
VENV = (
    _need("Python's venv", lambda: find_spec("ensurepip"), f"python{_PYTHON}-venv", "", "", _SUSE_PYTHON),
)
# What PyQt6's wheels link against, with their xcb platform.
WINDOW = (
    _library("libGL.so.1", "libgl1", "libglvnd"),
    _library("libEGL.so.1", "libegl1", "libglvnd"),
    _library("libdbus-1.so.3", "libdbus-1-3", "dbus"),
    _library("libfontconfig.so.1", "libfontconfig1", "fontconfig ttf-dejavu"),
    _library("libgthread-2.0.so.0", "libglib2.0-0", "glib2"),
    _library("libzstd.so.1", "libzstd1", "zstd"),
    _library("libX11-xcb.so.1", "libx11-xcb1", "libx11"),
    _library("libxkbcommon-x11.so.0", "libxkbcommon-x11-0", "libxkbcommon-x11"),
    _library("libxcb-cursor.so.0", "libxcb-cursor0", "xcb-util-cursor"),
    _library("libxcb-glx.so.0", "libxcb-glx0", "libxcb"),
    _library("libxcb-icccm.so.4", "libxcb-icccm4", "xcb-util-wm"),
    _library("libxcb-keysyms.so.1", "libxcb-keysyms1", "xcb-util-keysyms"),
    _library("libxcb-randr.so.0", "libxcb-randr0", "libxcb"),
    _library("libxcb-shape.so.0", "libxcb-shape0", "libxcb"),
    _library("libxcb-sync.so.1", "libxcb-sync1", "libxcb"),
    _library("libxcb-xfixes.so.0", "libxcb-xfixes0", "libxcb"),
    _need("an OpenGL driver", lambda: _loads("libGLX_nvidia.so.0") or _loads("libGLX_mesa.so.0"), *_MESA),
)
VIRTUAL_DISPLAY = (
    _program("Xvfb", "xvfb", "xorg-x11-server-Xvfb", "xorg-server-xvfb", "xorg-x11-server-Xvfb"),
    _need("Mesa", lambda: _loads("libGLX_mesa.so.0"), *_MESA),
)
# Tests that use one of these skip without it.
TEST_TOOLS = (
    _program("xdotool", "xdotool", "xdotool", "xdotool", "xdotool"),
    _program("dciodvfy", "dicom3tools", "", "", ""),
    _program("flam3-render", "flam3-utils", "flam3", "", ""),
)
EMULATOR = (_program("g++", "g++", "gcc-c++", "gcc", "gcc-c++"),)
PYCUDA_BUILD = (
    _need("a C++ compiler", lambda: shutil.which(compiler()[0]), "g++", "gcc-c++", "gcc", "gcc-c++"),
    _need(
        "Python.h",
        lambda: Path(sysconfig.get_path("include"), "Python.h").is_file(),
        f"python{_PYTHON}-dev",
        f"python{_PYTHON}-devel",
        "python",
        f"{_SUSE_PYTHON}-devel",
    ),
)


def missing(needs: Iterable[Need]) -> list[Need]:
    """On Windows and macOS, the wheels and the system hold all of these."""
    return [need for need in needs if not need.present()] if sys.platform == "linux" else []


def why_no_pycuda_build() -> tuple[str, str] | None:
    """What this computer lacks for building PyCUDA, and the line that installs it."""
    if absent := missing(PYCUDA_BUILD):
        return " and ".join(need.name for need in absent), cure(absent)
    if sys.platform == "win32" and not _has_msvc():
        return "Microsoft's C++ compiler", _INSTALL_MSVC
    return None


def _has_msvc() -> bool:
    finder = Path(os.environ.get("PROGRAMFILES(X86)", ""), "Microsoft Visual Studio/Installer/vswhere.exe")
    query = [str(finder), "-products", "*", "-requires", _MSVC, "-property", "installationPath"]
    return bool(
        shutil.which("cl") or (finder.is_file() and subprocess.run(query, capture_output=True).stdout)
    )


def is_root() -> bool:
    return hasattr(os, "geteuid") and os.geteuid() == 0


def install_commands(needs: Iterable[Need]) -> list[list[str]]:
    """What to run as root. Empty if this system's package manager is unknown, or has none of them."""
    manager = next(filter(shutil.which, _INSTALL), None)
    if manager is None:
        return []
    packages = dict.fromkeys(name for need in needs for name in need.packages[manager].split())
    *before, install = _INSTALL[manager]
    return [*before, [*install, *packages]] if packages else []


def cure(needs: list[Need]) -> str:
    """The line for the user to type, or else what to look for."""
    sudo = [] if is_root() else ["sudo"]
    line = " && ".join(shlex.join([*sudo, *command]) for command in install_commands(needs))
    return line or f"install {', '.join(need.name for need in needs)} with your system's package manager"
