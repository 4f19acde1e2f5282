"""A scan's views about its axis, and where that lies in the pictures: as given, or else as found."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from skiagraph.core.errors import ParameterError, note
from skiagraph.recon import geometry
from skiagraph.recon.geometry import Axis
from skiagraph.recon.params import ReconParams
from skiagraph.recon.scan import Orbit, Scan
from skiagraph.recon.survey import survey_of
from skiagraph.xray.rays import Views


@dataclass(frozen=True)
class Alignment:
    """Those of `ReconParams`, as they are used."""

    centre: float
    tilt: float
    axis: str
    sense: str
    found: tuple[str, ...]
    """Which of them the pictures gave."""
    automatic_centre: float | None


def found_in(facts: Mapping[str, Any]) -> str:
    """A sentence on those of a plan's facts that were found, if any were."""
    texts = {"centre": "centre {:.2f} px", "tilt": "tilt {:.2f}°", "axis": "{} axis", "sense": "{} sense"}
    found = [text.format(facts[name]) for name, text in texts.items() if name in facts.get("found", ())]
    found += [f"white level {facts['white']:.5g}"] if "white" in facts.get("found", ()) else []
    return f"Found in the pictures: {', '.join(found)}." if found else ""


def aligned(scan: Scan, params: ReconParams) -> tuple[Views, Axis, Alignment]:
    views, axis, alignment = (_on_orbit if isinstance(scan.geometry, Orbit) else _as_given)(scan, params)
    if params.centre is not None and axis.circular and not -0.5 <= params.centre <= views.columns - 0.5:
        raise ParameterError(
            f"centre cannot be {params.centre:g}: the pictures are {views.columns:,} pixels wide."
        )
    if axis.circular:
        views = geometry.realigned(views, alignment.centre, alignment.tilt)
    elif params.centre is not None or params.tilt is not None:
        raise ParameterError("These views do not turn about one axis, so they have no centre or tilt to set.")
    elif not params.iterates:
        raise ParameterError(
            "Filtered back-projection needs views that turn about one axis, and these do not. "
            "The methods sirt, cgls and tv take any views."
        )
    return views, axis, alignment


def _on_orbit(scan: Scan, params: ReconParams) -> tuple[Views, Axis, Alignment]:
    orbit, survey = scan.geometry, survey_of(scan)
    assert isinstance(orbit, Orbit)
    seeks_axis = params.axis == "auto" and not orbit.upright
    across = survey.is_horizontal if seeks_axis else params.axis == "horizontal"
    rows, columns = scan.shape[:0:-1] if across else scan.shape[1:]
    given = {
        "centre": params.centre,
        "tilt": params.tilt,
        "sense": None if params.sense == "auto" else params.sense,
    }
    found: dict[str, Any] = {}
    seen = survey.axis(across) if None in given.values() else None
    if seen:
        if seen.doubtful and params.centre is None:
            note(
                "Views from opposite sides agree poorly, so the axis that was found may be wrong. "
                "Check the scan's angles."
            )
        found = {"centre": seen.centre, "tilt": seen.tilt if rows >= 8 else None}
        found["sense"] = None if seen.reverse is None else "reverse" if seen.reverse else "forward"
    found = {name: value for name, value in found.items() if value is not None and given[name] is None}
    values: dict[str, Any] = {"centre": (columns - 1) / 2, "tilt": 0.0, "sense": "forward", **found}
    values |= {name: value for name, value in given.items() if value is not None}
    if params.centre is None and "centre" not in found:
        note("The pictures do not show the centre of rotation, so their middle is taken.")
    views = geometry.on_orbit(orbit, rows, columns, reverse=values["sense"] == "reverse", transposed=across)
    values |= {"axis": "horizontal" if across else "vertical", "found": (*found, *["axis"] * seeks_axis)}
    return views, Axis(np.eye(4), True), Alignment(**values, automatic_centre=seen.centre if seen else None)


def _as_given(scan: Scan, params: ReconParams) -> tuple[Views, Axis, Alignment]:
    if params.axis != "auto" or params.sense != "auto":
        note("This scan has the geometry of each view, so setting its axis or its sense has no effect.")
    axis, views = survey_of(scan).given_axis
    heights = abs(geometry.unit(views.vectors[:, :2])[..., 2]).mean(axis=0)
    if across := axis.circular and heights[0] > heights[1]:
        views = geometry.transposed(views)
    own_centre, own_tilt = geometry.axis_in_picture(views)
    centre = own_centre if params.centre is None else params.centre
    tilt = own_tilt if params.tilt is None else params.tilt
    lying = "horizontal" if across else "vertical"
    return views, axis, Alignment(centre, tilt, lying, "forward", (), own_centre)
