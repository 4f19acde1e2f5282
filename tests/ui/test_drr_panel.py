import json
import shlex

import numpy as np
import pytest
from PIL import Image
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication, QCheckBox, QToolButton

import skiagraph as sg
from oracles.drr import centroid
from oracles.therapy import square, write_ct, write_plan, write_structures
from skiagraph.cli import main
from skiagraph.jobs.projects import load_project
from skiagraph.ui.bench.user import LEFT, wait_until
from skiagraph.workspaces.drr.panel.sliders import Sliders
from window_tester import pixels_of

SHIFT, CONTROL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier
SIDE = 96


def bead(index):
    """A ball of bone 24 mm wide, in a 160 mm cube of air whose centre is the origin."""
    distance = np.linalg.norm(np.indices((40, 40, 40)) - np.reshape(index[::-1], (3, 1, 1, 1)), axis=0)
    return np.where(distance < 3, 1000, -1000).astype(np.int16)


def placed(voxels):
    affine = np.diag([4.0, 4, 4, 1])
    affine[:3, 3] = -78
    return sg.Volume(voxels, affine=affine, hounsfield=voxels.dtype == np.int16)


@pytest.fixture
def opened(start):
    def opened(voxels, display="cpu"):
        user = start("drr", display)
        user.window.send("drr", placed(voxels), "Bead")
        user.settle()
        user.window.session.set(size=(SIDE, SIDE))
        user.settle(finished=True)
        return user

    return opened


def on_screen(user):
    """Where the bead is in the picture area, in pixels."""
    user.settle(finished=True)
    pane = user.window.session.panes["main"]
    point = pane.to_screen(*((centroid(user.picture()) + 0.5) / SIDE * pane.extent))
    return np.array([point.x(), point.y()])


def shares(user, point):
    overlay = user.window.overlay
    return point[0] / (overlay.width() - 1), point[1] / (overlay.height() - 1)


def pull(user, start, shift, button=LEFT, keys=Qt.KeyboardModifier.NoModifier):
    user.drag(user.window.overlay, shares(user, start), shares(user, np.add(start, shift)), button, keys, 2)


def test_the_near_side_follows_the_mouse_and_a_drag_is_one_step_to_undo(opened, display):
    user = opened(bead((19.5, 5.5, 19.5)), display)
    for roll in (0, 120):
        user.window.session.set(roll=roll)
        for shift in ((60, 0), (0, 60)):
            before = on_screen(user)
            pull(user, before, shift)
            moved = on_screen(user) - before
            assert moved @ shift / 60 > 0.95 * np.linalg.norm(moved) > 10
            user.command("Undo")
            assert (user.params.angle, user.params.tilt, user.params.roll) == (0, 0, roll)


def test_with_shift_the_patient_sticks_to_the_pointer_and_with_control_turns_with_it(opened):
    user = opened(bead((19.5, 19.5, 19.5)))
    user.window.session.set(angle=50, tilt=20, roll=30)
    middle = on_screen(user)
    pull(user, middle, (80, -50), keys=SHIFT)
    assert on_screen(user) - middle == pytest.approx((80, -50), abs=2)
    pull(user, middle + np.array([100, 0]), (-100, 100), keys=CONTROL)  # a quarter turn clockwise
    assert on_screen(user) - middle == pytest.approx((50, 80), abs=4)
    user.command("Centre the patient")
    slider = user.control("translation").findChild(Sliders).sliders[2]
    user.drag(slider, (0.5, 0.5), (0.7, 0.5), steps=1)
    assert user.params.translation == pytest.approx((0, 0, 45), abs=10)


