"""The terrain workspace's parameters."""

import datetime as dt
from typing import TYPE_CHECKING, Annotated, Any, Literal
from weakref import WeakKeyDictionary

from pydantic import Field, field_validator

from skiagraph.core.errors import ParameterError, note
from skiagraph.core.params import Custom, Group, Input, OfData, Only, Params, Slider, Unit, ViewOnly
from skiagraph.terrain.grid.geography import is_earth
from skiagraph.terrain.layers import LAYERS
from skiagraph.terrain.model import Terrain
from skiagraph.terrain.sunlight.sun import Site, civil_zone, moment_of, zone_named
from skiagraph.terrain.sunlight.surface import Surface
from skiagraph.terrain.sunlight.sweep import Method, Sun

if TYPE_CHECKING:
    LayerName = str
else:
    LayerName = Literal[tuple(LAYERS)]

FIRST_YEAR, LAST_YEAR = 1600, 2400
EARTH_REFRACTION = 0.13

_ONE_SUN = Only(lambda p: p.has_one_sun, "a layer of one sun", refused=True)
_BY_ANGLES = Only(
    lambda p: p.has_one_sun and p.sun_from == "angles", "a layer of one sun, set by its angles", refused=True
)
_BY_TIME = Only(lambda p: p.has_one_sun and p.uses_clock, "a layer of one sun, set by the time", refused=True)
_DATED = Only(
    lambda p: p.uses_clock, "a sun that is set by the time, or a layer that sums days", refused=True
)
_OVER_DAYS = Only(lambda p: p.sums_days, "a layer that sums days", refused=True)
_FROM_A_DATE = Only(
    lambda p: p.sums_days and not p.whole_year, "a layer that sums days from a date", refused=True
)
_OF_ENERGY = Only(lambda p: p.sums_energy, "a layer of irradiation", refused=True)
_REFLECTING = Only(lambda p: p.sums_energy and p.part in ("global", "reflected"), "reflected light")
_ON_PANELS = Only(lambda p: p.sums_energy and p.panel_tilt is not None, "panels with a tilt", refused=True)
_IN_SIGHT = Only(lambda p: p.layer == "viewshed", "the layer viewshed", refused=True)
_SUNLIT = Only(lambda p: p.layer != "viewshed", "a layer of the sun or the sky")
_DRAPED = Only(
    lambda p: p.drape_file is not None and p.layer != "relief",
    "a draped picture, under a layer other than relief",
)
_AT_A_HEIGHT = Only(lambda p: p.has_height, "a layer that is taken at a height", refused=True)
_IN_RELIEF = Only(lambda p: p.layer == "relief", "the layer relief")
_ADJUSTABLE = Only(lambda p: LAYERS[p.layer].adjustable, "a layer whose scale is open at the top")
_IN_3D = Only(lambda p: p.view_3d, "the 3D view")
_CURVED = Only(lambda p: p.curvature is not False, "curvature")
_surfaces = WeakKeyDictionary[Terrain, tuple[tuple[float, ...], Surface]]()
_PLANET, _VIEW, _ENERGY = Group("Place and planet"), Group("3D view"), Group("Panels and ground")
_ROOFS, _BUILDINGS, _LAND = Group("Roofs"), Group("Planned buildings"), Group("Surroundings and photo")

Part = Literal["global", "direct", "diffuse", "reflected"]
Point = tuple[float, float]


class Building(Params):
    """A planned building with a flat roof."""

    corners: Annotated[tuple[Point, ...], Field(min_length=3)]
    """In the map's coordinates."""
    height: Annotated[float, Field(gt=0, le=10_000)]
    """In metres over the ground."""


class FeatureOptions(Params):
    layer: str | None = None


class FootprintOptions(FeatureOptions):
    height_field: str | None = None


class SurroundingsOptions(Params):
    height_unit: Literal["m", "ft", "us-ft"] | None = None
    nodata: float | None = None
    variable: str | None = None


