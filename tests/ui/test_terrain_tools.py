"""Roofs, planned buildings, horizons and observers, worked with the mouse on a plain with a wall."""

import csv
import math
import shlex
from importlib.resources import files

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest
from PyQt6.QtWidgets import QApplication
from rasterio.transform import Affine

from skiagraph.cli import main
from skiagraph.ui.bench.user import wait_until
from skiagraph.ui.controls import Section

WEST, NORTH = 799_850, 5_101_000
"""So far from the zone's meridian that true north is 2.8° west of the grid's."""


def xy(row, column):
    return WEST + 10 * column + 5, NORTH - 10 * row - 5


def at(user, row, column):
    point, overlay = (
        user.window.session.panes["main"].to_screen(10 * column + 5, 10 * row + 5),
        user.window.overlay,
    )
    return point.x() / (overlay.width() - 1), point.y() / (overlay.height() - 1)


def click(user, row, column, button=Qt.MouseButton.LeftButton):
    user.click(user.window.overlay, at(user, row, column), button)
    user.settle()


def write_layer(path, layer, geometry, name):
    options = {"layer": layer, "geometry_type": geometry.geom_type, "crs": "EPSG:32632"}
    pyogrio.raw.write(path, shapely.to_wkb([geometry]), [np.array([name], object)], ["name"], **options)


def titles(user):
    return [export.title for export in user.window.exporter.choices()]


@pytest.fixture
def user(start, tmp_path):
    """The wall is 50 m high, and runs from east to west along row 15. The north-west corner has no data."""
    heights = np.zeros((30, 30), np.float32)
    heights[15], heights[:3, :3] = 50, np.nan
    place = {"crs": "EPSG:32632", "transform": Affine(10, 0, WEST, 0, -10, NORTH)}
    with rasterio.open(tmp_path / "wall.tif", "w", "GTiff", 30, 30, 1, dtype="float32", **place) as file:
        file.write(heights, 1)
    user = start(None, "cpu", (900, 600))
    user.window.documents.open([tmp_path / "wall.tif"])
    user.settle()
    user.window.session.set(step_minutes=120)
    return user


def test_dropped_weather_and_roofs_give_a_roofs_numbers(user, tmp_path, monkeypatch):
    panel, roof = user.window.panel, shapely.box(*xy(26, 10), *xy(22, 15))
    assert not panel.weather.isVisible()
    panels = next(one for one in panel.findChildren(Section) if one.isAncestorOf(panel.controls["albedo"]))
    assert not panels.isVisible()
    write_layer(tmp_path / "town.gpkg", "roofs", roof, "<b>Hall</b>")
    user.window.session.set(whole_year=False, date="2025-06-30", days=2)
    user.window.documents.open([files("pvlib") / "data" / "723170TYA.CSV", tmp_path / "town.gpkg"])
    user.settle()
    assert user.params.layer == "irradiation"
    assert panel.weather.isVisible()
    assert panels.isVisible()

    wait_until(lambda: panel.roofs.marks.outlines, 20)
    click(user, 24, 12)
    wait_until(lambda: panel.roofs.table.result, 60)
    user.export("Table of zones", tmp_path / "table.csv")
    (row,) = csv.DictReader((tmp_path / "table.csv").read_text("utf-8-sig").splitlines())
    text = panel.roofs.text
    assert "<b>Hall</b>" in text.text()
    assert text.textFormat() == Qt.TextFormat.PlainText
    assert "Sloped area 2,000 m², tilt 0°" in text.text()
    assert f"{float(row['kwh']):,.0f} kWh" in text.text()
    assert np.flatnonzero(panel.roofs.bars.opts["height"]).tolist() == [5, 6]

    monkeypatch.chdir(tmp_path)
    write_layer(tmp_path / "town.gpkg", "yards", shapely.box(*xy(9, 10), *xy(8, 11)), "Yard")

    def name_the_layer(dialog):
        dialog.rows["features"]["layer"].given.setChecked(True)
        QTest.keyClicks(dialog.rows["features"]["layer"].editor, "yards")
        dialog.open_button.click()

    user.on_dialog(name_the_layer)
    panel.roofs.chooser.with_options.click()
    user.settle()
    user.command("Copy as command")
    assert main(shlex.split(QApplication.clipboard().text().replace("\\", "/"))[1:]) == 0
    assert "Yard,100" in (tmp_path / "terrain-zones.csv").read_text("utf-8-sig")


