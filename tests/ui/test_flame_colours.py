"""The gradient editor, the palette library and the tone curves, in the real window."""

import numpy as np
import pytest
from PIL import Image
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QToolButton

from skiagraph.flame import Palette, load_flames, load_palettes, palette_library, save_flames
from skiagraph.workspaces.flame.panel.colours import PaletteChooser
from skiagraph.workspaces.flame.panel.curves import CurveEditor
from window_tester import Button, press

Key = Qt.Key
# A disc in the palette's first colour. The palette runs from red to blue.
RAMP = "".join(f"{255 - i:02x}00{i:02x}" for i in range(256))
DISC = f"""<flame size="40 40" scale="5" estimator_radius="0"><xform weight="1" blur="1" color="0"/>
<palette count="256" format="RGB">{RAMP}</palette></flame>"""


@pytest.fixture
def user(start, tmp_path):
    (tmp_path / "disc.flame").write_text(DISC)
    user = start("flame", "cpu", size=(640, 600))
    user.window.documents.open([tmp_path / "disc.flame"])
    user.settle()
    user.window.session.set(quality=1)
    return user


def colour(user):
    user.settle(finished=True)
    screen = user.screen()
    return screen[screen.shape[0] // 2, screen.shape[1] // 2].tolist()


def at(handles, x, y=0.5):
    area = handles.area
    across, down = area.left() + x * area.width(), area.bottom() - y * area.height()
    return across / (handles.width() - 1), down / (handles.height() - 1)


def keys(widget, *pressed):
    widget.setFocus()
    for key in pressed:
        QTest.keyClick(widget.window().windowHandle(), key)


def named(name):
    return lambda dialog: (dialog.setTextValue(name), dialog.accept())


def test_stops_and_adjustments_change_the_picture_and_undo_a_drag_at_a_time(user):
    session, bar, ramp = user.window.session, user.window.panel.palettes.editor.bar, user.params.flame.palette
    user.reveal(bar)
    user.drag(bar, at(bar, 0.5), at(bar, 0.25), steps=2)
    assert bar.entry == pytest.approx(64, abs=1)
    assert user.params.flame.palette.array[bar.entry] == pytest.approx([0.5, 0, 0.5, 1], abs=0.01)
    session.undo()
    assert user.params.flame.palette == ramp
    user.click(bar, at(bar, 0.5), Qt.MouseButton.RightButton)
    keys(bar, Key.Key_PageDown, Key.Key_Insert, Key.Key_Right)
    assert len(bar.places()) == 3 and bar.entry == 129 and user.params.flame.palette != ramp
    keys(bar, Key.Key_Delete)
    assert user.params.flame.palette == ramp

    seen = []

    def try_green(dialog):
        dialog.setCurrentColor(QColor("lime"))
        seen.append(colour(user))
        dialog.done(len(seen) - 1)  # cancelled, and then accepted

    for expected in ([255, 0, 0], [0, 255, 0]):
        user.on_dialog(try_green)
        user.double_click(bar, at(bar, 0))
        assert colour(user) == expected
    assert seen == [[0, 255, 0]] * 2
    session.undo()
    assert user.params.flame.palette == ramp

    user.type("Palette hue", 60)
    assert colour(user) == [255, 255, 0]
    user.command("Reverse the palette")
    assert colour(user) == [255, 0, 255]
    session.undo()
    for name, there, back in (("saturation", 0, 1), ("brightness", 0, 1), ("blur", 30, 0)):
        user.type(f"Palette {name}", there)
        user.type(f"Palette {name}", back)
    assert user.control("Palette hue").fields[0].value() == 60
    user.type("Palette hue", 0)
    assert user.params.flame.palette == ramp


def test_a_new_gradient_runs_from_black_to_white_between_two_stops(user):
    user.command("New gradient")
    np.testing.assert_allclose(user.params.flame.palette.array[:, 1], np.linspace(0, 1, 256), atol=0.002)
    assert len(user.window.panel.palettes.editor.bar.places()) == 2


def test_a_photographs_palette_is_saved_listed_afresh_renamed_and_removed(user, tmp_path):
    chooser = user.window.panel.palettes
    Image.new("RGB", (8, 8), "lime").save(tmp_path / "lawn.png")
    user.on_dialog(tmp_path / "lawn.png")
    user.command("Palette from a photograph")
    assert colour(user) == [0, 255, 0] and chooser.choice.currentText() == "lawn"
    user.type("Palette hue", 120)
    user.on_dialog(named("<b>Sea"))
    user.command("Save the palette to the library")
    blue = Palette.of(np.tile([0, 0, 1], (256, 1)))
    user.type("Palette hue", 120)
    user.on_dialog(named("<b>Sea"), press(Button.No))
    user.command("Save the palette to the library")
    assert palette_library() == {"<b>Sea": blue}
    user.window.session.undo()

    afresh = PaletteChooser(user.window.session, user.window.panel.host)
    afresh.setParent(user.window)
    user.settle()
    assert afresh.choice.currentText() == chooser.choice.currentText() == "<b>Sea"
    user.on_dialog(named("Ocean"))
    user.command("Rename the saved palette")
    assert list(palette_library()) == [chooser.choice.currentText()] == ["Ocean"]
    user.on_dialog(tmp_path / "out.ugr")
    user.command("Export the palette")
    user.on_dialog(press(Button.Yes))
    user.command("Remove the saved palette")
    assert not palette_library() and chooser.choice.findText("Ocean") < 0
    assert user.params.flame.palette == blue == load_palettes(tmp_path / "out.ugr")["out"]


def test_a_tone_curve_is_dragged_typed_saved_and_reset(user, tmp_path):
    editor = user.window.panel.findChild(CurveEditor)
    plot = editor.plot
    user.reveal(editor)
    keys(editor.channel, Key.Key_Down)
    user.drag(plot, at(plot, 1, 1), at(plot, 1, 0.4), steps=2)
    assert colour(user) == pytest.approx([102, 0, 0], abs=2)
    user.window.session.undo()
    assert not any(user.params.flame.curves)
    user.click(plot, at(plot, 0.5, 0.2))
    keys(plot, Key.Key_Insert)
    assert len(user.params.flame.curves[1]) == 4
    keys(plot, Key.Key_Delete, Key.Key_Down, Key.Key_PageUp)
    for field, level in zip(editor.fields, (51, 153), strict=True):
        field.setValue(level)
    save_flames(user.params.flame, tmp_path / "bent.flame")
    (saved,) = load_flames(tmp_path / "bent.flame")
    np.testing.assert_allclose(saved.curves[1], [(0, 0), (0.2, 0.6), (1, 254 / 255)])
    user.click(plot, at(plot, 0.2, 0.6), Qt.MouseButton.RightButton)
    assert len(user.params.flame.curves[1]) == 2
    user.click(next(b for b in editor.findChildren(QToolButton) if b.accessibleName() == "Reset the curve"))
    assert not any(user.params.flame.curves)
