"""The DRR workspace, as the application sees it."""

from typing import Any

from skiagraph.core.display import Display
from skiagraph.core.render import Backend, Engine, Picture, Renderer
from skiagraph.drr.params import DrrParams
from skiagraph.drr.registration.xrays import Xray
from skiagraph.drr.renderer import DrrRenderer
from skiagraph.drr.treatment.plan import Plan
from skiagraph.volume.model import Volume
from skiagraph.volume.phantom import head_phantom


def renderer(
    volume: Volume, backend: Backend, labels: Volume | None = None, plan: Plan | None = None
) -> DrrRenderer:
    if backend == "cuda":
        from skiagraph.drr.cuda.renderer import CudaRenderer

        return CudaRenderer(volume, labels, plan)
    from skiagraph.drr.cpu.renderer import CpuRenderer

    return CpuRenderer(volume, labels, plan)


def _with_xrays(
    volume: Volume, backend: Backend, xray: Xray | None = None, second_xray: Xray | None = None, **inputs: Any
) -> Renderer[DrrParams]:
    plain = renderer(volume, backend, **inputs)
    if not (xray or second_xray):
        return plain
    from skiagraph.drr.registration.viewing import ComparingRenderer

    return ComparingRenderer(plain, [xray, second_xray] if xray else [second_xray, None])


def _display(params: DrrParams, pane: str, picture: Picture) -> Display:
    low, high = picture.scale
    middle, half = low + params.level * (high - low), params.window * (high - low) / 2
    return Display(middle - half, middle + half, params.colormap)


def _adapt(params: DrrParams, volume: Volume) -> DrrParams:
    """An examination goes on to the next CT."""
    params = params.for_other_data()
    return params.replace(preset=params.preset if volume.hounsfield else None) if params.preset else params


ENGINE = Engine("DRR", DrrParams, _with_xrays, head_phantom, adapt=_adapt, display=_display)
