"""The Filters workspace in the real window."""

from dataclasses import replace

import numpy as np
import pytest
from PyQt6.QtCore import QModelIndex, QPointF, Qt
from PyQt6.QtTest import QTest

from oracles.filters import assert_right, noise, reference
from skiagraph import Volume, load_volume, save_volume
from skiagraph.filters import engine
from skiagraph.filters.steps import STEPS
from skiagraph.ui.bench.user import pause, wait_until
from skiagraph.volume.model import resident
from skiagraph.workspaces.filters.panel.kernel_editor import KernelEditor

DATA = noise((12, 20, 32), "float32")


@pytest.fixture
def user(start, display, monkeypatch):
    monkeypatch.setattr(engine, "ENGINE", replace(engine.ENGINE, sample=lambda: Volume(DATA, (2, 1, 1))))
    monkeypatch.setattr("skiagraph.ui.frames.wait_until_warm", lambda _: None)
    return start("filters", display)


def place(user, pane, x, y):
    """A scene position as shares of the stage."""
    return shares(user, user.window.session.panes[pane].to_screen(x, y))


def shares(user, point):
    return point.x() / user.window.stage.width(), point.y() / user.window.stage.height()


def offered(user):
    return [one for group in user.window.panel.steps.menu.actions() for one in group.menu().actions()]


def add(user, title):
    next(action for action in offered(user) if action.text() == title).trigger()
    user.settle()


def test_open_a_file_drag_sigma_and_save(user, tmp_path):
    other = noise((9, 14, 16), "uint8")
    save_volume(Volume(other, (3, 1, 1)), tmp_path / "other.nrrd")
    user.open(tmp_path / "other.nrrd")
    user.slide("sigma", 0.15)
    sigma = user.params.steps[0].sigma
    assert sigma == pytest.approx(1.5, abs=0.4)
    smooth = reference("gaussian", other, sigma=sigma)
    np.testing.assert_allclose(
        user.picture("axial"), np.hstack([other[4, :, :8], smooth[4, :, 8:]]), atol=0.51
    )
    user.slide("z", 1)
    np.testing.assert_array_equal(user.picture("axial")[:, :8], other[8, :, :8])
    user.export("Filtered volume", tmp_path / "smooth.mha")
    saved = load_volume(tmp_path / "smooth.mha")
    assert_right("gaussian", other, saved.data, sigma=sigma)
    assert saved.spacing == (3, 1, 1)


def test_the_mouse_links_the_slices_wipes_probes_and_turns(user, monkeypatch):
    overlay, probed = user.window.stage.overlay, []
    user.click(overlay, place(user, "axial", 5.5, 3.5))
    user.scroll(overlay, place(user, "axial", 5.5, 3.5), 2)
    assert (user.params.z, user.params.y, user.params.x) == (8, 3, 5)

    pane = user.window.session.panes["axial"]
    user.drag(overlay, place(user, "axial", 16, 5), place(user, "axial", 8, 5))
    assert (user.params.wipe, user.params.x) == (pytest.approx(0.25, abs=0.01), 5)
    grip = QPointF(pane.to_screen(8, 0).x(), pane.rect.bottom() - 16)
    user.drag(overlay, shares(user, grip), shares(user, grip + QPointF(25 * pane.scale, 0)))
    assert user.params.wipe == 1
    np.testing.assert_array_equal(user.picture("coronal"), DATA[::-1, 3])
    np.testing.assert_array_equal(user.picture("sagittal"), DATA[::-1, :, 5])

    monkeypatch.setattr(user.window.panel.host, "show_probe", probed.append)
    user.move(overlay, place(user, "coronal", 7.5, 1))
    wait_until(lambda: any(probed), 10)
    assert probed[-1].startswith(f"z 11, y 3, x 7: {DATA[11, 3, 7]:.6g} → ")

    before = user.picture("3D")
    user.drag(overlay, (0.7, 0.75), (0.8, 0.75))
    assert user.params.azimuth < 10
    assert not np.array_equal(user.picture("3D"), before)
    user.double_click(overlay, (0.75, 0.75))
    assert user.window.session.shown == ("3D",)


