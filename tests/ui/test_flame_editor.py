"""The flame editor in the real window."""

from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from PyQt6.QtCore import QSize, Qt
from PyQt6.QtGui import QColor
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication, QToolButton

from skiagraph.cli import main
from skiagraph.core.progress import report
from skiagraph.flame import load_flames
from skiagraph.flame.editing import palettes
from skiagraph.flame.editing.edits import new_flame
from skiagraph.ui.bench.user import wait_until
from skiagraph.workspaces.flame.panel import thumbnails
from skiagraph.workspaces.flame.panel.curves import CurvePlot
from window_tester import Button, press

WHITE, RED = '<color index="0" rgb="255 255 255"/>', '<color index="0" rgb="255 0 0"/>'
SETTINGS = 'size="400 400" scale="50" estimator_radius="0"'
DISC = f'<flame name="disc" {SETTINGS}><xform weight="1" blur="1"/>{WHITE}</flame>'
# A small disc at (1, 0), and its image under the second xform, which is the one to drag.
PAIR = f"""<flame name="&lt;b&gt;pair" {SETTINGS}>
    <xform weight="1" blur="0.2" coefs="1 0 0 1 -3 -3" post="1 0 0 1 1 0" opacity="0"/>
    <xform weight="1" linear="1" coefs="2 0 0 2 0 0" chaos="1 0" unheard_of="1"/>{RED}</flame>"""


class Editor:
    """A window with a small pack open. Places are in the plane, as the unmoved camera shows it."""

    def __init__(self, user):
        self.user, self.panel, self.canvas = user, user.window.panel, user.window.overlay

    @property
    def flame(self):
        return self.user.params.flame

    @property
    def unit(self):
        return min(self.canvas.width(), self.canvas.height()) / 8

    def at(self, x, y):
        return 0.5 + x * self.unit / self.canvas.width(), 0.5 + y * self.unit / self.canvas.height()

    def drag(self, start, end, **how):
        self.user.drag(self.canvas, self.at(*start), self.at(*end), steps=2, **how)

    def blob(self):
        """The middle, and half the width and height, of what is lit on screen."""
        self.user.settle(finished=True)
        screen = self.user.screen()
        rows, columns = np.nonzero(screen.max(axis=2) > 100)
        x, y = (columns - screen.shape[1] / 2) / self.unit, (rows - screen.shape[0] / 2) / self.unit
        found = [(x.min() + x.max()) / 2, (y.min() + y.max()) / 2, np.ptp(x) / 2, np.ptp(y) / 2]
        return pytest.approx(found, abs=0.06)

    def press(self, name):
        (button,) = [b for b in self.panel.findChildren(QToolButton) if b.accessibleName() == name]
        self.user.reveal(button)
        self.user.click(button)
        self.user.settle()

    def key(self, key, modifiers=Qt.KeyboardModifier.NoModifier):
        self.user.window.activateWindow()
        QTest.qWaitForWindowActive(self.user.window)
        self.canvas.setFocus()
        QTest.keyClick(self.canvas, key, modifiers)
        self.user.settle()

    def pick(self, index):
        strip = self.panel.strip
        centre, viewport = strip.visualRect(strip.model().index(index)).center(), strip.viewport()
        self.user.reveal(strip)
        self.user.click(viewport, (centre.x() / viewport.width(), centre.y() / viewport.height()))
        self.user.settle()


@pytest.fixture
def editor(start, display, tmp_path):
    (tmp_path / "pack.flame").write_text(DISC + PAIR)
    user = start("flame", display, size=(900, 700))
    user.window.documents.open([tmp_path / "pack.flame"])
    user.settle()
    user.window.session.set(quality=3)
    user.settle()
    return Editor(user)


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


def test_thumbnails_show_each_flame_and_edits_outlast_a_change_of_flame(editor, tmp_path):
    def thumbnail(index, x):
        model = editor.panel.strip.model()
        picture = model.data(model.index(index), Qt.ItemDataRole.DecorationRole).pixmap(80, 50).toImage()
        return picture.pixelColor(x, 25).getRgb()[:3]

    wait_until(lambda: thumbnail(0, 40) == (255, 255, 255) and thumbnail(1, 52) == (255, 0, 0), 60)
    slider = editor.user.control("brightness").slider
    with editor.user.holding(slider, (slider.value(), 0.5)) as move:
        move((0, 0.5))
        wait_until(lambda: thumbnail(0, 40) < (200, 200, 200), 60)
    editor.user.type("gamma", 2)
    editor.pick(1)
    assert (editor.flame.name, editor.flame.gamma) == ("<b>pair", 4)
    assert editor.panel.missing.isVisible() and "unheard_of" in editor.panel.missing.text()
    assert editor.user.window.isWindowModified()
    editor.user.export("All flames", tmp_path / "saved.flame")
    with pytest.warns(UserWarning, match="unheard_of"):
        assert [flame.gamma for flame in load_flames(tmp_path / "saved.flame")] == [2, 4]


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