class TerrainParams(Params):
    layer: LayerName = "relief"
    """What the map shows."""
    sun_from: Annotated[Literal["angles", "time"], _ONE_SUN] = "angles"
    """Set the sun by its angles, or by date and time."""
    azimuth: Annotated[float, Slider(0, 360), Unit("°"), _BY_ANGLES] = 315
    """Where the sun is, clockwise from the grid's north."""
    elevation: Annotated[float, Field(ge=-90, le=90), Slider(-5, 90), Unit("°"), _BY_ANGLES] = 24
    """The sun's height above the horizon, at the map's centre."""
    date: Annotated[dt.date, Custom(), _DATED] = dt.date(2025, 12, 21)
    """The day, or the first day of a range."""
    hour: Annotated[float, Field(ge=0, le=24), Custom(), _BY_TIME] = 14.5
    """The clock's time, in hours."""
    time_zone: Annotated[str, Custom(), _DATED, OfData()] = ""
    """A name such as Europe/Zurich, an offset such as +01:00, or solar. If empty, the place's civil time."""
    whole_year: Annotated[bool, _OVER_DAYS] = True
    """Sum the date's whole year."""
    days: Annotated[int, Field(ge=1, le=1461), Slider(1, 366), _FROM_A_DATE] = 1
    """How many days are summed."""
    step_minutes: Annotated[
        float, Field(ge=1, le=120, title="Time step"), Slider(1, 60), Unit("min"), _OVER_DAYS
    ] = 5
    """The time between two positions of the sun."""
    above: Annotated[
        float,
        Field(ge=0, le=1e5, title="Above ground"),
        Slider(0, 100),
        Unit("m"),
        _AT_A_HEIGHT,
    ] = 0
    """The height above the ground at which the light is taken: a roof or a panel."""
    weather_file: Annotated[str | None, Input("weather", "terrain.weather"), _OF_ENERGY, OfData()] = None
    """An EPW, TMY3 or PVGIS file. Without one the sky is always clear, which gives a bound."""
    part: Annotated[Part, _OF_ENERGY] = "global"
    """All light, or only that from the sun, from the sky or from the ground."""
    monthly: Annotated[bool, Custom(), _OVER_DAYS] = False
    """Give a band for each month."""
    panel_tilt: Annotated[float | None, Field(ge=0, le=90), Unit("°"), _ENERGY, _OF_ENERGY] = None
    """Take the light on panels of this tilt. Automatic: on the ground's own slope."""
    panel_azimuth: Annotated[float | None, Field(ge=0, le=360), Unit("°"), _ENERGY, _ON_PANELS] = None
    """Where the panels face, clockwise from true north. Automatic: the equator."""
    albedo: Annotated[float, Field(ge=0, le=1), _ENERGY, _REFLECTING] = 0.2
    """The share of the light that the ground reflects."""

    at: Annotated[tuple[Point, ...], Custom(), _IN_SIGHT, OfData()] = ()
    """Where observers stand, in the map's coordinates."""
    observers_file: Annotated[
        str | None, Input("observers", "terrain.features", "observers_options"), _IN_SIGHT, OfData()
    ] = None
    """Points at which further observers stand, as a vector file or a CSV table."""
    observers_options: Annotated[FeatureOptions, Custom(), _IN_SIGHT, OfData()] = FeatureOptions()
    observer_height: Annotated[float, Field(ge=0, le=1e5), Slider(0, 100), Unit("m"), _IN_SIGHT] = 1.7
    """Of the eye, over the ground."""
    target_height: Annotated[float, Field(ge=0, le=1e5), Slider(0, 100), Unit("m"), _IN_SIGHT] = 0
    """Of what is to be seen, over the ground."""
    sight_radius: Annotated[
        float | None, Field(gt=0), Slider(100, 50_000, log=True), Unit("m"), _IN_SIGHT
    ] = None
    """How far an observer sees. Automatic: to the map's edge."""

    zones_file: Annotated[
        str | None, Input("zones", "terrain.features", "zones_options"), _ROOFS, OfData()
    ] = None
    """Polygons, such as roofs, for each of which a table sums up the layer."""
    zones_options: Annotated[FeatureOptions, Custom(), OfData()] = FeatureOptions()
    buildings_file: Annotated[
        str | None, Input("buildings", "terrain.features", "buildings_options"), _BUILDINGS, OfData()
    ] = None
    """Footprints of planned buildings, with their heights in a field named height."""
    buildings_options: Annotated[FootprintOptions, Custom(), OfData()] = FootprintOptions()
    drawn: Annotated[tuple[Building, ...], Custom(), OfData()] = ()
    """Further planned buildings."""
    surroundings_file: Annotated[
        str | None, Input("surroundings", "terrain", "surroundings_options"), _LAND, _SUNLIT, OfData()
    ] = None
    """A coarser model of the land around the map, which casts its shadows into it."""
    surroundings_options: Annotated[SurroundingsOptions, Custom(), _SUNLIT, OfData()] = SurroundingsOptions()
    drape_file: Annotated[str | None, Input("drape", "terrain.drape"), _LAND, OfData()] = None
    """An orthophoto, which takes the place of the relief's tints and shows through other layers."""
    opacity: Annotated[float, Field(ge=0, le=1), _LAND, _DRAPED, ViewOnly()] = 0.65
    """Of the layer, over the photo."""

    soft: Annotated[bool, Field(title="Soft edges"), _IN_RELIEF] = True
    """Blur shadows' edges as the sun's disc does."""
    scale_top: Annotated[
        float | None, Field(gt=0, title="Legend up to"), _ADJUSTABLE, ViewOnly(), OfData()
    ] = None
    """The value at the top of the colour scale."""

    view_3d: Annotated[bool, Field(title="Show in 3D"), _VIEW, ViewOnly()] = False
    """Also show the part of the map in view as a block of land."""
    heading: Annotated[float, Field(ge=0, le=360), Unit("°"), _VIEW, _IN_3D, ViewOnly()] = 25
    """The direction in which the 3D view looks."""
    pitch: Annotated[float, Field(ge=5, le=85), Unit("°"), _VIEW, _IN_3D, ViewOnly()] = 32
    """How steeply the 3D view looks down."""
    exaggeration: Annotated[
        float, Field(ge=0.1, le=50), Slider(0.5, 10, log=True), _VIEW, _IN_3D, ViewOnly()
    ] = 1
    """Stretches heights in the 3D view. Shadows stay true."""

    latitude: Annotated[float | None, Field(ge=-90, le=90), Unit("°"), _PLANET, OfData()] = None
    """Of the map's centre, if the file does not tell or is wrong."""
    longitude: Annotated[float | None, Field(ge=-180, le=180), Unit("°"), _PLANET, OfData()] = None
    """Of the map's centre, east of Greenwich."""
    curvature: Annotated[bool | None, _PLANET, OfData()] = None
    """Let the ground curve, so that each cell has its own sun. By default a map with a place does."""
    refraction: Annotated[float | None, Field(ge=0, le=0.9), _PLANET, _CURVED, OfData()] = None
    """The share of the curvature that light follows through the air: by default 0.13 on Earth, else 0."""
    radius_km: Annotated[
        float | None,
        Field(ge=1, le=1e6, title="Radius"),
        Slider(1000, 7000),
        Unit("km"),
        _PLANET,
        _CURVED,
        OfData(),
    ] = None
    """Of the planet, if the file does not tell: 1737 for the Moon, 3390 for Mars."""

    method: Annotated[Literal["auto", Method], _SUNLIT] = "auto"
    """exact marches from every cell, scan is faster but can be metres off in single cells, and ray is its
    baseline. auto is exact for one sun, scans for a few days, and sweeps horizons for more and for energy."""

    tile_size: Annotated[int | None, Field(ge=64), Slider(1024, 16384), Group("Large regions")] = None
    """Cells along the side of a tile, for a file. Automatic: tiles only if the map does not fit in memory."""

    @field_validator("date")
    @classmethod
    def _within_reach(cls, date: dt.date) -> dt.date:
        if not FIRST_YEAR <= date.year <= LAST_YEAR:
            raise ValueError(f"the sun's position is known from {FIRST_YEAR} to {LAST_YEAR}")
        return date

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        if name.strip():
            zone_named(name, 0)
        return name

    @property
    def has_one_sun(self) -> bool:
        return LAYERS[self.layer].suns == "one"

    @property
    def has_height(self) -> bool:
        """Whether `above` counts."""
        return LAYERS[self.layer].sums is not None

    @property
    def sums_days(self) -> bool:
        return LAYERS[self.layer].suns == "days"

    @property
    def sums_energy(self) -> bool:
        return self.sums_days and LAYERS[self.layer].sums == "energy"

    @property
    def bands(self) -> int:
        return 12 if self.monthly else 1

    @property
    def period(self) -> tuple[dt.date, dt.date]:
        """The first day and the last of a sum."""
        if self.whole_year:
            return dt.date(self.date.year, 1, 1), dt.date(self.date.year, 12, 31)
        return self.date, self.date + dt.timedelta(self.days - 1)

    @property
    def uses_clock(self) -> bool:
        return self.sums_days or (self.has_one_sun and self.sun_from == "time")

    def is_placed(self, terrain: Terrain) -> bool:
        return None not in self.place(terrain)

    def is_curved(self, terrain: Terrain) -> bool:
        if self.curvature is None:
            return self.is_placed(terrain) or self.radius_km is not None
        return self.curvature

    def check_effect_on(self, terrain: Terrain) -> None:
        """Of the options whose effect depends on what the map says of itself."""
        self.check_effect_with(curvature=self.is_curved(terrain))

    def has_clock(self, terrain: Terrain) -> bool:
        """Whether a time tells where the sun is."""
        return self.is_placed(terrain) and self.on_earth(terrain)

    def knows_sun(self, terrain: Terrain) -> bool:
        """Whether the layer can do without a clock, or has one."""
        return not self.uses_clock or self.has_clock(terrain)

    def on_earth(self, terrain: Terrain) -> bool:
        return terrain.on_earth and is_earth(self._radius_km(terrain))

    def _radius_km(self, terrain: Terrain) -> float:
        return self.radius_km if self.radius_km and self.is_curved(terrain) else terrain.radius_km

    def surface(self, terrain: Terrain) -> Surface:
        if not self.is_curved(terrain):
            return _surface(terrain)
        air = EARTH_REFRACTION * self.on_earth(terrain) if self.refraction is None else self.refraction
        return _surface(terrain, 1000 * self._radius_km(terrain), air)

    def method_on(self, surface: Surface) -> Method:
        if self.method != "auto":
            return self.method
        if self.has_one_sun:
            return "exact"
        # Every cell has the same sky, however far the map curves.
        shared = surface.flattened if LAYERS[self.layer].suns == "sky" else surface
        return "scan" if shared.has_parallel_rays else "exact"

    def site(self, terrain: Terrain) -> Site:
        name = terrain.name or "The terrain"
        if not self.on_earth(terrain):
            radius_km = self._radius_km(terrain) if terrain.on_earth else terrain.radius_km
            raise ParameterError(
                f"{name} lies on a body of radius {radius_km:,.0f} km, and the sun's times and the air are "
                "known for the Earth alone: give one sun, by its azimuth and elevation."
            )
        if not self.is_placed(terrain):
            raise ParameterError(
                f"{name} does not say where on Earth it is: give its latitude and longitude."
            )
        return Site(*self.place(terrain), terrain.true_north)

    def place(self, terrain: Terrain) -> tuple[Any, Any]:
        return (
            terrain.latitude if self.latitude is None else self.latitude,
            terrain.longitude if self.longitude is None else self.longitude,
        )

    def panel(self, terrain: Terrain) -> tuple[float, float] | None:
        """Its tilt, and its azimuth from true north."""
        if self.panel_tilt is None or not self.sums_energy:
            return None
        equator = 180.0 * (self.site(terrain).latitude >= 0)
        return self.panel_tilt, equator if self.panel_azimuth is None else self.panel_azimuth

    def clock(self, terrain: Terrain, hours: float, date: dt.date | None = None) -> dt.datetime:
        """The moment at which the clock shows `hours` past the date's midnight."""
        site, (rows, columns), (dy, dx) = self.site(terrain), terrain.shape, terrain.cell_size_m
        name = self.time_zone.strip() or civil_zone(
            site.latitude, site.longitude, (rows * dy / 2, columns * dx / 2)
        )
        zone = zone_named(name, site.longitude)
        return dt.datetime.combine(date or self.date, dt.time(), zone) + dt.timedelta(hours=hours)

    def sun(self, terrain: Terrain) -> Sun:
        """As it is seen at the map's centre."""
        if self.sun_from == "angles":
            return Sun(self.azimuth % 360, self.elevation)
        return self.site(terrain).sun(self.clock(terrain, self.hour))


