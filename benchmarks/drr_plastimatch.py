"""The CPU back end against `plastimatch drr`: the same views of a dense 256^3 volume, by the wall clock.

python benchmarks/drr_plastimatch.py

Both use every core that they are given. Neither is charged for starting or for loading the volume.
"""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import skiagraph as sg
from skiagraph.core.parallel import thread_count
from skiagraph.jobs.bench.drr import dense_volume, filling_view

SIDE, PIXELS, VIEWS, STEP = 256, 512, 6, 30


def seconds(job):
    """The least of two runs."""
    times = []
    for _ in range(2):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def plastimatch(folder, algorithm, pixels):
    view, centre = filling_view(SIDE, pixels), (SIDE - 1) / 2
    options = {
        "--algorithm": algorithm,
        "--hu-conversion": "none",
        "--output-format": "raw",
        "--sad": view.source_to_axis,
        "--sid": view.source_to_detector,
        "--dim": f"{pixels} {pixels}",
        "--detector-size": f"{pixels * view.pixel_pitch} {pixels * view.pixel_pitch}",
        "--isocenter": f"{centre} {centre} {centre}",
        "--num-angles": VIEWS,
        "--gantry-angle-spacing": STEP,
        "--output": folder / f"{algorithm}-{pixels}-",
        "--input": folder / "volume.mha",
    }
    words = [str(word) for option in options.items() for word in option]
    subprocess.run(["plastimatch", "drr", *words], check=True, capture_output=True)


def main():
    # plastimatch leaves out a volume's outermost voxels, so they are empty.
    volume = sg.Volume(np.pad(dense_volume(SIDE).data[2:-2, 2:-2, 2:-2], 2).astype(np.float32))
    options = filling_view(SIDE, PIXELS).model_dump(exclude_defaults=True)
    options["angle"] = 90 - STEP * np.arange(
        VIEWS
    )  # it starts at the patient's left, and turns the other way
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sg.save_volume(volume, folder / "volume.mha")
        start_up = seconds(lambda: plastimatch(folder, "exact", 2))
        peer = seconds(lambda: plastimatch(folder, "exact", PIXELS)) - start_up
        files = sorted(folder.glob(f"exact-{PIXELS}-*.raw"))
        theirs = 10 * np.array([np.fromfile(file, np.float32) for file in files])  # it integrates over cm
    print(
        f"{thread_count()} cores, {SIDE}³ to {PIXELS}²; plastimatch exact: {peer / VIEWS * 1e3:.0f} ms a view"
    )
    with sg.drr.Projector(volume, backend="cpu") as projector:
        for method in ("joseph", "siddon"):
            ours = projector.project_many(method=method, **options).reshape(theirs.shape)
            own = seconds(lambda method=method: projector.project_many(method=method, **options))
            apart = np.sqrt(np.mean((ours - theirs) ** 2)) / theirs.max()
            print(
                f"{method}: {own / VIEWS * 1e3:.0f} ms a view, {peer / own:.1f} times as fast; "
                f"RMS difference {apart:.3%} of the maximum"
            )


if __name__ == "__main__":
    main()
