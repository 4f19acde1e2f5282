"""A first look at files whose kind is not known, which volumes and elevation models share."""

from pathlib import Path

from skiagraph.core.errors import FileError
from skiagraph.core.provenance import without_results
from skiagraph.files.source import FileBytes
from skiagraph.files.stores import is_store
from skiagraph.volume import folders
from skiagraph.volume.formats import identify

_MOST_FILES_LOOKED_AT = 50


def is_one_file(paths: list[Path]) -> bool:
    return len(paths) == 1 and not paths[0].is_dir()


def survey(paths: list[Path]) -> dict[FileBytes, str | None]:
    """Some of a folder's files, or of several chosen ones, each with its volume format if it has one."""
    if any(map(is_store, paths)):
        return {}
    files = [file for path in paths for file in (folders.files_under(path) if path.is_dir() else [path])]
    found = {}
    for file in files[:: max(1, len(files) // _MOST_FILES_LOOKED_AT)]:
        try:
            source = FileBytes(file)
        except FileError:
            if len(paths) > 1:  # a folder may hold anything
                raise
        else:
            found[source] = identify(source)
    data = without_results([source.path for source, key in found.items() if key])
    if found := {source: key for source, key in found.items() if not key or source.path in data}:
        return found
    raise FileError(f"{paths[0].name or paths[0]} holds no files.")


def first_picture(found: dict[FileBytes, str | None]) -> FileBytes | None:
    return next((source for source, key in found.items() if key in ("tiff", "slices")), None)


def holds_pictures(source: FileBytes) -> bool:
    """Whether it is an archive of them."""
    return source.several and source.suffix in (".tif", ".tiff", ".png")


def is_map(picture: FileBytes) -> bool:
    if identify(picture) != "tiff":
        return False
    from skiagraph.volume.formats import tiff

    with tiff.opened(picture) as file:
        return tiff.is_map(file)
