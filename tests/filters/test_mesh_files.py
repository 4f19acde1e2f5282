"""Another program reads our meshes as closed, in place and in colour."""

import colorsys
import json

import numpy as np
import pytest

from skiagraph.core.errors import FileError, SkiagraphWarning
from skiagraph.filters.objects.colours import label_colours
from skiagraph.filters.objects.meshes import formats
from skiagraph.filters.objects.meshing import MESH_SUFFIXES, mesh

trimesh = pytest.importorskip("trimesh")

BIG = 2**32 - 1
AFFINE = np.array([[-0.5, 0, 0, 100], [0, 1, 0, -200], [0, 0, 2, 300], [0, 0, 0, 1]])
BOUNDS = np.array([[96.25, -200.5, 299], [100.25, -195.5, 307]])


def two_blocks(affine=AFFINE):
    labels = np.full((4, 5, 8), 3, np.uint32)
    labels[..., 4:] = BIG
    return mesh(labels, affine)


@pytest.mark.parametrize("suffix", [".stl", ".PLY"])
def test_stl_and_ply_are_closed_in_lps_millimetres_and_say_so(tmp_path, suffix):
    two_blocks().save(path := tmp_path / f"two{suffix}")
    read = trimesh.load(path)  # which welds vertices that coincide
    assert read.is_volume
    assert read.body_count == 2
    np.testing.assert_allclose(read.bounds, BOUNDS)
    assert b"SPACE=LPS" in path.read_bytes()[:100]


def test_an_stl_holds_its_normals(tmp_path):
    two_blocks().save(path := tmp_path / "two.stl")
    with path.open("rb") as file:
        stored = trimesh.exchange.stl.load_stl(file)["face_normals"]
    np.testing.assert_allclose(stored, trimesh.load(path).face_normals, atol=1e-3)


def test_each_face_of_a_ply_has_its_label_and_colour(tmp_path):
    two_blocks().save(path := tmp_path / "two.ply")
    read = trimesh.load(path)
    expected = np.where(read.triangles_center[:, 0] > 98.25, 3, BIG)
    assert np.array_equal(read.metadata["_ply_raw"]["face"]["data"]["label"], expected)
    assert np.array_equal(read.visual.face_colors[:, :3], label_colours(expected))


@pytest.mark.parametrize("suffix", [".glb", ".gltf"])
def test_gltf_is_in_metres_with_the_head_up_and_a_node_for_each_label(tmp_path, suffix):
    two_blocks().save(path := tmp_path / f"two{suffix}", {3: 'Côte "3"'})
    scene = trimesh.load(path)
    np.testing.assert_allclose(scene.bounds, [[0.09625, 0.299, 0.1955], [0.10025, 0.307, 0.2005]], atol=1e-8)
    assert list(scene.geometry) == ['Côte "3"', f"label {BIG}"]
    for part, label in zip(scene.geometry.values(), [3, BIG], strict=True):
        assert part.is_volume
        linear = part.visual.vertex_attributes["color"][:, :3] / 255
        assert np.abs(linear - (label_colours(label) / 255) ** 2.2).max() < 0.015


def test_very_many_objects_share_a_node_and_keep_their_colours(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MOST_NODES", 1)
    two_blocks().save(path := tmp_path / "two.glb")
    (part,) = trimesh.load(path).geometry.values()
    assert part.is_volume
    assert len(np.unique(part.visual.vertex_attributes["color"], axis=0)) == 2


def test_tiny_voxels_far_from_the_origin_survive_except_in_stl_which_says_so(tmp_path):
    affine = np.diag([1e-5, 1e-5, 1e-5, 1])
    affine[:3, 3] = 500
    made = two_blocks(affine)
    for name, scale in ("far.ply", 1), ("far.glb", 1000):
        made.save(tmp_path / name)
        np.testing.assert_allclose(
            trimesh.load(tmp_path / name).extents.prod() * scale**3, 160e-15, rtol=1e-4
        )
    with pytest.warns(SkiagraphWarning, match="triangles of far.stl have collapsed"):
        made.save(tmp_path / "far.stl")


@pytest.mark.parametrize("suffix", MESH_SUFFIXES)
def test_an_empty_mesh_is_a_valid_file(tmp_path, suffix):
    mesh(np.zeros((2, 2, 2), bool), AFFINE).save(path := tmp_path / f"none{suffix}")
    assert trimesh.load(path).is_empty
    if suffix == ".gltf":
        assert [] not in json.loads(path.read_text()).values()


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(FileError, match=r"must end in one of \.stl"):
        two_blocks().save(tmp_path / "two.obj")


def test_labels_are_bright_and_step_round_the_hues_by_the_golden_ratio():
    labels = [*range(1, 200), BIG]
    hue, saturation, value = np.transpose([colorsys.rgb_to_hsv(*rgb / 255) for rgb in label_colours(labels)])
    golden = np.arange(1, 200) * (5**0.5 - 1) / 2
    assert np.abs((hue[:-1] - golden + 0.5) % 1 - 0.5).max() < 0.003
    assert saturation.min() > 0.49
    assert set(value) == {1}
    assert label_colours(0).tolist() == [0, 0, 0]
