"""From gantry angles and distances to a placed source and detector."""

import itertools
import math

import numpy as np

from skiagraph.drr.geometry import Geometry
from skiagraph.drr.params import DrrParams
from skiagraph.volume.model import Volume

_MARGIN = 1.02


class Gantry:
    """Turns about one volume, and fills in automatic values so that the volume is centred and in view."""

    def __init__(self, volume: Volume) -> None:
        edges = [(-0.5, count - 0.5) for count in volume.shape[::-1]]
        self.corners = np.array(list(itertools.product(*edges, [1]))) @ volume.affine[:3].T
        self.centre = self.corners.mean(axis=0)
        reach = self.corners - self.centre
        self.radius = float(np.linalg.norm(reach, axis=1).max())
        # The cylinder that the volume sweeps as the gantry turns.
        self._half_width = float(np.hypot(reach[:, 0], reach[:, 1]).max())
        self._half_height = float(reach[:, 2].max())

    def distances(self, params: DrrParams) -> tuple[float, float]:
        """From the source to the axis, and to the detector."""
        to_axis, to_detector = params.source_to_axis, params.source_to_detector
        if to_axis is None:
            to_axis = to_detector / 1.5 if to_detector else 1000.0 * math.ceil(self.radius / 500)
        return to_axis, to_detector or max(1.5 * to_axis, to_axis + self.radius)

    def isocentre(self, params: DrrParams) -> np.ndarray:
        """In the volume's frame, where moving the patient moves the machine the other way."""
        return np.subtract(self.centre if params.isocentre is None else params.isocentre, params.translation)

    def pixel_pitch(self, params: DrrParams) -> float:
        if params.pixel_pitch:
            return params.pixel_pitch
        width, height = self._half_width, self._half_height
        if params.beam == "cone":
            to_axis, to_detector = self.distances(params)
            # A source in or near the volume cannot see all of it.
            nearest = max(to_axis - self._half_width, to_axis / 3)
            width *= to_detector / math.sqrt(nearest * (2 * to_axis - nearest))
            height *= to_detector / nearest
        return 2 * _MARGIN * max(width / params.size[0], height / params.size[1])

    def place(self, params: DrrParams) -> Geometry:
        if params.geometry:
            return params.geometry
        to_axis, to_detector = self.distances(params)
        right, down, beam = beam_axes(params)
        source = self.isocentre(params) - to_axis * beam
        centre = (
            source + to_detector * beam + params.detector_offset[0] * right + params.detector_offset[1] * down
        )
        if params.beam == "parallel":
            source = centre - to_detector * beam
        pitch = self.pixel_pitch(params)
        return Geometry.create(
            source=source.tolist(),
            detector_centre=centre.tolist(),
            u_increasing_column=right.tolist(),
            v_increasing_row=down.tolist(),
            columns=params.size[0],
            rows=params.size[1],
            pixel_size_mm=(pitch, pitch),
            parallel=params.beam == "parallel",
        )


def beam_axes(params: DrrParams) -> np.ndarray:
    """Unit vectors to the picture's right, to its bottom and along the beam."""
    (ca, sa), (ct, st), (cr, sr) = map(_cos_sin, (params.angle, params.tilt, params.roll))
    upright = [[ca, sa, 0], [sa * st, -ca * st, -ct], [-sa * ct, ca * ct, -st]]
    return np.array([[cr, -sr, 0], [sr, cr, 0], [0, 0, 1]]) @ upright


def _cos_sin(degrees: float) -> tuple[float, float]:
    """Exact at right angles, so that those rays stay parallel to the voxels' faces."""
    radians = math.radians(degrees % 360)
    cos, sin = math.cos(radians), math.sin(radians)
    return (round(cos), round(sin)) if degrees % 90 == 0 else (cos, sin)


def edge_letters(geometry: Geometry) -> tuple[str, str, str, str]:
    """The sides of the patient at the picture's left, top, right and bottom."""
    u, v = np.array(geometry.u_increasing_column), np.array(geometry.v_increasing_row)
    return side_letters(-u), side_letters(-v), side_letters(u), side_letters(v)


def side_letters(direction: np.ndarray) -> str:
    """The sides of the patient that a direction points to, the main one first, as in DICOM."""
    shares = np.abs(direction) / np.linalg.norm(direction)
    order = np.argsort(-shares, kind="stable")
    return "".join(
        ("RL", "AP", "FH")[axis][int(direction[axis] > 0)] for axis in order if shares[axis] > 0.35
    )
