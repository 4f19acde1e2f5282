"""Terrain files. Each reader gives a `Raster`, which `load` joins, scales and places on the Earth."""

from skiagraph.terrain.formats.export import write_geotiff
from skiagraph.terrain.formats.geography import Place, locate
from skiagraph.terrain.formats.load import load_terrain
from skiagraph.terrain.formats.readers import SUFFIXES

__all__ = ["SUFFIXES", "Place", "load_terrain", "locate", "write_geotiff"]
