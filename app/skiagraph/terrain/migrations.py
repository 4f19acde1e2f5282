"""What earlier releases saved of this workspace, in today's terms. See `jobs/migrations.py`."""

from typing import Any

from skiagraph.terrain.sunlight.sun import SOLAR


def from_version_1(params: dict[str, Any], options: dict[str, Any] | None) -> None:
    """An empty zone was the solar one, irradiation was direct light by scan, and a sum always had its date.

    Version 1 wrote every field, so the other old defaults are stated.
    """
    params |= {"whole_year": False, "part": "direct"}
    if not str(params.get("time_zone", "")).strip():
        params["time_zone"] = SOLAR
