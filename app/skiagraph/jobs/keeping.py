"""A file for data that has none, such as a filtered volume or a script's array, so a project can name it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from skiagraph.core.pictures import write_npy
from skiagraph.flame import save_flames
from skiagraph.jobs.projects import Saved, Source
from skiagraph.jobs.workspaces import engine
from skiagraph.terrain import Terrain
from skiagraph.terrain.formats import write_geotiff
from skiagraph.volume import save_volume


def keep_beside(project: Path, key: str, data: Any, saved: Saved) -> Saved:
    """Write a workspace's data next to its project file, and return what the project should say of it."""
    kind = engine(key).kind
    if kind == "terrain":
        return _keep_terrain(project, key, data, saved)
    if kind == "flames":
        save_flames(data, path := project.with_suffix(f".{key}.flame"))
    else:
        save_volume(data, path := project.with_suffix(f".{key}.nrrd"))
    return replace(saved, source=Source(saved.source.name, (path,)))


def _keep_terrain(project: Path, key: str, terrain: Terrain, saved: Saved) -> Saved:
    options = {"cell_size": terrain.cell_size_m, "height_unit": "m"}
    if terrain.georeference:
        write_geotiff(path := project.with_suffix(f".{key}.tif"), terrain.heights, terrain)
        return Saved(saved.params, Source(saved.source.name, (path,), options))
    write_npy(path := project.with_suffix(f".{key}.npy"), terrain.heights)
    unset = [name for name in ("latitude", "longitude") if getattr(saved.params, name, 0) is None]
    params = saved.params.replace(**{name: getattr(terrain, name) for name in unset})
    return Saved(params, Source(saved.source.name, (path,), options))
