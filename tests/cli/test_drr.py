import json
from pathlib import Path

import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image

import skiagraph as sg
from oracles.drr import centroid, rt_image_pixel
from skiagraph.cli import main
from skiagraph.core.inputs import collecting_inputs
from skiagraph.core.provenance import is_result

BEAD = (130.0, -25.0, 710.0)


@pytest.fixture
def drr(tmp_path, monkeypatch):
    """Runs the command in a folder that holds 100 mm of water, and a bead in air."""
    monkeypatch.chdir(tmp_path)
    sg.save_volume(sg.Volume(np.zeros((10, 10, 10), np.int16), (10, 10, 10), hounsfield=True), "water.nrrd")
    affine = np.diag([2.0, 2, 2, 1])
    affine[:3, 3] = 90, -50, 680
    places = np.indices((24, 28, 32))[::-1].transpose(1, 2, 3, 0) * 2 + affine[:3, 3]
    sg.save_volume(sg.Volume(np.exp(-((places - BEAD) ** 2).sum(-1) / 18), affine=affine), "bead.nrrd")
    return lambda line, *more: main(["drr", *line.split(), *map(str, more)])


def test_npy_holds_line_integrals_and_only_a_guess_of_units_is_told(drr, backend, capsys):
    assert drr("water.nrrd -o out.npy --size 5x3 --backend", backend) == 0
    picture = np.load("out.npy")
    assert (picture.shape, picture.dtype) == ((3, 5), np.float32)
    assert picture[1, 2] == pytest.approx(2, rel=1e-5)
    assert not capsys.readouterr().err  # the file says that it holds Hounsfield units
    np.save("bare.npy", np.ones((4, 4, 4), np.uint8))
    assert drr("bare.npy -o out.npy --size 5x3 --backend", backend) == 0
    assert "taken for raw" in capsys.readouterr().err


def read(name):
    if name.endswith(".png"):
        with Image.open(name) as image:
            return np.array(image), json.loads(image.text["skiagraph-radiograph"])
    with tifffile.TiffFile(name) as file:
        return file.asarray(), json.loads(file.pages[0].description)


@pytest.mark.parametrize(
    ("suffix", "dtype"), [("png", "uint16"), ("tif", "uint16"), ("float.tif", "float32")]
)
def test_a_picture_records_a_scale_that_is_the_same_at_every_angle(drr, suffix, dtype):
    scales = set()
    for angle, expected in ((0, 2), (30, 2 / 0.75**0.5)):
        assert drr(f"water.nrrd -o {angle}.{suffix} --size 5x5 --method siddon --angle {angle}") == 0
        levels, record = read(f"{angle}.{suffix}")
        assert levels.dtype == dtype
        assert levels[2, 2] * record["slope"] + record["intercept"] == pytest.approx(expected, abs=1e-4)
        scales.add((record["slope"], record["intercept"]))
    assert len(scales) == 1


@pytest.mark.parametrize(
    "pose",
    [
        "--angle 0",
        "--angle 250",
        "--angle 70 --tilt 25 --roll -40 --detector-offset 6 -4 --translation 3 2 1",
    ],
)
def test_dicom_tags_put_a_bead_where_the_picture_shows_it(drr, pose):
    assert drr(f"bead.nrrd -o out.dcm --size 90x70 --source-to-axis 300 --source-to-detector 500 {pose}") == 0
    image = pydicom.dcmread("out.dcm")
    assert (image.Modality, image.RadiationMachineSAD, image.RTImageSID) == ("RTIMAGE", 300, 500)
    assert image.GantryAngle == float(pose.split()[1])
    values = pydicom.pixels.apply_modality_lut(image.pixel_array, image)
    assert values.max() == pytest.approx(3 * (2 * np.pi) ** 0.5, rel=0.1)
    assert centroid(values) == pytest.approx(rt_image_pixel(image, BEAD), abs=0.1)


