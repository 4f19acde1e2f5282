"""From gantry angles and distances to a placed source and detector."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skiagraph.core.errors import ParameterError
from skiagraph.drr.params import DrrParams
from skiagraph.volume.model import Volume
from skiagraph.xray.geometry import Geometry, numbers
from skiagraph.xray.rays import Views

POSE = ("angle", "tilt", "roll", "translation")
"""What may differ between the views of one call."""

_MARGIN = 1.04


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
        between_planes = 1 / np.linalg.norm(np.linalg.inv(volume.affine[:3, :3]), axis=1)
        self._thickness = float((between_planes * volume.shape[::-1]).min())

    def distances(self, params: DrrParams) -> tuple[float, float]:
        """From the source to the axis, and to the detector."""
        to_axis, to_detector = params.source_to_axis, params.source_to_detector
        if to_axis is None:
            to_axis = to_detector / 1.5 if to_detector else 1000.0 * math.ceil(self.radius / 500)
        return to_axis, to_detector or max(1.5 * to_axis, to_axis + self.radius)

    def isocentre(self, params: DrrParams) -> np.ndarray:
        """In the volume's frame, where moving the patient moves the machine the other way."""
        point = np.subtract(self.centre if params.isocentre is None else params.isocentre, params.translation)
        return np.linalg.solve(params.transform, [*point, 1])[:3] if params.transform else point

    def pixel_pitch(self, params: DrrParams) -> float:
        return params.pixel_pitch or self._fitted_pitch(params, self._spare_pixels(params))

    def slips_between(self, spacing_mm: float) -> bool:
        """Whether a square grid of rays could miss the volume, as it can a needle or a slice seen edge-on."""
        return self._thickness < math.sqrt(2) * spacing_mm

    def _spare_pixels(self, params: DrrParams) -> tuple[int, int]:
        """A volume that could slip between the rays is centred on one: an even count of pixels loses one."""
        if params.pixel_pitch:
            return 0, 0
        to_axis, to_detector = self.distances(params) if params.beam == "cone" else (1, 1)
        if not self.slips_between(self._fitted_pitch(params, (0, 0)) * to_axis / to_detector):
            return 0, 0
        return 1 - params.size[0] % 2, 1 - params.size[1] % 2

    def _fitted_pitch(self, params: DrrParams, spare: tuple[int, int]) -> float:
        width, height = self._half_width, self._half_height
        if params.beam == "cone":
            to_axis, to_detector = self.distances(params)
            # A source in or near the volume cannot see all of it.
            nearest = max(to_axis - self._half_width, to_axis / 3)
            width *= to_detector / math.sqrt(nearest * (2 * to_axis - nearest))
            height *= to_detector / nearest
        columns, rows = params.size[0] - spare[0], params.size[1] - spare[1]
        return float(f"{2 * _MARGIN * max(width / columns, height / rows):.3g}")

    def place(self, params: DrrParams) -> Geometry:
        return (
            params.geometry
            if params.geometry and not params.transform
            else next(self.view(params).geometries())
        )

    def view(self, params: DrrParams) -> Views:
        """The same as `place` gives, without the time that it takes to check a `Geometry`."""
        if params.geometry:
            return _moved(Views.of([params.geometry]), params)
        pitch, parallel = self.pixel_pitch(params), params.beam == "parallel"
        vectors = self._vectors(params, pitch, *(getattr(params, name) for name in POSE))
        return _moved(
            Views(*params.size[::-1], np.array([vectors]), np.array([(pitch, pitch)]), np.array([parallel])),
            params,
        )

    def views(self, params: DrrParams, poses: Mapping[str, ArrayLike]) -> Views:
        """Place the gantry many times. `poses` replace the parameters of their names."""
        values = [numbers(poses.get(name, getattr(params, name)), name) for name in POSE]
        counts = {}
        for name, value, each in zip(POSE, values, [(), (), (), (3,)], strict=True):
            if each not in (value.shape, value.shape[1:]) or not value.size:
                wanted = "three numbers, or three" if each else "a number, or one"
                raise ParameterError(f"{name} must be {wanted} for each pose, not of shape {value.shape}.")
            if not (abs(value) <= 1e12).all():
                raise ParameterError(f"{name} holds a value that is NaN or too large.")
            if value.shape != each:
                counts[name] = len(value)
        if len(set(counts.values())) > 1:
            lengths = " and ".join(f"{count} for {name}" for name, count in counts.items())
            raise ParameterError(f"The numbers of poses differ: {lengths}.")
        count = max(counts.values(), default=1)
        angle, tilt, roll = (np.broadcast_to(value, count) for value in values[:3])
        each_axis = self._vectors(params, self.pixel_pitch(params), angle, tilt, roll, values[3].T)
        vectors = np.array(each_axis).transpose(2, 0, 1)
        pitch, parallel = np.full((count, 2), self.pixel_pitch(params)), params.beam == "parallel"
        return _moved(Views(params.size[1], params.size[0], vectors, pitch, np.full(count, parallel)), params)

    def _vectors(
        self, params: DrrParams, pitch: float, angle: Any, tilt: Any, roll: Any, translation: Any
    ) -> list:
        """Those of `Views`, each as x, y and z. These are numbers for one pose, and arrays for many."""
        to_axis, to_detector = self.distances(params)
        right, down, beam = _axes(angle, tilt, roll)
        right = tuple(-part for part in right) if params.mirrored else right
        spare, parallel = self._spare_pixels(params), params.beam == "parallel"
        sideways, downwards = (params.detector_offset[n] + spare[n] * (pitch / 2) for n in range(2))
        centre, sources = [], []
        for axis, middle in enumerate(params.isocentre or self.centre.tolist()):
            source = middle - translation[axis] - to_axis * beam[axis]
            offset = sideways * right[axis] + downwards * down[axis]
            centre.append(source + to_detector * beam[axis] + offset)
            sources.append(source + offset * parallel)
        return [right, down, centre, sources]


