"""Lengths are millimetres inside the program, and are typed and shown in the unit that suits them.

`--help` imports this module, so it must not import NumPy or pydantic.
"""

import math
import re
from collections.abc import Sequence

from skiagraph.core.errors import ParameterError

MM_PER_UNIT = {"nm": 1e-6, "µm": 1e-3, "mm": 1.0, "cm": 10.0, "m": 1e3}

_POWERS = {1: "", 2: "²", 3: "³"}
_NAMES = {1: "a length", 2: "an area", 3: "a volume"}
_LENGTH = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(?:([nuµμmc]?m)\^?([23²³]?))?", re.I)


def parse_length(text: str, power: int = 1) -> float:
    """The millimetres of "0.4um". A bare number is in millimetres, and decimals need a point.

    With a `power` of 2 or 3 it reads an area or a volume, such as "50um3" or "50 µm³", as mm² or mm³.
    """
    found = _LENGTH.fullmatch(text.strip().replace("−", "-"))
    if not found or (found[2] and found[3].replace("²", "2").replace("³", "3") != str(power) * (power > 1)):
        raise ParameterError(
            f"{text[:40]!r} is not {_NAMES[power]}. "
            f"Give a number and one of nm, um, mm, cm or m, as in 0.4um{str(power) * (power > 1)}."
        )
    unit = re.sub("[uμ]", "µ", (found[2] or "mm").lower())
    # Rounded, so that 0.4um and 0.0004 are the same number.
    value = float(f"{float(found[1]) * MM_PER_UNIT[unit] ** power:.15g}") if unit != "mm" else float(found[1])
    if not math.isfinite(value):
        raise ParameterError(f"{text[:40]!r} is too large for {_NAMES[power]}.")
    return value


def unit_for(mm: float, power: int = 1) -> tuple[str, float]:
    """The symbol of the unit that suits a length, and the millimetres in one: ("µm", 0.001) for 0.0044.

    With a `power` of 2 or 3, `mm` is still a length, such as the voxel's, and the unit is its square or cube:
    ("µm³", 1e-9). Millimetres go down to 0.1, as is usual for CT, and micrometres likewise.
    """
    size = abs(mm) * (1 + 1e-6)  # 0.1 may have been a float32
    unit = "nm" if 0 < size < 1e-4 else "µm" if 0 < size < 0.1 else "m" if 1e4 <= size < math.inf else "mm"
    return unit + _POWERS[power], MM_PER_UNIT[unit] ** power


def length_text(mm: float, power: int = 1, digits: int = 4) -> str:
    """Such as "4.407 µm". With a `power` of 2 or 3, `mm` is an area in mm² or a volume in mm³."""
    symbol, size = unit_for(abs(mm) ** (1 / power), power)
    return f"{_number(mm / size, digits)} {symbol}"


def lengths_text(mm: Sequence[float], separator: str = " × ", digits: int = 4) -> str:
    """Such as "0.2 × 0.2 × 0.8 µm", all in the unit of the largest."""
    symbol, size = unit_for(max(map(abs, mm)))
    return f"{separator.join(_number(length / size, digits) for length in mm)} {symbol}"


def _number(value: float, digits: int) -> str:
    return f"{value:.0f}" if 10**digits <= abs(value) + 0.5 < 1e15 else f"{value + 0.0:.{digits}g}"
