"""Options that commands share, and options made from a parameter model."""

import argparse
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from skiagraph.core.params import Params, Spec, specs


def add_backend(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--backend", choices=["auto", "cuda", "cpu"], default="auto", help="auto takes CUDA where it works"
    )


def add_output(parser: argparse.ArgumentParser, suffixes: Iterable[str]) -> None:
    help_text = f"the file to write; its suffix picks the format: {' '.join(suffixes)}"
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help=help_text)


def size(text: str) -> tuple[int, int]:
    """An argparse type: WxH, as (width, height)."""
    match = re.fullmatch(r"\s*(\d+)\s*[xX×]\s*(\d+)\s*", text)
    if not match or not all(map(int, match.groups())):
        raise argparse.ArgumentTypeError(f"{text!r} is not a width and a height, such as 1024x768")
    return int(match[1]), int(match[2])


def add_params(parser: argparse.ArgumentParser, model: type[Params], names: Iterable[str]) -> None:
    """An option for each named field. Flags are promises, so each is asked for by name."""
    sections: dict[str, Any] = {"": parser}
    for name in names:
        spec = specs(model)[name]
        if spec.group not in sections:
            sections[spec.group] = parser.add_argument_group(spec.group.lower())
        flag = "--" + name.replace("_", "-")
        sections[spec.group].add_argument(flag, default=argparse.SUPPRESS, help=_help(spec), **_parsing(spec))


def given_params(args: argparse.Namespace, model: type[Params]) -> dict[str, Any]:
    """The fields that the user gave a value for."""
    given = {name: getattr(args, name, None) for name in specs(model)}
    return {name: value for name, value in given.items() if value is not None}


def _parsing(spec: Spec) -> dict[str, Any]:
    if spec.kind == "bool":
        return {"action": argparse.BooleanOptionalAction}
    if spec.kind == "choice":
        return {"choices": spec.choices, "type": type(spec.choices[0])}
    metavar = {"°": "DEG", "": "N"}.get(spec.unit, spec.unit.upper() if spec.unit.isalpha() else "N")
    if spec.kind == "vector":
        return {"nargs": len(spec.item_types), "type": spec.item_types[0], "metavar": metavar}
    if spec.kind in ("int", "float"):
        return {"type": int if spec.kind == "int" else float, "metavar": metavar}
    return {"metavar": "TEXT"}


def _help(spec: Spec) -> str:
    default = "" if spec.default is None or spec.kind == "bool" else f" Default: {spec.default}."
    return (spec.help + default).replace("%", "%%")
