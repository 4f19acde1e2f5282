import datetime as dt

import numpy as np
import pytest
import rasterio
from PIL import Image
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest
from rasterio.transform import Affine

from skiagraph.terrain import Terrain, sun_position
from skiagraph.ui.bench.user import wait_until

NORTH, SOUTH = slice(0, 28), slice(33, 60)


@pytest.fixture
def wall(tmp_path):
    """600 m of plain at 46° N, 9° E, with a wall 100 m high from east to west across its middle."""
    heights = np.zeros((60, 60), np.float32)
    heights[30] = 100
    place = {"crs": "EPSG:32632", "transform": Affine(10, 0, 499_700, 0, -10, 5_094_350)}
    with rasterio.open(tmp_path / "wall.tif", "w", "GTiff", 60, 60, 1, dtype="float32", **place) as file:
        file.write(heights, 1)
    return tmp_path / "wall.tif"


@pytest.fixture
def opened(start, wall):
    def opened(display="cpu"):
        user = start("terrain", display)
        user.open(wall)
        return user

    return opened


def green_by_row(user):
    user.settle(finished=True)
    picture = user.picture()
    return picture[((np.arange(60) + 0.5) * len(picture) / 60).astype(int), picture.shape[1] // 2, 1].astype(
        int
    )


def at(user, row, column):
    """A cell's place in the picture area, in shares."""
    point, overlay = (
        user.window.session.panes["main"].to_screen(10 * column + 5, 10 * row + 5),
        user.window.stage.overlay,
    )
    return point.x() / (overlay.width() - 1), point.y() / (overlay.height() - 1)


def test_dragging_the_sun_moves_the_shadow(opened, display):
    user = opened(display)
    user.slide("azimuth", 0.5)
    user.type("elevation", 45)
    assert user.params.azimuth == pytest.approx(180, abs=10)  # the handle is some 15 degrees wide
    green = green_by_row(user)
    assert np.flatnonzero(green[NORTH] < 0.8 * green[0])[0] in (20, 21)
    assert np.ptp(green[SOUTH]) == 0

    dial = user.window.panel.dial
    north = dial.place(0, 26.57)
    user.drag(dial, (0.5, 0.6), (north.x() / dial.width(), north.y() / dial.height()))
    assert (user.params.azimuth + 180) % 360 == pytest.approx(180, abs=2)
    green = green_by_row(user)
    assert 33 + np.flatnonzero(green[SOUTH] < 0.8 * green[0])[-1] in (48, 49, 50)
    user.command("Undo")
    assert user.params.elevation == 45


def test_zooming_keeps_the_picture_at_the_windows_size(opened, display):
    user = opened(display)
    overlay = user.window.stage.overlay
    user.scroll(overlay, (0.5, 0.5), 12)
    user.drag(overlay, (0.5, 0.5), (0.7, 0.6))
    user.settle(finished=True)
    pane = user.window.session.panes["main"]
    assert user.picture().shape[:2] == (overlay.height(), overlay.width())
    assert pane.picture.region == pytest.approx(pane.visible)


def test_a_map_wider_than_any_texture_pans_and_follows_the_sun(start, display):
    heights = np.zeros((40, 70_000), np.float32)
    heights[:, 35_000] = 100
    user = start("terrain", display)
    user.window.panel.host.send("terrain", Terrain(heights, 10), "strip")
    user.settle()
    user.window.session.set(elevation=10)
    user.scroll(user.window.stage.overlay, (0.5, 0.5), 22)
    user.drag(user.window.stage.overlay, (0.5, 0.5), (0.45, 0.5))
    for azimuth, side in (270, 1), (90, -1):
        user.type("azimuth", azimuth)
        user.settle(finished=True)
        green, region = user.picture()[..., 1].mean(axis=0), user.window.session.panes["main"].picture.region
        shadowed = region.left + (np.flatnonzero(green < 0.8 * green[0]) + 0.5) * region.width / len(green)
        assert (side * (shadowed - 350_005)).max() == pytest.approx(567, abs=25)


def test_date_and_time_place_the_sun_and_play(opened):
    user = opened()
    clock = user.window.panel.clock
    user.choose("sun_from", "time")
    user.drag(clock.time_slider, (0.6, 0.5), (0.45, 0.5))
    clock.zone.setFocus()
    QTest.keyClicks(clock.zone, "+03:00")
    QTest.keyClick(clock.zone, Qt.Key.Key_Return)
    user.settle()
    expected = sun_position(f"2025-12-21T{clock.time.text()}+03:00", 46, 9)
    assert user.window.session.frame.facts.sun == pytest.approx(expected, abs=0.01)

    before = user.params.hour
    user.window.session.set_playing(True)
    wait_until(lambda: user.params.hour > before + 0.1, 20)
    clock.plays.setCurrentIndex(1)
    wait_until(lambda: user.params.date < dt.date(2025, 3, 1), 20)
    user.window.session.set_playing(False)


