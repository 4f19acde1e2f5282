"""Derivatives against differences of a float64 projector, and the transpose by dot products."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

import skiagraph as sg
from oracles.drr import OBLIQUE
from skiagraph.device import DeviceArray
from skiagraph.drr import Projector
from skiagraph.drr.cuda import voxels as cuda_voxels
from skiagraph.drr.engine import renderer
from skiagraph.drr.params import DrrParams
from skiagraph.xray.rays import Views

pytestmark = pytest.mark.emulated

VOXELS = ndimage.gaussian_filter(np.pad(np.random.default_rng(0).random((14, 18, 16)), 4), 1.5).astype(
    np.float32
)
VOLUME = sg.Volume(VOXELS, affine=OBLIQUE)
CENTRE = (OBLIQUE @ [*(np.array(VOXELS.shape[::-1]) - 1) / 2, 1])[:3]
VIEWS = [
    {"angle": 10},
    {"angle": 80, "roll": 20},
    {"tilt": 80},
    {"angle": 45, "source_to_axis": 90},
    {"angle": 20, "beam": "parallel"},
]


def moved(pose):
    transform = np.eye(4)
    transform[:3, :3] = Rotation.from_rotvec(pose[:3], degrees=True).as_matrix()
    transform[:3, 3] = CENTRE - transform[:3, :3] @ CENTRE + pose[3:]
    return transform


def joseph(geometry, transform):
    """A bilinear sample in each plane across a ray's main axis."""
    to_grid, picture = np.linalg.inv(transform @ OBLIQUE)[2::-1], np.zeros((geometry.rows, geometry.columns))
    steps = np.array([geometry.v_increasing_row, geometry.u_increasing_column]) * geometry.pixel_size_mm[0]
    for pixel in np.ndindex(picture.shape):
        end = geometry.detector_centre + (pixel - (np.array(picture.shape) - 1) / 2) @ steps
        beam = np.subtract(geometry.detector_centre if geometry.parallel else end, geometry.source)
        place, heading = to_grid @ [*end, 1], to_grid[:, :3] @ beam
        axis = abs(heading).argmax()
        points = (
            place[:, None] + heading[:, None] * (np.arange(VOXELS.shape[axis]) - place[axis]) / heading[axis]
        )
        samples = ndimage.map_coordinates(VOXELS.astype(float), points, order=1, mode="grid-constant")
        picture[pixel] = samples.sum() * np.linalg.norm(beam) / abs(heading[axis])
    return picture


def assert_derivatives(found, geometry, transform, backend):
    """The GPU's weights have 8 bits, so it samples up to 1/512 of a voxel away."""
    nudges = [
        [joseph(geometry, transform @ moved(step * one)) for step in (1e-6, -1e-6)] for one in np.eye(6)
    ]
    expected = [joseph(geometry, transform), *((ahead - behind) / 2e-6 for ahead, behind in nudges)]
    for ours, theirs in zip(found, expected, strict=True):
        assert np.linalg.norm(ours - theirs) < (1e-3 if backend == "cpu" else 1e-2) * np.linalg.norm(theirs)


@pytest.mark.parametrize("view", VIEWS, ids=str)
def test_derivatives_are_those_of_the_picture(backend, view):
    geometry, transform = sg.drr.view(VOLUME, size=(12, 10), **view), moved(np.array([5, -9, 7, 1, 2, -3.0]))
    with Projector(VOLUME, backend=backend) as projector:
        assert_derivatives(
            projector.derivatives(geometry=geometry, transform=transform), geometry, transform, backend
        )


@pytest.mark.cuda
def test_derivatives_need_no_room_for_layered_copies(monkeypatch):
    monkeypatch.setattr(cuda_voxels, "free_memory", lambda: 0)
    geometry = sg.drr.view(VOLUME, size=(12, 10), angle=45, tilt=40)
    with Projector(VOLUME, backend="cuda") as projector:
        assert_derivatives(
            projector.derivatives(geometry=geometry, on_device=True).download(), geometry, np.eye(4), "cuda"
        )


