"""The CPU back end against scipy.ndimage: whole calls on a 256^3 volume, by the wall clock.

python benchmarks/filters_scipy.py

SciPy uses one core. To give ours two on Linux, start it with `taskset -c 0,1`.
"""

import time

import numpy as np
import scipy
from scipy import ndimage

from skiagraph import filters
from skiagraph.core.parallel import thread_count

CASES = [
    ("box 3", filters.box, ndimage.uniform_filter, 3),
    ("Gaussian 1", filters.gaussian, ndimage.gaussian_filter, 1),
    ("Gaussian 2", filters.gaussian, ndimage.gaussian_filter, 2),
    ("Gaussian 8", filters.gaussian, ndimage.gaussian_filter, 8),
    ("median 3", filters.median, ndimage.median_filter, 3),
]


def best_ms(job, *args, **options):
    """The least of five runs, or of as many as fit in three seconds."""
    times = []
    while len(times) < 5 and sum(times) < 3:
        start = time.perf_counter()
        job(*args, **options)
        times.append(time.perf_counter() - start)
    return 1e3 * min(times)


def main():
    print(f"{thread_count()} cores, SciPy {scipy.__version__}")
    print(f"{'':20}{'ours, ms':>10}{'SciPy, ms':>10}{'ratio':>8}")
    for dtype in ("float32", "uint8"):
        volume = np.random.default_rng(0).integers(0, 256, (256,) * 3, np.uint8).astype(dtype)
        for name, ours, peer, argument in CASES:
            ours(volume[:2], argument, backend="cpu")  # compiles
            ms, peer_ms = best_ms(ours, volume, argument, backend="cpu"), best_ms(peer, volume, argument)
            print(f"{dtype:8}{name:12}{ms:10.1f}{peer_ms:10.1f}{peer_ms / ms:8.1f}", flush=True)


if __name__ == "__main__":
    main()