def test_steps_are_added_reordered_switched_and_undone(user):
    steps = user.window.panel.steps
    user.choose("compare", "after")

    def assert_shows(*names):
        user.settle(finished=True)
        expected = DATA
        for name in names:
            expected = reference(name, expected, **({"sigma": 1} if name == "gaussian" else {"size": 3}))
        np.testing.assert_allclose(user.picture("axial"), expected[6], atol=1e-3)

    add(user, "Erode")
    assert_shows("gaussian", "erode")
    user.click(steps.up)
    assert_shows("erode", "gaussian")
    steps.list.setFocus()
    QTest.keyClick(steps.list, Qt.Key.Key_Space)
    assert not user.window.session.playing
    assert_shows("gaussian")
    user.command("Undo")
    steps.list.model().moveRow(QModelIndex(), 1, QModelIndex(), 0)  # what a drop does
    pause(0.02)
    assert_shows("gaussian", "erode")
    assert [steps.list.item(row).text() for row in (0, 1)] == ["Gaussian", "Erode"]
    user.click(steps.remove)
    user.click(steps.remove)
    assert_shows()


def test_every_filter_can_be_added_and_a_kernel_typed(user):
    steps = user.window.panel.steps
    assert len(offered(user)) == len(STEPS)
    for action in offered(user)[: list(STEPS).index("threshold")]:
        user.click(steps.remove)
        add(user, action.text())
        assert [step.title for step in user.params.steps] == [action.text()]
        assert np.nanstd(user.picture("axial")[:, 16:]) > 0
    user.click(steps.remove)
    add(user, "3 × 3 × 3 kernel")
    user.type("z", 3)
    user.drag(user.window.stage.overlay, (0.2, 0.2), (0.3, 0.3), Qt.MouseButton.RightButton)
    assert user.params.level is not None
    centre = next(editor for editor in steps.findChildren(KernelEditor) if editor.isVisible()).cells[13]
    centre.selectAll()
    QTest.keyClicks(centre, "6/2\r")
    user.settle(finished=True)
    assert user.params.level is None  # the weights now sum to zero, so the units are others
    weights = np.reshape(user.params.steps[0].weights, (3, 3, 3))
    assert weights[1, 1, 1] == 3
    np.testing.assert_allclose(
        user.picture("axial")[:, 16:], reference("convolve", DATA, weights=weights)[3, :, 16:], atol=1e-3
    )
    assert not user.notices


def test_one_click_sends_the_result_to_drr_without_the_host(user, backend):
    user.reveal(user.window.panel.send)
    user.click(user.window.panel.send)
    wait_until(lambda: user.window.session.key == "drr", 20)
    user.settle()
    sent = user.window.session.data
    if backend == "cuda":
        assert resident(sent) is not None
        assert sent._host is None
    user.switch("filters")
    user.type("sigma", 3)
    assert_right("gaussian", DATA, sent.data, sigma=1)
    assert sent.spacing == (2, 1, 1)


def test_a_mask_is_smoothed_to_fractions_unless_a_type_is_chosen(user, tmp_path):
    mask = np.zeros((12, 12, 12), np.uint8)
    mask[5:7, 5:7, 5:7] = 1
    save_volume(Volume(mask), tmp_path / "mask.nrrd")
    user.open(tmp_path / "mask.nrrd")
    user.export("Filtered volume", tmp_path / "fractions.nrrd")
    assert_right("gaussian", mask.astype(np.float32), load_volume(tmp_path / "fractions.nrrd").data, sigma=1)
    user.choose("dtype", "int16")
    user.export("Filtered volume", tmp_path / "whole.nrrd")
    assert load_volume(tmp_path / "whole.nrrd").dtype == np.int16
    add(user, "Unsharp mask")
    user.choose("dtype", "uint8")
    user.window.session.set_params(user.params.with_step(0, on=False).with_step(1, amount=100))
    user.settle(finished=True)
    assert [text for text in user.notices if "clipped" in text]
