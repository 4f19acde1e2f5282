"""Projections with no header: a folder of pictures, a list of them, or a stack."""

from pathlib import Path

from skiagraph.core.errors import FileError, note
from skiagraph.core.paths import as_paths, whole_of
from skiagraph.recon.formats import naming, pictures
from skiagraph.recon.formats.stored import Options, Stored
from skiagraph.volume.folders import files_under, in_number_order


def pictures_in(paths: list[Path]) -> list[Path]:
    """Those of any folders among them, and the files."""
    found = [path for path in paths if not path.is_dir()]
    for folder in filter(Path.is_dir, paths):
        found += [path for path in files_under(folder) if path.suffix.lower() in pictures.SUFFIXES]
    if not found:
        raise FileError(f"{paths[0].name} holds no pictures, such as TIFF or PNG files.")
    return in_number_order([*{path.absolute() for path in found}])


def read(paths: list[Path], options: Options) -> Stored:
    whole = whole_of(paths).absolute()
    if not whole.is_dir():
        return _stack(whole)
    files = pictures_in(paths)
    for given in (options.flats, options.darks):
        if given is not None:
            taken = set(pictures_in(as_paths(given)))
            files = [path for path in files if path not in taken] or files
    if len(paths) > 1:
        files = [path for path in files if path.suffix.lower() in pictures.SUFFIXES] or files
    found = naming.sort_out(whole, files)
    if len(found.projections) == 1 and pictures.is_single(found.projections[0]) and found.others:
        raise FileError(f"The pictures of {whole.name} are not numbered alike, so their order is not known.")
    if found.others:
        more = f" and {len(found.others) - 1:,} more" * (len(found.others) > 1)
        note(f"Pictures not named like the projections are left out: {found.others[0].name}{more}.")
    if len(found.projections) == 1:
        data, places = _stack(found.projections[0]).pictures, None
    else:
        ordered, places = naming.in_order(found.projections)
        data = pictures.of_files(whole.name, ordered)
        naming.note_gaps(ordered, places)
    flats = [] if options.logged or options.given("flats", "white") else found.flats
    darks = [] if options.logged or options.given("darks") else found.darks
    flat, dark = (pictures.mean_of_files(some, data.shape) for some in (flats, darks))
    return Stored(data, places=places, flat=flat, dark=dark)


def _stack(path: Path) -> Stored:
    if pictures.is_single(path):
        raise FileError(f"{path.name} is a single picture. Open the folder of the projections.")
    return Stored(pictures.read_stack(path).data)
