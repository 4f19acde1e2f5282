"""Finding, measuring and passing on objects in the real window."""

import csv
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from PyQt6.QtCore import QPointF
from scipy import ndimage

from skiagraph import Volume, load_volume
from skiagraph.filters import engine
from skiagraph.filters.cpu import view as cpu_view
from skiagraph.filters.objects.colours import label_colours
from skiagraph.filters.steps import STEPS
from skiagraph.jobs.projects import Source, load_project
from skiagraph.ui.bench.user import wait_until
from skiagraph.volume.model import resident

DATA = np.full((12, 20, 32), 10, np.uint8)
DATA[1:3, 2:5, 2:6], DATA[4:10, 8:16, 10:18], DATA[5:8, 3:6, 24:28] = 200, 120, 240
LABELS = ndimage.label(DATA > 10)[0]


@pytest.fixture
def user(start, display, monkeypatch):
    """Who has found the objects. Voxels are 2 × 1 × 1 µm."""
    sample = Volume(DATA, (2e-3, 1e-3, 1e-3))
    monkeypatch.setattr(engine, "ENGINE", replace(engine.ENGINE, sample=lambda: sample))
    monkeypatch.setattr("skiagraph.ui.frames.wait_until_warm", lambda _: None)
    user = start("filters", display)
    user.click(user.window.panel.steps.remove)
    user.reveal(user.window.panel.steps.find_objects)
    user.click(user.window.panel.steps.find_objects)
    user.window.project.may_discard = lambda *_: True
    user.settle(finished=True)
    return user


def column(user, title, rows=None):
    model = user.window.panel.table.model
    section = [one.title for one in model.columns].index(title)
    return [model.index(row, section).data() for row in rows or range(model.rowCount())]


def sort_by(user, title):
    table = user.window.panel.table
    section = [one.title for one in table.model.columns].index(title)
    table.view.scrollTo(table.model.index(0, section))
    left = table.header.sectionViewportPosition(section)
    user.click(table.header.viewport(), ((left + 20) / table.header.width(), 0.5))
    user.settle()
    assert table.header.sectionViewportPosition(section) == left


def click_row(user, row):
    view = user.window.panel.table.view
    user.click(view.viewport(), (0.2, (view.rowViewportPosition(row) + 5) / view.viewport().height()))
    user.settle(finished=True)


def place(user, pane, x_um, y_um):
    point = user.window.session.panes[pane].to_screen(x_um / 1e3, y_um / 1e3)
    return point.x() / user.window.stage.width(), point.y() / user.window.stage.height()


def selected_rows(user):
    return [index.row() for index in user.window.panel.table.view.selectionModel().selectedRows()]


def test_rows_are_sorted_and_lead_to_their_objects_and_back(user, monkeypatch):
    table, overlay, probed = user.window.panel.table, user.window.stage.overlay, []
    assert table.isVisible()
    assert column(user, "Volume (µm³)") == ["48", "768", "72"]
    assert column(user, "Centroid x (µm)") == ["3.5", "13.5", "25.5"]
    sort_by(user, "Mean")
    assert column(user, "Mean") == ["120", "200", "240"]
    edges, counts = table.bars.getData()
    assert (edges[0], edges[-1], counts.sum()) == (120, 240, 3)
    click_row(user, 1)
    assert user.params.selected == LABELS[user.params.crosshair(DATA.shape)] == 1

    user.type("z", 6)
    user.click(overlay, place(user, "axial", 25.5, 4.5))
    user.settle(finished=True)
    assert (user.params.selected, selected_rows(user)) == (3, [2])
    monkeypatch.setattr(user.window, "show_probe", probed.append)
    user.move(overlay, place(user, "axial", 12.5, 10.5))
    wait_until(lambda: any(probed), 10)
    assert probed[-1] == "z 6, y 10, x 12: 120 → label 2"
    user.click(overlay, place(user, "axial", 2, 18))
    user.settle(finished=True)
    assert (user.params.selected, selected_rows(user)) == (None, [])
    middle = user.window.session.panes["3D"].extent[0] * 500
    user.click(overlay, place(user, "3D", middle, middle))
    user.settle(finished=True)
    assert (LABELS[user.params.crosshair(DATA.shape)], selected_rows(user)) == (2, [0])

    user.window.session.set(level=0, width=10, selected=None)
    user.settle(finished=True)
    user.window.session.set(level=1000)
    user.settle(finished=True)
    picture = user.picture("axial")
    inside = picture[round(len(picture) * 0.6), round(picture.shape[1] * 14 / 32), :3]
    np.testing.assert_allclose(inside, label_colours(2) / 2, atol=0.5)


