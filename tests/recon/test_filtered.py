"""Filtered back-projection of exact projections."""

import numpy as np
import pytest
from scipy import ndimage

import skiagraph as sg
from oracles.ellipsoids import SHEPP_LOGAN, ball, orbit, places, projections, sampled, scaled
from skiagraph.core.errors import ParameterError
from skiagraph.recon import reconstruct

BALLS = [ball((12, -8, 5), 22, 0.02), ball((-25, 15, -6), 7, 0.03)]
GRID = {"shape": (20, 32, 32), "spacing": 2.5}
TURN = np.arange(0, 360, 5)
CONE = {"size": (48, 36), "pitch": 3.5, "to_axis": 400, "to_detector": 600}
PARALLEL = {"size": (48, 36), "pitch": 2.3, "parallel": True}
HALF = {"size": (32, 36)}


def rms(values):
    return np.sqrt(np.square(values).mean())


def check_balls(volume, bodies=BALLS):
    """The large one's value, and where the small one is."""
    (large, radius, _, value), (small, *_) = bodies
    points = places(volume)
    inner = volume.data[np.linalg.norm(points - large, axis=-1) < radius[0] - 7]
    assert inner.mean() == pytest.approx(value, rel=0.005)
    assert inner.std() < 0.015 * value
    near = np.linalg.norm(points - small, axis=-1) < 12
    assert np.average(points[near], 0, volume.data[near].clip(0.005) - 0.005) == pytest.approx(small, abs=0.4)


def test_the_head_phantom_has_rtks_errors(backend):
    head, views = scaled(SHEPP_LOGAN, 128), orbit(np.arange(0, 360, 2), (192, 192), 2.4)
    volume = reconstruct(projections(head, views), views, shape=(128, 128, 128), spacing=2, backend=backend)
    truth = sampled(head, volume)
    errors, even = volume.data - truth, ndimage.maximum_filter(truth, 5) == ndimage.minimum_filter(truth, 5)
    even &= truth > 0
    measured = rms(errors), rms(errors[even]), rms(errors[63:65][even[63:65]])
    assert measured == pytest.approx((0.0920, 0.00426, 0.00054), rel=0.05)  # RTK 2.7


@pytest.mark.emulated
@pytest.mark.parametrize("sense", [1, -1])
@pytest.mark.parametrize(
    ("angles", "machine"),
    [
        pytest.param(TURN, CONE, id="a turn"),
        pytest.param(np.arange(0, 361, 5), CONE, id="the last view repeats the first"),
        pytest.param(np.delete(TURN, [7, 30]), CONE, id="views are missing"),
        pytest.param(np.arange(40, 241, 4), CONE, id="short"),
        pytest.param(np.arange(300, 580, 4), CONE, id="three quarters"),
        pytest.param(TURN, CONE | HALF | {"offset": (38, 4)}, id="offset right"),
        pytest.param(TURN, CONE | HALF | {"offset": (-38, 0)}, id="offset left"),
        pytest.param(np.arange(0, 180, 3), PARALLEL | {"offset": (5, 0)}, id="parallel"),
        pytest.param(np.arange(0, 181, 3), PARALLEL, id="parallel, to 180"),
        pytest.param(TURN, PARALLEL | HALF | {"offset": (25, 0)}, id="parallel, offset"),
        pytest.param(TURN, CONE | {"roll": 3}, id="tilted"),
        pytest.param(TURN, CONE | {"roll": 90, "size": (36, 48)}, id="axis along the rows"),
        pytest.param(TURN, CONE | {"roll": 180}, id="upside down"),
    ],
)
def test_balls_have_their_value_and_place(backend, angles, machine, sense):
    views = orbit(sense * angles, **machine)
    check_balls(reconstruct(projections(BALLS, views), views, backend=backend, **GRID))


@pytest.fixture(scope="module")
def scan():
    views = orbit(TURN, **CONE)
    return projections(BALLS, views), views


