"""From counts to a sharp volume: flats, outliers, rings, and finding the axis. Then the real scans."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import skiagraph as sg
from oracles.ellipsoids import ball, orbit, places, projections
from skiagraph.recon import Scan, findings, reconstruct
from skiagraph.recon.scan import Orbit

PART = [
    ((3, -2, 0), (30, 22, 34), 20, 0.015),
    ball((14, 8, 12), 5, 0.05),
    ball((-16, -4, -3), 4, 0.06),
    ball((2, -14, -20), 4, 0.05),
]
TURN, WHITE = np.arange(0, 360, 3.0), 20_000


def taken(angles=TURN, *, size=(80, 64), shift=0, tilt=0, sense=1, parallel=False, noise=True):
    """The axis lies `shift` pixels right of the middle, and the file knows nothing of that."""
    pitch = (1.3 if parallel else 2) * 64 / size[1]
    views = orbit(
        sense * angles, size, pitch, 200, 300, parallel=parallel, offset=(-shift * pitch, 0), roll=tilt
    )
    counts = WHITE * np.exp(-projections(PART, views))
    counts = np.random.default_rng(0).poisson(counts).astype(np.uint16) if noise else counts
    return Scan(counts, Orbit(angles, (pitch, pitch), *(() if parallel else (200, 300))))


def error(volume, other):
    return np.sqrt(np.square(volume.data - other.data).mean()) / 0.015


@pytest.mark.parametrize("sense", [1, -1])
@pytest.mark.parametrize(
    "setting",
    [
        {"shift": 2.3, "tilt": 0},
        {"shift": -4.6, "tilt": 1.2},
        {"shift": 15.4, "tilt": -0.8, "size": (56, 64)},
        {"shift": 1.7, "tilt": 0.7, "angles": np.arange(0, 213, 2.0), "size": (200, 160)},
    ],
    ids=["shifted", "tilted", "offset", "short"],
)
def test_the_centre_the_tilt_and_the_sense_are_found(setting, sense):
    scan = taken(sense=sense, **setting)
    found = findings(scan)
    assert found["centre"] == pytest.approx((scan.shape[2] - 1) / 2 + setting["shift"], abs=0.2)
    assert found["tilt"] == pytest.approx(setting["tilt"], abs=0.25)
    assert (found["sense"], found["axis"]) == ("forward" if sense > 0 else "reverse", "vertical")
    assert found["white"] == pytest.approx(WHITE, rel=0.005)
    volume = reconstruct(scan, shape=(5, 5, 5), spacing=1, offset=PART[1][0])
    near = np.linalg.norm(places(volume) - PART[1][0], axis=-1) < 3
    assert volume.data[near].mean() == pytest.approx(0.065, rel=0.02)


@pytest.mark.parametrize("angles", [np.arange(0, 180, 1.5), np.arange(0, 181, 1.5), TURN])
def test_a_parallel_beam_has_a_centre_but_shows_no_sense(angles):
    found = findings(taken(angles, shift=-3.4, tilt=-1, parallel=True))
    assert (found["centre"], found["tilt"]) == pytest.approx((36.1, -1), abs=0.2)
    assert "sense" not in found["found"]


@pytest.fixture(scope="module")
def clean():
    scan = replace(taken(shift=1.5, noise=False), flat=WHITE)
    return scan, reconstruct(scan, **GIVEN)


GIVEN = {"centre": 41, "tilt": 0, "sense": "forward", "axis": "vertical"}


def test_a_horizontal_axis_is_found_and_a_mirror_is_the_users_word(clean):
    scan, expected = clean
    lying = replace(scan, pictures=scan.pictures.swapaxes(1, 2))
    assert findings(lying)["axis"] == "horizontal"
    assert error(reconstruct(lying), expected) < 0.01
    mirrored = reconstruct(scan, mirrored=True, **GIVEN)
    assert mirrored.data[..., ::-1] == pytest.approx(expected.data, abs=1e-5)


def test_flats_and_darks_cancel_an_uneven_detector_and_its_dead_pixels(clean):
    scan, expected = clean
    gain, dark = np.random.default_rng(0).uniform([[[0.5]], [[50]]], [[[1.5]], [[900]]], (2, *scan.shape[1:]))
    uneven = replace(scan, pictures=scan.pictures * gain + dark, flat=WHITE * gain + dark, dark=dark)
    assert error(reconstruct(uneven, **GIVEN), expected) < 1e-4
    uneven.pictures[:, 20, 30] = uneven.flat[20, 30] = dark[20, 30]
    uneven.pictures[5, 40, 40:43] = uneven.pictures[:, :, 70] = 0
    with pytest.warns(sg.SkiagraphWarning, match="no logarithm"):
        assert error(reconstruct(uneven, **GIVEN), expected) < 0.002


def test_outliers_go_and_a_wire_stays(clean):
    scan, expected = clean
    rng, pictures = np.random.default_rng(0), scan.pictures.copy()
    pictures[tuple(rng.integers(0, count, 300) for count in scan.shape)] = 65_000
    struck = replace(scan, pictures=pictures)
    assert error(reconstruct(struck, **GIVEN), expected) < 0.1 * error(
        reconstruct(struck, outliers=0, **GIVEN), expected
    )
    wire = replace(scan, pictures=np.full(scan.shape, WHITE) * np.where(np.arange(80) == 41, 0.3, 1))
    assert reconstruct(wire, **GIVEN).data[2:-2] == pytest.approx(
        reconstruct(wire, outliers=0, **GIVEN).data[2:-2]
    )


def test_a_dense_grain_is_no_outlier(clean):
    scan = clean[0]
    views = orbit(TURN, (80, 64), 2, 200, 300, offset=(-3, 0))
    grainy = replace(scan, pictures=scan.pictures * np.exp(-projections([ball((6, 6, 2), 0.8, 0.5)], views)))
    assert np.array_equal(reconstruct(grainy, **GIVEN).data, reconstruct(grainy, outliers=0, **GIVEN).data)


@pytest.mark.parametrize("fault", [lambda own: 2, lambda own: 65_535, lambda own: own // 2])
def test_a_faulty_column_is_not_taken_for_the_axis(fault):
    scan = taken(shift=2.3)
    scan.pictures[:, :, 30] = fault(scan.pictures[:, :, 30])
    assert findings(scan)["centre"] == pytest.approx(41.8, abs=0.1)


def test_a_stuck_column_is_filled_in():
    sound, stuck = taken(shift=1.5), taken(shift=1.5)
    stuck.pictures[:, :, 30] = 65_535
    with pytest.warns(sg.SkiagraphWarning, match="stuck"):
        assert error(reconstruct(stuck, **GIVEN), reconstruct(sound, **GIVEN)) < 0.02


def test_what_is_found_in_doubt_is_said_to_be():
    short = taken(np.arange(0, 200, 2.0))
    with pytest.warns(sg.SkiagraphWarning, match="agree poorly|do not show"):
        findings(replace(short, geometry=replace(short.geometry, angles=np.arange(100) * 3.6)))
    with pytest.warns(sg.SkiagraphWarning, match="no air"):
        findings(
            replace(short, pictures=short.pictures[:, 24:40, 28:52]), centre=11.5, tilt=0, sense="forward"
        )
    with pytest.warns(sg.SkiagraphWarning, match="takes 360°"):
        reconstruct(taken(np.arange(0, 220, 2.0), size=(56, 64), shift=15), centre=42.5, shape=(2, 8, 8))


def test_a_centre_near_the_found_one_keeps_the_grid(clean):
    assert {findings(clean[0], centre=centre)["shape"] for centre in (None, 35, 47)} == {(64, 80, 80)}
    with pytest.raises(sg.SkiagraphError, match="80 pixels wide"):
        findings(clean[0], centre=200)


def test_rings_are_removed(clean):
    scan, expected = clean
    rng = np.random.default_rng(0)
    ringed = replace(scan, pictures=scan.pictures * (1 + rng.normal(0, 0.1, 80) * (rng.random(80) < 0.15)))
    assert error(reconstruct(ringed, rings=2, **GIVEN), expected) < 0.3 * error(
        reconstruct(ringed, **GIVEN), expected
    )


def test_pictures_that_show_nothing_get_a_message(clean):
    scan = clean[0]
    with pytest.raises(sg.SkiagraphError, match="are black"):
        reconstruct(replace(scan, pictures=np.zeros(scan.shape, np.uint16), flat=None))
    with pytest.warns(sg.SkiagraphWarning, match="do not show the centre"):
        assert not reconstruct(replace(scan, pictures=np.full(scan.shape, WHITE))).data.any()


@pytest.fixture(scope="module")
def cylinder(data):
    return sg.load_scan(
        data / "scans/cylinder", source_to_axis=308.7, source_to_detector=457.7, pixel_pitch=1.11079, arc=360
    )


def test_the_cylinder_has_its_centre_its_beads_and_its_mean(backend, cylinder):
    found, volume = findings(cylinder), reconstruct(cylinder, backend=backend)
    assert 58 <= found["centre"] <= 59.5 and -0.95 < found["tilt"] < -0.55
    assert (found["axis"], found["sense"]) == ("horizontal", "reverse")
    points, beads = places(volume), []
    for expected in ((-1.5, -7.1, 25.7), (-6.4, 7.2, 12.3)):
        bright = (np.linalg.norm(points - expected, axis=-1) < 4) & (volume.data > 0.08)
        beads.append(np.average(points[bright], 0, volume.data[bright]))
        assert np.linalg.norm(beads[-1] - expected) < 0.5
    assert np.linalg.norm(beads[0] - beads[1]) == pytest.approx(20.15, abs=0.2)
    inside = (np.hypot(points[..., 0], points[..., 1]) < 20) & (abs(points[..., 2] + 19.15) < 12.75)
    assert volume.data[inside].mean() == pytest.approx(0.00705, rel=0.02)


def test_the_cylinders_extra_views_register_to_its_reconstruction(backend, data, cylinder):
    volume, files = (
        reconstruct(cylinder, backend=backend),
        sorted((data / "scans/cylinder_extra_views").glob("*.png")),
    )
    machine = {
        "source_to_axis": 308.7,
        "source_to_detector": 457.7,
        "pixel_pitch": 1.11079,
        "size": (116, 116),
    }
    targets = np.c_[20 * (np.indices((3, 3, 3)).reshape(3, -1).T - 1), np.ones(27)]
    start = np.eye(4)
    start[:3, 3] = 2, -2, 1.5
    assert len(files) == 8
    with sg.drr.Projector(volume, backend=backend) as projector:
        for file in files:
            view = sg.drr.view(volume, angle=-int(file.stem[10:]), detector_offset=(-1.777, 0), **machine)
            fit = projector.register(-np.log(np.array(Image.open(file)).T / 400), view, start)
            assert fit.good and np.linalg.norm(targets @ (fit.transform - np.eye(4)).T, axis=1).mean() < 2
        with pytest.warns(sg.SkiagraphWarning, match="not aligned"):
            assert not projector.register(-np.log(np.array(Image.open(file)).T[:, ::-1] / 400), view).good


@pytest.mark.filterwarnings("ignore:.*pixel")
def test_the_tooth_has_its_centre_and_its_sums(backend, data):
    scan = sg.load_scan(data / "scans/tooth.h5")
    assert 294.5 <= findings(scan)["centre"] <= 296.5
    sums = reconstruct(scan, backend=backend).data.sum(axis=(1, 2))
    assert sums[::-1] == pytest.approx([289.38, 288.77], rel=0.002)  # z runs up the rows
