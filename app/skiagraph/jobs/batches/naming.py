"""The names of a batch's files, from a pattern such as `out/{input}-{angle:03.0f}.png`."""

import itertools
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from skiagraph.core.errors import ParameterError
from skiagraph.jobs.batches.stamps import plain

_FIELD = re.compile(r"\{([\w-][\w.-]*)(?::([^{}]{0,12}))?\}")
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^\.')


def fields_in(text: str) -> set[str]:
    return {match[1].replace("-", "_") for match in _FIELD.finditer(text)}


def filled(text: str, values: Mapping[str, str], *, for_file: bool = False) -> str:
    def value_of(match: re.Match[str]) -> str:
        name = match[1].replace("-", "_")
        if name not in values:
            choices = ", ".join(f"{{{one}}}" for one in values)
            raise ParameterError(f"{match[0]} in {text} is not swept. This batch has {choices or 'none'}.")
        value = _formatted(values[name], match[2]) if match[2] else values[name]
        return _UNSAFE.sub("_", value) if for_file else value

    return _FIELD.sub(value_of, text)


def _formatted(value: str, spec: str) -> str:
    whole = re.sub(r"\.0*$", "", value) if spec.endswith("d") else value  # tables often write 30 as 30.0
    for kind, text in ((int, whole), (float, value), (str, value)):
        with suppress(ValueError, OverflowError):
            return format(kind(text), spec)
    raise ParameterError(f"{value!r} cannot be written in the format {spec!r}.")


def with_fields(path: Path, suffix: str, names: Iterable[str]) -> Path:
    """A pattern stays as it is, and `sheep.png` becomes `sheep-{number}.png`."""
    if fields_in(str(path)):
        return path
    stem, ending = path.name[: -len(suffix)], path.name[-len(suffix) :]
    return path.with_name("-".join(filter(None, [stem, *(f"{{{name}}}" for name in names)])) + ending)


def could_name(path: Path, suffix: str) -> Callable[[Path], object]:
    """A test for the `plain` paths that a batch with this output could write, whatever it sweeps."""
    pieces = _FIELD.split(str(plain(with_fields(path, suffix, ["any"]))))[::3]
    return lambda other: re.fullmatch(r"[^/\\]*".join(map(re.escape, pieces)), str(other))


def fixed_folder(pattern: Path) -> Path:
    """The deepest folder that holds all of a pattern's files."""
    return Path(*itertools.takewhile(lambda part: not fields_in(part), pattern.parent.parts))


def input_name(path: Path) -> str:
    """Without its folder and suffixes: `head` for `scans/head.nii.gz`."""
    path = path.absolute()
    if path.is_dir():
        return re.sub(r"(?i)(\.ome)?\.zarr$", "", path.name) or path.name
    name = re.sub(r"(?i)\.(gz|bz2|zip)$", "", path.name)
    return re.sub(r"\.[A-Za-z]\w{0,8}$", "", name) or path.name


def input_names(paths: Iterable[Path]) -> dict[Path, str]:
    """Where two are alike, all get their suffix, or else their folders: `ann-ct` and `bob-ct`."""
    paths = list(dict.fromkeys(paths))
    folders = {path: path.absolute().parent.parts[1:] for path in paths}
    for depth in range(max(map(len, folders.values()), default=0) + 1):
        for last in (input_name, lambda path: path.name):
            names = {path: "-".join([*folders[path][::-1][:depth][::-1], last(path)]) for path in paths}
            if len({name.lower() for name in names.values()}) == len(paths):
                return names
    return names
