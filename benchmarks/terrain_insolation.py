"""Shadow height on the CPU against the `insolation` package's lit mask, on the same cores in the same run.

    pip install insolation
    python benchmarks/terrain_insolation.py [SIZE ...]

Both are timed as a user calls them, from an array to a new array, for every 15 degrees of azimuth.
"""

import sys
import time
from functools import partial

import numpy as np
from insolation import insolf

from skiagraph.core.parallel import thread_count
from skiagraph.terrain import shadow_height
from skiagraph.workspaces.terrain.bench import hills

ELEVATION = 15


def best_ms(job) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return 1e3 * min(times)


def main(sizes: list[int]) -> None:
    print(f"{thread_count()} cores; means over 24 azimuths")
    for size in sizes:
        terrain = hills(size)
        ours, theirs, differing = [], [], []
        for azimuth in range(0, 360, 15):
            direction = insolf.normalvector(90 - ELEVATION, azimuth)
            peer = partial(insolf.doshade, terrain.heights, terrain.cell_size_m[0], direction)
            own = partial(shadow_height, terrain, azimuth, ELEVATION, method="scan", backend="cpu")
            differing.append(np.mean((own() > 1e-3) != (peer() == 0)))
            ours.append(best_ms(own))
            theirs.append(best_ms(peer))
        ratios = np.divide(theirs, ours)
        print(
            f"{size}^2: skiagraph {np.mean(ours):.1f} ms, insolation {np.mean(theirs):.1f} ms: "
            f"{np.mean(theirs) / np.mean(ours):.1f} times ({ratios.min():.1f} to {ratios.max():.1f}); "
            f"the masks differ in {np.mean(differing):.1%} of cells"
        )


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [1024, 4096])
