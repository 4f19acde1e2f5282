"""Planned buildings, set on a terrain as blocks with flat roofs."""

import copy
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from skiagraph.core.errors import FileError, ParameterError, note
from skiagraph.core.libraries import library
from skiagraph.core.progress import report
from skiagraph.files.numbers import typed
from skiagraph.files.scratch import large_array
from skiagraph.terrain.features.model import POLYGON, Features, extent
from skiagraph.terrain.grid.geography import METRES_PER, is_foot, parsed
from skiagraph.terrain.model import Terrain, reference_of

Drawn = tuple[Sequence[tuple[float, float]], float]
"""Corners as the map's x and y, and a height in metres."""

STOREY_M = 3.0
_AROUND_M = 2.0
_TALLEST_M = 900  # above any building, and below the mark 999
# Names are compared in lower case, by their letters alone. A Shapefile cuts OpenStreetMap's to ten.
_HEIGHT = re.compile(
    r"(building|bldg|bld|measured)?(height|hgt|h|h(ö|oe)he|hauteur|hoogte|altura|altezza|höjd)"
    r"(?P<unit>m|metres|meters|ft|feet)?"
)
_LEVELS = re.compile(r"(building|num|no|n)?(levels|floors|storeys|stories)|buildingl")
_LENGTH = re.compile(r"([-+−]?[\d.,]+(?:e[-+]?\d+)?)\s*(?:([a-z]*)|(['′])\s*(?:(\d+)[\"″])?)")


def with_buildings(terrain: Terrain, footprints: Features | None, drawn: Sequence[Drawn] = ()) -> Terrain:
    """The same terrain with a flat roof over every cell whose centre is in a footprint.

    A height counts from the lower quartile of the surface 2 m outside the footprint, or a cell if that is
    more, so that trees and old buildings on the site do not lift the new one. Nothing is ever lowered.
    """
    blocks = _from_footprints(terrain, footprints) if footprints is not None else []
    blocks += [block for one in drawn for block in _from_drawn(terrain, one)]
    if not blocks:
        return terrain
    shapely, heights = library("shapely"), large_array(terrain.shape, np.float32)
    heights[:] = terrain.heights
    thin = hidden = 0
    for n, (polygon, height_m) in enumerate(blocks):
        report(n / len(blocks))
        roof = _ground(terrain, polygon) + height_m
        if polygon.buffer(-0.499).is_empty:  # it would slip between the cells' centres
            polygon, thin = polygon.buffer(0.5), thin + 1
        left, top, right, bottom = np.ceil(polygon.bounds).astype(int).clip(0, terrain.shape[::-1] * 2)
        rows, columns = np.ogrid[top:bottom, left:right]
        shapely.prepare(polygon)
        # Of two centres on opposite walls, one is inside.
        inside = shapely.contains_xy(polygon, columns + 1e-6, rows + 2e-6)
        window = heights[top:bottom, left:right]
        raised = inside & ~(window >= roof) & math.isfinite(roof)
        window[raised] = roof
        hidden += not (roof > terrain.heights[top:bottom, left:right][inside]).any() and not raised.any()
    if thin:
        note(f"Buildings that are narrower than a cell are widened by one: {thin:,} of {len(blocks):,}.")
    if hidden:
        note(
            f"{hidden:,} of {len(blocks):,} buildings change nothing: the surface is already higher there, "
            "or has no data around them."
        )
    heights.flags.writeable = False
    built = copy.copy(terrain)
    vars(built).update(heights=heights, _held=heights)
    return built


def _ground(terrain: Terrain, polygon: Any) -> float:
    """From under the footprint itself if there is no data around it, and NaN if there is none there."""
    shapely = library("shapely")
    reach = max(1, _AROUND_M / min(terrain.cell_size_m))
    for outline in (polygon.buffer(reach).boundary, polygon.boundary):
        x, y = np.rint(shapely.get_coordinates(outline.segmentize(0.5))).astype(int).T
        on_map = (x >= 0) & (x < terrain.shape[1]) & (y >= 0) & (y < terrain.shape[0])
        cells = np.unique(np.ravel_multi_index((y[on_map], x[on_map]), terrain.shape))
        around = terrain.heights[np.unravel_index(cells, terrain.shape)]
        if len(around := around[~np.isnan(around)]):
            return float(np.quantile(around, 0.25))
    return math.nan


