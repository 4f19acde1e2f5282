"""The terrain workspace's parameters."""

import datetime as dt
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from skiagraph.core.errors import ParameterError
from skiagraph.core.params import Custom, Group, Only, Params, Slider, Unit
from skiagraph.terrain.model import Terrain
from skiagraph.terrain.sun import Site, aware, zone_named
from skiagraph.terrain.sweep import Method, Sun

Layer = Literal["relief", "shadow_height", "lit", "sun_hours", "irradiation", "sky_view"]

FIRST_YEAR, LAST_YEAR = 1600, 2400

_BY_ANGLES = Only(lambda p: p.has_one_sun and p.sun_from == "angles")
_OVER_DAYS = Only(lambda p: p.sums_days)
_IN_3D = Only(lambda p: p.view_3d)
_CURVED = Only(lambda p: p.curvature)
_EARTH, _VIEW = Group("Place and Earth"), Group("3D view")


class TerrainParams(Params):
    layer: Layer = "relief"
    """What the map shows."""
    sun_from: Annotated[Literal["angles", "time"], Only(lambda p: p.has_one_sun)] = "angles"
    """Set the sun by its angles, or by date and time."""
    azimuth: Annotated[float, Slider(0, 360), Unit("°"), _BY_ANGLES] = 315
    """Where the sun is, clockwise from the grid's north."""
    elevation: Annotated[float, Field(ge=-90, le=90), Slider(-5, 90), Unit("°"), _BY_ANGLES] = 24
    """The sun's height above the horizon."""
    date: Annotated[dt.date, Custom()] = dt.date(2025, 12, 21)
    """The day, or the first day of a range."""
    hour: Annotated[float, Field(ge=0, le=24), Custom()] = 14.5
    """The clock's time, in hours."""
    time_zone: Annotated[str, Custom()] = ""
    """A name such as Europe/Zurich or an offset such as +01:00. If empty, the hours nearest to solar time."""
    days: Annotated[int, Field(ge=1, le=1461), Slider(1, 366), _OVER_DAYS] = 1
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
        Only(lambda p: p.has_height),
    ] = 0
    """The height above the ground at which the light is taken: a roof or a panel."""
    soft: Annotated[bool, Field(title="Soft edges"), Only(lambda p: p.layer == "relief")] = True
    """Blur shadows' edges as the sun's disc does."""
    scale_top: Annotated[
        float | None,
        Field(gt=0, title="Legend up to"),
        Only(lambda p: p.layer in ("shadow_height", "sun_hours", "irradiation")),
    ] = None
    """The value at the top of the colour scale."""

    view_3d: Annotated[bool, Field(title="Show in 3D"), _VIEW] = False
    """Also show the part of the map in view as a block of land."""
    heading: Annotated[float, Field(ge=0, le=360), Unit("°"), _VIEW, _IN_3D] = 25
    """The direction in which the 3D view looks."""
    pitch: Annotated[float, Field(ge=5, le=85), Unit("°"), _VIEW, _IN_3D] = 32
    """How steeply the 3D view looks down."""
    exaggeration: Annotated[float, Field(ge=0.1, le=50), Slider(0.5, 10, log=True), _VIEW, _IN_3D] = 1
    """Stretches heights in the 3D view. Shadows stay true."""

    latitude: Annotated[float | None, Field(ge=-90, le=90), Unit("°"), _EARTH] = None
    """Of the map's centre, if the file does not tell or is wrong."""
    longitude: Annotated[float | None, Field(ge=-180, le=180), Unit("°"), _EARTH] = None
    """Of the map's centre, east of Greenwich."""
    curvature: Annotated[bool, _EARTH] = False
    """Let the ground fall away with the Earth's curvature."""
    refraction: Annotated[float, Field(ge=0, le=0.9), _EARTH, _CURVED] = 0.13
    """The share of the curvature that light follows through the air."""
    radius_km: Annotated[
        float, Field(ge=1, le=1e6, title="Radius"), Slider(1000, 7000), Unit("km"), _EARTH, _CURVED
    ] = 6371
    """Of the planet: 1737 for the Moon, 3390 for Mars."""

    method: Method = "scan"
    """scan is the fast parallel one, ray its one-thread-a-ray baseline, and exact marches from every cell."""

    @field_validator("date")
    @classmethod
    def _within_reach(cls, date: dt.date) -> dt.date:
        if not FIRST_YEAR <= date.year <= LAST_YEAR:
            raise ValueError(f"the sun's position is known from {FIRST_YEAR} to {LAST_YEAR}")
        return date

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        zone_named(name, 0)
        return name

    @property
    def has_one_sun(self) -> bool:
        return self.layer in ("relief", "shadow_height", "lit")

    @property
    def has_height(self) -> bool:
        """Whether `above` counts."""
        return self.layer not in ("relief", "shadow_height")

    @property
    def sums_days(self) -> bool:
        return self.layer in ("sun_hours", "irradiation")

    @property
    def fall_per_m2(self) -> float:
        """The ground lies this much lower, times the squared distance from the map's centre."""
        return (1 - self.refraction) / (2000 * self.radius_km) if self.curvature else 0.0

    def is_placed(self, terrain: Terrain) -> bool:
        return None not in self._place(terrain)

    def site(self, terrain: Terrain) -> Site:
        if not self.is_placed(terrain):
            raise ParameterError(
                f"{terrain.name or 'The terrain'} does not say where on Earth it is: "
                "give its latitude and longitude."
            )
        return Site(*self._place(terrain), terrain.true_north)

    def _place(self, terrain: Terrain) -> tuple[Any, Any]:
        return (
            terrain.latitude if self.latitude is None else self.latitude,
            terrain.longitude if self.longitude is None else self.longitude,
        )

    def clock(self, terrain: Terrain, hours: float) -> dt.datetime:
        """The moment at which the clock shows `hours` past the date's midnight."""
        zone = zone_named(self.time_zone, self.site(terrain).longitude)
        return dt.datetime.combine(self.date, dt.time(), zone) + dt.timedelta(hours=hours)

    def sun(self, terrain: Terrain) -> Sun:
        if self.sun_from == "angles":
            return Sun(self.azimuth % 360, self.elevation)
        return self.site(terrain).sun(self.clock(terrain, self.hour))


def sun_given(
    azimuth: float | None, elevation: float | None, time: dt.datetime | str | None
) -> dict[str, Any]:
    """The parameters for a sun that is given by its angles or by a moment."""
    if time is None and azimuth is not None and elevation is not None:
        return {"azimuth": azimuth, "elevation": elevation}
    if time is None or azimuth is not None or elevation is not None:
        raise ParameterError("Give the sun's azimuth and elevation, or else a time.")
    moment = aware(time)
    TerrainParams.create(date=moment.date())  # beyond its years, the arithmetic below may overflow
    offset = dt.timedelta(minutes=(moment.utcoffset() or dt.timedelta()) // dt.timedelta(minutes=1))
    local = moment.astimezone(dt.timezone(offset))
    hour = (local - local.replace(hour=0, minute=0, second=0, microsecond=0)) / dt.timedelta(hours=1)
    return {"sun_from": "time", "date": local.date(), "hour": hour, "time_zone": f"{local:%z}"}