def test_side_buttons_keys_and_rotation(opened):
    user = opened(bead((19.5, 5.5, 19.5)))
    middle, sides = on_screen(user), user.window.panel.sides
    user.window.session.set(tilt=30)
    assert not sides["AP"].isChecked()
    user.click(sides["Left"])
    assert on_screen(user)[0] < middle[0] - 50  # the patient faces left
    assert user.window.session.frame.facts.geometry.detector_centre[0] > 0
    assert [name for name, button in sides.items() if button.isChecked()] == ["Left"]
    user.window.overlay.setFocus()
    QTest.keyClick(user.window.overlay, Qt.Key.Key_4)
    assert (
        on_screen(user)[0] < middle[0] - 50
        and user.window.session.frame.facts.geometry.detector_centre[0] < 0
    )
    user.window.session.set_playing(True)
    wait_until(lambda: user.params.angle > 95, 30)
    user.window.session.set_playing(False)


def test_contrast_by_dragging_and_by_preset(opened):
    user = opened(bead((19.5, 19.5, 19.5)))
    before, box = user.screen().sum(), user.window.panel.contrast.box
    pull(user, on_screen(user), (0, 100), Qt.MouseButton.RightButton)
    assert user.screen().sum() < before
    assert (user.params.angle, user.params.tilt, box.currentIndex()) == (0, 0, -1)
    user.choose("projection", "maximum")
    box.textActivated.emit("Soft tissue")
    user.settle(finished=True)
    user.screen()
    display = user.window.session.panes["main"].display
    assert (display.low, display.high) == pytest.approx((-160, 240), abs=0.1)
    assert box.currentText() == "Soft tissue"


def test_the_probe_and_the_ruler_give_the_patients_millimetres(opened):
    user = opened(bead((29.5, 19.5, 14.5)))
    spot, overlay = on_screen(user), user.window.overlay
    user.move(overlay, shares(user, spot))
    _, place, value, _ = user.window.status.probe.text.split(" · ")
    assert np.array(place[4:-3].split(","), float) == pytest.approx((40, 0, -20), abs=1)
    assert float(value.removeprefix("line integral")) == pytest.approx(24 * 0.04, rel=0.02)
    user.command("Ruler and line profile")
    middle = user.window.session.panes["main"].rect.center() - QPointF(*spot)
    pull(user, spot, (middle.x(), middle.y()))
    assert overlay.ruler.length == pytest.approx(np.hypot(40, 20), abs=1)
    assert user.params.angle == 0


def test_a_view_goes_out_and_comes_back_as_a_matrix_and_as_a_file(opened, tmp_path):
    user = opened(bead((29.5, 9.5, 14.5)))
    user.window.session.set(angle=130, tilt=20)
    expected = on_screen(user)
    user.command("Copy the projection matrix")
    column, row, w = np.dot(json.loads(QApplication.clipboard().text()), (40, -40, -20, 1))
    assert centroid(user.picture()) == pytest.approx((column / w, row / w), abs=0.25)
    user.export("Geometry", tmp_path / "view.json")
    for command, answers in (
        ("Paste a projection matrix", []),
        ("Load a geometry", [tmp_path / "view.json"]),
    ):
        user.click(user.window.panel.sides["AP"])
        assert user.params.geometry is None
        if answers:
            user.on_dialog(*answers)
        user.command(command)
        assert on_screen(user) == pytest.approx(expected, abs=0.1)
    QApplication.clipboard().setText("1 2 3")
    user.command("Paste a projection matrix")
    assert user.notices == ["A projection matrix has 12 numbers, and the clipboard holds 3."]


def test_structures_are_ticked_and_the_crop_box_is_dragged(opened, tmp_path):
    left, right = bead((29.5, 19.5, 19.5)), bead((9.5, 19.5, 19.5))
    sg.save_volume(placed((3 * (left > 0) + 8 * (right > 0)).astype(np.uint8)), tmp_path / "labels.nrrd")
    user = opened(np.maximum(left, right))
    middle, structures = on_screen(user), user.window.panel.structures
    user.on_dialog(tmp_path / "labels.nrrd")
    user.command("Load labels")
    user.settle(finished=True)
    user.reveal(structures.list)
    structures.list.item(0).setCheckState(Qt.CheckState.Unchecked)
    assert user.params.structures == (8,)
    assert on_screen(user)[0] < middle[0] - 50
    user.reveal(structures.remove)
    user.click(structures.remove)
    assert on_screen(user) == pytest.approx(middle, abs=0.1)
    start, end = user.control("crop_x").findChild(Sliders).sliders
    user.drag(start, (0.04, 0.5), (0.5, 0.5), steps=1)
    assert on_screen(user)[0] > middle[0] + 50
    user.drag(end, (0.96, 0.5), (0.1, 0.5), steps=1)
    assert user.params.crop_x[0] == user.params.crop_x[1]


