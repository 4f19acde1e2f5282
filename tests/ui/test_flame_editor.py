"""The flame editor's controls for xforms and colours, in the real window."""

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor
from PyQt6.QtTest import QTest

from skiagraph.flame.editing import palettes
from skiagraph.ui.bench.user import wait_until
from skiagraph.workspaces.flame.panel.curves import CurvePlot


def test_variations_and_xforms_are_added_changed_and_removed(editor):
    user, picker = editor.user, editor.panel.editor.picker
    user.type("blur", 2)
    assert editor.blob() == [0, 0, 2, 2]
    editor.press("Add a variation")
    QTest.keyClicks(picker.search, "post_splits")
    QTest.keyClick(picker.search, Qt.Key.Key_Return)
    user.type("x", 1)
    assert editor.blob() == [0, 0, 3, 2]
    editor.press("Remove post_splits")
    assert editor.blob() == [0, 0, 2, 2]
    editor.press("Duplicate the xform")
    user.type("weight", 3)
    assert [xform.weight for xform in editor.flame.xforms] == [1, 3]
    for _ in range(2):
        editor.press("Remove the xform")
    user.settle(finished=True)  # a draft may come first, and brings no notices
    assert editor.flame.xforms == () and any("blank" in notice for notice in user.notices)
    editor.press("Add an xform")
    user.click(editor.panel.editor.final, (0.03, 0.5))
    assert [xform.coefs for xform in editor.flame.xforms] == [(1, 0, 0, 1, 0, 0)] and editor.flame.final


def test_palettes_are_imported_rotated_and_recognised(editor, tmp_path):
    (tmp_path / "two.map").write_text("0 255 0\n" * 128 + "0 0 255\n" * 128)
    editor.user.on_dialog(tmp_path / "two.map")
    editor.press("Import palettes")

    def colour():
        editor.user.settle(finished=True)
        screen = editor.user.screen()
        return screen[screen.shape[0] // 2, screen.shape[1] // 2].tolist()

    assert colour() == [0, 255, 0]
    editor.user.type("Palette rotation", 64)
    assert colour() == [0, 0, 255]
    editor.user.window.session.set(("flame",), palette=palettes.built_in()["Moss"].rotated(7))
    assert editor.panel.palettes.choice.currentText() == "Moss"
    assert editor.panel.palettes.rotation.fields[0].value() == 7


def test_the_background_is_picked_from_a_dialog(editor):
    editor.user.on_dialog(lambda dialog: (dialog.setCurrentColor(QColor(10, 100, 200)), dialog.accept()))
    editor.press("Background")
    editor.user.settle(finished=True)
    assert editor.user.screen()[10, 10].tolist() == [10, 100, 200]


def test_a_new_flame_is_built_on_with_whole_numbers_xaos_layers_and_finals(editor):
    user, parts = editor.user, editor.panel.editor
    editor.key(Qt.Key.Key_N, Qt.KeyboardModifier.ControlModifier)
    user.settle(finished=True)
    assert (user.screen().max(axis=2) > 60).mean() > 0.005
    editor.press("Add a variation")
    QTest.keyClicks(parts.picker.search, "julian")
    QTest.keyClick(parts.picker.search, Qt.Key.Key_Return)
    user.slide("power", 0.81)
    (julian,) = editor.flame.xforms[0].variations
    assert dict(julian.parameters)["power"] in (7, 8) and parts.variations.direct_colour.isHidden()
    user.reveal(table := parts.xaos.table)
    table.selectColumn(2)
    QTest.keyClick(table, "0")
    QTest.keyClick(table.focusWidget(), Qt.Key.Key_Return)
    wait_until(lambda: [xform.chaos for xform in editor.flame.xforms] == [(1, 1, 0)] * 3, 10)
    user.choose("program", "jwildfire")
    user.reveal(parts.final)
    user.click(parts.final, (0.03, 0.5))
    editor.press("Duplicate the xform")
    user.type("linear", 2)
    assert [final.variations[0].weight for final in editor.flame.finals] == [1, 2]
    editor.press("Add a layer")
    user.type("color", 0.25)
    saved = editor.panel.pack[2]
    assert len(saved.finals) == 2 and 0.25 in [xform.color for xform in saved.layers[0].xforms]


def test_curves_are_not_offered_where_jwildfire_would_pass_over_them(editor):
    plot, session = editor.panel.findChild(CurvePlot), editor.user.window.session
    editor.user.reveal(plot)
    assert plot.isVisible()
    session.set(("flame",), program="jwildfire")
    assert not plot.isVisible()
    session.set(("flame",), curves=[((0, 0), (1, 0.5)), (), (), ()])
    assert plot.isVisible()  # to be reset
