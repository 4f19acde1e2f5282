import shlex

import numpy as np
import pytest
from PIL import Image

import skiagraph as sg
from oracles.terrain import rough_ground
from skiagraph.cli import main
from skiagraph.core.errors import ParameterError
from skiagraph.jobs import exporter
from skiagraph.jobs.marks import PicturePen
from skiagraph.terrain.view import printing
from skiagraph.terrain.view.renderer import TerrainRenderer
from skiagraph.workspaces.terrain import exporter as terrain_exporter

pytestmark = pytest.mark.emulated

SUN = {"azimuth": 90, "elevation": 30}
PLAIN = sg.Terrain(np.zeros((40, 60)), 10)
SHADOW = "shadow plain.npy --cell-size 10 --view map --layer lit --azimuth 90 --elevation 30 -o map.png"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("plain.npy", PLAIN.heights)


@pytest.fixture
def texts(monkeypatch):
    """The middle of each, across the picture."""
    written, write = {}, PicturePen.text

    def text(pen, at, words, *rest):
        written[words] = at[0] + pen.width(words) / 2
        write(pen, at, words, *rest)

    monkeypatch.setattr(PicturePen, "text", text)
    return written


def saved(*given, **options):
    sg.save_map("map.png", *given, **options)
    return read()


def read():
    with Image.open("map.png") as picture:
        return np.array(picture).astype(int), picture.info.get("dpi", [None])[0]


def test_a_paper_gives_the_size_and_the_command_agrees_with_the_call():
    assert main([*shlex.split(SHADOW), "--view-size", "a5-portrait", "--dpi", "100"]) == 0
    pixels, dpi = read()
    assert pixels.shape[1] == round(148 / 25.4 * 100) and dpi == pytest.approx(100, abs=0.02)
    assert (saved(PLAIN, "lit", size="A5-portrait", dpi=100, **SUN)[0] == pixels).all()


def test_marks_keep_their_size_on_paper_and_the_scale_bar_is_true(texts):
    small, _ = saved(PLAIN, "lit", size=(600, 400), dpi=96, **SUN)
    large, _ = saved(PLAIN, "lit", size=(1800, 1200), dpi=288, **SUN)
    marked = [(one[..., 0] < 160).mean() for one in (small, large)]
    assert marked[0] > 0.02 and marked[1] == pytest.approx(marked[0], rel=0.03)
    # The map is 600 m wide.
    assert "100 m" in texts and (large[1200 - 3 * 16, :600, 2] > 200).sum() == pytest.approx(300, abs=1)


def test_the_scale_bar_of_the_3d_view_is_true_at_the_centre(texts):
    """A thin strip that lies across the view is as far away as its own centre."""
    strip = sg.Terrain(np.zeros((1, 600)), 1)
    pixels, _ = saved(strip, "lit", view="3D", heading=0, size=(600, 400), dpi=96, **SUN)
    width = pixels[100:300, :, 3].any(axis=0).sum()
    assert "100 m at the centre" in texts
    assert (pixels[400 - 16, :200, 2] > 200).sum() == pytest.approx(width / 6, abs=1)


def test_only_a_picture_beyond_a_screens_size_is_a_print_by_itself():
    def dpi(width, height):
        return exporter.View().dpi_of(np.broadcast_to(0, (height, width, 4)))

    assert (dpi(1280, 720), dpi(3840, 2160), dpi(7680, 4320)) == (None, None, 4 * 96)


def test_a_printed_legend_has_round_ticks_in_their_places(texts):
    saved(PLAIN, "shadow_height", size=(900, 600), scale_top=17, **SUN)
    assert "5" not in texts
    saved(PLAIN, "shadow_height", size=(900, 600), dpi=96, scale_top=17, **SUN)
    left, length = 900 - 10 - 300 + 8, 300 - 16
    assert [texts[text] for text in ("5", "10")] == pytest.approx(left + length * np.array([5, 10]) / 17)


@pytest.mark.parametrize("view", ["map", "3D"])
def test_a_print_in_pieces_is_the_picture_drawn_whole(backend, monkeypatch, view):
    Image.linear_gradient("L").resize((300, 200)).rotate(20).save("photo.png")
    hills = sg.Terrain(rough_ground((40, 60)), 10)
    options = {"size": (150, 150), "view": view, "region": (35, 20, 480, 320), "drape": "photo.png", **SUN}
    options |= {"pitch": 85} if view == "3D" else {}
    whole, _ = saved(hills, backend=backend, **options)
    sizes, read_back = [], TerrainRenderer.update
    monkeypatch.setattr(
        TerrainRenderer,
        "update",
        lambda *given: sizes.extend(given[1].viewports.values()) or read_back(*given),
    )
    monkeypatch.setattr(terrain_exporter, "SCREEN_PIXELS", 100)
    monkeypatch.setattr(printing, "_PIECE", (64, 100))
    monkeypatch.setattr(printing, "_COLUMNS", 40)
    pieces, _ = saved(hills, backend=backend, **options)
    assert max(port.width * port.height for port in sizes) <= 6400
    # The 3D view's texture has another size, so its texels fall elsewhere.
    assert abs(pieces - whole).max() <= 1 if view == "map" else abs(pieces - whole).mean() < 1


def test_a_print_may_be_wider_than_any_texture():
    strip = sg.Terrain(np.zeros((2, 2000)), 1)
    assert saved(strip, "lit", size=(20_000, 20), marks=False, **SUN)[0].shape == (20, 20_000, 4)


def test_a_print_beyond_memory_is_refused_before_the_map_is_read(capsys, tmp_path):
    (tmp_path / "plain.npy").write_text("damaged")
    assert main([*shlex.split(SHADOW), "--view-size", "900000x900000"]) == 2
    assert "memory holds" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"size": "B7"}, "no paper 'B7'"),
        ({"dpi": 0}, "dpi"),
        ({"dpi": "fine"}, "dpi"),
        ({"view": "side"}, "map, 3D"),
        ({"layer": "snow"}, "relief"),
        ({"colour": 1}, "no parameter"),
    ],
)
def test_a_slip_is_named(options, cause):
    with pytest.raises(ParameterError, match=cause):
        saved(PLAIN, **SUN, **options)
