"""Digitally reconstructed radiographs."""

from skiagraph.drr.calls import Projector, project, view
from skiagraph.drr.masks import Masks
from skiagraph.drr.physics.spectrum import Spectrum
from skiagraph.xray.geometry import Geometry

__all__ = ["Geometry", "Masks", "Projector", "Spectrum", "project", "view"]