def test_a_layer_of_losses_leads_to_drawing_a_building(user):
    session, tool = user.window.session, user.window.panel.buildings
    session.set(whole_year=False, date="2025-03-20")
    user.choose("layer", "hours_lost")
    assert (user.params.layer, tool.drawing) == ("sun_hours", True)
    for corner in (20, 5), (20, 10), (25, 10), (25, 5), (20, 5):
        click(user, *corner)
    (building,) = user.params.drawn
    expected = [xy(20, 5), xy(20, 10), xy(25, 10), xy(25, 5)]
    np.testing.assert_allclose(building.corners, expected, rtol=0, atol=1)
    assert (user.params.layer, user.notices) == ("hours_lost", [])

    user.type("height", 35)
    user.settle(finished=True)
    user.move(user.window.overlay, at(user, 22, 7))
    assert "height 35.0 m" in user.window.status.probe.text
    tool.remove.click()
    user.settle()
    assert (user.params.layer, user.params.drawn, user.notices) == ("sun_hours", (), [])
    user.command("Undo")
    assert (user.params.layer, user.params.drawn[0].height) == ("hours_lost", 35)

    for key in Qt.Key.Key_Escape, Qt.Key.Key_Return:
        tool.draw.click()
        for corner in (5, 20), (5, 25), (10, 25):
            click(user, *corner)
        QTest.keyClick(user.window.windowHandle(), key)
        assert not tool.drawing
        assert len(user.params.drawn) == 1 + (key == Qt.Key.Key_Return)


def test_a_typed_places_horizon_is_from_true_north(user, tmp_path):
    tool = user.window.panel.horizon
    assert "Horizon" not in titles(user)
    user.reveal(tool.typed)
    QTest.keyClicks(tool.typed, "{}, {}".format(*xy(10, 15)))
    QTest.keyClick(tool.typed, Qt.Key.Key_Return)
    wait_until(lambda: tool.plot.summary, 20)
    user.export("Horizon", tmp_path / "horizon.csv")
    saved = np.loadtxt(tmp_path / "horizon.csv", delimiter=",", skiprows=1).T
    # The grid's convergence is the longitude from the meridian times the sine of the latitude.
    terrain = user.window.session.data
    south = 180 + (terrain.longitude - 9) * math.sin(math.radians(terrain.latitude))
    for azimuths, elevations in saved, tool.plot._land.getData():
        seen = np.interp([south - 60, south, south + 60], azimuths, elevations)
        assert seen == pytest.approx([26.57, 45, 26.57], abs=0.1)


def test_an_automatic_sight_radius_shows_the_maps_diagonal(user):
    user.choose("layer", "viewshed")
    assert user.control("sight_radius").fields[0].value() == pytest.approx(300 * 2**0.5, abs=1)


def test_the_observer_follows_the_pointer_until_a_click(user):
    session, tool = user.window.session, user.window.panel.observers
    user.choose("layer", "viewshed")
    assert "Movie: A year" not in titles(user)
    for cell in (20, 20), (8, 9), (1, 1), (8, -3):  # the last two have no ground
        user.move(user.window.overlay, at(user, *cell))
        wait_until(lambda: not session.dragging, 20)
    user.settle(finished=True)
    np.testing.assert_allclose(user.params.at, [xy(8, 9)], rtol=0, atol=1)
    assert not user.notices
    user.command("Undo")
    assert user.params.layer == "relief"
    user.command("Redo")

    for cell in (8, 9), (22, 9), (1, 1):
        click(user, *cell)
    user.move(user.window.overlay, at(user, 25, 25))
    np.testing.assert_allclose(user.params.at, [xy(8, 9), xy(22, 9)], rtol=0, atol=1)
    click(user, 8, 9, Qt.MouseButton.RightButton)
    np.testing.assert_allclose(user.params.at, [xy(22, 9)], rtol=0, atol=1)
    tool.clear.click()
    user.move(user.window.overlay, at(user, 25, 20))
    np.testing.assert_allclose(user.params.at, [xy(25, 20)], rtol=0, atol=1)
