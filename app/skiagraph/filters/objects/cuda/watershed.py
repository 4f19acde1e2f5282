"""The watershed on the GPU."""

from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.progress import report
from skiagraph.device import DeviceArray, Program, blocks, kernel
from skiagraph.filters.objects.scratch import scratch
from skiagraph.filters.operations import traffic

_STRETCH = 2048
_HOPS = 8
PROGRAM = Program(Path(__file__).parent / "kernels/watershed.cu", {"STRETCH": _STRETCH})


def basins(
    source: DeviceArray,
    heights: DeviceArray,
    per_length: np.ndarray,
    shallow: tuple,
    out: DeviceArray,
) -> int:
    terrain = heights, source if source.dtype == np.uint32 else None, *source.shape
    size, stretches = np.uint64(source.size), blocks(source.size, _STRETCH)

    def launch(name: str, *arguments: Any, threads: int = source.size) -> None:
        work = traffic(*(one for one in arguments if isinstance(one, DeviceArray) and one.shape == out.shape))
        run = kernel(PROGRAM, f"watershed_{name}")
        run(blocks(threads, 256), 256, *arguments, label=f"split, {name.replace('_', ' ')}", work=work)

    with scratch(out, out.shape, np.uint64) as saddles, scratch(out, (stretches + 1,), np.uint32) as counts:
        saddles.zero()
        flag = counts[:1]

        def raises_flag(name: str, *arguments: Any) -> bool:
            report()
            launch(name, *arguments, flag.zero())
            return bool(flag.download()[0])

        launch("climb", *terrain, per_length, out)
        while True:
            while raises_flag("flatten", out, size, _HOPS):
                pass
            if not raises_flag("find_saddles", *terrain, *shallow, out, saddles.view(source.size)):
                break
            launch("join", heights.view(source.size), out.view(source.size), saddles, size)
        firsts, numbers = (saddles.view(source.size, np.uint32, start) for start in (0, out.nbytes))
        launch("find_firsts", out, firsts, size)
        launch("number", out, firsts, size, counts, None, threads=32 * stretches)
        earlier = counts.download().cumsum(dtype=np.uint32)
        launch("number", out, firsts, size, counts.upload(earlier), numbers, threads=32 * stretches)
        launch("paint", out, numbers, size)
    return int(earlier[-1])
