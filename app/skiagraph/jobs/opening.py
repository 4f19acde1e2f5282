"""Opening any file: its kind is found from its content and its name."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skiagraph.core.errors import FileError, ParameterError, collecting_notes
from skiagraph.core.files import PathLike, reading
from skiagraph.core.paths import as_paths, whole_of
from skiagraph.core.questions import KindQuestion, asking
from skiagraph.files.kinds import Claim, Kind
from skiagraph.files.source import regular_file
from skiagraph.jobs.workspaces import kinds
from skiagraph.volume.formats.headerless import layouts


@dataclass(frozen=True)
class Opened:
    kind: str
    data: Any
    name: str


def open_file(
    paths: PathLike | Sequence[PathLike],
    kind: Kind | str | None = None,
    *,
    afresh: bool = False,
    ask: bool = False,
    **options: Any,
) -> Opened:
    """Open a file, a folder, or several files as one, such as slices or tiles.

    `options` are those of the kind's reader. A `core.questions.Question` asks for more of them.
    `afresh` forgets the layout that the user once gave for a raw file, so that it is asked for again.
    With `ask`, the choice of a channel and doubtful units are questions too.
    """
    files = as_paths(paths)
    if afresh and "shape" not in options and not os.path.isdir(files[0]):  # noqa: PTH112
        regular_file(files[0])
        layouts.remember(files[0], None)
    found = kind_of(files, kind, options)
    with asking(ask):
        data = found.load(files, **found.taken(files[0], options))
    return Opened(found.key, data, getattr(data, "name", "") or files[0].name)


def kind_of(paths: list[Path], given: Kind | str | None, options: Mapping[str, Any]) -> Kind:
    """Raises a `KindQuestion` where neither the user, the files nor the options tell."""
    if isinstance(given, str) and given not in kinds():
        raise ParameterError(f"The kind of a file is one of {', '.join(kinds())}, not {given!r}.")
    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for an overlong name)
            regular_file(path)
    if given:
        return kinds()[given] if isinstance(given, str) else given
    if paths[0].suffix.lower() == ".skiagraph":
        raise FileError(f"{paths[0].name} is a project, not data. Open it, or give it to a command alone.")
    whole, known = whole_of(paths), list(kinds().values())
    for kind in known:
        if any(options.get(keyword) is not None for keyword in kind.implied_by):
            return kind
    anything = ", ".join(kind.name for kind in known[:-1]) + f" or {known[-1].name}"
    # What is worth a note here will be noted again by the reader.
    with reading(whole, anything), collecting_notes():
        claims = {kind: kind.claim(paths) for kind in known}
    best = max(claims.values())
    least = best if best >= Claim.CONTENT else Claim.POSSIBLE
    likely = sorted((kind for kind in known if claims[kind] >= least), key=lambda kind: -claims[kind])
    axes = len(options.get("shape") or ())
    if len(likely) == 1 and not 0 < axes < len(likely[0].axes):
        return likely[0]
    if not (likely or axes):
        raise FileError(
            f"{whole.name} is not {anything} that Skiagraph knows. "
            "If it is bare voxels, give --raw-size and --raw-type, or end its name in .raw."
        )
    for kind in known:
        own = kind.keywords.difference(*(other.keywords for other in known if other is not kind))
        if len(kind.axes) == axes if axes else own & options.keys():
            return kind
    raise KindQuestion(whole, {kind.key: kind.name for kind in likely})
