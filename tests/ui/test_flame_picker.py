"""The flame editor's variation picker and its thumbnails, in the real window."""

from types import SimpleNamespace

import numpy as np
import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest

from skiagraph.core.progress import report
from skiagraph.flame import load_flames
from skiagraph.flame.editing.edits import new_flame
from skiagraph.ui.bench.user import wait_until
from skiagraph.workspaces.flame.panel import thumbnails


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


def test_the_picker_leaves_the_middle_of_the_picture_in_view(editor):
    editor.key(Qt.Key.Key_V)
    picker, canvas = editor.panel.editor.picker, editor.canvas
    assert picker.isVisible() and picker.geometry().left() > canvas.mapToGlobal(canvas.rect().center()).x()
    picker.reject()
