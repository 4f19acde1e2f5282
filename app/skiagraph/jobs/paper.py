"""Sizes of paper. Help and completion import this, so it imports nothing slow."""

from typing import Any

from skiagraph.core.errors import ParameterError

PRINT_DPI = 300
_SIDES_MM = {
    "A5": (210, 148),
    "A4": (297, 210),
    "A3": (420, 297),
    "A2": (594, 420),
    "A1": (841, 594),
    "A0": (1189, 841),
    "Letter": (279.4, 215.9),
    "Tabloid": (431.8, 279.4),
}
PAPERS = _SIDES_MM | {f"{name}-portrait": sides[::-1] for name, sides in _SIDES_MM.items()}
"""Width and height in mm."""


def paper_named(text: str) -> str | None:
    return next((name for name in PAPERS if name.lower() == text.strip().lower()), None)


def page(size: Any, dpi: Any) -> dict[str, Any]:
    """A view's `size` and `dpi`, from a size in pixels or the name of a paper."""
    if not isinstance(size, str):
        return {"size": size, "dpi": dpi}
    if (name := paper_named(size)) is None:
        raise ParameterError(
            f"There is no paper {size!r}, only {', '.join(_SIDES_MM)}, or A4-portrait and so on."
        )
    dpi = PRINT_DPI if dpi is None else dpi
    # The view says what is wrong with any other dpi.
    per_mm = dpi / 25.4 if isinstance(dpi, int | float) and 10 < dpi < 1e6 else 1
    return {"size": tuple(round(side * per_mm) for side in PAPERS[name]), "dpi": dpi}
