"""Fractal flames, drawn as their own programs draw them."""

from skiagraph.flame.calls import render
from skiagraph.flame.formats import load_flames, save_flames
from skiagraph.flame.model import Flame, Layer, Palette, Variation, Xform
from skiagraph.flame.variations import Mode, Point, Whole, prepared, variation

__all__ = [
    "Flame",
    "Layer",
    "Mode",
    "Palette",
    "Point",
    "Variation",
    "Whole",
    "Xform",
    "load_flames",
    "prepared",
    "render",
    "save_flames",
    "variation",
]
