"""The flame editor's canvas in the real window: the camera and the triangles."""

import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest


def test_the_mouse_pans_zooms_and_turns_the_camera_and_the_disc_stays_round(editor):
    assert editor.blob() == [0, 0, 1, 1]
    editor.drag((0, 0), (2, 0))
    assert editor.blob() == [2, 0, 1, 1]
    editor.drag((3, 0), (0, 3), button=Qt.MouseButton.RightButton)
    assert editor.blob() == [0, 2, 1, 1] and editor.flame.rotate == pytest.approx(90, abs=1)
    editor.user.scroll(editor.canvas, editor.at(0, 3), 2)
    assert editor.blob() == [0, 3 - 1.44, 1.44, 1.44]
    editor.user.double_click(editor.canvas)
    editor.user.window.resize(1150, 520)
    QTest.qWait(100)
    assert editor.blob() == [0, 0, 1, 1]


def test_dragging_a_triangle_moves_its_part_of_the_picture_and_undoes_in_one_step(editor):
    editor.pick(1)
    editor.key(Qt.Key.Key_T)
    assert editor.blob() == [2, 0, 0.4, 0.4]
    editor.drag((2, 0), (0, 1))  # the X corner turns and scales
    assert editor.flame.xforms[1].coefs == pytest.approx((0, 1, -1, 0, 0, 0), abs=0.05)
    assert editor.blob() == [0, 1, 0.2, 0.2]
    editor.drag((-0.3, 0.3), (-2.3, 1.3))  # the inside moves it
    assert editor.blob() == [-2, 2, 0.2, 0.2]
    editor.user.command("Undo")
    assert editor.blob() == [0, 1, 0.2, 0.2]


def test_a_corner_beyond_the_edge_has_a_handle_inside(editor):
    editor.user.window.session.set(("flame", "xforms", 0), coefs=(0, 40, -1, 0, 0, 0))
    editor.key(Qt.Key.Key_T)
    edge = editor.canvas.height() / 2 / editor.unit - 24 / editor.unit
    editor.drag((0, edge), (0, edge - 2), keys=Qt.KeyboardModifier.ShiftModifier)
    assert editor.flame.xforms[0].coefs == pytest.approx((0, 38, -1, 0, 0, 0), abs=0.05)


def test_triangles_snap_turn_by_set_amounts_and_lie_in_the_tilted_plane(editor):
    user, shift = editor.user, Qt.KeyboardModifier.ShiftModifier
    editor.pick(1)
    editor.press("Snap to a grid")
    editor.drag((1, 0), (1.06, 0.94))  # the origin of the first xform's post transform
    assert editor.flame.xforms[0].post == (1, 0, 0, 1, 1, 1) and editor.blob() == [2, 2, 0.4, 0.4]
    editor.panel.selection.choose(1)
    editor.press("Rotate clockwise")
    editor.press("Flip top to bottom")
    editor.press("Scale down")
    assert editor.flame.xforms[1].coefs == (0, -1.6, -1.6, 0, 0, 0)
    assert editor.blob() == [-1.6, -1.6, 0.32, 0.32]
    up = 200 / editor.unit
    editor.drag((3, 3), (3, 3 - up), keys=shift)
    assert (editor.flame.pitch, editor.flame.yaw) == pytest.approx((60, 0), abs=0.5)
    editor.drag((0, 0), (1, 1))  # the plane is foreshortened to a half
    assert editor.flame.xforms[1].coefs[4:] == (1, 2) and editor.blob() == [-0.6, 0.2, 0.32, 0.16]
    user.double_click(editor.canvas, (0.95, 0.95))
    assert not editor.flame.is_tilted