def test_dicom_gives_the_spacing_of_rows_first(drr):
    sg.drr.view(sg.load_volume("bead.nrrd"), size=(90, 70)).replace(pixel_size_mm=(1, 1.5)).save("g.json")
    assert drr("bead.nrrd -o out.dcm --geometry g.json") == 0
    image = pydicom.dcmread("out.dcm")
    assert image.ImagePlanePixelSpacing == [1.5, 1]
    assert centroid(image.pixel_array) == pytest.approx(rt_image_pixel(image, BEAD), abs=0.1)


def test_a_long_caption_leaves_the_top_letter_whole(drr):
    def lit(options):
        assert drr(f"bead.nrrd -o v.png --view --view-size 400x400 --patient-position HFS {options}") == 0
        with Image.open("v.png") as view:
            red, _, blue = np.array(view, int)[:100, 180:220, :3].T
        return (red - blue).clip(0).sum()

    assert lit("--gantry-angle 0") == pytest.approx(lit(""), rel=0.05) and lit("") > 1000


def test_orientation_letters_and_tiff_resolution(drr):
    view = sg.drr.view(sg.load_volume("bead.nrrd"), angle=90, size=(9, 7))
    view.replace(pixel_size_mm=(2, 5)).save("g.json")
    assert drr("bead.nrrd -o out.dcm --geometry g.json") == drr("bead.nrrd -o out.tif --geometry g.json") == 0
    assert pydicom.dcmread("out.dcm").PatientOrientation == ["P", "F"]
    with tifffile.TiffFile("out.tif") as file:
        assert file.pages[0].get_resolution(tifffile.RESUNIT.CENTIMETER) == (5, 2)


@pytest.mark.parametrize("quantity", ["integral", "intensity"])
@pytest.mark.parametrize("photons", [20, 100_000])
def test_noise_does_not_move_the_scale(drr, quantity, photons):
    for seed in (1, 2):
        options = f"--size 64x64 --quantity {quantity} --photons {photons} --seed {seed}"
        assert drr(f"water.nrrd -o {seed}.png {options}") == 0
    (first, record), (second, other) = read("1.png"), read("2.png")
    assert (record["slope"], record["intercept"]) == (other["slope"], other["intercept"])
    assert (first != second).any()


