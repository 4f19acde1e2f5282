import json

import numpy as np
import pytest
from PIL import Image
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QDoubleSpinBox

import skiagraph as sg
from oracles.therapy import write_xray
from skiagraph.cli import main
from skiagraph.ui.bench.user import LEFT, wait_until
from skiagraph.volume.phantom import head_phantom

HEAD = sg.Volume(head_phantom().data[::3, ::3, ::3], 3, hounsfield=True)
SHIFT = np.array([14.0, -9, 11])
MACHINE = {"size": (200, 200), "source_to_axis": 800, "source_to_detector": 1200, "pixel_pitch": 2.5}


def xray(angle, mirrored=True):
    return 6e4 * sg.drr.project(
        HEAD, angle=angle, mirrored=mirrored, translation=SHIFT, quantity="intensity", **MACHINE
    )


@pytest.fixture
def user(start, tmp_path, request):
    sg.save_volume(HEAD, tmp_path / "ct.nrrd")
    for name, primary in (("front.dcm", 0), ("side.dcm", 90)):
        write_xray(
            tmp_path / name,
            xray(180 + primary),
            PositionerPrimaryAngle=primary,
            ImagerPixelSpacing=[2.5, 2.5],
        )
    user = start("drr", getattr(request, "param", "cpu"))
    user.open(tmp_path / "ct.nrrd")
    return user


def score(user):
    user.settle(finished=True)
    return user.window.session.frame.facts.compared.score


def aligned(user):
    alignment = user.window.panel.alignment
    user.settle(finished=True)  # the button moves while the panel is laid out
    user.reveal(alignment.buttons["Align"])
    user.click(alignment.buttons["Align"])
    wait_until(lambda: user.params.transform and user.window.session.dragging, 200)
    wait_until(lambda: not user.window.session.dragging, 200)
    return np.array(user.params.transform)


@pytest.mark.parametrize(
    "user",
    ["cpu", *(pytest.param(one, marks=pytest.mark.cuda) for one in ("shared", "copied"))],
    indirect=True,
)
def test_two_x_rays_are_dropped_on_a_ct_aligned_exported_and_undone(user, tmp_path):
    ct = user.window.session.data
    user.window.documents.open([tmp_path / "front.dcm", tmp_path / "side.dcm"])
    wait_until(lambda: user.params.second_xray_file, 60)
    assert score(user) < 0.4 and user.window.session.data is ct and len(user.window.session.shown) == 2
    user.choose("compare", "difference")
    before = user.picture("second")[..., 0].std()
    np.testing.assert_allclose(aligned(user) @ [90, 110, 130, 1] - [90, 110, 130, 1], [*SHIFT, 0], atol=0.3)
    assert score(user) > 0.9 and user.picture("second")[..., 0].std() < before / 3
    scores = user.window.panel.alignment.curve.getData()[1]
    assert len(scores) > 10 and scores[0] < 0.4 and scores[-1] > 0.9
    plot = user.window.panel.alignment.curve.getViewWidget().viewport()
    assert plot.visibleRegion().boundingRect().height() > 110
    user.export("The CT's pose", tmp_path / "pose.json")
    assert (
        json.loads((tmp_path / "pose.json").read_bytes())["transform"]
        == np.array(user.params.transform).tolist()
    )
    user.command("Undo")
    assert user.params.transform is None and user.params.compare == "difference"


def test_the_ct_follows_the_mouse_and_a_drawn_region_is_left_out(user, tmp_path):
    user.open(tmp_path / "front.dcm")
    wait_until(lambda: user.params.xray_file, 60)
    before, overlay = score(user), user.window.overlay
    scale = user.window.session.panes["main"].scale
    end = 0.5 + SHIFT[0] * scale / overlay.width(), 0.5 - SHIFT[2] * scale / overlay.height()
    with user.holding(overlay, (0.5, 0.5), LEFT, Qt.KeyboardModifier.ShiftModifier) as move:
        move(end)
    assert np.array(user.params.transform)[:3, 3] == pytest.approx(SHIFT * (1, 0, 1), abs=1.2)
    assert score(user) > before + 0.3
    user.window.panel.alignment.buttons["Leave out"].setChecked(True)
    with user.holding(overlay, (0.01, 0.01)) as move:
        for corner in ((0.99, 0.01), (0.99, 0.99), (0.01, 0.99)):
            move(corner)
    assert len(user.params.left_out) == 1 and len(user.params.left_out[0][1]) == 4


def test_a_picture_without_geometry_says_so_until_it_is_typed_in(user, tmp_path):
    Image.fromarray(xray(30, False).astype(np.uint16)).save(tmp_path / "plain.png")
    user.open(tmp_path / "plain.png")
    wait_until(lambda: user.params.xray_file, 60)
    assert score(user) is None and any("has no geometry" in text for text in user.notices)

    def type_in(dialog):
        for name, value in (MACHINE | {"angle": 30}).items():
            if field := dialog.findChild(QDoubleSpinBox, name):
                field.setValue(value)
        dialog.accept()

    user.on_dialog(type_in)
    next(
        one
        for one in user.window.panel.alignment.findChildren(type(user.window.panel.alignment.add))
        if one.menu()
    ).menu().actions()[0].trigger()
    assert aligned(user)[2, 3] == pytest.approx(SHIFT[2], abs=1.5) and not user.notices
    user.on_dialog(tmp_path / "saved.skiagraph")
    user.command("Save project as")
    line = [
        str(tmp_path / "saved.skiagraph"),
        "--view",
        "--compare",
        "checkerboard",
        "-o",
        str(tmp_path / "view.png"),
    ]
    assert main(["drr", *line]) == 0
    assert main(["drr", line[0], "-o", str(tmp_path / "a.npy")]) == 0
    np.testing.assert_allclose(6e4 * np.exp(-np.load(tmp_path / "a.npy")), xray(30, False), atol=2500)


def test_another_bodys_x_ray_leaves_the_ct_where_it_was(user, tmp_path):
    write_xray(
        tmp_path / "noise.dcm",
        np.random.default_rng(0).integers(0, 999, (200, 200)),
        PositionerPrimaryAngle=0,
    )
    user.open(tmp_path / "noise.dcm")
    wait_until(lambda: user.params.xray_file, 60)
    user.command("Align the CT to the X-rays")
    wait_until(lambda: any("another body" in text for text in user.notices), 200)
    assert user.params.transform is None
    user.window.panel.alignment.take([tmp_path / "front.dcm", tmp_path / "side.dcm"])
    wait_until(lambda: not user.notices, 60)


def test_an_alignment_can_be_undone_while_it_is_replayed(user, tmp_path):
    user.open(tmp_path / "front.dcm")
    wait_until(lambda: user.params.xray_file, 60)
    user.window.panel.alignment.align()
    wait_until(lambda: user.params.transform and user.window.session.dragging, 200)
    user.command("Undo")
    wait_until(lambda: not user.window.session.dragging, 200)
    assert user.params.transform is None and user.params.xray_file