@pytest.mark.emulated
@pytest.mark.parametrize(
    "options", [{"method": "fdk-texture"}, {"spacing": 9, "shape": (40, 9, 9)}, {"shape": (2, 33, 31)}]
)
def test_every_back_projector_gives_the_same_voxels(backend, scan, options):
    """Those are the baseline, tiles whose pixels exceed shared memory, and a few slices."""
    options = GRID | options
    expected = reconstruct(*scan, backend="cpu", **options | {"method": "fdk"}).data
    tolerance = 1e-4 if "method" in options else 1e-6  # textures have weights of 8 bits
    assert reconstruct(*scan, backend=backend, **options).data == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("parallel", [False, True])
def test_the_grid_is_centred_on_the_axis_wherever_that_is(parallel):
    middle = np.array([100, -50, 700])
    bodies = [(at + middle, *rest) for at, *rest in BALLS]
    views = orbit(
        np.random.default_rng(0).permutation(TURN), **PARALLEL if parallel else CONE, offset=(6, 0), at=middle
    )
    volume = reconstruct(projections(bodies, views), views, **GRID)
    assert places(volume).mean(axis=(0, 1, 2)) == pytest.approx(middle, abs=1e-6)
    check_balls(volume, bodies)


@pytest.mark.parametrize(
    "turning", [{"angle": TURN}, {"angle": TURN, "mirrored": True}, {"tilt": TURN, "angle": 90}]
)
def test_the_drr_and_the_reconstruction_undo_each_other(backend, turning):
    empty = sg.Volume(
        np.zeros((32, 40, 40), np.float32),
        affine=[[2, 0, 0, -39], [0, 2, 0, -39], [0, 0, 2, -31], [0, 0, 0, 1]],
    )
    phantom = sg.Volume(sampled(BALLS, empty).astype(np.float32), affine=empty.affine)
    with sg.drr.Projector(phantom, backend=backend) as projector:
        pictures, views = (
            projector.project_many(size=(64, 64), **turning),
            projector.views(size=(64, 64), **turning),
        )
    volume = reconstruct(pictures, views, shape=(36, 36, 36), spacing=2.5, backend=backend)
    inner = np.linalg.norm(places(volume) - BALLS[0][0], axis=-1) < 15
    assert volume.data[inner].mean() == pytest.approx(0.02, rel=0.005)
    assert volume.data[np.linalg.norm(places(volume) - BALLS[1][0], axis=-1) < 4].mean() == pytest.approx(
        0.03, rel=0.05
    )


def test_smoother_filters_keep_the_value_and_lower_the_noise(scan):
    noise = np.random.default_rng(0).standard_normal(scan[0].shape)
    spreads = []
    for name in ("ramp", "shepp-logan", "cosine", "hamming", "hann"):
        check_balls(reconstruct(*scan, filter=name, **GRID))
        spreads.append(reconstruct(noise, scan[1], filter=name, **GRID).data.std())
    assert (np.diff(spreads) < 0).all()


@pytest.mark.parametrize("radius", [58, 70, 90])
def test_an_object_wider_than_the_detector_keeps_its_value(backend, radius):
    views = orbit(TURN, **CONE)
    pictures = projections([((0, 0, 0), (radius, radius, 500), 0, 0.02)], views)  # the detector sees to 55 mm

    def worst(**options):
        volume = reconstruct(pictures, views, backend=backend, **options)
        return abs(volume.data[np.linalg.norm(places(volume), axis=-1) < 35] / 0.02 - 1).max()

    assert worst() < 0.03


@pytest.mark.emulated
def test_hardening_is_undone_and_hounsfield_units_follow_from_water(backend, scan):
    hardened = (np.sqrt(1 + 4 * 0.2 * scan[0]) - 1) / (2 * 0.2)
    check_balls(reconstruct(hardened, scan[1], hardening=0.2, backend=backend, **GRID))
    volume = reconstruct(*scan, hounsfield=True, water=0.016, backend=backend, **GRID)
    assert volume.hounsfield
    assert volume.data[np.linalg.norm(places(volume) - BALLS[0][0], axis=-1) < 15].mean() == pytest.approx(
        250, abs=5
    )


