"""The Reconstruct workspace, by the mouse."""

import numpy as np
import pytest
from PyQt6.QtCore import Qt

import skiagraph as sg
from oracles.ellipsoids import ball, orbit, projections
from skiagraph.recon import Scan, preview
from skiagraph.recon.scan import Orbit
from skiagraph.volume.model import resident
from window_tester import Button, press

BALLS = [ball((8, -5, 3), 16, 0.02), ball((-18, 10, -6), 5, 0.05)]


@pytest.fixture(scope="module")
def scan():
    angles = np.arange(0, 360, 4.0)
    views = orbit(angles, (40, 32), 3, 200, 300, offset=(-1.5, 0))
    return Scan(1000 * np.exp(-projections(BALLS, views)), Orbit(angles, (3, 3), 200, 300), name="balls")


@pytest.fixture
def user(start, display, scan):
    user = start("flame", display)
    user.window.send("recon", scan, scan.name)
    user.settle()
    return user


def in_pane(user, name, across=0.5, down=0.5):
    pane, canvas = user.window.session.panes[name], user.window.overlay
    point = pane.to_screen(across * pane.extent[0], down * pane.extent[1])
    return point.x() / canvas.width(), point.y() / canvas.height()


def check_slices(user, volume, tolerance=1e-6):
    z, y, x = user.params.crosshair(volume.shape)
    slices = {"axial": volume.data[z], "coronal": volume.data[::-1, y], "sagittal": volume.data[::-1, :, x]}
    for pane, expected in slices.items():
        assert user.picture(pane) == pytest.approx(expected, abs=tolerance), pane


def test_the_panes_show_the_scan_and_the_slices_of_the_whole_volume(user, scan):
    panel, volume = user.window.panel, sg.recon.reconstruct(scan, backend=user.window.backend)
    assert panel.found.text().startswith("Found in the pictures: centre 20.0")
    assert user.control("centre").fields[0].value() == pytest.approx(20, abs=0.1)
    check_slices(user, volume)
    user.click(user.window.overlay, in_pane(user, "coronal", 10.5 / 40, 19.5 / 32))
    user.scroll(user.window.overlay, in_pane(user, "coronal"), 3)
    user.scroll(user.window.overlay, in_pane(user, "projection"), 5)
    assert (user.params.z, user.params.y, user.params.x, user.params.projection) == (12, 23, 10, 5)
    check_slices(user, volume)
    integrals = -np.log(scan.pictures / 1000)
    assert user.picture("projection") == pytest.approx(integrals[5], abs=1e-5)
    assert user.picture("sinogram") == pytest.approx(integrals[:, 19], abs=1e-5)


def test_a_drag_of_the_axis_only_back_projects_the_slices(user, scan, monkeypatch):
    filterings, filtered = [], preview.Preview._filtered
    monkeypatch.setattr(preview.Preview, "_filtered", lambda self: filterings.append(1) or filtered(self))
    sharp = user.picture("axial")
    with user.holding(user.window.overlay, in_pane(user, "projection")) as move:
        for across in (0.55, 0.6):
            move(in_pane(user, "projection", across))
            user.settle()
        assert user.params.centre == pytest.approx(21, abs=0.2) and not filterings
        dragged = user.picture("axial")
    user.settle(finished=True)
    assert len(filterings) == 1
    check_slices(user, sg.recon.reconstruct(scan, centre=user.params.centre, backend=user.window.backend))
    assert abs(dragged - sharp).max() > 0.003
    user.command("Find the axis again")
    assert np.array_equal(user.picture("axial"), sharp)
    user.drag(
        user.window.overlay, in_pane(user, "axial"), in_pane(user, "axial", 0.7), Qt.MouseButton.RightButton
    )
    assert user.params.window > 1


def test_an_iterative_method_converges_on_screen_and_its_volume_goes_on(user, scan):
    user.window.session.set(iterations=6)
    user.choose("method", "cgls")
    user.settle(finished=True)
    panel, expected = user.window.panel, sg.recon.reconstruct(scan, method="cgls", iterations=6)
    residuals = panel.residuals.listDataItems()[0].yData
    assert panel.residuals.isVisible() and len(residuals) == 6 and (np.diff(residuals) < 0).all()
    check_slices(user, expected, 1e-4)
    user.click(panel.send["filters"])
    user.settle()
    user.settle()
    sent = user.window.session.data
    assert user.window.session.key == "filters" and (resident(sent) is not None) == (
        user.window.backend == "cuda"
    )
    assert sent.data == pytest.approx(expected.data, abs=1e-4)


def test_a_scan_that_does_not_fit_is_shown_coarser_and_exported_in_full(
    start, display, scan, tmp_path, monkeypatch
):
    made = preview.Preview.__init__
    monkeypatch.setattr(
        preview.Preview,
        "__init__",
        lambda self, *given: made(self, *given) or setattr(self, "_room", 500_000),
    )
    user = start("flame", display)
    user.window.send("recon", scan, scan.name)
    user.settle()
    assert "2 times coarser" in user.window.session.frame.status and user.picture("axial").shape == (20, 20)
    assert user.picture("axial")[8, 11] == pytest.approx(0.02, rel=0.03)
    user.export("Volume", tmp_path / "whole.nrrd")
    assert sg.load_volume(tmp_path / "whole.nrrd").data == pytest.approx(
        sg.recon.reconstruct(scan).data, abs=1e-6
    )


def test_a_warning_stays_for_as_long_as_its_cause(start, display, scan):
    user = start("flame", display)
    user.window.send("recon", Scan(scan.pictures[:25], Orbit(np.arange(25) * 4.0, (3, 3), 200, 300)), "part")
    user.settle()
    user.scroll(user.window.overlay, in_pane(user, "projection"), 1)
    assert any("cover 100°" in text for text in user.notices) and any(
        "middle" in text for text in user.notices
    )


def test_a_volume_is_scanned_reconstructed_and_x_rayed_again(start, display):
    user = start("flame", display)
    voxels = np.full((20, 24, 24), -1000, np.int16)
    voxels[4:16, 6:18, 4:14] = 200
    user.window.send("drr", sg.Volume(voxels, 4, hounsfield=True), "block")
    user.settle()
    user.window.session.set(size=(64, 64), pixel_pitch=3, energy=80)
    user.settle()
    before = user.picture()
    user.reveal(user.window.panel.scan)
    user.click(user.window.panel.scan)
    user.settle()
    assert user.window.session.key == "recon"
    user.window.session.set(hounsfield=True)
    user.on_dialog(press(Button.Discard))
    user.click(user.window.panel.send["drr"])
    user.settle()
    user.settle()
    assert user.window.session.key == "drr" and user.window.session.data.name == "scanned"
    user.window.session.set(pixel_pitch=3)
    user.settle()
    assert user.picture()[28:36, 22:30] == pytest.approx(before[28:36, 22:30], rel=0.03)
