"""Volumes and their file formats."""

from skiagraph.volume.model import Volume
from skiagraph.volume.reading import load_volume
from skiagraph.volume.writing import save_volume

__all__ = ["Volume", "load_volume", "save_volume"]
