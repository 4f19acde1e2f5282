"""The panes, without a window."""

import numpy as np
import pytest

from oracles.ellipsoids import ball, orbit, projections
from skiagraph.core.render import Request, Viewport
from skiagraph.recon import Scan, reconstruct
from skiagraph.recon.params import ReconParams
from skiagraph.recon.renderer import PANES, renderer
from skiagraph.xray.rays import Views


@pytest.mark.emulated
def test_the_panes_are_the_volumes_slices_with_z_upwards_and_the_scans_own_values(backend):
    views = orbit(np.arange(0, 360, 15), (20, 14), 3, 200, 300)
    pictures = projections([ball((5, -3, 4), 8, 0.02)], views)
    volume = reconstruct(pictures, views, backend="cpu").data
    expected = volume[9], volume[::-1, 8], volume[::-1, :, 12], pictures[2], pictures[:, 4]
    with renderer(Scan(pictures, Views.of(views), logged=True), backend) as live:
        frame = live.update(
            Request(ReconParams(z=9, y=8, x=12, projection=2), dict.fromkeys(PANES, Viewport(9, 9)))
        )
        for pane, values in zip(PANES, expected, strict=True):
            assert live.read(pane, frame.pictures[pane]) == pytest.approx(values, abs=1e-6), pane
