"""FDK, from host arrays to host arrays, and SIRT, beside the ASTRA Toolbox's.

It needs a GPU, and `astra-toolbox`. Both get the same projections of a ball, and their volumes are compared.
"""

import time
from collections.abc import Callable

import astra
import numpy as np

import skiagraph as sg
from skiagraph.workspaces.recon.bench import cone_scan, iteration_ms

VIEWS, SIDE, RADIUS, PER_MM = 720, 512, 200, 0.02


def median_ms(job: Callable[[], object], repeats: int = 5) -> float:
    job()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(1e3 * (time.perf_counter() - start))
    return float(np.median(times))


def main() -> None:
    scan = cone_scan(VIEWS, SIDE)
    geometries, pictures = list(scan.geometry.geometries()), scan.pictures
    off_centre = 1.5 * np.hypot(*(np.indices((SIDE, SIDE)) - (SIDE - 1) / 2))
    missed_by = 4 * SIDE * off_centre / np.hypot(off_centre, 6 * SIDE)
    pictures[:] = 2 * PER_MM * np.sqrt(np.maximum(RADIUS**2 - missed_by**2, 0))

    angles = np.radians(np.arange(VIEWS) * 360 / VIEWS)
    machine = astra.create_proj_geom("cone", 1.5, 1.5, SIDE, SIDE, angles, 4 * SIDE, 2 * SIDE)
    sinograms, theirs = np.ascontiguousarray(pictures.swapaxes(0, 1)), np.zeros((SIDE,) * 3, np.float32)
    linked = {  # which spares ASTRA any copy on the host
        "ProjectionDataId": astra.data3d.link("-sino", machine, sinograms),
        "ReconstructionDataId": astra.data3d.link("-vol", astra.create_vol_geom(SIDE, SIDE, SIDE), theirs),
    }
    fdk, sirt = (astra.algorithm.create({"type": name, **linked}) for name in ("FDK_CUDA", "SIRT3D_CUDA"))

    peer = median_ms(lambda: astra.algorithm.run(fdk))
    ours = median_ms(lambda: sg.recon.reconstruct(pictures, geometries, backend="cuda"))
    middle = (slice(SIDE // 2 - 50, SIDE // 2 + 50),) * 3
    means = theirs[middle].mean(), sg.recon.reconstruct(pictures, geometries).data[middle].mean()
    print(f"FDK: ASTRA {peer:.0f} ms, ours {ours:.0f} ms: {peer / ours:.2f} times as fast")
    print("the ball's value over the true one: ASTRA {:.4f}, ours {:.4f}".format(*np.divide(means, PER_MM)))

    # The difference leaves out what either does once.
    short, long = (median_ms(lambda count=count: astra.algorithm.run(sirt, count), 1) for count in (1, 4))
    peer, ours = (long - short) / 3, iteration_ms(scan, "sirt", "cuda")
    print(f"an iteration of SIRT: ASTRA {peer:.0f} ms, ours {ours:.0f} ms: {peer / ours:.2f} times as fast")


if __name__ == "__main__":
    main()
