"""Make a skull radiograph, export it, move the CT, and align it again."""

import json

import numpy as np
from PyQt6.QtCore import Qt

import skiagraph as sg
from skiagraph.drr.gantry import Gantry
from skiagraph.ui.bench.user import wait_until


def walk(user):
    overlay = user.window.overlay
    with user.step("Choose an examination"):
        user.switch("drr")
        user.choose("preset", "Skull lateral")
    user.take_picture("drr")
    with user.step("Export it"):
        side = user.export("Radiograph", "side.png")
        assert sg.load_xray(side).pixels.std() > 0
    with user.step("Export one from the front"):
        user.press("AP")
        front = user.export("Radiograph", "front.png")
    with user.step("Load both as X-rays"):
        for xray in (side, front):
            user.press("Load an X-ray", xray)
    with user.step("Move the CT"):
        user.drag(overlay, user.place(0.5, 0.5), user.place(0.57, 0.54))
        user.drag(
            overlay, user.place(0.5, 0.5), user.place(0.56, 0.47), keys=Qt.KeyboardModifier.ShiftModifier
        )
        moved = error_mm(user, user.params.transform)
        assert moved > 15
    user.take_picture("drr-moved")
    with user.step("Align it"):
        before = user.params.transform
        user.press("Align")
        wait_until(
            lambda: user.notices or (user.params.transform != before and not user.window.session.moving)
        )
    user.take_picture("drr-aligned")
    with user.step("Export the pose"):
        pose = json.loads(user.export("The CT's pose", "pose.json").read_text())
        left = error_mm(user, pose["transform"])
        print(f"           moved by {moved:.1f} mm, and aligned to {left:.2f} mm")
        assert left < 1


def error_mm(user, transform):
    """The largest shift of the points 80 mm from the CT's centre along an axis."""
    centre = Gantry(user.window.session.data).centre
    points, matrix = centre + 80 * np.vstack([np.eye(3), -np.eye(3)]), np.array(transform)
    return np.linalg.norm(points @ matrix[:3, :3].T + matrix[:3, 3] - points, axis=1).max()
