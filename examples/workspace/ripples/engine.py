import numpy as np
from skiagraph.ripples.cpu import CpuRipples
from skiagraph.ripples.cuda import CudaRipples
from skiagraph.ripples.params import Ripples

from skiagraph.core.display import Display
from skiagraph.core.render import Engine

ENGINE = Engine(
    title="Ripples",
    kind="points",
    params=Ripples,
    renderer=lambda sources, backend: (CudaRipples if backend == "cuda" else CpuRipples)(sources),
    sample=lambda: np.array([[150, 100], [340, 230]], np.float32),
    display=lambda params, pane, picture: Display(*picture.scale, params.colormap),
)