def test_flames_are_copied_and_pasted_as_xml(editor):
    editor.key(Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    copied = editor.flame
    assert QApplication.clipboard().text().startswith('<flame name="disc"')
    editor.key(Qt.Key.Key_V, Qt.KeyboardModifier.ControlModifier)
    assert (editor.user.params.index, editor.flame) == (2, copied)
    QApplication.clipboard().setText("a shopping list")
    editor.key(Qt.Key.Key_V, Qt.KeyboardModifier.ControlModifier)
    assert "holds no flames" in editor.user.notices[-1] and len(editor.panel.pack) == 3
    editor.press("Discard flame")
    assert [flame.name for flame in editor.panel.pack] == ["disc", "<b>pair"]
    assert editor.flame.name == "<b>pair"


@pytest.mark.filterwarnings("ignore:.*unheard_of")
def test_a_flame_of_the_file_is_discarded_and_undo_brings_it_back_after_saving(editor, tmp_path):
    user, path = editor.user, tmp_path / "pack.flame"

    def saved():
        assert user.window.isWindowModified()
        user.command("Save flames")
        assert not user.window.isWindowModified()
        return [flame.name for flame in load_flames(path)]

    editor.press("Discard flame")
    assert not editor.panel.discard.isEnabled()
    user.command("Revert flame")
    assert saved() == ["<b>pair"] and PAIR in path.read_text()
    user.command("New flame")
    assert saved() == ["<b>pair", "New flame"]
    user.command("Undo")
    assert saved() == ["<b>pair"]
    user.command("Undo")
    assert saved() == ["disc", "<b>pair"]
    editor.press("Discard flame")
    user.on_dialog(tmp_path / "work")
    user.command("Save project")
    assert main(["flame", str(user.window.project.path), "--all", "-o", str(tmp_path / "all.flame")]) == 0
    assert [flame.name for flame in load_flames(tmp_path / "all.flame")] == ["<b>pair"]


def test_the_background_is_picked_from_a_dialog(editor):
    editor.user.on_dialog(lambda dialog: (dialog.setCurrentColor(QColor(10, 100, 200)), dialog.accept()))
    editor.press("Background")
    editor.user.settle(finished=True)
    assert editor.user.screen()[10, 10].tolist() == [10, 100, 200]


def test_a_random_flame_joins_the_pack_and_a_mutation_replaces_it(editor):
    editor.press("Random")
    assert editor.user.params.index == 2 and editor.flame.name.startswith("Random")
    parent, grid = editor.flame, editor.panel.mutations
    editor.press("Mutate")
    wait_until(lambda: 0 in grid.flames, 60)
    child = grid.flames[0]
    editor.user.click(grid.cells[0])
    assert editor.flame == child != parent


def test_an_export_leaves_the_view_alone_and_its_png_restores_the_flame(editor, tmp_path):
    def answer(dialog):
        dialog.presets.activated.emit(dialog.presets.findText("4K", Qt.MatchFlag.MatchStartsWith))
        assert dialog.output.size == (3840, 2160) and "view's speed" in dialog.cost.text()
        wait_until(lambda: dialog.preview.pixmap().size() == QSize(320, 180), 60)
        dialog.controls["size"].fields[0].setValue(120)
        dialog.controls["size"].fields[1].setValue(60)
        dialog.accept()

    editor.user.type("gamma", 2)
    editor.user.settle(finished=True)
    frames, flame = editor.user.frames, editor.flame
    editor.user.export("Picture", tmp_path / "out.png", answer)
    assert (editor.user.frames, editor.flame) == (frames, flame)
    with Image.open(tmp_path / "out.png") as picture:
        assert picture.size == (120, 60)
    (restored,) = load_flames(tmp_path / "out.png")
    assert (restored.gamma, restored.scale) == (2, 60 / 8)  # all 8 units of its height are still in view
    editor.user.type("gamma", 3)
    editor.user.open(tmp_path / "out.png", press(Button.Discard))
    assert (editor.flame.name, editor.flame.gamma) == ("disc", 2)


def test_a_loop_is_played_and_exported_as_frames(editor, tmp_path):
    def answer(dialog):
        for name, value in (("size", 40), ("loop", 2), ("motion_blur", 0)):
            dialog.controls[name].fields[0].setValue(value)
        dialog.accept()

    editor.pick(1)
    editor.panel.advance(3)  # a quarter of the loop
    assert editor.blob() == [0, 2, 0.4, 0.4]
    notices = editor.user.notices
    editor.user.export("Animation of a loop", tmp_path / "loop.png", answer)
    assert sorted(path.name for path in tmp_path.glob("*.png")) == ["loop-0000.png", "loop-0001.png"]
    assert editor.user.notices == notices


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


def test_solo_and_the_picker_show_other_pictures_without_changing_the_flame(editor):
    user, parts = editor.user, editor.panel.editor
    editor.pick(1)
    before = user.params
    editor.key(Qt.Key.Key_S)
    assert editor.blob() == [1, 0, 0.2, 0.2]  # the hidden disc, and not its image
    editor.key(Qt.Key.Key_S)
    editor.key(Qt.Key.Key_V)
    picker, gallery = parts.picker, parts.picker.gallery
    assert 0 < len(gallery.due) <= 30 < len(gallery.keys)
    QTest.keyClicks(picker.search, "post_linear")
    picker.amount.setValue(2)
    wait_until(lambda: picker.chosen not in gallery.due, 60)
    small = gallery.pictures[picker.chosen][1].pixmap(128, 80).toImage()
    assert [small.pixelColor(64 + 20 + x, 40).red() > 100 for x in (6, 11)] == [True, False]  # 10 to a unit
    assert editor.blob() == [2, 0, 0.8, 0.8]
    assert user.params == before and not user.window.isWindowModified()
    picker.reject()
    assert editor.blob() == [2, 0, 0.4, 0.4]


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


def test_save_writes_the_opened_file_and_asks_where_that_would_lose_something(start, tmp_path):
    path, control = tmp_path / "pack.flame", Qt.KeyboardModifier.ControlModifier
    rest = (
        '\r\n<!-- mine -->\r\n<flame name="broken" size="x"></flame>\r\n'
        + DISC.replace("disc", "same")
        + "</flames>"
    )
    path.write_bytes(f"<flames>{DISC}{rest}".encode())
    user = start("flame", "cpu", size=(800, 520))
    window = user.window
    window.session.set(quality=1)
    user.open(path)
    editor = Editor(user)

    def save(*answers):
        waiting = user.on_dialog(*answers) if answers else []
        window.activateWindow()
        QTest.qWaitForWindowActive(window)
        QTest.keyClick(window.focusWidget(), Qt.Key.Key_S, control)
        user.settle()
        assert not waiting

    def gamma(file):
        with pytest.warns(UserWarning, match="broken"):
            return load_flames(file)[0].gamma

    user.type("gamma", 2)
    editor.pick(1)
    assert window.isWindowModified()
    save()
    assert gamma(path) == 2 and path.read_bytes().endswith(rest.encode()) and not window.isWindowModified()
    for _ in range(2):
        user.command("Undo")
    editor.pick(1)
    assert window.isWindowModified() and editor.panel.pack[0].gamma == 4
    path.write_bytes(theirs := path.read_bytes() + b"\n")
    save(press(Button.No), copy := tmp_path / "copy.flame")
    assert path.read_bytes() == theirs and copy.read_bytes() == f"<flames>{DISC}{rest}".encode()
    editor.pick(0)
    assert not window.isWindowModified()
    user.type("gamma", 2.5)
    user.control("gamma").fields[0].lineEdit().setText("3")  # and no Enter
    copy.chmod(0o444)
    save(third := tmp_path / "third.flame")
    assert (gamma(copy), gamma(third)) == (4, 3) and "write-protected" in user.notices[-1]
    user.type("gamma", 5)
    user.on_dialog(tmp_path / "work")
    user.command("Save project")
    user.type("gamma", 6)
    save()  # now the work is the project's
    assert gamma(third) == 3 and not window.isWindowModified()
    user.open(third)
    user.type("gamma", 7)
    user.on_dialog(press(Button.Save))
    window.close()
    wait_until(window.isHidden, 60)
    assert gamma(third) == 7


def test_the_gpu_draws_thumbnails_until_the_cpus_kernels_are_compiled(qapp, monkeypatch):
    used, sketcher = [], thumbnails.Sketcher(SimpleNamespace(backend="cuda"))

    def render(flame, backend, **_):
        used.append(backend)
        return np.zeros((*flame.size[::-1], 4), np.uint8)

    monkeypatch.setattr(thumbnails, "render", render)
    for waiting in (lambda _: report(), lambda _: None):
        monkeypatch.setattr(thumbnails, "wait_until_warm", waiting)
        sketcher.sketch(lambda: thumbnails.thumbnail(new_flame(), 8, 8), lambda _: None)
        wait_until(lambda: not sketcher.unfinished, 60)
    sketcher.close()
    assert used == ["cuda", "cpu"]


def test_curves_are_not_offered_where_jwildfire_would_pass_over_them(editor):
    plot, session = editor.panel.findChild(CurvePlot), editor.user.window.session
    editor.user.reveal(plot)
    assert plot.isVisible()
    session.set(("flame",), program="jwildfire")
    assert not plot.isVisible()
    session.set(("flame",), curves=[((0, 0), (1, 0.5)), (), (), ()])
    assert plot.isVisible()  # to be reset


def test_the_picker_leaves_the_middle_of_the_picture_in_view(editor):
    editor.key(Qt.Key.Key_V)
    picker, canvas = editor.panel.editor.picker, editor.canvas
    assert picker.isVisible() and picker.geometry().left() > canvas.mapToGlobal(canvas.rect().center()).x()
    picker.reject()
