"""Write a CT scan to practise on: a plastic tube with a lattice and two dense beads in it.

    python examples/practice_scan.py practice

The source is 300 mm from the axis and 450 mm from the detector, whose pixels are 0.75 mm wide.
As on a real machine, the axis is a little off centre and leans, and the files do not say by how much.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

import skiagraph as sg

BEADS_MM = (-6, 7, 12), (9, -4, -5)


def write(folder: Path) -> None:
    z, y, x = (np.indices((144, 112, 112)) - np.reshape([71.5, 55.5, 55.5], (3, 1, 1, 1))) / 2
    radius, lattice = np.hypot(x, y), np.minimum(x % 8, y % 8) < 1
    per_mm = 0.02 * ((radius < 27) & (abs(z) < 34) & ((radius > 25) | lattice))
    for bead in BEADS_MM:
        per_mm[np.sqrt((x - bead[0]) ** 2 + (y - bead[1]) ** 2 + (z - bead[2]) ** 2) < 2] = 0.3
    machine = {"source_to_axis": 300, "source_to_detector": 450, "pixel_pitch": 0.75, "size": (136, 160)}
    tube = sg.Volume(per_mm.astype(np.float32), 0.5)
    scan = sg.scan_volume(tube, 180, detector_offset=(-1.8, 0), roll=0.6, **machine)
    folder.mkdir()
    for number, counts in enumerate(np.random.default_rng(0).poisson(8000 * np.exp(-scan.pictures))):
        Image.fromarray(counts.astype(np.uint16)).save(folder / f"projection_{number:03}.png")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
