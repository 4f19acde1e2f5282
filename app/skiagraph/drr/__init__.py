"""Digitally reconstructed radiographs."""

from skiagraph.drr.calls import Projector, project, register, view
from skiagraph.drr.masks import Masks
from skiagraph.drr.physics.spectrum import Spectrum
from skiagraph.drr.registration.fit import Fit
from skiagraph.xray.geometry import Geometry

__all__ = ["Fit", "Geometry", "Masks", "Projector", "Spectrum", "project", "register", "view"]
