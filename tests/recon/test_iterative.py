"""SIRT, CGLS and total variation."""

import numpy as np
import pytest

import skiagraph as sg
from oracles.ellipsoids import SHEPP_LOGAN, ball, orbit, places, projections, sampled, scaled
from skiagraph.recon import reconstruct
from skiagraph.recon.backends import operations
from skiagraph.recon.geometry import Grid
from skiagraph.recon.operators import Projection
from skiagraph.xray.rays import Views

METHODS = "sirt", "cgls", "tv"
BALL = [ball((6, -4, 3), 24, 0.02)]


def from_all_sides(count, size=(28, 28)):
    rng = np.random.default_rng(0)
    poses = {
        "angle": rng.uniform(0, 360, count),
        "tilt": rng.uniform(-80, 80, count),
        "roll": rng.uniform(0, 90, count),
    }
    with sg.drr.Projector(np.zeros((1, 1, 1)), backend="cpu") as projector:
        return projector.views(**poses, size=size, pixel_pitch=4.5, source_to_axis=300)


def inner(volume):
    return volume.data[np.linalg.norm(places(volume) - BALL[0][0], axis=-1) < 16]


@pytest.mark.emulated
@pytest.mark.parametrize(
    "views", [orbit(np.arange(0, 350, 50), (20, 16), 4, 200, 300), from_all_sides(7, (20, 16))]
)
def test_the_transpose_is_that_of_the_projector(backend, views):
    """On a card, to the 8 bits of a texture's weights."""
    affine = np.array([[3, 0, 0, -22], [0, 3, 0, -20], [0, 0, 2, -12], [0, 0, 0, 1.0]])
    ops, rng = operations(backend), np.random.default_rng(1)
    projection = Projection(ops, Grid((13, 14, 15), affine), Views.of(views))
    x, y = (ops.put(rng.random(shape, np.float32) ** 8) for shape in ((13, 14, 15), (7, 16, 20)))
    assert ops.dot(projection("forward", x), y) == pytest.approx(
        ops.dot(x, projection("transpose", y)), rel=1e-5 if backend == "cpu" else 1e-3
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "views", [orbit(np.arange(0, 360, 9), (28, 28), 4.5, 300, 450), from_all_sides(40)], ids=["turn", "any"]
)
def test_a_ball_has_its_value(backend, method, views):
    volume = reconstruct(
        projections(BALL, views), views, method=method, shape=(24, 24, 24), spacing=3, backend=backend
    )
    assert inner(volume).mean() == pytest.approx(0.02, rel=0.005)
    assert np.average(places(volume).reshape(-1, 3), 0, volume.data.ravel()) == pytest.approx(
        BALL[0][0], abs=0.3
    )


@pytest.mark.cuda
@pytest.mark.emulated
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("memory_bytes", [None, 80_000])
def test_the_card_takes_the_steps_of_the_cpu(method, memory_bytes):
    views = orbit(np.arange(0, 360, 45), (16, 16), 8, 300, 450)
    job = {"method": method, "iterations": 3, "hardening": 0.1, "shape": (12, 14, 14), "spacing": 5}
    expected = reconstruct(projections(BALL, views), views, backend="cpu", **job).data
    made = reconstruct(projections(BALL, views), views, backend="cuda", memory_bytes=memory_bytes, **job).data
    assert made == pytest.approx(expected, abs=1e-4)  # textures have weights of 8 bits


@pytest.mark.parametrize("method", METHODS)
def test_slabs_give_the_values_of_the_whole(backend, method):
    views = orbit(np.arange(0, 360, 30), (28, 28), 4.5, 300, 450)
    job = {"method": method, "iterations": 4, "backend": backend}
    whole = reconstruct(projections(BALL, views), views, **job).data
    in_slabs = reconstruct(projections(BALL, views), views, memory_bytes=70_000 * 3, **job).data
    assert in_slabs == pytest.approx(whole, abs=2e-6 if backend == "cpu" else 2e-5)


def test_a_part_of_the_object_gets_nothing_of_the_rest(backend):
    views = orbit(np.arange(0, 360, 9), (28, 28), 4.5, 300, 450)
    part = {"shape": (4, 6, 6), "spacing": 3, "offset": BALL[0][0]}
    volume = reconstruct(projections(BALL, views), views, method="tv", backend=backend, **part)
    assert volume.data == pytest.approx(0.02, rel=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_an_object_wider_than_the_detector_keeps_its_value(backend, method):
    views = orbit(np.arange(0, 360, 9), (32, 4), 3, 300, 450)  # it sees to 32 mm
    pictures = projections([((0, 0, 0), (45, 45, 500), 0, 0.02)], views)
    volume = reconstruct(pictures, views, method=method, shape=(2, 16, 16), backend=backend)
    assert volume.data.mean() == pytest.approx(0.02, rel=0.03) and volume.data.std() < 0.02 * 0.02


def test_total_variation_halves_the_error_of_thirty_views(backend):
    """Against each voxel's true mean."""
    head, views = scaled(SHEPP_LOGAN, 64), orbit(np.arange(0, 360, 12), (96, 96), 2.4)
    job = {"shape": (64, 64, 64), "spacing": 2, "backend": backend}
    fine = sg.Volume(
        np.zeros((128,) * 3, np.uint8), affine=np.vstack([np.c_[np.eye(3), [-63.5] * 3], [0, 0, 0, 1]])
    )
    truth, pictures = sampled(head, fine).reshape((64, 2) * 3).mean(axis=(1, 3, 5)), projections(head, views)
    fdk, tv = (
        np.linalg.norm(reconstruct(pictures, views, method=name, **job).data - truth)
        for name in ("fdk", "tv")
    )
    assert tv < fdk / 2


@pytest.mark.parametrize("method", METHODS)
def test_nothing_gives_nothing(method):
    views = orbit([0, 90], (8, 8), 4)
    assert not reconstruct(np.zeros((2, 8, 8)), views, method=method, iterations=3).data.any()
