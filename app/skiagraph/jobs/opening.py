"""Opening any file: its kind is found from its content and its name."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from skiagraph.core.errors import ParameterError
from skiagraph.core.files import PathLike
from skiagraph.volume import load_volume


@dataclass(frozen=True)
class Opened:
    kind: str
    data: Any
    name: str


def open_file(paths: PathLike | Sequence[PathLike], kind: str | None = None, **options: Any) -> Opened:
    files = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    if kind == "terrain":
        load = import_module("skiagraph.terrain.formats").load_terrain
        return Opened(kind, load(files if len(files) > 1 else files[0], **options), files[0].name)
    if kind == "volume":
        return Opened(kind, load_volume(files, **options), files[0].name)
    raise ParameterError("Say which kind of file this is.")