def _moved(views: Views, params: DrrParams) -> Views:
    return views.moved(np.array(params.transform)) if params.transform else views


def _cosine_and_sine(degrees: Any) -> tuple[Any, Any]:
    """Exact at right angles, so that those rays stay parallel to the voxels' faces."""
    maths: Any = np if isinstance(degrees, np.ndarray) else math  # NumPy is slow on one number
    turned = degrees % 360
    radians = maths.radians(turned)
    return maths.cos(radians) * (turned % 180 != 90), maths.sin(radians) * (turned % 180 != 0)


def _axes(angle: Any, tilt: Any, roll: Any) -> tuple[tuple, tuple, tuple]:
    (ca, sa), (ct, st), (cr, sr) = map(_cosine_and_sine, (angle, tilt, roll))
    right = cr * ca - sr * (sa * st), cr * sa + sr * (ca * st), sr * ct
    down = sr * ca + cr * (sa * st), sr * sa - cr * (ca * st), -cr * ct
    return right, down, (-sa * ct, ca * ct, -st)


def beam_axes(angle: ArrayLike, tilt: ArrayLike, roll: ArrayLike) -> np.ndarray:
    """Unit vectors to the picture's right, to its bottom and along the beam, as (..., 3, 3)."""
    return np.moveaxis(np.array(_axes(*np.array([angle, tilt, roll], float))), (0, 1), (-2, -1))


def pose_of(right: np.ndarray, beam: np.ndarray) -> tuple[float, float, float]:
    """The angle, tilt and roll that give these two of `beam_axes`."""
    angle = math.degrees(math.atan2(-beam[0], beam[1]))
    tilt = math.degrees(math.atan2(-beam[2], math.hypot(beam[0], beam[1])))
    level_right, level_down, _ = beam_axes(angle, tilt, 0)
    roll = math.degrees(math.atan2(-right @ level_down, right @ level_right))
    return round(angle, 9) % 360, round(tilt, 9), round(roll, 9)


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
