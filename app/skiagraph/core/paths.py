"""The paths that a caller gives, checked."""

import os
from collections.abc import Iterable
from pathlib import Path

from skiagraph.core.errors import ParameterError
from skiagraph.core.files import PathLike


def as_path(given: PathLike) -> Path:
    """One with a name to show in messages, which "." lacks."""
    if not isinstance(given, str | os.PathLike):
        raise ParameterError(f"A path is needed, not {type(given).__name__}.")
    if not os.fspath(given):  # mostly a variable that is not set, which `Path` takes for this folder
        raise ParameterError("The path is empty.")
    path = Path(given)
    return path.resolve() if path.name in ("", "..") else path


def as_paths(given: PathLike | Iterable[PathLike]) -> list[Path]:
    if isinstance(given, str | bytes | os.PathLike) or not isinstance(given, Iterable):
        return [as_path(given)]  # type: ignore[arg-type]
    if paths := [as_path(one) for one in given]:
        return paths
    raise ParameterError("No file was given: the list of paths is empty.")


def whole_of(paths: list[Path]) -> Path:
    """What messages call them: the one path, or else their folder."""
    return paths[0] if len(paths) == 1 else paths[0].absolute().parent