def test_labels_are_asked_about_and_read_again_after_an_edit(opened, tmp_path):
    user = opened(bead((19.5, 19.5, 19.5)))
    structures, path = user.window.panel.structures, tmp_path / "labels.raw"
    path.write_bytes(bytes([5]) * 37 * 41 * 43)

    def take_the_likeliest_layout(dialog):
        wait_until(dialog.open_button.isEnabled, 60)
        dialog.accept()

    waiting = user.on_dialog(path, take_the_likeliest_layout)
    user.command("Load labels")
    wait_until(lambda: not waiting and structures.list.count(), 60)
    assert np.prod(user.params.label_options.shape) == 37 * 41 * 43
    assert structures.list.item(0).text() == "Label 5"
    path.write_bytes(bytes([6]) * 37 * 41 * 43)
    user.on_dialog(lambda dialog: dialog.accept())
    user.command("Load labels with options")
    wait_until(lambda: structures.list.item(0).text() == "Label 6", 60)


def test_noise_holds_still_and_is_copied(start, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sg.save_volume(placed(bead((19.5, 19.5, 19.5))), "bead.nrrd")
    user = start("drr", "cpu")
    user.open(tmp_path / "bead.nrrd")
    user.window.session.set(size=(SIDE, SIDE))
    user.click(user.control("photons").findChild(QCheckBox), (0.1, 0.5))
    user.settle(finished=True)
    first = user.picture()
    assert first[:10].std() > 0
    user.type("angle", 90)
    user.settle(finished=True)
    np.testing.assert_array_equal(user.picture()[:10], first[:10])  # air
    user.command("Undo")
    user.settle(finished=True)
    np.testing.assert_array_equal(user.picture(), first)
    user.command("Copy as command")
    assert (
        main([*shlex.split(QApplication.clipboard().text())[1:], "-o", "copy.npy", "--backend", "cpu"]) == 0
    )
    np.testing.assert_array_equal(np.load("copy.npy"), first)
    user.click(user.control("seed").findChild(QToolButton))
    user.settle(finished=True)
    assert (user.picture() != first).mean() > 0.5
    (movie,) = user.window.panel.movies()
    assert len({movie.params_at(frame / 150).seed for frame in range(150)}) == 150


def test_the_export_holds_the_values_on_screen(opened, display, tmp_path):
    user = opened(bead((29.5, 9.5, 14.5)), display)
    user.click(user.window.panel.sides["Left"])
    user.settle(finished=True)
    user.export("Radiograph", tmp_path / "lateral.png")
    with Image.open(tmp_path / "lateral.png") as image:
        record = json.loads(image.text["skiagraph-radiograph"])
        values = np.array(image) * record["slope"] + record["intercept"]
    assert values.max() > 0.9
    np.testing.assert_allclose(values, user.picture(), atol=record["slope"])


def test_time_by_angle_plots_every_method_over_half_a_turn(opened, display):
    user = opened(bead((19.5, 19.5, 19.5)), display)
    page = user.window.panel.by_angle
    user.window.timing.setCurrentWidget(page)
    user.click(page.button)
    user.settle()
    for method in ("joseph", "siddon", "march", "linear"):
        angles, ms = page.curves[method].getData()
        assert (angles[0], angles[-1]) == (0, 180)
        assert (ms > 0).all()
        assert method in page.key.text()


def test_an_export_is_of_what_is_shown_though_its_files_have_changed(start, tmp_path):
    volume = placed(bead((19.5, 19.5, 19.5)))
    for name, voxels in {"bead.nrrd": volume.data, "labels.nrrd": np.ones(volume.shape, np.uint8)}.items():
        sg.save_volume(sg.Volume(voxels, affine=volume.affine), tmp_path / name)
    user = start("drr", "cpu")
    user.open(tmp_path / "bead.nrrd")
    user.window.session.set(size=(SIDE, SIDE), label_file=str(tmp_path / "labels.nrrd"))
    user.settle(finished=True)
    corner = np.zeros(volume.shape, np.uint8)
    corner[0] = 1
    for name in ("bead.nrrd", "labels.nrrd"):
        sg.save_volume(sg.Volume(corner, affine=volume.affine), tmp_path / name)
    for name in ("out.npy", "out.png"):
        user.export("Radiograph", tmp_path / name)
    assert user.picture().any() and (np.load(tmp_path / "out.npy") == user.picture()).all()
    assert load_project(tmp_path / "out.png").workspaces["drr"].lacking.keys() == {"data", "label_file"}


def test_a_mirrored_picture_follows_the_mouse_too(opened):
    user = opened(bead((19.5, 34.5, 19.5)))  # on the side of a PA view's source
    user.click(user.window.panel.sides["PA"])
    for keys in (Qt.KeyboardModifier.NoModifier, SHIFT):
        before = on_screen(user)
        pull(user, before, (40, 0), keys=keys)
        assert on_screen(user)[0] > before[0] + 15


def test_an_examination_is_one_choice_and_its_beam_is_plotted(opened, tmp_path):
    user = opened(bead((19.5, 19.5, 19.5)))
    beam = user.window.panel.beam
    user.choose("preset", "skull")
    user.type("kvp", 80)
    user.window.session.set(("filtration",), Al=2.5)
    user.settle(finished=True)
    assert "2.73 mm Al" in beam.summary.text() and beam.curve.getData()[0][-1] == 79.75
    assert (user.picture() > 0.1).mean() > 0.25 and user.picture().max() <= 1
    (tmp_path / "line.txt").write_text("60 1\n")
    user.on_dialog(tmp_path / "line.txt")
    user.command("Load a spectrum")
    assert "9.24 mm Al" in beam.summary.text()  # ln 2 over NIST's 0.2778 cm²/g
    assert not user.window.panel.controls["kvp"].isVisible()


def coloured(user):
    return (
        np.ptp(pixels_of(user.window.overlay.parentWidget().grab().toImage())[..., :3], axis=2) > 60
    ).sum()


def test_a_plans_beams_contours_and_materials(start, tmp_path):
    write_ct(tmp_path / "ct", "FFP")
    write_plan(tmp_path / "plan.dcm", "FFP")
    write_structures(tmp_path / "rs.dcm", {"PTV": [square(21, 41, z) for z in (4, 6, 8)]})
    user = start("drr", "cpu")
    user.open(tmp_path / "ct" / "0.dcm")
    session, panel = user.window.session, user.window.panel
    session.set(size=(SIDE, SIDE))
    for title, name in (("Load an RT Plan", "plan.dcm"), ("Load labels", "rs.dcm")):
        user.on_dialog(tmp_path / name)
        user.command(title)
    wait_until(lambda: panel.plan.beam.count() == 2 and panel.structures.list.count(), 60)
    panel.plan.beam.activated.emit(1)
    user.settle(finished=True)
    assert panel.controls["couch_angle"].fields[0].value() == 10
    plain, bare = user.picture(), coloured(user)
    user.click(user.control("outlines").findChild(QCheckBox), (0.05, 0.5))
    user.settle(finished=True)
    np.testing.assert_array_equal(user.picture(), plain)
    assert coloured(user) > bare + 300
    panel.structures.list.setCurrentRow(0)
    panel.structures.material.activated.emit(3)
    user.settle(finished=True)
    assert user.picture().max() > 10 * plain.max() and panel.structures.list.item(0).text().endswith("steel")
    pull(user, (200, 200), (-50, 0))
    assert user.params.gantry_angle == pytest.approx(35, abs=1)
