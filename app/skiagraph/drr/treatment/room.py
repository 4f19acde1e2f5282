"""The coordinates of IEC 61217: X to the right of one who faces the gantry, Y towards it, and Z up."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

PatientPosition = Literal["HFS", "HFP", "FFS", "FFP", "HFDL", "HFDR", "FFDL", "FFDR"]


@dataclass(frozen=True)
class Limiter:
    """Jaws, or a bank of leaves. Lengths are mm at the isocentre, in the collimator's frame."""

    kind: str
    """DICOM's name, such as ASYMX or MLCX."""
    positions: tuple[float, ...]
    """Those on the negative side, and then their partners."""
    boundaries: tuple[float, ...] = ()
    """Between the leaves."""

    @property
    def axis(self) -> int:
        """The one that it moves along."""
        return int("Y" in self.kind.removeprefix("ASYM"))


@dataclass(frozen=True)
class Setup:
    """The machine and the patient, for one beam. Angles are in degrees."""

    position: PatientPosition
    gantry: float = 0.0
    couch: float = 0.0
    collimator: float = 0.0
    limiters: tuple[Limiter, ...] = ()

    def gantry_axes(self) -> np.ndarray:
        """The picture's right, its bottom and the beam, in LPS."""
        cosine, sine = _turn(self.gantry)
        in_room = np.array([(cosine, 0, -sine), (0, -1, 0), (-sine, 0, -cosine)])
        cosine, sine = _turn(self.couch)
        return in_room @ [(cosine, -sine, 0), (sine, cosine, 0), (0, 0, 1)] @ patient_axes(self.position).T

    def collimator_axes(self) -> np.ndarray:
        """Its X and Y in LPS."""
        cosine, sine = _turn(self.collimator)
        return [(cosine, -sine), (-sine, -cosine)] @ self.gantry_axes()[:2]

    def jaws(self) -> np.ndarray:
        """X1 and X2, then Y1 and Y2. They are infinite where there are none."""
        box = np.array([(-np.inf, np.inf)] * 2)
        for jaws in (one for one in self.limiters if not one.boundaries):
            box[jaws.axis] = jaws.positions
        return box

    def field_outlines(self) -> list[np.ndarray]:
        """Closed lines of (X, Y): the jaws', and each opening that the leaves leave within them."""
        box = self.jaws()
        outlines = (
            [np.array([box[0, [0, 1, 1, 0]], box[1, [0, 0, 1, 1]]]).T] if np.isfinite(box).all() else []
        )
        for leaves in (one for one in self.limiters if one.boundaries):
            low, high = np.reshape(leaves.positions, (2, -1)).clip(*box[leaves.axis])
            edges = np.clip(leaves.boundaries, *box[1 - leaves.axis])
            pairs = np.flatnonzero((high > low) & (np.diff(edges) > 0))
            for run in filter(len, np.split(pairs, np.flatnonzero(np.diff(pairs) > 1) + 1)):
                across = np.column_stack([edges[run], edges[run + 1]]).ravel()
                corners = np.array(
                    [[*low[run].repeat(2), *high[run].repeat(2)[::-1]], [*across, *across[::-1]]]
                )
                outlines.append(corners[:: -1 if leaves.axis else 1].T)
        return [np.vstack([one, one[:1]]) for one in outlines]


def patient_axes(position: PatientPosition) -> np.ndarray:
    """The patient's left, back and head, on a couch that is not turned."""
    head, up = np.array([0, 1 if position[0] == "H" else -1, 0]), np.array([0, 0, 1])
    back = {"S": -up, "P": up, "DL": np.cross(up, head), "DR": np.cross(head, up)}[position[2:]]
    return np.array([np.cross(back, head), back, head], float)


def _turn(degrees: float) -> tuple[float, float]:
    """Exact at right angles."""
    return round(math.cos(math.radians(degrees)), 15), round(math.sin(math.radians(degrees)), 15)
