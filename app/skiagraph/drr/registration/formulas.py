"""How well one patch of a radiograph matches the X-ray's, and what that adds to a Gauss-Newton step."""

import numpy as np

EDGE = 40  # times the floor: the variance at which a patch has half its weight in the score


def patch(
    mm: float, ff: float, mf: float, moving: float, m_floor: float, f_floor: float, trust: float
) -> tuple[float, float, float, float, float, float, float]:
    """From the variances and the covariance of the radiograph m and the X-ray f.

    Gives what is maximised, the correlation times its weight in the score, and that weight; then a, b, c and
    d, for the gradient a Jf - b Jm and the curvature c JJ - d Jm Jm, of covariances with m's derivatives J.
    The floors keep flat patches from counting. With `trust`, up to 1, those that match well count for more.
    `moving` is the variance of the part of m that is aligned, whose edges alone make the score.
    """
    m_size, f_size = np.sqrt(max(0, mm) + m_floor), np.sqrt(max(0, ff) + f_floor)
    rho, edge = mf / (m_size * f_size), moving / (moving + EDGE * m_floor)
    merit = -np.log1p(-trust * rho) / trust if trust > 0 else rho
    gradient = 1 / ((1 - trust * rho) * m_size)
    curvature = gradient * max(0.1, abs(rho)) / m_size
    return (
        merit,
        edge * rho,
        edge,
        gradient / f_size,
        gradient * rho / m_size,
        curvature,
        curvature / (m_size * m_size),
    )