def test_binning_offsets_and_uneven_voxels_keep_things_in_place():
    views = orbit(np.arange(0, 360, 2.5), **CONE | {"size": (97, 73), "pitch": 1.75})
    pictures = projections(BALLS, views)
    binned = reconstruct(pictures, views, binning=2)
    assert binned.shape == (36, 48, 48) and binned.spacing == pytest.approx((7 / 3,) * 3)
    check_balls(binned)
    moved = reconstruct(pictures, views, shape=(30, 32, 32), spacing=(1.5, 2.5, 2.5), offset=(-4, 2, 1))
    assert moved.spacing == (1.5, 2.5, 2.5) and places(moved).mean(axis=(0, 1, 2)) == pytest.approx(
        (-4, 2, 1)
    )
    check_balls(moved)


@pytest.mark.emulated
@pytest.mark.parametrize("options", [{}, {"tilt": 2, "outliers": 0.05, "rings": 2}])
def test_slabs_give_the_values_of_the_whole(backend, scan, options):
    whole = reconstruct(*scan, backend=backend, **GRID, **options).data
    in_slabs = reconstruct(*scan, backend=backend, memory_bytes=75_000, **GRID, **options).data
    assert in_slabs == pytest.approx(whole, abs=1e-6)


@pytest.mark.cuda
@pytest.mark.emulated
def test_a_scan_on_the_card_gives_a_volume_there(scan):
    from skiagraph.device import DeviceArray
    from skiagraph.volume.model import resident

    volume = reconstruct(DeviceArray.of(scan[0]), scan[1], on_device=True, **GRID)
    assert resident(volume) is not None
    check_balls(volume)


@pytest.mark.emulated
def test_what_is_not_finite_leaves_no_mark(backend, scan):
    pictures = scan[0].copy()
    pictures[3, 10, 20], pictures[:, :, 30], pictures[9, 17] = np.inf, np.nan, -np.inf
    with pytest.warns(sg.SkiagraphWarning, match="not finite"):
        check_balls(reconstruct(pictures, scan[1], backend=backend, **GRID))
    assert np.isnan(pictures[0, :, 30]).all()


def test_too_few_degrees_are_pointed_out(scan):
    with pytest.warns(sg.SkiagraphWarning, match="cover 120°"):
        assert np.isfinite(reconstruct(scan[0][:24], scan[1][:24], **GRID).data).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda pictures, views: ((pictures[1:], views), {}), "71 pictures, but 72 geometries"),
        (
            lambda pictures, views: ((pictures[:, 1:], views), {}),
            "35 rows and 48 columns, but the geometries 36",
        ),
        (lambda pictures, views: (([*pictures[1:], pictures[0, 1:]], views), {}), "equal length"),
        (lambda pictures, views: ((pictures[0], views), {}), r"\(views, rows, columns\)"),
        (lambda pictures, views: ((pictures,), {}), "a Geometry for each view"),
        (lambda pictures, views: ((pictures[:1], views[:1]), {}), "turn about one axis"),
        (
            lambda pictures, views: ((pictures, views), {"spacing": 50, "shape": (4, 99, 99)}),
            "reach the source",
        ),
        (lambda pictures, views: ((pictures, views), {"spacing": 1e-4}), "the limit is"),
        (lambda pictures, views: ((pictures, views), {"spacing": (1, 2, 3)}), "y equal to x"),
        (lambda pictures, views: ((pictures, views), {"sigma": 1}), "no parameter 'sigma'"),
    ],
)
def test_bad_input_is_refused(scan, change, message):
    arguments, options = change(*scan)
    with pytest.raises(ParameterError, match=message):
        reconstruct(*arguments, **options)
