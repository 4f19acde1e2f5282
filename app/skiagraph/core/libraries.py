"""Libraries that may be absent."""

from importlib import import_module
from typing import Any

from skiagraph.core.errors import SkiagraphError

_GIS = "pip install 'skiagraph[gis]'"
_COMPILED = "on Python 3.15 and later it has to be compiled. Use Python 3.14, or pip install"
_ADVICE = {
    **dict.fromkeys(["pyogrio", "shapely", "laspy"], _GIS),
    "lazrs": f"{_GIS}, though {_COMPILED} lazrs",
    **{name: f"{_COMPILED} {name}" for name in ("h5py", "pvlib")},
}


def library(name: str) -> Any:
    """The module, or else a sentence on how to get it."""
    try:
        return import_module(name)
    except ImportError:
        package = name.partition(".")[0]
        raise SkiagraphError(f"This needs {package}: {_ADVICE[package]}") from None
