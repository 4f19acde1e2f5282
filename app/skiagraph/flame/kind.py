"""Lists of flames, as a kind of data."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from skiagraph.files import text
from skiagraph.files.kinds import Claim, Facts, Kind
from skiagraph.files.source import FileBytes
from skiagraph.flame.formats import holds_flames, load_flames, save_flames
from skiagraph.flame.model import Flame
from skiagraph.volume.formats import identify


def _claim(paths: list[Path]) -> Claim:
    return Claim.CONTENT if all(map(_is_flame_file, paths)) else Claim.NONE


def _is_flame_file(path: Path) -> bool:
    if path.is_dir() or (source := FileBytes(path)).several or identify(source) not in ("slices", None):
        return False
    start = text.decode(source.head(4096))
    return holds_flames(path) or bool(re.search(r"<(flames?|pick|ifs|jwf-flame)[\s>]", start, re.I))


def _load(paths: list[Path]) -> list[Flame]:
    return [flame for path in paths for flame in load_flames(path)]


def _describe(paths: list[Path]) -> Facts:
    flames = _load(paths)
    return {"count": len(flames), "flames": [{"name": flame.name} for flame in flames]}


def _rows(facts: Facts) -> Iterator[tuple[str, Any]]:
    yield "count", facts["count"]
    yield from ((f"  {index}", flame["name"]) for index, flame in enumerate(facts["flames"]))


def _keep(flames: list[Flame], path_for: Callable[[str], Path]) -> dict[str, Any]:
    save_flames(flames, path_for(".flame"))
    return {}


def _adopt(thing: Any) -> list[Flame] | None:
    flames = list(thing) if isinstance(thing, list | tuple) else [thing]
    return flames if flames and all(isinstance(flame, Flame) for flame in flames) else None


KIND = Kind(
    key="flames",
    name="a flame",
    title="Flames",
    patterns="*.flame *.flam3 *.png *.jpg *.jpeg *.exr",
    claim=_claim,
    load=_load,
    describe=_describe,
    rows=_rows,
    keep=_keep,
    adopt=_adopt,
)
