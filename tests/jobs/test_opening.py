import gzip
import shutil
import socket

import numpy as np
import pytest
import tifffile
from PIL import Image

from oracles.volumes import FILES, VOXELS, ct_series, save_slices, written
from skiagraph import SkiagraphError, SkiagraphWarning, Volume, save_volume
from skiagraph.core.questions import HeightmapQuestion, KindQuestion, LayoutQuestion
from skiagraph.flame.formats import load_flames, save_picture
from skiagraph.jobs.bench import loading
from skiagraph.jobs.opening import open_file
from skiagraph.volume.formats.headerless import layouts
from skiagraph.volume.formats.headerless.layouts import Layout
from skiagraph.volume.writing import SUFFIXES

pytestmark = pytest.mark.filterwarnings("ignore::skiagraph.SkiagraphWarning")

FLAME = '<flame name="one" size="8 8" scale="4"><xform weight="1" linear="1" coefs=".5 0 0 .5 0 0"/></flame>'
HILL = (np.add.outer(np.arange(33), np.arange(33)) * 900).astype("<u2")


def esri(west):
    return f"ncols 2\nnrows 2\nxllcorner {west}\nyllcorner 4000000\ncellsize 30\n1 2\n3 4\n"


@pytest.mark.parametrize("name", FILES)
def test_every_volume_format_is_known_as_one_without_the_network(tmp_path, monkeypatch, name):
    monkeypatch.setattr(socket, "socket", None)
    opened = open_file(written(tmp_path, name))
    assert (opened.kind, opened.name, opened.data.shape) == ("volume", name, VOXELS.shape)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_saved_volume_of_one_slice_is_still_a_volume(tmp_path, suffix):
    save_volume(Volume(VOXELS[:1], (1, 2, 3)), tmp_path / f"a{suffix}")
    assert open_file(tmp_path / f"a{suffix}").kind == "volume"


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.FLAME", FLAME.encode(), "flames"),
        ("pasted.txt", FLAME.encode("utf-16"), "flames"),
        ("grid.txt", esri(500000).encode(), "terrain"),
        ("a.ASC.gz", gzip.compress(esri(500000).encode(), mtime=0), "terrain"),
        (
            "points.dat",
            b"500000 4000000 1\n500030 4000000 2\n500000 4000030 3\n500030 4000030 4\n",
            "terrain",
        ),
    ],
)
def test_text_is_known_by_its_content(tmp_path, name, content, kind):
    (tmp_path / name).write_bytes(content)
    assert open_file(tmp_path / name).kind == kind


def test_a_png_is_a_flame_if_it_holds_one_and_else_a_heightmap(tmp_path):
    (tmp_path / "a.flame").write_text(FLAME)
    save_picture(tmp_path / "flame.png", np.zeros((8, 8, 3), np.uint8), load_flames(tmp_path / "a.flame")[0])
    assert [flame.name for flame in open_file([tmp_path / "flame.png", tmp_path / "a.flame"]).data] == [
        "one"
    ] * 2
    Image.fromarray(HILL).save(tmp_path / "hill.png")
    with pytest.raises(HeightmapQuestion, match=r"--cell-size.*--height-range"):
        open_file(tmp_path / "hill.png")


@pytest.mark.parametrize(("name", "write"), [("a.npy", np.save), ("a.tif", tifffile.imwrite)])
def test_two_axes_are_terrain(tmp_path, name, write):
    write(tmp_path / name, HILL.astype(np.float32))
    assert np.array_equal(open_file(tmp_path / name, cell_size=2).data.heights, HILL)


def test_a_raw_file_that_could_be_either_is_asked_about_unless_an_option_tells(tmp_path):
    HILL.tofile(tmp_path / "a.raw")
    with pytest.raises(KindQuestion, match="--as terrain or --as volume"):
        open_file(tmp_path / "a.raw")
    assert open_file(tmp_path / "a.raw", cell_size=1).kind == "terrain"
    assert open_file(tmp_path / "a.raw", shape=(3, 11, 33)).kind == "volume"
    with pytest.raises(LayoutQuestion):
        open_file(tmp_path / "a.raw", "volume")


def test_a_remembered_layout_can_be_asked_for_again(tmp_path):
    VOXELS.tofile(tmp_path / "a.raw")
    layouts.remember(tmp_path / "a.raw", Layout((4, 5, 6), "uint16"))
    assert open_file(tmp_path / "a.raw").data.shape == (4, 5, 6)
    with pytest.raises(LayoutQuestion):
        open_file(tmp_path / "a.raw", afresh=True)


def tiles(folder):
    for index in range(2):
        (folder / f"{index}.asc").write_text(esri(500000 + 60 * index))


def pictures(folder):
    for index, plane in enumerate(VOXELS):
        tifffile.imwrite(folder / f"{index}.tif", plane)


@pytest.mark.parametrize("given", ["folder", "files", "zip"])
@pytest.mark.parametrize(
    ("fill", "shape"),
    [(tiles, (2, 4)), (pictures, (4, 5, 6)), (lambda to: save_slices(to, ct_series()), (4, 5, 6))],
)
def test_many_files_open_as_one(tmp_path, fill, shape, given):
    folder = tmp_path / "in"
    folder.mkdir()
    fill(folder)
    archive = shutil.make_archive(tmp_path / "all", "zip", folder)
    opened = open_file({"folder": folder, "files": list(folder.iterdir()), "zip": archive}[given])
    assert (opened.data.heights if opened.kind == "terrain" else opened.data).shape == shape


def test_an_option_for_another_kind_is_reported(tmp_path):
    with pytest.warns(SkiagraphWarning, match="takes no cell size"):
        open_file(written(tmp_path, "plain.nrrd"), cell_size=3)


def test_what_cannot_be_opened_says_why(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "letter.txt").write_text("Dear all,\nhello.\n")
    Image.new("RGB", (8, 8)).save(tmp_path / "photo.jpg")
    causes = {
        "empty": "holds no files",
        "letter.txt": "not a volume, an elevation model, a flame or a scan",
        "photo.jpg": "photograph",
        "gone.tif": "does not exist",
        "x" * 300: "cannot be read|does not exist",
    }
    for name, cause in causes.items():
        with pytest.raises(SkiagraphError, match=cause):
            open_file(tmp_path / name)


def test_loading_a_raw_volume_takes_its_own_size_in_memory():
    *_, larger = loading.run("cpu", quick=True)
    assert 0.9 < larger.figures["added memory / size"] < 1.3
