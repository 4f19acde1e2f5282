"""Options that commands share, and options made from a parameter model."""

import argparse
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

from skiagraph.cli.catalogue import catalogue
from skiagraph.files.numbers import typed

VIEW = "the picture as the window shows it"


def add_backend(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--backend", choices=["auto", "cuda", "cpu"], default="auto", help="auto takes CUDA where it works"
    )


def path(text: str) -> Path:
    """An argparse type. `Path` would take an unset variable's empty word for the current folder."""
    if not text:
        raise argparse.ArgumentTypeError("the name is empty")
    return Path(text)


def size(text: str) -> tuple[int, int]:
    """An argparse type: WxH, as (width, height)."""
    match = re.fullmatch(r"\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})\s*", text)
    if not match or not all(map(int, match.groups())):
        raise argparse.ArgumentTypeError(f"{text!r} is not a width and a height, such as 1024x768")
    return int(match[1]), int(match[2])


def number(text: str) -> float:
    """An argparse type. A decimal comma is taken unless it could separate thousands."""
    try:
        return typed(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number, such as 2.5") from None


def whole_number(text: str) -> int:
    """An argparse type. Tables often write 3 as 3.0."""
    if re.fullmatch(r"\s*[-+]?\d{1,99}\s*", text):
        return int(text)
    if not (value := number(text)).is_integer():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(value)


def mebibytes(text: str) -> int:
    """An argparse type, which gives bytes."""
    try:
        count = int(float(text) * 2**20)
    except (ValueError, OverflowError):
        count = 0
    if count <= 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of MiB, such as 500")
    return count


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def section(parser: argparse.ArgumentParser, title: str) -> Any:
    """The part of the help with this title, made on first use."""
    made = vars(parser).setdefault("sections", {"": parser})
    if title not in made:
        made[title] = parser.add_argument_group(title)
    return made[title]


def add_params(parser: argparse.ArgumentParser, workspace: str, but: Collection[str] = ()) -> None:
    """An option for each field of the workspace's settings, unless the command has made one by hand."""
    by_hand = {action.dest for action in parser._actions}
    for name, option in catalogue(workspace)["options"].items():
        if name not in by_hand and name not in but:
            title = VIEW if option.get("view_only") else option.get("group", "").lower()
            help_text = option["help"].replace("%", "%%")
            action = section(parser, title).add_argument(flag(name), help=help_text, **_parsing(option))
            # The model checks the value, and says what is allowed.
            action.completer = offering(option.get("choices", ()))


def offering(words: Iterable[str]) -> Callable[..., list[str]]:
    """A completer, for argcomplete."""
    return lambda **_: list(words)


def given(args: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """Those that the user gave a value for."""
    return {name: getattr(args, name) for name in names if getattr(args, name, None) is not None}


def _parsing(option: dict[str, Any]) -> dict[str, Any]:
    if option["type"] == "bool":
        return {"action": argparse.BooleanOptionalAction}
    if option["type"] == "size":
        return {"type": size, "metavar": "WxH"}
    unit = option.get("unit", "")
    metavar = "DEG" if unit == "°" else unit.upper() if unit.isalpha() else "N"
    return {
        "type": {"int": whole_number, "float": number}.get(option["type"], str),
        "nargs": option.get("count"),
        "metavar": "{" + ",".join(option["choices"]) + "}" if "choices" in option else metavar,
    }
