"""Choosing a back end."""

from skiagraph.core.render import Backend
from skiagraph.terrain.grid.heights import Heights
from skiagraph.terrain.ground import Ground
from skiagraph.terrain.sunlight.surface import Surface


def ground_on(backend: Backend, heights: Heights, surface: Surface, bands: int = 1) -> Ground:
    # Numba takes a while to import, and CUDA does not need it.
    if backend == "cuda":
        from skiagraph.terrain.cuda.ground import CudaGround

        return CudaGround(heights, surface, bands)
    from skiagraph.terrain.cpu.ground import CpuGround

    return CpuGround(heights, surface, bands)
