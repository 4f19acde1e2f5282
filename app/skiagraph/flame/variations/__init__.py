"""The variations that can be drawn: flam3's, common ones from other programs, and the user's own."""

from skiagraph.flame.emitter.values import Point, prepared
from skiagraph.flame.variations.registry import (
    Kind,
    Mode,
    Whole,
    find,
    kinds,
    parameter_of,
    placed,
    users_files,
    variation,
)

__all__ = [
    "Kind",
    "Mode",
    "Point",
    "Whole",
    "find",
    "kinds",
    "parameter_of",
    "placed",
    "prepared",
    "users_files",
    "variation",
]
