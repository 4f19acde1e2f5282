"""Fractal flames, drawn as their own programs draw them."""

from skiagraph.flame.calls import render
from skiagraph.flame.editing.timeline import Timeline
from skiagraph.flame.formats import load_flames, save_flames
from skiagraph.flame.formats.gradients import load_palettes, save_palettes
from skiagraph.flame.formats.library import find_palette, palette_library
from skiagraph.flame.formats.photographs import palette_from_picture
from skiagraph.flame.model import Flame, Layer, Variation, Xform
from skiagraph.flame.palette import Palette
from skiagraph.flame.variations import Mode, Point, Whole, prepared, variation

__all__ = [
    "Flame",
    "Layer",
    "Mode",
    "Palette",
    "Point",
    "Timeline",
    "Variation",
    "Whole",
    "Xform",
    "find_palette",
    "load_flames",
    "load_palettes",
    "palette_from_picture",
    "palette_library",
    "prepared",
    "render",
    "save_flames",
    "save_palettes",
    "variation",
]
