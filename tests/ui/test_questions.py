"""Opening files that need an answer, in the real window."""

import argparse
import inspect

import numpy as np
import pytest
import tifffile
from PIL import Image
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest
from scipy import ndimage

from oracles.scan_files import counts, write_folder
from oracles.volumes import LITTLE, META, VOXELS, body_ct, ct_series, save_slices
from skiagraph import load_terrain, load_volume
from skiagraph.cli import window
from skiagraph.cli.inputs import reading_options
from skiagraph.ui.bench.user import wait_until
from skiagraph.ui.questions.options import OptionsDialog
from skiagraph.ui.questions.preview import slice_picture
from skiagraph.volume.formats.headerless import layouts
from skiagraph.volume.formats.headerless.layouts import Layout
from window_tester import pixels_of

HILL = (np.add.outer(np.arange(33), np.arange(33)) * 1023).astype("<u2")


def type_into(field, text):
    field.setFocus()
    field.selectAll()
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Qt.Key.Key_Tab)


def click(widget):
    QTest.mouseClick(widget, Qt.MouseButton.LeftButton)


def shown(tester, key):
    return tester.window.sessions[key].data


@pytest.fixture
def mystery(tmp_path):
    noise = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(20, 36, 50)), 2.5)
    voxels = ((noise - noise.min()) / np.ptp(noise) * 4095).astype(">u2")
    voxels.tofile(tmp_path / "&scan.raw")
    return tmp_path / "&scan.raw", voxels


def test_a_raw_file_is_proposed_previewed_opened_and_remembered(start, mystery):
    path, voxels = mystery

    def answer(dialog):
        wait_until(dialog.proposals.count)
        assert dialog.chosen() == Layout((20, 36, 50), "uint16", "big")
        right = pixels_of(dialog.preview.image)[..., 0]
        assert np.corrcoef(right.ravel(), voxels[10].ravel())[0, 1] > 0.99
        QTest.keyClick(dialog.slice, Qt.Key.Key_Home)
        assert np.corrcoef(pixels_of(dialog.preview.image)[..., 0].ravel(), voxels[0].ravel())[0, 1] > 0.99
        type_into(dialog.sides[0], "51")
        assert (dialog.preview.image.width(), dialog.open_button.isEnabled()) == (51, False)
        assert "1,440 bytes more" in dialog.status.text()
        type_into(dialog.sides[0], "50")
        type_into(dialog.spacing[2], "2,5")
        click(dialog.open_button)

    tester = start("filters")
    tester.open(path, answer)
    assert np.array_equal(shown(tester, "filters").data, voxels)
    first = shown(tester, "filters")
    tester.open(path)
    assert shown(tester, "filters") is not first
    assert shown(tester, "filters").spacing == first.spacing == (2.5, 1, 1)


def test_cancelling_keeps_what_was_open_and_remembers_nothing(start, mystery):
    tester = start("filters")
    before = shown(tester, "filters")
    tester.open(mystery[0], lambda dialog: QTest.keyClick(dialog, Qt.Key.Key_Escape))
    assert shown(tester, "filters") is before
    assert layouts.remembered(mystery[0]) is None


def test_the_largest_series_is_preselected_and_another_can_be_chosen(start, tmp_path):
    save_slices(
        tmp_path, ct_series(VOXELS[:2] + 7, SeriesInstanceUID="1.2.1", SeriesDescription="<b>Thick"), "A"
    )
    save_slices(tmp_path, ct_series(SeriesDescription="Thin"), "B")

    def answer(dialog):
        assert dialog.table.currentItem().text(0) == "Thin"
        QTest.keyClick(dialog.table, Qt.Key.Key_Down)
        assert dialog.table.currentItem().text(0) == "<b>Thick"
        click(dialog.open_button)

    tester = start("filters")
    tester.on_dialog(answer)
    tester.window.documents.open([tmp_path])
    wait_until(lambda: shown(tester, "filters").name == tmp_path.name, 30)
    assert np.array_equal(shown(tester, "filters").data, VOXELS[:2] + 7)


def scale(dialog):
    for field, text in ((dialog.cell_size, "12,5"), (dialog.black, "100"), (dialog.white, "100")):
        type_into(field, text)
    assert not dialog.open_button.isEnabled()
    type_into(dialog.white, "65635")
    click(dialog.open_button)


@pytest.mark.parametrize("name", ["hill.png", "hill.raw"])
def test_a_heightmap_is_scaled_as_the_user_says(start, tmp_path, name):
    Image.fromarray(HILL).save(tmp_path / "hill.png")
    HILL.tofile(tmp_path / "hill.raw")
    which_kind = [lambda dialog: QTest.keyClick(dialog, Qt.Key.Key_Return)] if name == "hill.raw" else []
    tester = start("terrain")
    tester.open(tmp_path / name, *which_kind, scale)
    assert shown(tester, "terrain").cell_size_m == (12.5, 12.5)
    assert np.array_equal(shown(tester, "terrain").heights, HILL + 100.0)


def test_a_raw_file_may_turn_out_to_be_a_heightmap(start, tmp_path, mystery):
    heights = np.kron(mystery[1][0], np.ones((2, 2))).astype("<u2")
    heights.tofile(tmp_path / "island.raw")

    def size(dialog):
        wait_until(dialog.proposals.count)
        click(dialog.open_button)

    tester = start("terrain")
    tester.open(tmp_path / "island.raw", lambda dialog: click(dialog.heightmap_button), size, scale)
    assert np.array_equal(shown(tester, "terrain").heights, heights + 100.0)


