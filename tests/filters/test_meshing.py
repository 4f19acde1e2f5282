"""Meshes are closed whatever the mask, and true to the shapes that the voxels sample."""

import itertools

import numpy as np
import pytest

from skiagraph.core.errors import ParameterError
from skiagraph.core.progress import Cancelled, Progress, watching
from skiagraph.device import DeviceArray
from skiagraph.filters.objects import meshing
from skiagraph.filters.objects.meshing import mesh

pytestmark = pytest.mark.emulated

PLAIN = np.eye(4)


def volume_and_area(made, label=1):
    a, b, c = made.vertices[made.faces[made.labels[made.faces[:, 0]] == label]].transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    return (a * normals).sum() / 6, np.linalg.norm(normals, axis=1).sum() / 2


def assert_closed_manifold(made):
    from scipy.sparse import coo_array, csgraph

    count = len(made.vertices)
    tails, heads, thirds = (np.roll(made.faces, -n, 1).ravel().astype(np.int64) for n in range(3))
    edges = tails * count + heads
    order = np.argsort(edges)
    assert np.diff(edges[order]).all(), "an edge is used twice in one direction"
    assert np.array_equal(edges[order], np.sort(heads * count + tails)), "an edge has no twin"
    following = order[np.searchsorted(edges[order], tails * count + thirds)]
    around = coo_array((np.ones(len(edges)), (np.arange(len(edges)), following)))
    assert csgraph.connected_components(around)[0] == count, "a vertex has two fans of triangles, or none"
    assert len(np.unique(made.vertices.astype(np.float32), axis=0)) == count
    assert np.array_equal(made.labels[tails], made.labels[heads])


def ball(radius, spacing=(1, 1, 1), off=(0.3, 0.1, 0.45)):
    axes = [
        (np.arange(-(n := int(radius / s) + 2), n + 1) - o) * s for s, o in zip(spacing, off, strict=True)
    ]
    z, y, x = np.ix_(*axes)
    return z**2 + y**2 + x**2 <= radius**2


@pytest.mark.parametrize(
    ("radius", "spacing"), [(17, (1, 1, 1)), (5.2, (1, 0.4, 0.4)), (25, (1, 2.5, 1)), (6.5, (0.5, 0.5, 0.2))]
)
def test_a_ball_has_its_volume_and_area(backend, radius, spacing):
    made = mesh(ball(radius, spacing), np.diag([*spacing[::-1], 1]), backend=backend)
    volume, area = volume_and_area(made)
    assert volume == pytest.approx(4 / 3 * np.pi * radius**3, rel=0.01)
    assert area == pytest.approx(4 * np.pi * radius**2, rel=0.02)
    assert len(made.vertices) - len(made.faces) / 2 == 2


@pytest.mark.parametrize("off", [(0, 0, 0), (0.5, 0.5, 0.5), (0, 0.5, 0.5)])
def test_smoothing_does_not_shrink_a_small_ball(off):
    mask = ball(10, off=off)
    volume, area = volume_and_area(mesh(mask, PLAIN))
    assert volume == pytest.approx(mask.sum(), rel=0.005)
    assert area == pytest.approx(400 * np.pi, rel=0.02)


@pytest.mark.filterwarnings("ignore:Setting the shape:DeprecationWarning")  # scikit-image on NumPy 2.5
def test_unsmoothed_vertices_are_scikit_images(backend):
    measure = pytest.importorskip("skimage.measure")
    mask = ball(5)
    theirs = measure.marching_cubes(mask, 0.5)[0][:, ::-1]
    ours = mesh(mask, PLAIN, smooth=False, backend=backend).vertices
    assert sorted(ours.tolist()) == sorted(theirs.tolist())


def test_any_two_neighbouring_cubes_make_a_closed_manifold():
    patterns = (np.arange(4096)[:, None] >> np.arange(12) & 1).astype(np.uint8).reshape(4096, 3, 2, 2)
    for axis in range(3):
        turned = np.pad(np.moveaxis(patterns, 1, 1 + axis), [(0, 0), (0, 1), (0, 0), (0, 0)])
        assert_closed_manifold(mesh(np.concatenate(turned), PLAIN))


@pytest.mark.parametrize("shape", [(9, 23, 27), (1, 9, 8), (7, 1, 6), (6, 7, 1), (1, 1, 1)])
@pytest.mark.parametrize("kinds", [1, 3])
def test_noise_is_closed_and_every_label_faces_outwards(backend, shape, kinds):
    names = np.array([2**32 - 1, 0, 256, 7], np.uint32)[: kinds + 1]
    labels = np.random.default_rng(1).choice(names, shape)
    labels[0, 0, 0] = names[0]
    made = mesh(labels, PLAIN, backend=backend)
    assert_closed_manifold(made)
    assert set(made.labels) == set(labels.ravel()) - {0}
    assert all(volume_and_area(made, label)[0] > 0 for label in set(made.labels))


def test_any_value_but_zero_is_inside_a_mask(backend):
    mask = np.random.default_rng(2).integers(0, 4, (5, 6, 7), np.uint8) * 85
    made, plain = (mesh(one, PLAIN, backend=backend) for one in (mask, mask > 0))
    assert np.array_equal(made.vertices, plain.vertices)
    assert set(made.labels) == {1}


