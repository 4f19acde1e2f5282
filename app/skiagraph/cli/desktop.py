"""`skiagraph desktop`: an entry in the Linux desktop's menu of applications."""

import argparse
import re
import sys
from pathlib import Path

import platformdirs

from skiagraph.core.errors import FileError, SkiagraphError
from skiagraph.core.files import replacing
from skiagraph.core.folders import resource


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--remove", action="store_true", help="take the entry out again")


def run(args: argparse.Namespace) -> None:
    if sys.platform in ("win32", "darwin"):
        raise SkiagraphError(
            f'Menu entries are made only on Linux. Here, make a shortcut to: "{sys.executable}" -m skiagraph'
        )
    path = Path(platformdirs.user_data_dir(), "applications", "skiagraph.desktop")
    try:
        if args.remove:
            path.unlink(missing_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as scratch:
                scratch.write_text(_entry(), "utf-8")
    except OSError as error:
        raise FileError(f"{path} cannot be changed: {error.strerror}.") from error
    print("Removed" if args.remove else "Wrote", path)


def _entry() -> str:
    python = re.sub(r'(["`$\\])', r"\\\1", sys.executable).replace("%", "%%")
    fields = {
        "Type": "Application",
        "Name": "Skiagraph",
        "Comment": "Radiographs, 3D filters, terrain shadows and fractal flames",
        "Exec": f'"{python}" -P -m skiagraph %F',
        "Icon": str(resource("icons", "skiagraph.svg")),
        "Categories": "Graphics;Science;",
        "StartupWMClass": "Skiagraph",
    }
    lines = (f"{key}={value}".replace("\\", r"\\").replace("\n", r"\n") for key, value in fields.items())
    return "\n".join(["[Desktop Entry]", *lines, ""])
