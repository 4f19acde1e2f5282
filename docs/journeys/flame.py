"""Build a flame from nothing with a gradient of your own, tilt it, and export a short film."""

import numpy as np
from PyQt6.QtWidgets import QCheckBox, QLineEdit

from skiagraph.ui.bench.user import wait_until

STOPS = {0.025: "#1a3cff", 0.975: "#ffe08a", 0.5: "#ff3d8b"}
FRAMES = 50


def walk(user):
    overlay = user.window.overlay
    with user.step("Start a new flame"):
        user.switch("flame")
        user.fill(user.control("quality").fields[0], 100)  # or a picture would wait minutes for a CPU
        user.press("New flame")
    with user.step("Bend one xform"):
        _vary(user, "julia", lambda flame: flame.xforms[0], picture="flame-new")
    with user.step("Repeat it round a circle"):
        user.click(user.find("Use a final xform", kind=QCheckBox), (0.03, 0.5))
        _vary(user, "julian", lambda flame: flame.final)
        user.fill(user.control("power").fields[0], 5)
        user.press("Triangles")
        user.press("Frame the flame")
    with user.step("Make a gradient"):
        user.press("New gradient")
        bar = user.window.panel.palettes.editor.bar
        user.reveal(bar)
        for place, colour in STOPS.items():
            user.click(bar, (place, 0.8))
            user.press("Recolour the stop", lambda dialog, colour=colour: _type_colour(user, dialog, colour))
        found = 255 * user.params.flame.palette.array[[0, 255, 128], :3]
        np.testing.assert_allclose(found, [[*bytes.fromhex(one[1:])] for one in STOPS.values()], atol=3)
    user.take_picture("flame")
    with user.step("Tilt it"):
        user.press("Tilt")
        user.drag(overlay, (0.5, 0.7), (0.5, 0.35))
        assert abs(user.params.flame.pitch) > 30
    if not user.has("av"):
        return

    def size_it(dialog):
        user.pick(dialog.presets, "Small: 640 × 360")
        user.fill(dialog.controls["quality"].fields[0], 20)
        user.fill(dialog.controls["loop"].fields[0], FRAMES)
        wait_until(lambda: not dialog.preview.pixmap().isNull())
        user.take_picture("flame-film")
        user.accept(dialog)

    with user.step("Export a film"):
        import av

        with av.open(user.export("Animation of a loop", "loop.mp4", size_it)) as film:
            frames = np.array([frame.to_ndarray(format="gray") for frame in film.decode(video=0)], float)
        assert frames.shape == (FRAMES, 360, 640)
        assert frames.std(axis=(1, 2)).min() > 5 and abs(frames[FRAMES // 4] - frames[0]).mean() > 3


def _vary(user, name, xform_of, picture=None):
    def choose(picker):
        user.fill(picker.search, name)
        if picture:
            user.take_picture(picture)
        user.accept(picker)

    user.press("Add a variation", choose)
    assert [one.name for one in xform_of(user.params.flame).variations] == [name]


def _type_colour(user, dialog, colour):
    user.fill(dialog.findChild(QLineEdit, "qt_colorname_lineedit"), colour)
    user.accept(dialog)