def test_probe_and_click_tell_of_a_point(opened, monkeypatch):
    user, told = opened(), []
    panel, overlay = user.window.panel, user.window.stage.overlay
    monkeypatch.setattr(panel.host, "show_probe", told.append)
    user.window.session.set(azimuth=180, elevation=20)
    user.move(overlay, at(user, 20, 30))
    assert told[-1].endswith("x 500005.0, y 5094145.0 · height 0.0 m · shadow 63.60 m high")
    assert told[-1].startswith("46.00")

    user.click(overlay, at(user, 20, 30))
    wait_until(lambda: panel.horizon.plot.summary, 20)
    assert panel.horizon.plot.summary == "No sun"
    # South of the wall the day is a plain's: 4:17:19 either side of a noon at 12:22:12.
    user.click(overlay, at(user, 45, 30))
    wait_until(lambda: panel.horizon.plot.summary, 20)
    assert panel.horizon.plot.summary == "Sunlit 08:05 to 16:40"
    assert panel.horizon.plot.plot.isVisible()
    user.reveal(panel.clock.time_slider)
    user.drag(panel.clock.time_slider, (0.6, 0.5), (0.4, 0.5))
    assert user.window.session.frame.facts.sun.azimuth < 160

    user.window.session.set(whole_year=False)
    user.choose("layer", "sun_hours")
    user.settle(finished=True)
    user.move(overlay, at(user, 46, 30))
    wait_until(lambda: told[-1].endswith(" h"), 20)
    assert float(told[-1].split()[-2]) == pytest.approx(8.56, abs=0.02)


def test_3d_view_turns_and_every_layer_exports(opened, display, tmp_path):
    user = opened(display)
    user.command("3D view")
    user.settle(finished=True)
    before = user.picture("3D")
    user.drag(user.window.stage.overlay, (0.6, 0.5), (0.7, 0.5))
    user.settle(finished=True)
    assert user.params.heading > 40
    assert np.mean(user.picture("3D") != before) > 0.05

    for layer in ("relief", "shadow_height", "lit", "sun_hours", "irradiation", "sky_view"):
        user.choose("layer", layer)
        user.export("Layer", tmp_path / f"{layer}.tif")
        with rasterio.open(tmp_path / f"{layer}.tif") as file:
            assert file.crs == "EPSG:32632"
            assert np.ptp(file.read(1)) > 0
    user.export("3D view", tmp_path / "block.png")
    assert (tmp_path / "block.png").stat().st_size > 5000


def test_a_movie_shows_the_3d_view_while_that_is_open(opened, monkeypatch, tmp_path):
    monkeypatch.setattr("skiagraph.jobs.movies.FRAMES_PER_SECOND", 0.1)
    user = opened()

    def land_share():
        (movie,) = (each for each in user.window.exporter.choices() if "circling" in each.title)
        movie.write(tmp_path / "frame.png")
        with Image.open(tmp_path / "frame-0000.png") as frame:
            return np.mean(np.asarray(frame)[..., 3] == 255)

    assert land_share() == 1
    user.command("3D view")
    user.settle(finished=True)
    assert 0.1 < land_share() < 0.8


def test_a_map_without_a_place_asks_for_one(opened):
    user = opened()
    user.window.panel.host.send("terrain", Terrain(np.eye(9), 1), "eye")
    user.settle()
    user.choose("sun_from", "time")
    assert user.window.panel.unplaced.isVisible()
    assert user.window.panel.controls["latitude"].isVisible()
    assert "latitude" in user.notices[-1]
    user.window.session.set(latitude=0, longitude=0, hour=12)
    user.settle()
    assert user.window.session.frame.facts.sun.elevation == pytest.approx(66.6, abs=0.1)


@pytest.mark.parametrize("name", ["day_slider", "time_slider"])
def test_a_drag_of_the_clock_is_one_step_to_undo(opened, name):
    user = opened()
    user.choose("sun_from", "time")
    before, slider = user.params, getattr(user.window.panel.clock, name)
    user.reveal(slider)
    user.drag(slider, (0.2, 0.5), (0.7, 0.5))
    assert user.params != before
    user.command("Undo")
    assert user.params == before
