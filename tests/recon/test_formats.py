"""Projections with no header, and scans that are kept for a project."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from PIL import Image

from oracles.scan_files import CONE, counts, line_integrals, write_folder
from skiagraph import SkiagraphError
from skiagraph.core.errors import collecting_notes
from skiagraph.core.inputs import collecting_inputs
from skiagraph.core.questions import BeamQuestion, OptionQuestion
from skiagraph.device import DeviceArray
from skiagraph.files import limits
from skiagraph.files.kinds import Claim
from skiagraph.recon.formats import load_scan
from skiagraph.recon.kind import KIND
from skiagraph.recon.scan import Orbit, Scan
from skiagraph.xray.rays import Views

PICTURES = counts()
TURN = np.arange(12) * 30.0


def noted(path, **options):
    with collecting_notes() as notes:
        return load_scan(path, **options), " ".join(notes)


def stack(folder, pictures):
    np.save(folder / "stack.npy", pictures)
    return folder / "stack.npy"


def test_the_cylinder_is_in_the_order_of_its_numbers(data):
    folder = data / "scans" / "cylinder"
    scan, notes = noted(folder, source_to_axis=308.7, source_to_detector=457.7, pixel_pitch=1.11079)
    assert (scan.shape, scan.pictures.dtype, scan.logged) == ((180, 116, 116), np.uint16, False)
    assert np.array_equal(scan.geometry.angles, np.arange(0, 360, 2))
    assert np.array_equal(scan.pictures[5], Image.open(folder / "Projection10.png"))
    assert "0° to 358°" in notes
    assert not scan.geometry.upright


@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("v{}.tif", range(5, 17)),
        ("day3_{:04}.npy", range(12)),
        ("{}_80kV.tif", range(0, 120, 10)),
        ("a_{:g}deg.tif", np.arange(12) * 0.25),
        ("a_{:.2f}.tif", np.arange(12) / 3),
        ("tilt_{}.tif", range(-60, 60, 10)),
        ("scan -{}.tif", range(12)),
        ("s2.{}.tif", range(1, 13)),
        ("white_oak_{}.tif", range(12)),
    ],
)
def test_names_sort_by_number(tmp_path, name, numbers):
    write_folder(tmp_path, PICTURES, name, numbers)
    for given in (tmp_path, sorted(tmp_path.iterdir())):
        scan = load_scan(given, **CONE, arc=360)
        assert np.array_equal(scan.pictures, PICTURES)
        assert np.array_equal(scan.geometry.angles, TURN)


def test_missing_distances_are_a_question(tmp_path):
    write_folder(tmp_path, PICTURES)
    with pytest.raises(
        BeamQuestion, match="--source-to-detector and --pixel-pitch in mm, or --beam parallel"
    ):
        load_scan(tmp_path)
    with pytest.raises(BeamQuestion, match="Give --pixel-pitch in mm") as asked:
        load_scan(tmp_path, source_to_axis=1, source_to_detector=2)
    assert pickle.loads(pickle.dumps(asked.value)).known["source_to_detector"] == 2
    with pytest.raises(BeamQuestion, match="beyond the axis"):
        load_scan(tmp_path, **CONE | {"source_to_detector": 50})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"beam": "fan"}, "cone"),
        ({"beam": "parallel"}, "no source"),
        ({"pixel_pitch": float("nan")}, "positive length"),
        ({"source_to_axis": "far"}, "positive length"),
        ({"arc": 0}, "other than 0"),
        ({"arc": 360, "angle_step": 30}, "not both"),
        ({"white": -1}, "above 0"),
        ({"white": 5, "logged": True}, "corrected already"),
        ({"angles": TURN[:-1]}, "12 pictures, but 11 angles"),
        ({"angles": np.radians(TURN)}, "radians"),
        ({"angles": TURN * np.nan}, "finite"),
        ({"angles": "nowhere.txt"}, "does not exist"),
    ],
)
def test_senseless_options_are_refused(tmp_path, options, message):
    with pytest.raises(SkiagraphError, match=message):
        load_scan(stack(tmp_path, PICTURES), **CONE | options)


@pytest.mark.parametrize("options", [{}, {"arc": 360}, {"angle_step": 30}, {"angles": TURN}])
def test_missing_pictures_leave_the_others_at_their_angles(tmp_path, options):
    left = [0, 1, 2, 5, 6, 7, 8, 9, 10, 11]
    scan, notes = noted(write_folder(tmp_path, PICTURES[left], numbers=left), **CONE, **options)
    assert np.array_equal(scan.geometry.angles, TURN[left])
    assert "2 of 12 pictures are missing, the first after view_2.tif" in notes


def test_uneven_numbers_need_angles(tmp_path):
    write_folder(tmp_path, PICTURES[:4], numbers=[0, 10, 25, 900])
    with pytest.raises(OptionQuestion, match="even steps"):
        load_scan(tmp_path, **CONE)
    assert load_scan(tmp_path, **CONE, angles=[0, 1, 20, 90]).geometry.angles.tolist() == [0, 1, 20, 90]


@pytest.mark.parametrize("odd", [PICTURES[0, :5], PICTURES[0].astype(np.uint8)])
@pytest.mark.parametrize("mmap", [False, True])
def test_unequal_pictures_are_named(tmp_path, odd, mmap):
    tifffile.imwrite(write_folder(tmp_path, PICTURES) / "view_7.tif", odd)
    with pytest.raises(SkiagraphError, match=r"view_7.tif is 8 x .*, but view_0.tif is 8 x 6 uint16"):
        load_scan(tmp_path, **CONE, angle_step=30, mmap=mmap).pictures[:]


@pytest.mark.parametrize(
    ("views", "flats", "darks"),
    [
        ("tomo_{}.tif", "flat_{}.tif", "dark_{}.tif"),
        ("data/{}.tif", "OB/{}.tif", "Darks/{}.tif"),
        ("dark_wood_{}.tif", "dark_wood_FlatField{}.tif", "df{}.tif"),
        ("scan_{}.tif", "io{}.tif", "di{}.tif"),
    ],
)
def test_flats_and_darks_are_known_by_their_names(tmp_path, views, flats, darks):
    write_folder(tmp_path, PICTURES, views)
    write_folder(tmp_path, PICTURES[:3] + 20000, flats)
    write_folder(tmp_path, PICTURES[:2] // 100, darks)
    with collecting_inputs() as inputs:
        scan = load_scan(tmp_path, **CONE, arc=360)
    assert np.array_equal(scan.pictures, PICTURES)
    assert np.allclose(scan.flat, PICTURES[:3].mean(axis=0) + 20000)
    assert np.allclose(scan.dark, (PICTURES[:2] // 100).mean(axis=0))
    assert set(inputs.files) == set(tmp_path.rglob("*.tif"))


def test_a_stack_among_its_flats_and_flats_by_option(tmp_path):
    tifffile.imwrite(write_folder(tmp_path / "a", PICTURES[:5], "flat{}.tif") / "scan.tif", PICTURES)
    scan = load_scan(tmp_path / "a", **CONE, arc=360)
    assert np.array_equal(scan.pictures, PICTURES)
    assert np.allclose(scan.flat, PICTURES[:5].mean(axis=0))
    empty = write_folder(tmp_path / "b" / "empty", PICTURES[:9])
    scan = load_scan(write_folder(tmp_path / "b", PICTURES), **CONE, arc=360, flats=empty)
    assert np.allclose(scan.flat, PICTURES[:9].mean(axis=0))
    with pytest.raises(SkiagraphError, match="no brighter"):
        load_scan(tmp_path / "a", **CONE, darks=stack(tmp_path, PICTURES * 0 + 50000))
    with pytest.raises(SkiagraphError, match="8 x 5 pixels, but the projections are 8 x 6"):
        load_scan(tmp_path / "a", **CONE, darks=stack(tmp_path, PICTURES[:, :5]))


def test_reconstructed_slices_are_left_out_and_a_second_scan_is_refused(tmp_path):
    write_folder(write_folder(tmp_path, PICTURES), counts(30), "recon/{}.tif")
    scan, notes = noted(tmp_path, **CONE)
    assert np.array_equal(scan.pictures, PICTURES)
    assert "0.tif and 29 more" in notes
    with pytest.raises(SkiagraphError, match="several runs"):
        load_scan(write_folder(tmp_path, PICTURES, "other{}.tif"), **CONE)


@pytest.mark.parametrize(
    "text",
    [
        "0\n22.5\n45\n",
        "0, 22.5, 45",
        "0,22.5,45",
        "[ 0.  22.5\n 45. ]",
        "Angles of 3 May\n\n# degrees\n0,0\n22,5\n45,0\n",
        "1;0\n2;22,5\n3;45\n",
        '"n","angle (deg)","time"\n1,0,7\n2,22.5,8\n3,45,9\n,,\n',
        'file,Angle,note\na.tif,0,\nb.tif,22.5,"wet, loose"\nc.tif,45,#2\n',
        "Angle list\n1 0\n2 22.5\n3 45\n",
        "n  theta (deg)  s\n1  0  5\n2  22.5  6\n3  45  7\n",
        "1:\t000.000\n2:\t022.500\n3:\t045.000",
        "0°\n2.25E+01°\n45°",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_lists_of_angles_as_people_save_them(tmp_path, text, encoding):
    (path := tmp_path / "angles.txt").write_text(text, encoding, newline="\r\n")
    assert load_scan(stack(tmp_path, PICTURES[:3]), **CONE, angles=path).geometry.angles.tolist() == [
        0,
        22.5,
        45,
    ]


@pytest.mark.parametrize("text", ["0\n30\n60\nNA\n120\n", "n;angle\n1;0\n2;30\n3;\n4;90\n"])
def test_a_cell_that_is_no_angle_is_named(tmp_path, text):
    (path := tmp_path / "angles.csv").write_text(text)
    with pytest.raises(SkiagraphError, match=r"Line 4 of angles.csv has '(NA)?' in place"):
        load_scan(stack(tmp_path, PICTURES[:4]), **CONE, angles=path)


def test_a_comma_after_a_count_parts_two_columns(tmp_path):
    (path := tmp_path / "angles.csv").write_text("".join(f"{view},{30 * view}\n" for view in range(12)))
    assert np.array_equal(load_scan(stack(tmp_path, PICTURES), **CONE, angles=path).geometry.angles, TURN)


@pytest.mark.parametrize("noise", [0, 0.02])
@pytest.mark.parametrize("sideways", [False, True])
@pytest.mark.parametrize(
    ("views", "arc", "closed"),
    [
        (90, 180, False),
        (181, 180, True),
        (121, 180, False),
        (64, 180, True),
        (90, 360, False),
        (361, 360, True),
        (73, 360, True),
        (101, 360, False),
    ],
)
def test_a_parallel_beams_pictures_tell_its_angles(tmp_path, views, arc, closed, noise, sideways):
    angles = np.linspace(0, arc, views, endpoint=closed)
    pictures = line_integrals(angles + 20, centre=0.15)
    pictures = np.exp(-pictures) * 5e4 if noise else pictures
    pictures = (pictures * np.random.default_rng(0).normal(1, noise, pictures.shape)).astype(np.float32)
    scan, notes = noted(stack(tmp_path, pictures.swapaxes(1, 2) if sideways else pictures), beam="parallel")
    assert scan.logged == (not noise)
    assert np.allclose(scan.geometry.angles, angles)
    assert "taken as 1 mm" in notes


@pytest.mark.parametrize(
    ("arc", "discs", "centre"),
    [
        (270, None, 0),
        (360, None, 0.8),  # half of the object is out of view
        (180, [(0, 0, 0.5, 1)], 0),
        (180, [(0.3, 0, 0.1, 1), (-0.3, 0, 0.1, 1), (0, 0.3, 0.1, 1), (0, -0.3, 0.1, 1)], 0),
    ],
)
def test_an_arc_that_the_pictures_do_not_show_is_a_question(tmp_path, arc, discs, centre):
    pictures = line_integrals(np.arange(0, arc, 2.0), *[discs] * bool(discs), centre=centre)
    with pytest.raises(BeamQuestion, match="--arc 180 or --arc 360"):
        load_scan(stack(tmp_path, pictures), beam="parallel", logged=True)


@pytest.mark.parametrize(
    ("convert", "logged"),
    [
        (lambda p: p, True),
        (lambda p: 200 * p, True),
        (lambda p: p[..., 30:66], True),
        (lambda p: np.exp(-p), False),
        (lambda p: np.exp(-p[..., 30:66]), False),
        (lambda p: 4e3 * np.exp(-p), False),
    ],
)
def test_floats_are_judged_to_be_line_integrals_or_not(tmp_path, convert, logged):
    path = stack(tmp_path, convert(line_integrals(TURN)))
    scan, notes = noted(path, **CONE)
    assert scan.logged == logged
    assert ("--no-logged" in notes) == logged
    assert load_scan(path, **CONE, arc=360, logged=not logged).logged != logged


@pytest.mark.parametrize("how", ["folder", "npy", "tiff", "compressed tiff", "big-endian tiff"])
def test_a_scan_larger_than_memory_opens_and_is_read_in_parts(tmp_path, monkeypatch, how):
    path = {"folder": write_folder, "npy": stack}.get(how, lambda *_: tmp_path / "a.tif")(tmp_path, PICTURES)
    if "tiff" in how:
        packing = "zlib" if "compressed" in how else None
        tifffile.imwrite(path, PICTURES, compression=packing, byteorder=">" if "big" in how else "<")
    monkeypatch.setattr(limits, "memory_bytes", lambda: PICTURES.nbytes // 2)
    pictures = pickle.loads(pickle.dumps(load_scan(path, **CONE, arc=360).pictures))
    assert pictures.dtype == np.uint16
    assert np.array_equal(pictures[3:9, 2:4], PICTURES[3:9, 2:4])
    assert np.array_equal(pictures[11], PICTURES[11])


@pytest.mark.parametrize(
    ("shape", "message"), [((50_001, 1, 2), "50,000"), ((2, 1, 8193), "8,192"), ((1, 4, 4), "1 view,")]
)
def test_limits(tmp_path, shape, message):
    with pytest.raises(SkiagraphError, match=message):
        load_scan(stack(tmp_path, np.zeros(shape, np.uint8)), **CONE)


def test_plain_pictures_are_claimed_only_by_their_names(tmp_path):
    assert KIND.claim([write_folder(tmp_path / "projections", PICTURES, "project_{}.tif")]) == Claim.NONE
    assert KIND.claim([stack(tmp_path, PICTURES)]) == Claim.NONE
    assert KIND.claim([write_folder(tmp_path / "b", PICTURES, "Proj{}.tif")]) == Claim.LIKELY
    write_folder(write_folder(tmp_path / "c", PICTURES), PICTURES[:1], "flat.tif")
    assert KIND.claim([tmp_path / "c"]) == Claim.LIKELY


def kept(scan, folder):
    paths = []
    options = KIND.keep(scan, lambda suffix: paths.append(folder / f"kept{suffix}") or paths[-1])
    assert KIND.claim(paths) == Claim.BOTH
    return KIND.load(paths, **options)


def test_a_simulated_scan_is_kept_whole(tmp_path, backend):
    rng = np.random.default_rng(0)
    views = Views(6, 8, rng.random((12, 4, 3)), rng.random((12, 2)), rng.random(12) < 0.5)
    pictures = PICTURES / np.float32(1e4)
    held = pictures if backend == "cpu" else DeviceArray.of(pictures)
    scan = kept(Scan(held, views, logged=True, water=0.0193, name="Kopf ä"), tmp_path)
    assert np.array_equal(scan.pictures, pictures)
    np.testing.assert_equal(vars(scan.geometry), vars(views))
    assert (scan.logged, scan.water, scan.name, scan.flat) == (True, 0.0193, "Kopf ä", None)


@pytest.mark.parametrize("orbit", [Orbit(TURN), Orbit(-TURN, (0.1, 0.2), 10.0, 30.0, 2.5, upright=True)])
@pytest.mark.parametrize("flat", [5e4, PICTURES[0] + np.float32(1)])
def test_a_scripts_scan_is_kept_whole(tmp_path, orbit, flat):
    made = Scan(PICTURES[:, ::-1], orbit, flat=flat, dark=PICTURES[1] / np.float32(99), name="a")
    scan = kept(KIND.adopt(made), tmp_path)
    np.testing.assert_equal(vars(scan.geometry), vars(orbit))
    np.testing.assert_equal(vars(replace(scan, geometry=None)), vars(replace(made, geometry=None)))
