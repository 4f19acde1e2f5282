"""`skiagraph horizon`: the horizon of one place, for solar planning."""

import argparse
from pathlib import Path

from skiagraph.cli.inputs import add_inputs, add_reading, reading_options
from skiagraph.cli.options import given, number

_INPUTS = "surroundings", "buildings"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s DEM --at X Y -o OUT [options]"
    parser.epilog = "Azimuths are clockwise from true north, and all angles are in degrees."
    add = parser.add_argument
    add("input", nargs="+", metavar="DEM", help="an elevation model, or its tiles")
    help_text = "the file to write: a .csv table, a .txt for PVGIS or a .hor for PVsyst"
    add("-o", "--output", type=Path, required=True, metavar="OUT", help=help_text)
    add("--form", choices=["csv", "pvgis", "pvsyst"], help="the form, if the suffix is not to pick it")
    place = parser.add_mutually_exclusive_group(required=True).add_argument
    place("--at", type=number, nargs=2, metavar=("X", "Y"), help="the place, in the map's coordinates")
    place(
        "--at-degrees", type=number, nargs=2, metavar=("LAT", "LON"), help="or by its latitude and longitude"
    )
    add("--above", type=number, metavar="M", help="the eye's height over the ground. Default: 0.")
    add("--curvature", action=argparse.BooleanOptionalAction, help="Default: on for a map with a place.")
    add("--latitude", type=number, metavar="DEG", help="of the map's centre, if the file does not tell")
    add("--longitude", type=number, metavar="DEG", help="likewise")
    add_reading(parser, "terrain")
    add_inputs(parser, "terrain", _INPUTS)


def run(args: argparse.Namespace) -> None:
    from skiagraph.cli.running import check_writable
    from skiagraph.jobs.inputs import load_inputs
    from skiagraph.jobs.opening import open_file
    from skiagraph.terrain import horizon
    from skiagraph.terrain.kind import KIND
    from skiagraph.terrain.params import TerrainParams
    from skiagraph.terrain.profile import coordinates_of

    check_writable(args.output)
    terrain = open_file([*map(Path, args.input)], kind=KIND, **reading_options(args)).data
    options = given(args, ["above", "curvature", "latitude", "longitude"])
    files = given(args, (f"{name}_file" for name in _INPUTS))
    reading = {f"{name}_options": reading_options(args, of=name) for name in _INPUTS}
    options |= load_inputs(TerrainParams.create(**files, **reading))
    horizon(terrain, args.at or coordinates_of(terrain, *args.at_degrees), **options).save(
        args.output, args.form
    )
