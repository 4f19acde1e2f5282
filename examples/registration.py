"""2D/3D registration: find a patient's pose from two noisy radiographs at a right angle.

python examples/registration.py head.nrrd
"""

import sys

import numpy as np

import skiagraph as sg

TRUTH = np.array([6.0, -4.0, 3.0, 5.0, -7.0, 4.0])  # angle, tilt and roll in degrees; translation in mm


def radiographs(projector, poses, **options):
    """A frontal and a lateral view of each pose, as one row of pixels."""
    both = np.stack([poses, np.add(poses, (90, 0, 0, 0, 0, 0))], axis=1).reshape(-1, 6)
    angle, tilt, roll = both[:, :3].T
    pictures = projector.project_many(
        angle=angle, tilt=tilt, roll=roll, translation=both[:, 3:], size=(96, 96), **options
    )
    return pictures.reshape(len(poses), -1)


with sg.drr.Projector(sg.load_volume(sys.argv[1])) as projector:
    (target,) = radiographs(projector, [TRUTH], photons=100_000)
    pose = np.zeros(6)
    # Gauss-Newton. One call gives the current pictures and all their central differences.
    for step in np.geomspace(4, 0.25, 12):
        nudges = step * np.vstack([np.zeros(6), np.eye(6), -np.eye(6)])
        pictures = radiographs(projector, pose + nudges)
        slopes = (pictures[1:7] - pictures[7:]) / (2 * step)
        pose += np.linalg.lstsq(slopes.T, target - pictures[0], rcond=None)[0]

print("true: ", *TRUTH)
print("found:", *pose.round(2))
