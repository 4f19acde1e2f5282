"""`skiagraph shadow`: one terrain layer, to a file."""

import argparse
from typing import get_args

from skiagraph.cli.inputs import add_terrain, terrain_from
from skiagraph.cli.options import add_backend, add_output, add_params, given_params
from skiagraph.core.errors import ParameterError
from skiagraph.core.files import output_suffix
from skiagraph.device import choose_backend
from skiagraph.terrain.export import FORMATS, save_layer
from skiagraph.terrain.params import Layer, TerrainParams, sun_given

_SUN = {"azimuth", "elevation", "time"}
_PERIOD = {"date", "days", "step_minutes", "time_zone"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_terrain(parser)
    add_output(parser, FORMATS)
    parser.add_argument(
        "--layer", choices=get_args(Layer), help="what to write (default: shadow_height, or relief in a PNG)"
    )
    one = parser.add_argument_group("one sun, for shadow_height, lit and relief")
    one.add_argument("--azimuth", type=float, metavar="DEG", help="clockwise from the grid's north")
    one.add_argument("--elevation", type=float, metavar="DEG", help="above the horizon")
    one.add_argument("--time", metavar="ISO8601", help="instead of the angles: 2025-12-21T14:30+01:00")
    parser.add_argument("--date", metavar="YYYY-MM-DD", help="the first day of sun_hours or irradiation")
    add_params(parser, TerrainParams, ["days", "step_minutes", "time_zone"])
    earth = ["latitude", "longitude", "curvature", "refraction", "radius_km"]
    add_params(parser, TerrainParams, ["above", "soft", "scale_top", "method", *earth])
    add_backend(parser)


def run(args: argparse.Namespace) -> None:
    picture = output_suffix(args.output, FORMATS) == ".png"
    given = {"layer": "relief" if picture else "shadow_height"} | given_params(args, TerrainParams)
    params = TerrainParams.create(**given)
    idle = set() if params.sums_days else set(_PERIOD)
    if params.has_one_sun:
        params = params.replace(**sun_given(args.azimuth, args.elevation, args.time))
    else:
        idle |= _SUN
    if not params.has_height:
        idle.add("above")
    for name in sorted(idle):
        if getattr(args, name, None) is not None:
            raise ParameterError(f"--{name.replace('_', '-')} means nothing for --layer {params.layer}.")
    if params.sums_days and not args.date:
        raise ParameterError(f"--layer {params.layer} needs a --date, such as 2025-12-21.")
    backend = choose_backend(args.backend)
    save_layer(args.output, terrain_from(args), params, backend)
