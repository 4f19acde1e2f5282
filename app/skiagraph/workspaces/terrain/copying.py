"""A terrain layer as a command and as Python."""

from typing import Any

from skiagraph.core.params import specs
from skiagraph.core.render import MAIN
from skiagraph.jobs.copying.command import Command
from skiagraph.jobs.copying.python import Script
from skiagraph.jobs.copying.state import number
from skiagraph.terrain.model import Terrain, map_matrix
from skiagraph.terrain.params import TerrainParams


def _usual_year(params: TerrainParams) -> bool:
    return params.sums_days and params.whole_year and params.date.year == TerrainParams().date.year


def _explicit(params: TerrainParams, terrain: Terrain) -> TerrainParams:
    """With what only the window leaves unsaid, and without what only it shows."""
    if params.sums_days and params.whole_year:
        first, last = params.period
        days = (
            {"date": TerrainParams().date}
            if _usual_year(params)
            else {"date": first, "days": (last - first).days + 1, "whole_year": False}
        )
        params = params.replace(**days)
    if params.layer == "viewshed" and not (params.at or params.observers_file):
        row, column = params.surface(terrain).centre
        params = params.replace(at=[(map_matrix(terrain) @ (column, row, 1))[:2].tolist()])
    return params.replace(
        **{
            spec.name: None
            for spec in specs(TerrainParams).values()
            if spec.input and spec.only and not spec.only.test(params)
        }
    )


def _sun_or_days(params: TerrainParams) -> dict[str, Any]:
    """Commands and calls have no default for these."""
    names = ["date"] * (params.uses_clock and not _usual_year(params))
    if params.has_one_sun:
        names += ["hour"] if params.uses_clock else ["azimuth", "elevation"]
    return {name: getattr(params, name) for name in names}


def _has_table(params: TerrainParams) -> bool:
    return params.zones_file is not None and params.layer != "relief"


def command(draft: Command, terrain: Terrain) -> None:
    params, view = _explicit(draft.params, terrain), draft.view
    draft.params = params = params if view or _has_table(params) else params.replace(zones_file=None)
    draft.output = "terrain.png" if params.layer == "relief" else "terrain.tif"
    shown = params.replace(view_3d=bool(view and view.pane != MAIN)).changed(view=True)
    draft.options = {"layer": params.layer} | _sun_or_days(params) | shown
    for implied in ("sun_from", "whole_year", "view_3d"):
        draft.options.pop(implied, None)
    draft.words += [word for x, y in draft.options.pop("at", ()) for word in ("--at", number(x), number(y))]
    draft.packed.append("drawn")
    if view:
        draft.options["view"] = "map" if view.pane == MAIN else view.pane
    elif _has_table(params):
        draft.options["zone_table"] = "terrain-zones.csv"


def python(script: Script, params: TerrainParams, terrain: Terrain) -> None:
    params = _explicit(params if _has_table(params) else params.replace(zones_file=None), terrain)
    arguments, options = [script.load()], _sun_or_days(params) | script.options(params)
    implied = {"layer", "sun_from", "whole_year"}
    if params.has_one_sun and params.uses_clock:
        options = {"time": params.clock(terrain, params.hour)} | options
        implied |= {"date", "hour", "time_zone"}
    named = {name: value for name, value in options.items() if name not in implied}
    zones = named.pop("zones", None)
    script.call(f"{params.layer} = sg.terrain.{params.layer}", arguments, named)
    if zones:
        script.call("table = sg.terrain.roofs", [*arguments, zones], {"layer": params.layer} | named)
