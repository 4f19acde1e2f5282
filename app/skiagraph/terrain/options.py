"""From a script's arguments to a job: its scene, its parameters and its back end."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.core.parallel import Cluster, spreading
from skiagraph.core.params import specs
from skiagraph.core.render import Backend
from skiagraph.device import choose_backend
from skiagraph.terrain.grid.labelled import is_labelled
from skiagraph.terrain.layers import LAYERS
from skiagraph.terrain.model import Terrain
from skiagraph.terrain.params import TerrainParams, days_given, sun_given
from skiagraph.terrain.scene import Scene, given_input

_SPECS = specs(TerrainParams).values()
_FIELDS = [one.name for one in _SPECS if not (one.view_only or one.kind == "custom")]
_INPUTS = {one.input.name: one.name for one in _SPECS if one.input}
OPTIONS = [
    *(name for name in _FIELDS if name not in ("layer", "sun_from", "whole_year")),
    *(*_INPUTS, "drawn", "backend", "on_device", "cluster"),
]
"""What a call may take besides its own arguments."""


class Job(NamedTuple):
    scene: Scene
    params: TerrainParams
    backend: Backend


def terrain_of(given: Any) -> Terrain:
    if not isinstance(given, Terrain) and not is_labelled(given):
        raise ParameterError(
            f"A Terrain is needed, not {type(given).__name__}: "
            "use load_terrain(path) or Terrain(heights, cell_size_m)."
        )
    return given if isinstance(given, Terrain) else Terrain(given)


@contextmanager
def job_of(given: Any, options: dict[str, Any], **values: Any) -> Iterator[Job]:
    terrain, options = terrain_of(given), dict(options)
    for name in options:
        if name not in OPTIONS or name in values:
            raise ParameterError(f"There is no parameter {name!r}.")
    choice, on_device, client = (
        options.pop(*one) for one in (("backend", "auto"), ("on_device", False), ("cluster", None))
    )
    inputs = {name: thing for name in _INPUTS if (thing := options.pop(name, None)) is not None}
    params = TerrainParams.create(**values, **options, **{_INPUTS[name]: name for name in inputs})
    params.check_effect([*options, *values.keys() & {"part"}, *map(_INPUTS.__getitem__, inputs)])
    params.check_effect_on(terrain)
    scene = Scene(terrain, **{name: given_input(name, thing) for name, thing in inputs.items()})
    with spreading(client and Cluster(client, choice)):
        yield Job(scene, params, "cpu" if client else choose_backend(choice, on_device=on_device))


def places_of(at: Any) -> list[list[float]]:
    with suppress(TypeError, ValueError):
        if (places := np.array(at, float, ndmin=2)).shape[1:] == (2,) or not places.size:
            return places.reshape(-1, 2).tolist()
    raise ParameterError(f"A place is an x and a y in the map's coordinates, not {at!r:.60}.")


def arguments_for(layer: str, options: dict[str, Any]) -> dict[str, Any]:
    if LAYERS[layer].suns == "one":
        when = sun_given(*(options.pop(one, None) for one in ("azimuth", "elevation", "time", "time_zone")))
    elif LAYERS[layer].suns == "days":
        when = days_given(options.pop("date", None), options.pop("days", None))
        when |= {one: options.pop(one) for one in ("monthly", "time_zone") if one in options}
    else:
        when = {"at": places_of(options.pop("at"))} if "at" in options and layer == "viewshed" else {}
    return {"options": options, "layer": layer, **when}
