"""Radiographs that PyTorch can differentiate. Only this module needs PyTorch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from skiagraph.core.errors import ParameterError
from skiagraph.device import synchronize
from skiagraph.device.exchange import borrow
from skiagraph.drr.engine import renderer
from skiagraph.drr.gantry import Gantry
from skiagraph.drr.gradients import differentiate
from skiagraph.drr.params import DrrParams
from skiagraph.drr.physics.materials import CT_WATER_PER_MM
from skiagraph.drr.renderer import DrrRenderer
from skiagraph.volume.model import Volume, require_units
from skiagraph.xray.geometry import Geometry
from skiagraph.xray.rays import Views
from skiagraph.xray.rigid import checked, generators, own_motions, transforms_of

_PLAIN = DrrParams(values="raw")


class DifferentiableProjector(torch.nn.Module):
    """Line integrals by `joseph`, differentiable in the volume's pose and in its attenuation.

    `geometry` is one view, or one for each pose of a batch. The buffer `attenuation` holds the volume per mm,
    as float32 (z, y, x). The work is done where that lies, so `.cuda()` moves it to the card.
    """

    attenuation: torch.Tensor

    def __init__(self, volume: Volume, geometry: Geometry | Sequence[Geometry]) -> None:
        super().__init__()
        require_units(volume)
        values = torch.tensor(volume.data.astype(np.float32))
        per_mm = CT_WATER_PER_MM * (1 + values / 1000).clamp(min=0) if volume.hounsfield else values
        self.register_buffer("attenuation", per_mm.nan_to_num(0, 0, 0))
        self._affine, self._centre = volume.affine, Gantry(volume).centre
        self._views = Views.of([geometry] if isinstance(geometry, Geometry) else geometry)
        self._held: tuple[torch.Tensor, int, DrrRenderer] | None = None

    def forward(
        self, poses: torch.Tensor | None = None, attenuation: torch.Tensor | None = None
    ) -> torch.Tensor:
        """(batch, rows, columns). `attenuation` takes the place of the module's own.

        `poses` are (batch, 6): a rotation vector in degrees about the volume's centre, then a shift in mm. Or
        they are rigid transforms of (batch, 4, 4), such as a registration's. Both move the volume in LPS.
        """
        voxels = self.attenuation if attenuation is None else attenuation
        poses = torch.zeros(1, 6) if poses is None else poses
        if voxels.shape != self.attenuation.shape:
            raise ParameterError(f"attenuation must have the volume's shape, not {tuple(voxels.shape)}.")
        if (
            poses.shape[1:] not in ((6,), (4, 4))
            or not len(poses)
            or len({len(poses), len(self._views)} - {1}) > 1
        ):
            raise ParameterError(
                f"poses must be (batch, 6) or (batch, 4, 4), one for each view, not {tuple(poses.shape)}."
            )
        return _Projection.apply(poses, voxels.float().contiguous(), self, torch.is_grad_enabled())

    def _renderer(self, voxels: torch.Tensor) -> DrrRenderer:
        """The last one, if the voxels are unchanged. Those that are being learned never are."""
        held = self._held
        if held and held[0] is voxels and held[1] == voxels._version and not voxels.requires_grad:
            return held[2]
        self._held = held = None  # it is freed unless a backward pass still needs it
        volume = Volume(_shared(voxels), affine=self._affine)
        self._held = voxels, voxels._version, renderer(volume, "cuda" if voxels.is_cuda else "cpu")
        return self._held[2]

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_held": None}


def _shared(tensor: torch.Tensor) -> Any:
    return borrow(tensor) if tensor.is_cuda else tensor.detach().numpy()


class _Projection(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        poses: torch.Tensor,
        voxels: torch.Tensor,
        module: DifferentiableProjector,
        learning: bool,
    ) -> torch.Tensor:
        given, centre = poses.detach().cpu().double().numpy(), module._centre
        if not np.isfinite(given).all():
            raise ParameterError("poses hold NaN or infinity.")
        transforms = transforms_of(given, centre) if given.ndim == 2 else checked(given, "Each pose")
        views, projector = module._views.moved(transforms), module._renderer(voxels)
        context.views, context.projector, context.voxels, context.poses = views, projector, voxels, poses
        if not (learning and context.needs_input_grad[0]):
            return torch.from_dlpack(projector.expose(_PLAIN, views, voxels.is_cuda))  # type: ignore[attr-defined]
        pictures = voxels.new_empty((7, len(views), views.rows, views.columns))
        differentiate(projector, _PLAIN, views, _shared(pictures))
        if given.ndim == 2:
            context.by_number = own_motions(given)
        else:  # the gradient that lies among the rigid transforms
            context.by_number = np.linalg.pinv(
                (transforms[:, None] @ generators(centre)).reshape(-1, 6, 16)
            ).swapaxes(1, 2)
        context.derivatives = pictures[1:]
        return pictures[0]

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(
        context: Any, outer: torch.Tensor
    ) -> tuple[torch.Tensor | None, torch.Tensor | None, None, None]:
        by_pose = by_voxel = None
        if context.needs_input_grad[0]:
            poses, by_motion = context.poses, (context.derivatives * outer).sum(dim=(2, 3)).T.cpu().numpy()
            each = (by_motion[:, None] @ context.by_number).reshape(-1, *poses.shape[1:])
            by_pose = poses.new_tensor(each if len(poses) > 1 else each.sum(axis=0, keepdims=True))
        if context.needs_input_grad[1]:
            by_voxel = torch.empty_like(context.voxels)
            context.projector.transpose(_shared(by_voxel), context.views, _shared(outer.contiguous()))
            if by_voxel.is_cuda:
                synchronize()
        return by_pose, by_voxel, None, None
