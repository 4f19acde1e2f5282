"""Walk the manual's tutorials in the real window by mouse, check what they give, and take their pictures.

A journey is a module of this folder with a function `walk(user)`, and its name in JOURNEYS.
"""

import argparse
import sys
import tempfile
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).parents[2]
JOURNEYS = ("overview", "drr", "filters", "terrain", "flame", "recon")
sys.path += [str(ROOT / "tests"), str(ROOT / "examples")]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python docs/journeys", description=__doc__)
    parser.add_argument(
        "journeys", nargs="*", metavar="JOURNEY", help=f"of {', '.join(JOURNEYS)}; by default all"
    )
    parser.add_argument("--backend", choices=["auto", "cuda", "cpu"], default="auto")
    parser.add_argument(
        "-o", "--output", type=Path, default=ROOT / "docs" / "pictures", help="for the pictures"
    )
    parser.add_argument("--every-step", action="store_true", help="also take a picture after each step")
    args = parser.parse_args()
    if unknown := set(args.journeys) - set(JOURNEYS):
        parser.error(f"there is no journey {', '.join(unknown)}")
    from walker import walking

    args.output.mkdir(parents=True, exist_ok=True)
    for name in args.journeys or JOURNEYS:
        with (
            tempfile.TemporaryDirectory() as files,
            walking(name, args.backend, Path(files), args.output, args.every_step) as user,
        ):
            import_module(name).walk(user)


main()
