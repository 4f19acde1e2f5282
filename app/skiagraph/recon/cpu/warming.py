"""Compiling ahead what the sample's first slices do not need."""

import numpy as np

from skiagraph.core.errors import collecting_notes
from skiagraph.recon.calls import reconstruct
from skiagraph.recon.scan import Orbit, Scan


def warm_up() -> None:
    counts = np.random.default_rng(0).integers(0, 99, (8, 16, 16)) * np.hanning(16) + 1
    counts[0, 0, 0] = 0
    scan = Scan(counts, Orbit(np.arange(8) * 45.0, (1, 1), 100, 150))
    with collecting_notes():
        reconstruct(scan, backend="cpu", tilt=1, hounsfield=True)
        for method in ("tv", "cgls"):
            reconstruct(scan, backend="cpu", method=method, iterations=1, binning=2)
