"""Objects in slabs and in Dask's chunks are those of the volume in one piece."""

import numpy as np
import pytest
from scipy import ndimage

from skiagraph import SkiagraphError, Volume, filters
from skiagraph.volume.blocks import Blocks

da = pytest.importorskip("dask.array")
pytestmark = pytest.mark.emulated

RANDOM = np.random.default_rng(2)
FIELD = ndimage.gaussian_filter(RANDOM.normal(size=(26, 22, 30)), 1).astype(np.float32)
VALUES = (2000 * FIELD).astype(np.int16)
SPECKS = RANDOM.random((9, 10, 11))
CHUNKS = ((12, 1, 13), (9, 13), (17, 13))


def in_pieces(data, *steps, backend, share=3, chunks=CHUNKS, **options):
    """In slabs, and in chunks."""
    memory = {"memory_bytes": 24 * data.size // share}
    yield filters.apply(data, *steps, backend=backend, **memory, **options)
    yield filters.apply(da.from_array(data, chunks), *steps, backend=backend, **options).compute()


@pytest.mark.parametrize(("connectivity", "density"), [(6, 0.35), (18, 0.14), (26, 0.1), (6, 0), (6, 1)])
def test_an_object_that_crosses_borders_is_one_with_scipys_number(backend, connectivity, density):
    mask = density > SPECKS
    structure = ndimage.generate_binary_structure(3, (6, 18, 26).index(connectivity) + 1)
    expected = ndimage.label(mask, structure)[0].astype(np.uint32)
    for found in in_pieces(mask, f"label:connectivity={connectivity}", backend=backend, share=8, chunks=4):
        np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize(
    ("data", "steps"),
    [
        (VALUES, "median otsu:dark"),
        (FIELD, "otsu keep:largest=3,connectivity=18"),
        (VALUES, "threshold:low=-200 fill_holes"),
        (VALUES, "threshold:low=250 label keep:min_size=3,off_border"),
        (VALUES, "threshold:low=250 label close:radius=1 dilate:radius=1.5 median"),
        (VALUES, "threshold:low=-100 distance box"),
        (VALUES, "crop:z=3:20,y=9: resample:spacing=1.7,1,0.6 background:radius=1"),
        (VALUES, "threshold:low=250 label resample:spacing=0.7,2.2,1"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.filterwarnings("ignore::skiagraph.SkiagraphWarning")
def test_a_pipeline_gives_the_same_bytes(backend, data, steps):
    whole = filters.apply(data, *steps.split(), backend=backend)
    assert len(np.unique(whole)) > 1
    for found in in_pieces(data, *steps.split(), backend=backend, share=2):
        np.testing.assert_array_equal(found, whole, strict=True)


@pytest.mark.parametrize("mask", [np.zeros((5, 4, 6), bool), np.ones((5, 4, 6), bool), SPECKS[:1] < 0.5])
@pytest.mark.parametrize("steps", ["fill_holes keep:largest", "split keep:off_border", "label distance"])
def test_empty_full_and_flat_masks_go_through_chunks(mask, steps):
    chunked = filters.apply(da.from_array(mask, (3, 4, 6)), *steps.split(), backend="cpu")
    np.testing.assert_array_equal(chunked.compute(), filters.apply(mask, *steps.split(), backend="cpu"))


def test_touching_balls_split_alike_in_pieces(backend):
    z, y, x = np.indices((90, 12, 20))
    pairs = np.min([np.sqrt((z % 15 - 7) ** 2 + (y - 6) ** 2 + (x - at) ** 2) for at in (5, 13)], 0) < 4.5
    whole = filters.split(pairs, backend=backend)
    assert whole.max() == 12
    for found in in_pieces(pairs, "split", backend=backend, chunks=(20, 12, 9)):
        np.testing.assert_array_equal(found, whole)


def test_a_halo_grows_until_the_distance_is_exact(backend):
    mask = np.ones((120, 6, 8), bool)
    mask[[0, 25, 50, 80, 110], 2, 3] = False
    found = filters.distance(Volume(mask, (2, 1, 0.5)), memory_bytes=24 * mask.size // 2, backend=backend)
    np.testing.assert_allclose(found.data, ndimage.distance_transform_edt(mask, (2, 1, 0.5)), 1e-5)
    assert np.isinf(
        filters.distance(da.ones((9, 4, 4), dtype=bool, chunks=3), backend=backend).compute()
    ).all()


@pytest.mark.parametrize(("step", "cause"), [("distance", "so thick"), ("split", "span up to 30 x 22 x 26")])
def test_objects_too_large_for_a_piece_meet_a_stated_limit(step, cause):
    with pytest.raises(SkiagraphError, match=f"{cause}.* the limit is 4,000, in .* Allow more memory"):
        filters.apply(np.ones(VALUES.shape, bool), step, memory_bytes=96_000, backend="cpu")


def test_the_table_and_the_mesh_are_those_of_one_piece(backend):
    labels = ndimage.label(VALUES > 250)[0].astype(np.uint32) * 7_000_001
    whole, chunked = filters.measure(labels, VALUES, backend=backend), da.from_array(labels, CHUNKS)
    for table in (
        filters.measure(labels, VALUES, backend=backend, memory_bytes=100_000),
        filters.measure(chunked, VALUES, backend=backend),
        filters.measure(labels, da.from_array(VALUES, 15), backend=backend),
    ):
        np.testing.assert_equal(table, whole)
    np.testing.assert_array_equal(filters.keep(chunked, largest=5).compute(), filters.keep(labels, largest=5))
    meshes = [filters.mesh(one, backend=backend) for one in (labels, chunked.astype(np.int64))]
    np.testing.assert_equal(*map(vars, meshes))


def test_a_lazy_volume_is_never_read_whole():
    sizes = []

    class Store:
        shape, dtype, chunks = VALUES.shape, VALUES.dtype, (2, 11, 15)

        def __getitem__(self, box):
            sizes.append(VALUES[box].size)
            return VALUES[box]

    steps, options = ("box", "otsu", "label"), {"memory_bytes": 8 * VALUES.size, "backend": "cpu"}
    labels = filters.apply(lazy := Volume(Blocks(Store())), *steps, **options)
    np.testing.assert_array_equal(labels.data, filters.apply(VALUES, *steps, backend="cpu"))
    np.testing.assert_equal(filters.measure(labels, lazy, **options), filters.measure(labels, VALUES))
    assert max(sizes) <= VALUES.size / 2
