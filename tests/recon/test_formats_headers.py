"""Scans whose files say how they were taken."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

import skiagraph as sg
from oracles.scan_files import (
    counts,
    rtk_matrix,
    write_dxchange,
    write_folder,
    write_mha,
    write_nikon,
    write_rtk,
    write_skyscan,
)
from skiagraph import SkiagraphError
from skiagraph.cli import main
from skiagraph.core.errors import collecting_notes
from skiagraph.core.inputs import collecting_inputs
from skiagraph.core.questions import OptionQuestion
from skiagraph.files.kinds import Claim
from skiagraph.recon.formats import load_scan
from skiagraph.recon.kind import KIND

PICTURES = counts()
FLOATS = PICTURES / np.float32(1e4)
TURN = np.arange(12) * 30.0


def noted(path, **options):
    with collecting_notes() as notes:
        return load_scan(path, **options), " ".join(notes)


@pytest.fixture
def h5py():
    return pytest.importorskip("h5py")


def test_the_tooth_has_its_known_sums(data, h5py):
    scan, notes = noted(path := data / "scans" / "tooth.h5")
    logged = -np.log((scan.pictures - scan.dark) / (scan.flat - scan.dark))
    assert logged.sum(axis=2).mean(axis=0) == pytest.approx([289.38, 288.77], abs=0.01)
    assert np.allclose(scan.geometry.angles, np.arange(181) * 180 / 181)
    assert (scan.geometry.source_to_axis, scan.geometry.pixel_size_mm) == (None, (1, 1))
    assert "taken as 1 mm" in notes
    assert KIND.claim([path]) == Claim.BOTH
    assert load_scan(path, pixel_pitch=0.002).geometry.pixel_size_mm == (0.002, 0.002)


def test_the_tooth_shows_half_a_turn_without_its_angles(data, tmp_path, h5py):
    with h5py.File(shutil.copyfile(data / "scans" / "tooth.h5", tmp_path / "a.h5"), "r+") as file:
        del file["exchange/theta"]
    assert noted(tmp_path / "a.h5")[0].geometry.angles[-1] == pytest.approx(179.5, abs=0.51)


@pytest.mark.parametrize("units", [{"units": "rad"}, {"units": np.bytes_("Radians")}, {}])
def test_dxchange_heeds_axes_and_units(tmp_path, h5py, units):
    said = {"data": {"axes": "y:theta:x"}, "theta": units}
    beside = {"theta": np.radians(TURN), "data_white": PICTURES[0], "data_dark": np.zeros((1, 6, 8))}
    path = write_dxchange(tmp_path / "a.h5", PICTURES.swapaxes(0, 1), said, **beside)
    with h5py.File(path, "r+") as file:
        file["measurement/instrument/objective/resolution"] = [0.65]
        file["measurement/instrument/objective/resolution"].attrs["units"] = "microns"
    scan, notes = noted(path, mmap=True)
    assert np.array_equal(scan.pictures[2:5, 1:3], PICTURES[2:5, 1:3])
    assert np.allclose(scan.geometry.angles, TURN)
    assert scan.geometry.pixel_size_mm == pytest.approx((0.00065, 0.00065))
    assert np.array_equal(scan.flat, PICTURES[0])
    assert scan.dark is None
    assert bool(notes) == (not units)


def test_dxchange_with_too_few_angles_or_none(tmp_path, h5py):
    path = write_dxchange(tmp_path / "a.h5", PICTURES, theta=TURN[1:])
    with pytest.raises(SkiagraphError, match="12 pictures, but 11 angles"):
        load_scan(path)
    assert np.array_equal(load_scan(path, angle_step=30, pixel_pitch=1).geometry.angles, TURN)
    assert KIND.claim([write_dxchange(tmp_path / "slices.h5", PICTURES)]) == Claim.NONE


@pytest.mark.parametrize("inner", ["", "raw"])
def test_nikon_by_its_header_or_its_folder(tmp_path, inner):
    path = write_nikon(tmp_path, PICTURES, InputFolderName=inner)
    write_folder(tmp_path, PICTURES[:1, :2], "part_flat.tif")
    for given in (path, tmp_path):
        with collecting_inputs() as inputs:
            scan = load_scan(given)
        assert np.array_equal(scan.pictures, PICTURES)
        np.testing.assert_equal(
            [*vars(scan.geometry).values()], [TURN + 5, (0.2, 0.25), 100.5, 250, None, True]
        )
        assert (scan.flat, len(inputs.files), KIND.claim([given])) == (60000, 13, Claim.BOTH)


def test_a_real_nikon_header(data, tmp_path):
    path = shutil.copyfile(data / "scans" / "nikon_header.xtekct", tmp_path / "a.xtekct")
    with pytest.raises(SkiagraphError, match=r"such as SNO20160707_R02_01_Cu025_0001.tif, are not in"):
        load_scan(path)
    write_folder(tmp_path, np.ones((2, 2000, 2000), np.uint8), "SNO20160707_R02_01_Cu025_{:04}.tif", [1, 2])
    scan, notes = noted(path)
    orbit = scan.geometry
    assert orbit.pixel_size_mm[0] * orbit.source_to_axis / orbit.source_to_detector == pytest.approx(
        0.01360917
    )
    assert np.diff(orbit.angles) == pytest.approx(360 / 3142)
    assert "3,142 projections, but 2" in notes


@pytest.mark.parametrize(
    ("name", "head", "line", "sign"),
    [
        ("_ctdata.txt", "Projections\tFrames\n12\t1\nProjection\tAngle(deg)\tTime(s)\n", "{}\t{}\t0.5\n", 1),
        ("part.ang", "Proj\tAngle(deg)\n", "{}:\t{:08.3f}\n", -1),
    ],
)
def test_nikons_measured_angles_are_preferred(tmp_path, name, head, line, sign):
    path, measured = write_nikon(tmp_path, PICTURES), TURN + np.arange(12) % 3 / 4
    lines = [line.format(number, sign * angle) for number, angle in enumerate(measured, 1)]
    (tmp_path / name).write_text(head + "".join(lines))
    (tmp_path / "part_0004.tif").unlink()
    assert np.array_equal(noted(path)[0].geometry.angles, np.delete(measured, 3))
    (tmp_path / name).write_text(head + "".join(lines[:5]))
    scan, notes = noted(path)
    assert np.array_equal(scan.geometry.angles, np.delete(TURN + 5, 3))
    assert f"{name} lacks" in notes


@pytest.mark.parametrize(
    "change",
    [{"SrcToObject": 0}, {"DetectorPixelsX": 16}, {"AngularStep": "x"}, {"ObjectTilt": 30}, {"Units": "in"}],
)
def test_a_wrong_nikon_field_is_named(tmp_path, change):
    with pytest.raises(SkiagraphError, match=f"gives '{next(iter(change))}' as"):
        load_scan(write_nikon(tmp_path, PICTURES, **change))


@pytest.mark.parametrize(("direction", "sign"), [("CC", -1), ("CW", 1)])
def test_skyscan_by_its_log_or_its_folder(tmp_path, direction, sign):
    path = write_skyscan(tmp_path, PICTURES, {"Rotation Direction": direction})
    for given in (path, tmp_path):
        scan = load_scan(given)
        assert np.array_equal(scan.pictures, PICTURES)
        assert np.array_equal(scan.geometry.angles, sign * TURN)
        assert scan.geometry.pixel_size_mm == pytest.approx((0.02, 0.02))
        assert (scan.geometry.source_row, KIND.claim([given])) == (pytest.approx(3), Claim.BOTH)
    assert load_scan(path, beam="parallel").geometry.pixel_size_mm == pytest.approx((0.008, 0.008))
    (tmp_path / "seed__TS.csv").write_text("0,1,1")
    assert "seed__TS.csv are not applied" in noted(path)[1]


def test_skyscans_slices_stay_a_volume(tmp_path):
    log = write_skyscan(tmp_path, PICTURES)
    slices = write_folder(tmp_path / "seed_Rec", PICTURES, "seed__rec{:04}.tif")
    shutil.copy(log, slices / "seed__rec.log")
    assert (KIND.claim([slices]), KIND.claim([tmp_path])) == (Claim.NONE, Claim.BOTH)
    assert KIND.claim([*slices.iterdir()]) == Claim.NONE
    with pytest.raises(SkiagraphError, match="reconstructed slices"):
        load_scan(slices / "seed__rec.log")
    shutil.copytree(slices, tmp_path, dirs_exist_ok=True)
    assert KIND.claim([tmp_path]) == Claim.LIKELY


@pytest.mark.parametrize("to_detector", [250, 0])
@pytest.mark.parametrize("axes", [(1, 1), (1, -1)])
def test_rtks_points_land_where_its_matrices_put_them(tmp_path, to_detector, axes):
    rng = np.random.default_rng(0)
    names = (
        "GantryAngle",
        "OutOfPlaneAngle",
        "InPlaneAngle",
        "SourceOffsetX",
        "SourceOffsetY",
        "ProjectionOffsetY",
    )
    each = [dict(zip(names, rng.uniform(-40, 40, 6), strict=True)) for _ in FLOATS]
    shared = {
        "SourceToIsocenterDistance": 100,
        "SourceToDetectorDistance": to_detector,
        "ProjectionOffsetX": 3,
    }
    path = write_rtk(tmp_path, FLOATS, shared, each, axes=f"{axes[0]} 0 0 0 {axes[1]} 0 0 0 1")
    scan, (x, y, z) = load_scan(path), rng.uniform(-9, 9, (3, 5))
    assert (scan.logged, KIND.claim([path])) == (True, Claim.BOTH)
    assert np.array_equal(load_scan(tmp_path).pictures, FLOATS)
    for view, geometry in zip(each, scan.geometry.geometries(), strict=True):
        *mm, w = rtk_matrix(shared | view) @ [x, y, z, np.ones(5)]
        pixels = (np.transpose(mm / w) - (-1, -2)) / (0.5, 0.25) * axes
        # A quarter turn about x, which mirrors nothing.
        assert np.allclose(geometry.to_pixels(np.transpose([x, -z, y])), pixels)


def test_rtks_own_file_is_our_gantry(data, tmp_path):
    pitch = 1.11079
    stack = write_mha(
        tmp_path / "a.mha", np.zeros((180, 116, 116), np.uint16), [pitch] * 2, [-57.5 * pitch] * 2
    )
    scan = load_scan(data / "scans" / "cylinder_rtk_geometry.xml", projections=stack)
    machine = {"source_to_axis": 308.7, "source_to_detector": 457.7, "pixel_pitch": pitch, "size": (116, 116)}
    points = np.random.default_rng(0).uniform(-30, 30, (5, 3))
    for view, geometry in [*enumerate(scan.geometry.geometries())][::17]:
        ours = sg.drr.view(
            np.zeros((2, 2, 2)), angle=-2 * view, isocentre=(0, 0, 0), detector_offset=(-1.777, 0), **machine
        )
        column, row = ours.to_pixels(points).T
        # As seen from the source, RTK's rows go up and ours go down.
        assert np.allclose(geometry.to_pixels(points), np.transpose([column, 115 - row]), atol=1e-3)


def test_rtk_refusals(tmp_path):
    with pytest.raises(SkiagraphError, match="curved detector"):
        load_scan(write_rtk(tmp_path, FLOATS, {"RadiusCylindricalDetector": 250}))
    path = write_rtk(tmp_path, FLOATS, {"ProjectionOffsetX": 1.5})
    with pytest.raises(SkiagraphError, match=r"12 projections, but b.mha has 11"):
        load_scan([write_mha(tmp_path / "b.mha", FLOATS[1:]), path])
    (tmp_path / "projections.mha").rename(tmp_path / "a.mha")
    with pytest.raises(OptionQuestion, match="several stacks"):
        load_scan(path)
    path.write_text(path.read_text().replace("X>1.5<", "X>1.6<"))
    with pytest.raises(SkiagraphError, match="does not match"):
        load_scan(path)


@pytest.fixture
def ct(tmp_path):
    voxels = np.random.default_rng(0).integers(-1000, 1000, (6, 7, 8)).astype(np.int16)
    sg.save_volume(sg.Volume(voxels, 5.0, hounsfield=True), tmp_path / "ct.nrrd")
    return tmp_path / "ct.nrrd"


def batch(ct, output, *words):
    line = [
        "drr",
        ct,
        "-o",
        output,
        "--sweep",
        "angle=0,100,20",
        "--size",
        "10x8",
        "--backend",
        "cpu",
        *words,
    ]
    assert not main([*map(str, line)])
    return output.parent / "skiagraph-manifest.jsonl"


@pytest.mark.parametrize("suffix", [".png", ".tif", ".float.tif", ".npy", ".npz", ".dcm"])
@pytest.mark.parametrize("quantity", ["integral", "intensity"])
def test_a_batch_gives_back_its_values_and_geometries(tmp_path, ct, suffix, quantity):
    labels = []
    if suffix == ".npz":
        sg.save_volume(sg.Volume(np.ones((6, 7, 8), np.uint8), 5.0), tmp_path / "labels.nrrd")
        labels = ["--labels", tmp_path / "labels.nrrd"]
    manifest = batch(ct, tmp_path / "out" / f"v{{angle}}{suffix}", "--quantity", quantity, *labels)
    volume, angles = sg.load_volume(ct), [0, 20, 100]
    truth = [
        sg.drr.project(volume, angle=one, size=(10, 8), quantity=quantity, backend="cpu") for one in angles
    ]
    for given in (manifest, manifest.parent, [*manifest.parent.glob("v*")]):
        scan = load_scan(given)
        assert np.allclose(scan.pictures, truth, atol=3e-5)
        assert (scan.logged, scan.flat) == ((True, None) if quantity == "integral" else (False, 1))
        assert [*scan.geometry.geometries()] == [
            sg.drr.view(volume, angle=one, size=(10, 8)) for one in angles
        ]
    assert KIND.claim([manifest]) == KIND.claim([manifest.parent]) == Claim.BOTH


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--processed"], "processed brightness"),
        (["--projection", "maximum"], "maximum HU"),
        (["--sweep", "bone_gain=1,2"], "differ in their bone gain"),
    ],
)
def test_a_batch_that_is_no_scan_is_refused(tmp_path, ct, words, message):
    name = "v{angle}_{bone_gain}.png" if "--sweep" in words else "v{angle}.png"
    with pytest.raises(SkiagraphError, match=message):
        load_scan(batch(ct, tmp_path / "out" / name, *words))


def test_a_collimated_batch_is_cut_to_its_field(tmp_path, ct):
    words = ["--quantity", "intensity", "--pixel-pitch", "10", "--field-size", "60", "40"]
    scan = load_scan(batch(ct, tmp_path / "out" / "v{angle}.npy", *words))
    inner, written = {"pixel_pitch": 10, "size": (6, 4), "angle": 20}, np.load(tmp_path / "out" / "v20.npy")
    assert np.array_equal(scan.pictures[1].ravel(), written[written > 0])
    assert [*scan.geometry.geometries()][1] == sg.drr.view(sg.load_volume(ct), **inner)


def test_a_batch_whose_pictures_have_changed(tmp_path, ct):
    manifest = batch(ct, tmp_path / "v{angle}.png")
    assert KIND.claim([tmp_path]) == Claim.NONE  # the CT is there too
    with manifest.open("a") as file:
        file.write(json.dumps({"output": "torn"})[:-3])
    (tmp_path / "v20.png").rename(tmp_path / "spare")
    scan, notes = noted(manifest)
    assert len(scan.geometry) == 2
    assert "Line 6 of skiagraph-manifest.jsonl is damaged" in notes
    assert "are left out: v20.png." in notes
    (tmp_path / "spare").replace(tmp_path / "v100.png")
    with pytest.raises(SkiagraphError, match=r"v100.png is not the view"):
        noted(manifest)
    Image.new("L", (10, 8)).save(tmp_path / "v0.png")
    with pytest.raises(SkiagraphError, match=r"v0.png has lost the scale"):
        noted(manifest)
