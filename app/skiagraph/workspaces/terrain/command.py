"""`skiagraph shadow`: one terrain layer, to a file."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skiagraph.cli.catalogue import catalogue
from skiagraph.cli.options import VIEW, flag, given, number, section
from skiagraph.cli.rendering import add_job, add_options
from skiagraph.core.errors import ParameterError, note

if TYPE_CHECKING:
    from skiagraph.cli.planning import Invocation
    from skiagraph.terrain.params import TerrainParams

_EXAMPLES = """
    skiagraph shadow alps.tif -o metres.tif --azimuth 135 --elevation 20
    skiagraph shadow alps.tif -o hours.tif --layer sun_hours --date 2025-12-21
    skiagraph shadow town.tif -o kwh.tif --layer irradiation --weather site.epw
    skiagraph shadow town.tif -o roofs.gpkg --layer irradiation --weather site.epw --zones roofs.geojson
    skiagraph shadow town.tif -o lost.tif --layer hours_lost --buildings plan.geojson
    skiagraph shadow alps.tif -o seen.tif --layer viewshed --at 405000 5096000
    skiagraph shadow alps.tif -o day.mp4 --view 3D --date 2025-12-21 --sweep hour=8..16:0.05
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job(parser, "terrain", "DEM", "an elevation model, or its tiles", _EXAMPLES)
    parser.add_argument(
        "--layer",
        choices=catalogue("terrain")["options"]["layer"]["choices"],
        help="what to write. Default: shadow_height; relief in a picture; irradiation with weather or zones.",
    )
    add = section(parser, "one sun, for shadow_height, lit and relief").add_argument
    add("--azimuth", type=number, metavar="DEG", help="clockwise from the grid's north")
    add("--elevation", type=number, metavar="DEG", help="above the horizon, at the map's centre")
    add("--time", metavar="ISO8601", help="instead of the angles: 2025-12-21T14:30, or with +01:00")
    add("--hour", type=number, metavar="H", help="or the clock's time on the --date: 14.5")
    add = section(parser, "days").add_argument
    add(
        "--date",
        metavar="YYYY-MM-DD",
        help="the day of --hour, or the first of a sum. Default: a whole year.",
    )
    add("--monthly", action="store_true", default=None, help="write a band for each month")
    add(
        "--time-zone", metavar="ZONE", help="Europe/Zurich, +01:00 or solar. Default: the place's civil time."
    )
    help_text = "where an observer of the viewshed stands, in the map's coordinates; give it again for more"
    parser.add_argument("--at", type=number, nargs=2, action="append", metavar=("X", "Y"), help=help_text)
    help_text = "also write the table of --zones: .csv, .geojson, .gpkg or .shp; give it again for another"
    section(parser, "roofs").add_argument(
        "--zone-table", type=Path, action="append", metavar="OUT", help=help_text
    )
    add_options(
        parser, "terrain", views={"map": "main", "3D": "3D"}, but=["sun_from", "whole_year", "view_3d"]
    )
    parser.set_defaults(unswept=["zone_table"])
    section(parser, VIEW).add_argument(
        "--region",
        type=number,
        nargs=4,
        metavar=("LEFT", "TOP", "WIDTH", "HEIGHT"),
        help="the part to show, in metres from the north-west corner",
    )


def run(args: argparse.Namespace) -> None:
    from skiagraph.cli.running import run_jobs
    from skiagraph.core.files import output_suffix
    from skiagraph.terrain.features.save import FORMATS

    for path in args.zone_table or ():
        if args.sweep or args.table or args.each or args.view:
            raise ParameterError("A batch or a view takes no --zone-table. Name the table as OUT instead.")
        output_suffix(path, FORMATS)
    run_jobs(args, "terrain", _settings, args.zone_table or ())


def _settings(call: "Invocation") -> "TerrainParams":
    from skiagraph.terrain.features.save import FORMATS
    from skiagraph.terrain.params import TerrainParams
    from skiagraph.workspaces.terrain.exporter import WithTables

    args = call.args
    options = call.options(always=["scale_top", "opacity"]) | given(
        args, ["date", "time_zone", "hour", "monthly", "at"]
    )
    layer = "relief" if call.viewing or call.suffix == ".png" else "shadow_height"
    usual = {
        "layer": "irradiation"
        if args.weather_file or args.zones_file
        else "viewshed"
        if args.at or args.observers_file
        else layer
    }
    dated = {"whole_year": False} if args.date else {}
    params = TerrainParams.create(
        **usual | dict(call.saved) | options | dated | {"view_3d": args.view == "3D"}
    )
    if params.has_one_sun:
        params = params.replace(**_sun(args, saved="sun_from" in call.saved))
    elif args.time:
        raise ParameterError("--time has no effect without a layer of one sun.")
    if params.sums_days and params.whole_year and "days" in options:
        raise ParameterError("--days needs the --date of the first.")
    params.check_effect(options, flag)
    if params.layer == "viewshed" and not (params.at or params.observers_file or call.saved):
        raise ParameterError("--layer viewshed needs an observer: give --at X Y, or --observers FILE.")
    if args.zones_file and call.viewing:
        note("--zones has no effect on a view.")
    elif args.zones_file and not (args.zone_table or call.suffix in FORMATS):
        raise ParameterError("--zones needs a table to write: give --zone-table OUT.csv.")
    return (
        WithTables.create(**dict(params), zone_table=map(str, args.zone_table)) if args.zone_table else params
    )


def _sun(args: argparse.Namespace, *, saved: bool) -> dict[str, Any]:
    """A project's sun may be changed in part. Otherwise it must be given whole."""
    from skiagraph.terrain.params import sun_given

    angles, clock = given(args, ("azimuth", "elevation")), given(args, ("hour", "date", "time_zone"))
    zone = clock.pop("time_zone", "") if args.time else ""
    if clock and (angles or args.time):
        raise ParameterError(f"{flag(next(iter(clock)))} means nothing beside the sun's angles or a --time.")
    if clock and not (saved or {"hour", "date"} <= clock.keys()):
        raise ParameterError("Give the sun's --date and its --hour, or else a --time.")
    if clock:
        return {"sun_from": "time", **clock}
    if saved and not args.time:
        return {"sun_from": "angles", **angles} if angles else {}
    return sun_given(args.azimuth, args.elevation, args.time, zone)