def test_a_channel_is_chosen_by_its_name_and_can_be_changed(start, tmp_path):
    metadata = {"axes": "CZYX", "Channel": {"Name": ["DAPI", "GFP"]}}
    tifffile.imwrite(
        tmp_path / "a.ome.tif", [VOXELS, VOXELS + 1], photometric="minisblack", metadata=metadata
    )

    def gfp(dialog):
        QTest.keyClick(dialog.frames, Qt.Key.Key_Down)
        assert dialog.frames.currentItem().text() == "GFP"
        click(dialog.open_button)

    def first_and_spaced(dialog):
        rows = dialog.rows["volume"]
        assert (dialog.paths, dialog.answer()) == ((tmp_path / "a.ome.tif",), {"frame": 1})
        assert rows["hounsfield"].box.isVisible()
        type_into(rows["frame"].fields[0], "0")
        QTest.keyClick(rows["spacing"].given, Qt.Key.Key_Space)
        type_into(rows["spacing"].fields[0], "0.0002")
        click(dialog.open_button)

    tester = start("filters")
    tester.open(tmp_path / "a.ome.tif", gfp)
    assert np.array_equal(shown(tester, "filters").data, VOXELS + 1)
    tester.on_dialog(first_and_spaced)
    tester.window.menus.actions["Open with options"].trigger()
    wait_until(lambda: shown(tester, "filters").spacing == (1, 1, 0.0002), 30)
    assert np.array_equal(shown(tester, "filters").data, VOXELS)


def test_a_ct_with_an_offset_is_asked_about(start, tmp_path):
    np.save(tmp_path / "ct.npy", body_ct() + 1024)
    tester = start("drr")
    tester.open(tmp_path / "ct.npy", lambda dialog: click(dialog.open_button))
    assert shown(tester, "drr").units == "HU"
    assert np.array_equal(shown(tester, "drr").data, body_ct())


def test_an_option_that_a_refusal_names_is_offered(start, tmp_path):
    (tmp_path / "a.mha").write_bytes(f"{META.replace('2.5', '0')}ElementDataFile = LOCAL\n".encode() + LITTLE)

    def spacing(dialog):
        QTest.keyClick(dialog.rows["volume"]["spacing"].given, Qt.Key.Key_Space)
        type_into(dialog.rows["volume"]["spacing"].fields[2], "3")
        click(dialog.open_button)

    tester = start("filters")
    tester.open(tmp_path / "a.mha", spacing)
    assert shown(tester, "filters").spacing == (3, 1, 1)


@pytest.mark.parametrize(
    "words",
    [
        "--as volume --spacing 1x2x3 --series 1 --frame 2 --stack --no-hounsfield --hounsfield-offset 1000 "
        "--channel GFP --time 3 --coarse 2 "
        "--guess-units --raw-size 4x5x6 --raw-type int16 --byte-order big --header-bytes 7",
        "--as terrain --cell-size 2x3 --height-range -5 9 --height-unit ft --nodata -3.4e38 --no-guess-voids "
        "--variable z --encoding terrarium "
        "--raw-size 4x5 --raw-type float32 --byte-order big --header-bytes 7",
    ],
)
def test_the_dialog_holds_every_option_that_the_command_line_takes(qapp, words):
    window.add_arguments(parser := argparse.ArgumentParser())
    args = parser.parse_args(words.replace("--nodata ", "--nodata=").split())
    options = reading_options(args)
    loader = {"volume": load_volume, "terrain": load_terrain}[args.kind]
    assert set(options) == set(inspect.signature(loader).parameters) - {"path", "mmap"}
    assert OptionsDialog("", [], options | {"kind": args.kind}, None, choosing=True).answer() == options


@pytest.mark.parametrize("dtype", layouts.TYPES)
@pytest.mark.parametrize(("shape", "index"), [((3, 7, 5), 2), ((999_999,) * 3, 999_998), ((1, 1, 1), 0)])
def test_any_layout_can_be_previewed(dtype, shape, index):
    content = np.random.default_rng(0).integers(0, 256, 501, np.uint8)
    picture = slice_picture(content, Layout(shape, dtype, "big", 3), index)
    assert picture.shape == tuple(min(side, 512) for side in shape[1:])


def test_projections_ask_for_their_few_numbers(start, tmp_path):
    def kind(dialog):
        dialog.choices["scan"].setChecked(True)
        click(dialog.open_button)

    def numbers(dialog):
        assert not dialog.open_button.isEnabled()
        for field, text in zip(dialog.lengths.values(), ["200", "50 cm", "100um"], strict=True):
            type_into(field, text)
        assert "40 µm at the axis" in dialog.summary.text()
        click(dialog.open_button)

    tester = start("filters")
    waiting = tester.on_dialog(kind, numbers)
    tester.window.documents.open([write_folder(tmp_path / "part", counts(), "proj{}.tif")])
    wait_until(lambda: not waiting and tester.window.sessions["recon"].source.name == "part")
    tester.settle()
    orbit = shown(tester, "recon").geometry
    assert (orbit.source_to_axis, orbit.source_to_detector, orbit.pixel_size_mm) == (200, 500, (0.1, 0.1))
    assert orbit.angles[-1] == 330