def test_a_speck_and_a_sheet_keep_their_extent(backend):
    mask = np.zeros((9, 15, 15), bool)
    mask[4, 5, 6] = True
    speck = mesh(mask, PLAIN, backend=backend)
    assert sorted((speck.vertices - (6, 5, 4)).tolist()) == sorted(
        np.r_[np.eye(3) / 2, np.eye(3) / -2].tolist()
    )
    mask[4] = True
    assert set(mesh(mask, PLAIN, backend=backend).vertices[:, 2]) == {3.5, 4, 4.5}


def test_an_empty_mask_has_no_surface_and_a_full_one_ends_at_the_volumes_faces(backend):
    for shape in (3, 4, 5), (0, 4, 5), (3, 0, 5):
        empty = mesh(np.zeros(shape, bool), PLAIN, backend=backend)
        assert empty.vertices.shape == empty.faces.shape == (0, 3)
    full = mesh(np.ones((3, 4, 5), bool), PLAIN, backend=backend)
    assert_closed_manifold(full)
    assert [*full.vertices.min(0), *full.vertices.max(0)] == [-0.5, -0.5, -0.5, 4.5, 3.5, 2.5]


def test_touching_labels_share_out_the_whole(backend):
    whole = ball(10)
    z, y, x = np.indices(whole.shape)
    labels = (whole * np.where(x + 0.6 * y - 0.3 * z > 16, 5, 9)).astype(np.uint32)
    made = mesh(labels, PLAIN, backend=backend)
    assert_closed_manifold(made)
    for label in 5, 9:
        assert volume_and_area(made, label)[0] == pytest.approx((labels == label).sum(), rel=0.02)
    inner = made.vertices[np.linalg.norm(made.vertices - 12, axis=1) < 8]
    assert np.abs(inner @ (1, 0.6, -0.3) - 16.05).mean() < 0.1  # halfway between voxels, it would be 0.22


@pytest.mark.parametrize("mirror", [1, -1])
def test_vertices_are_in_the_world_and_normals_point_outwards(backend, mirror):
    affine = np.array([[0, 0.6, -0.8, 10], [0, 0.8, 0.6, -20], [mirror, 0, 0, 30], [0, 0, 0, 1]])
    made = mesh(ball(6, off=(0, 0, 0)), affine, backend=backend)
    outwards = made.vertices - (affine @ (8, 8, 8, 1))[:3]
    assert np.linalg.norm(outwards, axis=1) == pytest.approx(6, abs=0.4)
    a, b, c = outwards[made.faces].transpose(1, 0, 2)
    assert ((np.cross(b - a, c - a) * a).sum(1) > 0).all()


def clouds():
    from scipy.ndimage import gaussian_filter

    field = gaussian_filter(np.random.default_rng(3).normal(size=(26, 24, 23)), 2.5)
    field[8:12] = -1
    return np.digitize(field, [0, 0.03]).astype(np.uint32)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2, 2, 1)])
def test_slabs_of_a_file_give_the_same_mesh(backend, spacing, tmp_path):
    np.save(tmp_path / "labels.npy", clouds())
    affine = np.diag([*spacing, 1])
    whole = mesh(clouds(), affine, backend=backend)
    for budget in 1, 90_000:
        mapped = np.load(tmp_path / "labels.npy", mmap_mode="r")
        parts = mesh(mapped, affine, backend=backend, memory_bytes=budget)
        for name in "vertices", "faces", "labels":
            assert np.array_equal(getattr(parts, name), getattr(whole, name))


@pytest.mark.cuda
def test_the_card_makes_the_processors_mesh():
    for voxels, budget in itertools.product([clouds(), (clouds() > 0).view(np.uint8)], [None, 60_000]):
        ours, theirs = mesh(DeviceArray.of(voxels), PLAIN, memory_bytes=budget), mesh(voxels, PLAIN)
        assert np.array_equal(ours.faces, theirs.faces)
        assert np.array_equal(ours.labels, theirs.labels)
        np.testing.assert_allclose(ours.vertices, theirs.vertices, atol=1e-4)


def test_too_many_triangles_are_refused(backend, monkeypatch):
    specks = np.zeros((6, 6, 6), bool)
    specks[::2, ::2, ::2] = True
    monkeypatch.setattr(meshing, "MAX_TRIANGLES", 27 * 8)
    assert len(mesh(specks, PLAIN, backend=backend).faces) == 27 * 8
    specks[5, 5, 5] = True
    with pytest.raises(ParameterError, match="more than 216 triangles"):
        mesh(specks, PLAIN, backend=backend)


def test_what_cannot_be_meshed_is_refused():
    with pytest.raises(ParameterError, match="Threshold it first"):
        mesh(np.ones((2, 2, 2), np.float32), PLAIN)
    for affine in np.eye(3), np.diag([1, 0, 1, 1]), PLAIN * np.nan:
        with pytest.raises(ParameterError, match="4 x 4 affine"):
            mesh(ball(2), affine)


def test_meshing_can_be_cancelled(backend):
    progress = Progress(lambda _: progress.cancel())
    with watching(progress), pytest.raises(Cancelled):
        mesh(ball(2), PLAIN, backend=backend)