def test_the_threshold_is_dragged_on_its_histogram_and_a_preview_is_marked(user, backend, monkeypatch):
    monkeypatch.setattr(cpu_view, "_DRAFT_VOXELS", DATA.size // 7)
    vars(user.window.session.renderer).pop("_coarse", None)
    plot, table = user.window.panel.steps.plot, user.window.panel.table

    def at(value):
        return plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(value, 1))).x() / plot.width(), 0.4

    assert plot.region.getRegion() == (11, 240.5)
    user.move(plot.viewport(), at(11))
    with user.holding(plot.viewport(), at(11)) as move:
        wait_until(lambda: move(at(160)) or table.model.rowCount() == 2, 10, every_ms=20)
        assert user.window.session.dragging
        rough = ("preview" in table.summary.text, column(user, "Mean")[0].startswith("≈"))
        assert rough == (backend == "cpu",) * 2
        voxels, volumes = (
            [float(text.strip("≈ ")) for text in column(user, title)] for title in ("Voxels", "Volume (µm³)")
        )
        assert [2 * count for count in voxels] == volumes
    user.settle(finished=True)
    assert (user.params.steps[0].low, user.params.steps[0].high) == (pytest.approx(160, abs=2), None)
    assert (table.summary.text, column(user, "Voxels")) == ("2 objects.", ["24", "36"])
    user.command("Undo")
    assert user.params.steps[0].otsu


def test_every_step_on_objects_starts_well_or_says_that_it_does_not_fit(user):
    steps = user.window.panel.steps
    for name, count in {"ball": 2, "split": 3, "keep": 3, "crop": 2, "resample": 3, "fill_holes": 3}.items():
        user.window.session.set_params(user.params.with_steps(user.params.steps[:2]))
        user.settle(finished=True)
        steps.add(STEPS[name])
        user.settle(finished=True)
        assert steps.remark.isVisible() == (name == "fill_holes")
        assert len(column(user, "Label")) == count
    assert "takes a mask, but label gives labels" in steps.remark.text()
    assert steps.list.item(2).text() == "Fill holes (does not fit)"
    assert not user.notices
    user.click(steps.up)
    user.settle(finished=True)
    assert not steps.remark.isVisible()


def test_more_rows_than_come_with_a_frame_are_fetched_and_sorted(user):
    specks = np.zeros((24, 24, 24), np.uint16)
    specks[::2, ::2, ::2] = 5000 + np.random.default_rng(0).permutation(12**3).reshape(12, 12, 12)
    user.window.documents.show_data("filters", Volume(specks), Source("specks"))
    user.settle(finished=True)
    sort_by(user, "Mean")
    sort_by(user, "Mean")
    assert column(user, "Mean", [0, 1, 1727]) == ["6,727", "6,726", "5,000"]
    click_row(user, 1)
    assert specks[user.params.crosshair(specks.shape)] == 6726


def test_another_channel_is_measured_and_all_is_exported(user, tmp_path):
    metadata = {"axes": "CZYX", "Channel": {"Name": ["DAPI", "GFP"]}}
    tifffile.imwrite(tmp_path / "cells.ome.tif", np.stack([DATA, 255 - DATA]), metadata=metadata)
    user.open(tmp_path / "cells.ome.tif", lambda dialog: dialog.accept())
    panel = user.window.panel
    panel.table.measured.activated.emit(1)
    user.settle(finished=True)
    assert column(user, "Mean GFP") == ["55", "135", "15"]
    user.on_dialog(tmp_path / "table.csv")
    user.click(panel.table.export)
    user.settle()
    with (tmp_path / "table.csv").open() as file:
        assert [row["mean_GFP"] for row in csv.DictReader(file)] == ["55", "135", "15"]
    user.export("Labels", tmp_path / "labels.ome.tif")
    np.testing.assert_array_equal(load_volume(tmp_path / "labels.ome.tif").data, LABELS)
    user.export("Mesh of the objects", tmp_path / "objects.ply")
    assert (tmp_path / "objects.ply").read_bytes().startswith(b"ply")
    panel.frames.channel.setCurrentIndex(1)
    user.settle(finished=True)
    assert column(user, "Mean DAPI") == ["10"]


def test_labels_go_to_drr_with_the_original_and_a_project_keeps_them(user, backend, tmp_path):
    original, window = user.window.session.data, user.window
    user.reveal(window.panel.send)
    user.click(window.panel.send)
    wait_until(lambda: window.session.key == "drr" and window.session.frame, 60)
    user.settle()
    assert window.session.data is original
    assert list(window.session.frame.facts.labels) == [1, 2, 3]
    assert (resident(*window.session.made.values()) is not None) == (backend == "cuda")
    user.command("Copy as command")
    assert "No file holds the labels yet" in user.notices[-1]
    window.project.recovery.write_now().result()
    user.on_dialog(tmp_path / "work.skiagraph")
    window.project.save()
    user.settle()
    for path in (window.project.recovery.path, tmp_path / "work.skiagraph"):
        kept = load_project(path).workspaces["drr"].params.label_file
        np.testing.assert_array_equal(load_volume(kept).data, LABELS)
    assert user.params.label_file == kept
