"""The flame editor's pack in the real window: adding, discarding, saving and exporting flames."""

import pytest
from PIL import Image
from PyQt6.QtCore import QSize, Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication

from flame_tester import DISC, PAIR, Editor
from skiagraph.cli import main
from skiagraph.flame import load_flames
from skiagraph.ui.bench.user import wait_until
from window_tester import Button, press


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


@pytest.mark.filterwarnings("ignore:.*unheard_of")
@pytest.mark.parametrize("added", [False, True])
def test_a_flame_that_undo_brings_back_after_saving_reverts_to_itself(editor, added):
    user = editor.user
    if added:
        for command in ("New flame", "Paste flames", "Previous flame"):
            QApplication.clipboard().setText(PAIR)
            user.command(command)
    own = editor.flame
    for command in ("Discard flame", "Save flames", "Undo"):
        user.command(command)
    user.type("gamma", 1.25)
    user.command("Revert flame")
    assert editor.flame == own
