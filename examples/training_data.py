"""Radiographs from random poses, each with its masks and its projection matrix, as training data.

python examples/training_data.py chest.nii.gz train.npz 1000 [organs.seg.nrrd]

Without labels, bone is the only structure. With PyTorch and a GPU, the same batches also train a small
network, and never leave the card for that.
"""

import sys
from importlib.util import find_spec

import numpy as np

import skiagraph as sg

ct, output, count = sg.load_volume(sys.argv[1]), sys.argv[2], int(sys.argv[3])
labels = sg.load_volume(sys.argv[4]) if len(sys.argv) > 4 else (ct.data > 300).astype(np.uint8)
BATCH = 20  # masks take 4 bytes for each pixel of each structure
# An automatic pitch would follow the distance, and hide its effect.
PITCH = max(np.multiply(ct.shape, ct.spacing)) / 256 * 1300 / 800


def batches():
    """Options for `project_many`. Any of them may have a value for each pose."""
    random = np.random.default_rng(0)
    for first in range(0, count, BATCH):
        n = min(BATCH, count - first)
        yield {
            "angle": random.uniform(0, 360, n),
            "tilt": random.uniform(-20, 20, n),
            "roll": random.uniform(-10, 10, n),
            "translation": random.uniform(-15, 15, (n, 3)),
            "source_to_axis": random.uniform(700, 900, n),
            "kvp": random.uniform(70, 120, n),
            "mas": random.uniform(0.5, 5, n),
            "source_to_detector": 1300,
            "size": (256, 256),
            "pixel_pitch": PITCH,
            "scatter": True,
            "grid_ratio": 12,
        }


def save(projector):
    pictures, bits, matrices = [], [], []
    for options in batches():
        batch, masks = projector.project_many(masks=True, **options)
        pictures.append(batch)
        bits.append(np.packbits(masks.stack.swapaxes(0, 1) > 0, axis=1))  # np.unpackbits undoes it
        matrices += [view.matrix for view in projector.views(**options)]
    names = [name or str(label) for label, name in masks.names.items()]
    np.savez(output, pictures=np.vstack(pictures), masks=np.vstack(bits), names=names, matrices=matrices)
    return len(names)


def train(projector, structures):
    network = torch.nn.Sequential(
        torch.nn.Conv2d(1, 32, 7, padding=3), torch.nn.ReLU(), torch.nn.Conv2d(32, structures, 7, padding=3)
    ).cuda()
    optimiser = torch.optim.Adam(network.parameters())
    for options in batches():
        pictures, masks = projector.project_many(masks=True, on_device=True, **options)
        inputs = torch.from_dlpack(pictures)[:, None]
        targets = (torch.from_dlpack(masks.stack).transpose(0, 1) > 0).float()
        loss = torch.nn.functional.binary_cross_entropy_with_logits(network(inputs), targets)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        print(f"loss {loss.item():.4f}")


with sg.drr.Projector(ct, labels=labels) as projector:
    structures = save(projector)
    if find_spec("torch"):
        import torch

        if torch.cuda.is_available():
            train(projector, structures)