def _surface(terrain: Terrain, *curvature: float) -> Surface:
    """The last one of each terrain is kept, since its tables take longer than a sun does on the GPU."""
    kept = _surfaces.get(terrain)
    if kept is None or kept[0] != curvature:
        kept = _surfaces[terrain] = curvature, Surface(terrain.shape, terrain.row_cell_size_m, *curvature)
    return kept[1]


def days_given(date: dt.date | str | None, days: int | None) -> dict[str, Any]:
    """The parameters for a sum from a date on, or else over the whole year."""
    if date is None and days is not None:
        raise ParameterError("A number of days needs the date of the first.")
    return (
        {} if date is None else {"whole_year": False, "date": date} | ({} if days is None else {"days": days})
    )


def sun_given(
    azimuth: float | None, elevation: float | None, time: dt.datetime | str | None, time_zone: str = ""
) -> dict[str, Any]:
    """The parameters for a sun that is given by its angles or by a moment."""
    if time is None and azimuth is not None and elevation is not None:
        if time_zone:
            raise ParameterError("A time zone means nothing beside the sun's angles.")
        return {"azimuth": azimuth, "elevation": elevation}
    if time is None or azimuth is not None or elevation is not None:
        raise ParameterError("Give the sun's azimuth and elevation, or else a time.")
    moment, zone = moment_of(time), {"time_zone": time_zone} if time_zone else {}
    TerrainParams.create(date=moment.date(), **zone)  # beyond its years, the arithmetic below may overflow
    if (offset := moment.utcoffset()) is not None:
        if zone:
            note("The time has its own UTC offset, so the time zone has no effect.")
        minute = dt.timedelta(minutes=1)
        moment = moment.astimezone(dt.timezone(offset // minute * minute))
        zone = {"time_zone": f"{moment:%z}"}
    hour = (moment - moment.replace(hour=0, minute=0, second=0, microsecond=0)) / dt.timedelta(hours=1)
    return {"sun_from": "time", "date": moment.date(), "hour": hour, **zone}
