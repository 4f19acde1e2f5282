"""The list of workspaces."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # --help reads the list, and must not wait for NumPy
    from skiagraph.core.render import Engine

# A key names the engine's package, the module in ui/panels/ and the one in jobs/bench/.
WORKSPACES = ["drr", "filters", "terrain", "flame"]


def engine(key: str) -> "Engine":
    return import_module(f"skiagraph.{key}.engine").ENGINE