def _from_drawn(terrain: Terrain, drawn: Drawn) -> list[tuple[Any, float]]:
    corners, height_m = np.asarray(drawn[0], float), drawn[1]
    if corners.shape[1:] != (2,) or len(corners) < 3 or not 0 < height_m < math.inf:
        raise ParameterError("A drawn building needs three or more corners as x and y, and a height above 0.")
    polygon = library("shapely").Polygon(corners)
    if not polygon.convex_hull.area:
        raise ParameterError("A drawn building has all its corners in one line.")
    crs = reference_of(terrain).crs
    parts, *_ = _on_map(terrain, Features(np.array([polygon]), crs=crs, name="a drawn building"))
    return [(part, height_m) for part in parts]


def _on_map(terrain: Terrain, footprints: Features) -> tuple[np.ndarray, np.ndarray, str | None]:
    """The polygons, the index of each one's feature, and the coordinate system that they came in."""
    cells, crs = footprints.placed(terrain)
    parts, owners = footprints.parts(cells, POLYGON)
    kept = library("shapely").intersects(extent(terrain), parts)
    if not kept.all():
        note(
            f"{np.count_nonzero(~kept):,} of {len(kept):,} footprints in {footprints.name} lie off the map, "
            "and cast no shadow on it. To count them, open a larger map that holds them."
        )
    return parts[kept], owners[kept], crs


def _from_footprints(terrain: Terrain, footprints: Features) -> list[tuple[Any, float]]:
    parts, owners, crs = _on_map(terrain, footprints)
    map_unit = parsed(crs).units_factor[1] if crs else 1
    usual = map_unit if is_foot(map_unit) else 1
    heights = dict.fromkeys(owners.tolist(), math.nan)
    for name, metres_per_unit in _height_fields(footprints, footprints.height_field):
        cells = footprints.attributes[name].tolist()
        for index in [index for index, known in heights.items() if not known > 0]:
            origin = f"{footprints.name}, feature {index + 1}: its {name}"
            heights[index] = _metres(cells[index], metres_per_unit or usual, origin)
            if abs(heights[index]) > _TALLEST_M:
                raise FileError(
                    f"{origin} is {str(cells[index])[:40]}, which no building has. If that marks a gap, "
                    "give the real height or remove the footprint."
                )
            if heights[index] > 0 and heights[index] != _metres(cells[index], metres_per_unit or 1, origin):
                note(
                    f"{footprints.name} is mapped in feet, so its heights are taken as feet too. "
                    "If not, name the field height_m."
                )
            if heights[index] > 0 and metres_per_unit == STOREY_M:
                note(f"Heights are taken from {name} in {footprints.name}, at {STOREY_M:g} m a storey.")
    if missing := [index for index, known in heights.items() if not 0 < known < math.inf]:
        raise FileError(
            f"There is no height above 0 for {len(missing):,} of {len(heights):,} footprints in "
            f"{footprints.name}, such as feature {missing[0] + 1}. Add a field named height_m, "
            f"or choose the height field. {_listed(footprints)}"
        )
    return [(part, heights[owner]) for part, owner in zip(parts, owners, strict=True)]


def _height_fields(footprints: Features, chosen: str | None) -> list[tuple[str, float | None]]:
    """The fields to try in turn, each with the metres in its unit if its name tells."""
    letters = {name: re.sub(r"[\W_]", "", name.lower()) for name in footprints.attributes}
    fields = [
        (name, METRES_PER.get(found["unit"]))
        for name in sorted(letters, key=lambda name: "height" not in letters[name])
        if (found := _HEIGHT.fullmatch(letters[name]))
    ]
    fields += [(name, STOREY_M) for name in letters if _LEVELS.fullmatch(letters[name])]
    if chosen is None:
        return fields
    for name in sorted(letters, key=lambda name: name != chosen):
        if name.lower() == chosen.lower():
            unit = re.search(r"[\W_](m|metres|meters|ft|feet)\W?$", name.lower())
            return [(name, dict(fields).get(name, METRES_PER[unit[1]] if unit else None))]
    raise ParameterError(f"There is no field {chosen!r} in {footprints.name}. {_listed(footprints)}")


def _listed(footprints: Features) -> str:
    return (
        f"Its fields are {', '.join(footprints.attributes)}."
        if footprints.attributes
        else "It has no fields."
    )


def _metres(cell: Any, metres_per_unit: float, origin: str) -> float:
    """NaN for a gap."""
    if isinstance(cell, int | float):
        return cell * metres_per_unit
    if (text := str(cell).strip().lower()) in ("", "none", "null", "nan", "na", "n/a", "-"):
        return math.nan
    if found := _LENGTH.fullmatch(text):
        number, unit, feet, inches = found.groups()
        try:
            scale = METRES_PER["ft" if feet else unit] if feet or unit else metres_per_unit
            return (typed(number) + int(inches or 0) / 12) * scale
        except (KeyError, ValueError):
            pass
    raise FileError(f"{origin} is {str(cell)[:40]!r}. Write it as a plain number, such as 12.5.")
