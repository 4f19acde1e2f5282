"""2D/3D registration: find where a patient was, from two noisy X-rays at a right angle.

python examples/registration.py head.nrrd
"""

import sys

import numpy as np
from scipy.spatial.transform import Rotation

import skiagraph as sg

ct = sg.load_volume(sys.argv[1])
centre = ct.affine @ [*(np.array(ct.shape[::-1]) - 1) / 2, 1]

# The patient has turned about their middle, and shifted.
truth = np.eye(4)
truth[:3, :3] = Rotation.from_rotvec([12, -20, 15], degrees=True).as_matrix()
truth[:3, 3] = centre[:3] - truth[:3, :3] @ centre[:3] + (20, -15, 25)

with sg.drr.Projector(ct) as projector:
    # Real X-rays would come from sg.load_xray, with a Geometry each.
    geometries = projector.views(angle=[0, 90], size=(512, 512))
    xrays = projector.project_many(
        geometry=geometries, transform=truth, kvp=80, mas=2, scatter=True, grid_ratio=10, quantity="intensity"
    )
    fit = projector.register(xrays, geometries)

print(f"The middle of the CT was off by {np.linalg.norm(truth @ centre - centre):.2f} mm")
print(f"and is now off by {np.linalg.norm((truth - fit.transform) @ centre):.2f} mm")
print(f"The fit is {'good' if fit.good else 'not good'}, with a score of {fit.score:.2f}")
