"""The options that say how to read a command's input."""

import argparse
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from skiagraph.cli.catalogue import catalogue
from skiagraph.cli.options import flag, number, section
from skiagraph.core.errors import ParameterError
from skiagraph.core.lengths import parse_length
from skiagraph.files.reading_options import ReadingOption
from skiagraph.jobs.workspaces import workspaces

# Keeps these apart from a command's own options of the same name.
_PREFIX = "read_"


def add_reading(parser: argparse.ArgumentParser, *keys: str) -> None:
    """The options for reading the data of these workspaces."""
    _add_options(parser, [entry for key in keys for entry in catalogue(key)["reading"]])


def add_inputs(parser: argparse.ArgumentParser, key: str, only: Collection[str] = ()) -> None:
    """For each further input, such as labels: --labels, and --labels-spacing and so on."""
    for field, named in catalogue(key)["inputs"].items():
        if only and named["name"] not in only:
            continue
        add = section(parser, named["group"].lower()).add_argument
        add(flag(named["name"]), dest=field, metavar="FILE", help=named["help"])
        _add_options(parser, named["reading"], of=named["name"])


def _add_options(parser: argparse.ArgumentParser, entries: list[dict[str, Any]], of: str = "") -> None:
    firsts = {entry["keyword"]: entry for entry in reversed(entries)}  # kinds share some
    for keyword in dict.fromkeys(entry["keyword"] for entry in entries):
        axes = firsts[keyword]["axes"]
        option = ReadingOption(**{name: value for name, value in firsts[keyword].items() if name != "axes"})
        section(parser, f"reading the {of or 'input'}").add_argument(
            option.flag(of), dest=of + _PREFIX + keyword, help=option.help, **_parsing(option, axes)
        )


def _parsing(option: ReadingOption, axes: str) -> dict[str, Any]:
    match option.form:
        case "lengths":
            return {
                "type": _spacing if option.keyword == "spacing" else _lengths,
                "metavar": "x".join(axes.upper()),
            }
        case "length":
            return {"type": _length, "metavar": "MM"}
        case "path":
            return {"type": _full_path, "metavar": "PATH"}
        case "counts":
            return {"type": _counts, "metavar": "x".join(axes.upper())}
        case "index":
            return {"type": int, "metavar": "N"}
        case "number":
            return {"type": number, "metavar": "N"}
        case "range":
            return {"type": number, "nargs": 2, "metavar": ("LOW", "HIGH")}
        case "text":
            return {"metavar": "NAME"}
        case "choice" if option.keyword == "dtype":
            return {"type": _dtype, "metavar": "TYPE"}
        case "choice":
            return {"choices": option.choices}
        case "yes or no":
            return {"action": argparse.BooleanOptionalAction}
        case "switch":
            return {"action": "store_true", "default": None}


def add_any_reading(parser: argparse.ArgumentParser) -> None:
    """For a file of any kind."""
    kinds = list(dict.fromkeys(catalogue(key)["kind"] for key in workspaces()))
    parser.add_argument("--as", dest="kind", choices=kinds, help="for a file that could be either of two")
    add_reading(parser, *workspaces())


def reading_options(args: argparse.Namespace, of: str = "") -> dict[str, Any]:
    """Those that the user gave, as keyword options for `open_file`."""
    return {
        name.removeprefix(of + _PREFIX): tuple(value) if isinstance(value, list) else value
        for name, value in vars(args).items()
        if name.startswith(of + _PREFIX) and value is not None
    }


def _lengths(text: str) -> float | tuple[float, ...]:
    """People write x first; arrays have it last."""
    lengths = tuple(number(part.strip()) for part in re.split("[xX×]", text))
    return lengths[0] if len(lengths) == 1 else lengths[::-1]


def _spacing(text: str) -> float | tuple[float, ...]:
    """In millimetres. A unit at the end holds for each number that has none."""
    parts = [
        re.fullmatch(r"(.*?)\s*([nuµμmc]?m)?", part.strip(), re.I | re.S) for part in re.split("[xX×]", text)
    ]
    pairs = [part.groups() for part in parts if part]
    try:
        lengths = [parse_length(f"{number(word)!r}{unit or pairs[-1][1] or ''}") for word, unit in pairs]
    except ParameterError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return lengths[0] if len(lengths) == 1 else tuple(lengths[::-1])


def _length(text: str) -> float:
    if isinstance(length := _spacing(text), tuple):
        raise argparse.ArgumentTypeError(f"{text!r} is not one length, such as 0.2 or 200um")
    return length


def _full_path(text: str) -> str:
    """A project or a worker reads it from another folder."""
    return text and str(Path(text).absolute())


def _counts(text: str) -> tuple[int, ...]:
    parts = re.split("[xX×, ]+", text.strip())
    if len(parts) not in (2, 3) or not all(part.isdecimal() and int(part) for part in parts):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size, such as 256x256x128")
    return tuple(int(part) for part in reversed(parts))


def _dtype(text: str) -> str:
    if not re.fullmatch(r"u?int(8|16|32|64)|float(16|32|64)", text.lower()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a sample type, such as uint8, int16 or float32")
    return text.lower()
