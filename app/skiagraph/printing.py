"""`skiagraph.save_map`: a terrain's layer as a finished map, from a script."""

from typing import Any

from skiagraph.core.errors import ParameterError
from skiagraph.core.files import PathLike, output_suffix
from skiagraph.core.params import specs
from skiagraph.core.paths import as_path
from skiagraph.core.render import MAIN
from skiagraph.jobs.exporter import Loaded, View
from skiagraph.jobs.paper import page
from skiagraph.terrain.layers import LAYERS
from skiagraph.terrain.model import Terrain
from skiagraph.terrain.options import arguments_for, job_of
from skiagraph.terrain.params import TerrainParams
from skiagraph.terrain.view.renderer import BLOCK
from skiagraph.workspaces.terrain.exporter import TerrainExporter

_PANES = {"map": MAIN, "3D": BLOCK}


def save_map(
    path: PathLike,
    terrain: Terrain,
    layer: str = "relief",
    *,
    size: str | tuple[int, int] = "A4",
    dpi: float | None = None,
    view: str = "map",
    region: tuple[float, float, float, float] | None = None,
    marks: bool = True,
    **options: Any,
) -> None:
    """Write a layer as a PNG with its legend, scale bar, north arrow and caption, as `--view` does.

    size: a paper such as "A3" or "A4-portrait", or (width, height) in pixels. A map is as large as fits.
    dpi: 300 for a paper. The marks keep their size on paper at any dpi.
    view: "map", or "3D", which takes `heading`, `pitch` and `exaggeration`.
    region: the part to show: left, top, width and height in metres from the north-west corner.
    drape: an orthophoto's file, or `load_drape` of one. `opacity` is that of a layer over it.
    scale_top: the value at the top of the legend.

    The other options are those of the layer's call in `skiagraph.terrain`, such as `time` or `weather`.
    """
    output_suffix(output := as_path(path), [".png"])
    for name, value, choices in (("layer", layer, LAYERS), ("view", view, _PANES)):
        if value not in [*choices]:
            raise ParameterError(f"{name} cannot be {value!r}: it should be one of {', '.join(choices)}.")
    if unknown := options.keys() & {"on_device", "cluster", "monthly", "view_3d"}:
        raise ParameterError(f"There is no parameter {min(unknown)!r}.")
    shown = View.create(pane=_PANES[view], region=region, marks=marks, **page(size, dpi))
    fields = specs(TerrainParams)
    looks = {name: options.pop(name) for name in [*options] if name in fields and fields[name].view_only}
    with job_of(terrain, **arguments_for(layer, options), **looks, view_3d=view == "3D") as job:
        job.params.check_effect(looks)
        names = (one.input.name for one in fields.values() if one.input)
        loaded = Loaded(job.scene.terrain, {name: getattr(job.scene, name) for name in names})
        with TerrainExporter(loaded, job.backend) as exporter:
            rendered = exporter.render(job.params, output, shown)
    rendered.write()
