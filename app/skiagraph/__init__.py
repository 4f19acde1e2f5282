"""Radiographs, CT reconstruction, 3D filters, terrain shadows and fractal flames, on a GPU or the CPU.

The public interface is `__all__` here and in `drr`, `recon`, `filters`, `terrain` and `flame`.
Names are imported on first use, so that importing the package loads neither Qt nor CUDA.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skiagraph import drr, filters, flame, recon, terrain
    from skiagraph.core.errors import SkiagraphError, SkiagraphWarning
    from skiagraph.drr.registration.xrays import load_xray
    from skiagraph.drr.treatment.plan import load_plan
    from skiagraph.flame import load_flames
    from skiagraph.jobs.batches.queueing import RenderQueue
    from skiagraph.printing import save_map
    from skiagraph.recon.formats import load_scan
    from skiagraph.samples import load_sample
    from skiagraph.showing import show
    from skiagraph.terrain import Terrain, load_terrain
    from skiagraph.terrain.drape.load import load_drape
    from skiagraph.terrain.features.load import load_features
    from skiagraph.terrain.weather import load_weather
    from skiagraph.volume import Volume, load_volume, save_volume
    from skiagraph.workspaces.flame.delivery import export_flames
    from skiagraph.workspaces.recon.simulation import scan_volume

__version__ = "0.2.0"
__all__ = [
    "RenderQueue",
    "SkiagraphError",
    "SkiagraphWarning",
    "Terrain",
    "Volume",
    "drr",
    "export_flames",
    "filters",
    "flame",
    "load_drape",
    "load_features",
    "load_flames",
    "load_plan",
    "load_sample",
    "load_scan",
    "load_terrain",
    "load_volume",
    "load_weather",
    "load_xray",
    "recon",
    "save_map",
    "save_volume",
    "scan_volume",
    "show",
    "terrain",
]

_HOMES = {
    "RenderQueue": "jobs.batches.queueing",
    "SkiagraphError": "core.errors",
    "SkiagraphWarning": "core.errors",
    "Terrain": "terrain",
    "Volume": "volume",
    "export_flames": "workspaces.flame.delivery",
    "load_drape": "terrain.drape.load",
    "load_features": "terrain.features.load",
    "load_weather": "terrain.weather",
    "load_flames": "flame",
    "load_plan": "drr.treatment.plan",
    "load_sample": "samples",
    "load_scan": "recon.formats",
    "load_terrain": "terrain",
    "load_volume": "volume",
    "load_xray": "drr.registration.xrays",
    "save_map": "printing",
    "save_volume": "volume",
    "scan_volume": "workspaces.recon.simulation",
    "show": "showing",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"skiagraph.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"skiagraph.{name}")
    raise AttributeError(f"module 'skiagraph' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
