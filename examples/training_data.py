"""Noisy radiographs from random poses, each with its projection matrix, as training data.

python examples/training_data.py head.nrrd train.npz 1000
"""

import sys

import numpy as np

import skiagraph as sg

ct, output, count = sg.load_volume(sys.argv[1]), sys.argv[2], int(sys.argv[3])

random = np.random.default_rng(0)
poses = {
    "angle": random.uniform(0, 360, count),
    "tilt": random.uniform(-20, 20, count),
    "roll": random.uniform(-10, 10, count),
    "translation": random.uniform(-15, 15, (count, 3)),
}
machine = {"source_to_axis": 800, "source_to_detector": 1200, "size": (256, 256)}

with sg.drr.Projector(ct) as projector:
    # With on_device=True the pictures stay on the GPU, for torch.from_dlpack.
    pictures = projector.project_many(**poses, **machine, photons=20_000)

views = [sg.drr.view(ct, **machine, **{name: poses[name][i] for name in poses}) for i in range(count)]
np.savez(output, pictures=pictures, matrices=[view.matrix for view in views], **poses)