def test_a_view_beyond_the_usual_scale_is_not_clipped(drr, capsys):
    rod = np.ones((64, 64, 64), np.uint8)
    rod[5, :, 7] = 255  # so thin that it is seen end on from one direction only
    turned = np.array([[0.8, -0.6, 0, 0], [0.6, 0.8, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    sg.save_volume(sg.Volume(rod, affine=turned), "rod.nrrd")
    assert drr("rod.nrrd -o out.png --angle 36.8699 --beam parallel --size 64x64 --pixel-pitch 1") == 0
    levels, record = read("out.png")
    assert levels.max() * record["slope"] + record["intercept"] == pytest.approx(255 * 64, rel=0.15)
    assert "exceeds" in capsys.readouterr().err


def test_a_saved_matrix_alone_gives_the_same_picture(drr, tmp_path):
    assert drr("bead.nrrd -o first.npy --size 40x30 --angle 130 --tilt 20 --save-geometry g.json") == 0
    stored = json.loads((tmp_path / "g.json").read_text())
    kept = {name: stored[name] for name in ("projection_matrix", "rows", "columns", "pixel_size_mm")}
    (tmp_path / "matrix.json").write_text(json.dumps(kept))
    assert drr("bead.nrrd -o second.npy --geometry matrix.json") == 0
    np.testing.assert_allclose(np.load("second.npy"), np.load("first.npy"), atol=1e-3)
    column, row, w = np.dot(stored["projection_matrix"], (*BEAD, 1))
    assert centroid(np.load("first.npy")) == pytest.approx((column / w, row / w), abs=0.25)


def test_labels_choose_structures(drr):
    labels = np.broadcast_to(np.array([0, 1, 1, 2, 2, 2, 7, 7, 7, 7], np.uint8)[:, None], (10, 10, 10))
    sg.save_volume(sg.Volume(labels, (10, 10, 10)), "labels.nrrd")
    assert drr("water.nrrd -o out.npy --size 1x1 --labels labels.nrrd --structures 1,7") == 0
    assert np.load("out.npy").item() == pytest.approx(1.2, rel=1e-5)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("water.nrrd -o out.jpg", ".dcm"),
        ("water.nrrd -o out.npy --size 0x5", "size"),
        ("water.nrrd -o out.npy --angle nan", "angle"),
        ("water.nrrd -o out.npy --crop-x 0.8 0.2", "after its end"),
        ("water.nrrd -o out.npy --structures 1", "label volume"),
        ("water.nrrd -o out.npy --labels bead.nrrd", "whole numbers"),
        ("water.nrrd -o out.npy --geometry water.nrrd", "water.nrrd"),
        ("water.nrrd -o out.npy --geometry g.json --angle 5", "angle"),
    ],
)
def test_bad_input_gets_one_line_and_no_file(drr, tmp_path, capsys, line, message):
    sg.drr.view(np.ones((2, 2, 2)), size=(4, 4)).save("g.json")
    assert drr(line) == 2
    (said,) = capsys.readouterr().err.splitlines()
    assert message in said
    assert not list(tmp_path.glob("*out*"))


def test_pictures_say_who_made_them_and_what_they_are(drr, tmp_path):
    for name in ("out.png", "out.tif", "out.float.tif"):
        assert drr(f"water.nrrd -o {name} --size 5x5") == 0
        assert is_result(tmp_path / name)
        assert "radiograph" in read(name)[1]["content"]


def test_a_geometry_file_is_reported_as_an_input(tmp_path):
    sg.drr.view(np.ones((2, 2, 2))).save(tmp_path / "g.json")
    with collecting_inputs() as inputs:
        sg.drr.Geometry.load(tmp_path / "g.json")
    assert inputs == {tmp_path / "g.json"}


def test_only_a_picture_of_air_is_called_blank(drr, capsys):
    inside = "water.nrrd -o out.npy --size 2x2 --beam parallel --pixel-pitch 1"
    for more in ("", "--quantity intensity", "--projection maximum"):
        assert drr(f"{inside} {more}") == 0
        assert "blank" not in capsys.readouterr().err
        assert drr(f"{inside} {more} --translation 500 0 0") == 0
        assert "blank" in capsys.readouterr().err


def test_a_ct_with_an_offset_is_refused_until_it_is_named(drr, capsys):
    stored = np.random.default_rng(0).integers(20, 29, (20, 20, 20)).astype(np.uint16)
    stored[5:15, 5:15, 5:15] = 1024
    np.save("offset.npy", stored)
    line = "offset.npy --spacing 10 -o out.npy --size 1x1 --threshold -900"
    assert drr(line) == 2
    assert "--hounsfield-offset 1024" in capsys.readouterr().err
    with pytest.raises(sg.SkiagraphError, match="offset of 1024"):
        sg.drr.project(sg.load_volume("offset.npy", spacing=10))
    assert drr(f"{line} --hounsfield-offset 1024") == 0
    assert np.load("out.npy").item() == pytest.approx(100 * 0.02, rel=1e-4)
    assert drr(f"{line} --values raw") == 0


@pytest.mark.parametrize("output", ["a.png", "a.png --view", "a.tif", "a.float.tif", "a.dcm", "a.npy"])
def test_no_picture_holds_a_name_or_a_path(drr, tmp_path, output):
    folder = tmp_path / "Musterfrau"
    folder.mkdir()
    Path("water.nrrd").rename(folder / "Erika.nrrd")
    sg.save_volume(sg.Volume(np.ones((10, 10, 10), np.uint8), 10), folder / "Erika-liver.nrrd")
    sidecar = "" if "--view" in output else "--save-geometry a.json"
    line = f"--size 5x5 --photons 99 {sidecar} -o {output}"
    assert drr(line, folder / "Erika.nrrd", "--labels", folder / "Erika-liver.nrrd") == 0
    written = b"".join(path.read_bytes() for path in tmp_path.glob("a.*"))
    assert written
    for word in ("Musterfrau", "Erika", tmp_path.name):
        assert word.encode() not in written
