"""Rigid motions. A pose is six numbers: a rotation vector in degrees about a centre, then a shift in mm."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skiagraph.core.errors import ParameterError
from skiagraph.xray.geometry import numbers

_CROSS = np.array([np.cross(np.eye(3), axis) for axis in np.eye(3)])
"""For each axis, the matrix of the cross product with it."""


def _series(poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rotation vectors as cross products, and their angles, in radians."""
    turns = np.radians(poses[..., :3])
    return (turns @ _CROSS.reshape(3, 9)).reshape(*turns.shape, 3), np.sqrt((turns * turns).sum(-1))[
        ..., None, None
    ]


def transforms_of(poses: ArrayLike, centre: np.ndarray) -> np.ndarray:
    """(..., 4, 4), by Rodrigues' formula."""
    poses = np.asarray(poses, float)
    cross, angle = _series(poses)
    turned = np.sinc(angle / np.pi) * cross + np.sinc(angle / (2 * np.pi)) ** 2 / 2 * (cross @ cross)
    transforms = np.zeros((*poses.shape[:-1], 4, 4))
    transforms[..., :3, :3], transforms[..., :3, 3] = turned, poses[..., 3:] - turned @ centre
    return transforms + np.eye(4)


def pose_of(transform: np.ndarray, centre: np.ndarray) -> np.ndarray:
    from scipy.spatial.transform import Rotation

    turn = Rotation.from_matrix(transform[:3, :3]).as_rotvec(degrees=True)
    return np.array([*turn, *(transform[:3, :3] @ centre + transform[:3, 3] - centre)])


def own_motions(poses: np.ndarray) -> np.ndarray:
    """(..., 6, 6): the small pose, in the moved body's own frame, that each of a pose's numbers adds."""
    cross, angle = _series(poses)
    angle = np.maximum(angle, 1e-4)
    motions = np.zeros((*poses.shape, 6))
    motions[..., :3, :3] = (
        np.eye(3)
        - (1 - np.cos(angle)) / angle**2 * cross
        + (angle - np.sin(angle)) / angle**3 * (cross @ cross)
    )
    motions[..., 3:, 3:] = transforms_of(poses, np.zeros(3))[..., :3, :3].swapaxes(-1, -2)
    return motions


def generators(centre: np.ndarray) -> np.ndarray:
    """(6, 4, 4): the derivatives of a transform by its pose, where that is 0."""
    found = np.zeros((6, 4, 4))
    found[:3, :3, :3], found[:3, :3, 3], found[3:, :3, 3] = (
        np.radians(_CROSS),
        -np.radians(_CROSS) @ centre,
        np.eye(3),
    )
    return found


def checked(transform: Any, name: str) -> np.ndarray:
    """One or more rigid transforms, with the rounding of a file or of float32 taken out."""
    matrix = numbers(transform, name)
    if matrix.shape[-2:] != (4, 4) or not (abs(matrix) < 1e12).all():
        raise ParameterError(f"{name} must be a finite 4 x 4 matrix.")
    turn = matrix[..., :3, :3]
    error = turn.swapaxes(-1, -2) @ turn - np.eye(3)
    if (
        abs(error).max() > 1e-3
        or np.linalg.det(turn).min() < 0
        or abs(matrix[..., 3, :] - (0, 0, 0, 1)).max() > 1e-6
    ):
        raise ParameterError(f"{name} must be rigid: a rotation and a shift, with a last row of 0 0 0 1.")
    if abs(error).max() > 1e-9:
        turn -= turn @ error / 2
    return matrix


def target_error(one: np.ndarray, other: np.ndarray, centre: np.ndarray, spacing_mm: float = 50) -> Any:
    """The mean distance between where two transforms put 27 points around a centre: the mTRE."""
    points = np.ones((4, 27))
    points[:3] = centre[:, None] + spacing_mm * (np.indices((3, 3, 3)).reshape(3, -1) - 1)
    return np.linalg.norm((one - other) @ points, axis=-2).mean(axis=-1)