def test_a_ct_has_the_derivatives_of_its_attenuation(backend):
    hu = sg.Volume(np.rint(2000 * VOXELS - 1000).astype(np.int16), affine=OBLIQUE, hounsfield=True)
    per_mm = sg.Volume((hu.data + 1000) * 2e-5, affine=OBLIQUE)
    ours, theirs = (
        Projector(one, backend=backend).derivatives(angle=30, size=(9, 9)) for one in (hu, per_mm)
    )
    np.testing.assert_allclose(ours, theirs, atol=2e-5 * theirs.max())
    with pytest.raises(sg.SkiagraphError, match="plain line integral"):
        Projector(hu, backend=backend).derivatives(kvp=80)


@pytest.mark.parametrize("view", [*VIEWS, {"source_to_axis": 4, "source_to_detector": 9}], ids=str)
def test_the_transpose_passes_the_dot_product_test(backend, view):
    """With values of both signs, so that a wrong weight is not averaged away."""
    random = np.random.default_rng(1)
    voxels, pictures = (random.normal(size=shape).astype(np.float32) for shape in (VOXELS.shape, (2, 21, 33)))
    volume = sg.Volume(voxels, affine=OBLIQUE)
    views = Views.of([sg.drr.view(volume, size=(33, 21), translation=(n, 0, 0), **view) for n in (0, 3)])
    with renderer(volume, backend) as projector:
        forward = projector.expose(DrrParams(), views).astype(float)
        pictures += forward / forward.std() / 10
        back = projector.stages.array("back", voxels.shape)
        projector.transpose(back, views, DeviceArray.of(pictures) if backend == "cuda" else pictures)
        back = projector.stages.on_host(back).astype(float)
    assert (back * voxels).sum() == pytest.approx(
        (forward * pictures).sum(), rel=1e-4 if backend == "cpu" else 2e-3
    )


class TestPyTorch:
    @pytest.fixture
    def torch(self, backend):
        torch = pytest.importorskip("torch")
        if backend == "cuda" and not torch.cuda.is_available():
            pytest.skip("this PyTorch has no CUDA")
        return torch

    @pytest.fixture
    def module(self, torch, backend):
        from skiagraph.drr.pytorch import DifferentiableProjector

        return DifferentiableProjector(VOLUME, sg.drr.view(VOLUME, size=(12, 10), angle=20)).to(backend)

    @pytest.mark.parametrize("as_matrices", [False, True])
    def test_the_gradient_by_pose(self, torch, module, backend, as_matrices):
        given = np.array([[20, -31, 12, 1, 2, -3], [0, 0, 0, 0.3, 0, 0.2]])
        weights, geometry = (
            np.random.default_rng(0).normal(size=(2, 10, 12)),
            sg.drr.view(VOLUME, size=(12, 10), angle=20),
        )
        poses = matrices = torch.tensor(given, device=backend, requires_grad=True)
        if as_matrices:
            crosses = torch.linalg.cross(
                torch.eye(3).to(poses)[None], poses[:, None, :3].deg2rad().expand(2, 3, 3)
            )
            turns, centre = torch.linalg.matrix_exp(crosses), poses.new_tensor(CENTRE)
            upper = torch.cat([turns, (centre - turns @ centre + poses[:, 3:])[..., None]], 2)
            matrices = torch.cat([upper, torch.eye(4).to(poses)[3:].expand(2, 1, 4)], 1)
        (module(matrices) * torch.tensor(weights, device=backend)).sum().backward()
        expected = [
            [
                ((joseph(geometry, moved(pose + step)) - joseph(geometry, moved(pose - step))) * own).sum()
                / 2e-6
                for step in 1e-6 * np.eye(6)
            ]
            for pose, own in zip(given, weights, strict=True)
        ]
        np.testing.assert_allclose(
            poses.grad.cpu(), expected, atol=(2e-3 if backend == "cpu" else 2e-2) * np.abs(expected).max()
        )

    def test_the_gradient_by_volume_follows_every_change(self, torch, module, backend):
        voxels, poses = module.attenuation.clone().requires_grad_(), torch.tensor([[5.0, 0, 0, 0, 1, 0]] * 3)
        first, second = module(poses, voxels), module(poses, 2 * voxels)
        (first.sum() + second.sum()).backward()
        assert (voxels.grad * voxels).sum().item() == pytest.approx(3 * first.sum().item(), rel=1e-3)
        before = module(poses)
        module.attenuation *= 3
        np.testing.assert_allclose(module(poses).cpu(), 3 * before.cpu(), rtol=1e-4, atol=1e-6)
        assert before.device.type == voxels.grad.device.type == backend
