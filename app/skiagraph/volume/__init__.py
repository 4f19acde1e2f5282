"""Volumes and their file formats."""

from skiagraph.volume.model import Volume

__all__ = ["Volume"]
