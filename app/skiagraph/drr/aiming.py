"""What a preset, a plan or a treatment room's angles come to, as plain settings of the gantry."""

from dataclasses import dataclass
from typing import Any, cast, get_args

import numpy as np

from skiagraph.core.errors import ParameterError, note
from skiagraph.drr.anatomy import Anatomy
from skiagraph.drr.gantry import Gantry, beam_axes, pose_of
from skiagraph.drr.params import DrrParams
from skiagraph.drr.presets import PRESETS, Preset
from skiagraph.drr.treatment.plan import ControlPoint, Plan, PlannedBeam
from skiagraph.drr.treatment.room import Limiter, PatientPosition, Setup
from skiagraph.volume.model import Volume, study_of

_MARGIN = 0.07  # of the anatomy's size, on each side


@dataclass(frozen=True)
class Aim:
    params: DrrParams
    """With all that the `Gantry` needs."""
    setup: Setup | None = None
    beam: PlannedBeam | None = None


class Aiming:
    def __init__(self, volume: Volume, plan: Plan | None = None) -> None:
        self.gantry, self.plan, self._volume = Gantry(volume), plan, volume
        self._anatomies: dict[bool, Anatomy] = {}
        if plan:
            check_plan(plan, volume)

    def anatomy(self, hounsfield: bool) -> Anatomy:
        if hounsfield not in self._anatomies:
            self._anatomies[hounsfield] = Anatomy(self._volume, hounsfield)
        return self._anatomies[hounsfield]

    def aim(self, params: DrrParams) -> Aim:
        if self.plan is None and (params.plan_beam is not None or params.control_point):
            raise ParameterError("A beam and its control point are chosen from a plan, and none was given.")
        if params.geometry:
            if self.plan:
                note("The geometry places the beam, so the plan has no effect.")
            return Aim(params)
        if self.plan or params.in_room:
            return self._in_room(params)
        if params.preset is None:
            return Aim(params)
        return Aim(params.model_copy(update=_unset(params, self._fitted(params, PRESETS[params.preset]))))

    def position(self, params: DrrParams, beam: PlannedBeam | None = None) -> PatientPosition:
        stated = params.patient_position or (beam and beam.position) or study_of(self._volume).position
        if not stated:
            note("The volume gives no patient position, so HFS is taken. --patient-position gives another.")
        elif stated not in get_args(PatientPosition):
            raise ParameterError(
                f"The patient position {stated!r} is none on a treatment couch. Give --patient-position."
            )
        return cast(PatientPosition, stated or "HFS")

    def _in_room(self, params: DrrParams) -> Aim:
        beam = self.plan.beam(params.plan_beam) if self.plan else None
        point = _control_point(beam, params.control_point) if beam else ControlPoint(0, 0, 0, None, (), False)
        given = params.gantry_angle, params.couch_angle, params.collimator_angle
        planned = point.gantry, point.couch, point.collimator
        gantry, couch, collimator = (
            other if one is None else one for one, other in zip(given, planned, strict=True)
        )
        limiters = point.limiters
        if params.jaws:
            leaves = (one for one in limiters if one.boundaries)
            limiters = (Limiter("ASYMX", params.jaws[:2]), Limiter("ASYMY", params.jaws[2:]), *leaves)
        setup = Setup(self.position(params, beam), gantry, couch, collimator, limiters)
        right, _, heading = setup.gantry_axes()
        changes = dict(zip(("angle", "tilt", "roll"), pose_of(right, heading), strict=True))
        changes |= _unset(
            params, {"isocentre": point.isocentre, "source_to_axis": beam and beam.source_to_axis}
        )
        params = params.model_copy(update=changes | {"mirrored": False})
        if beam and not (beam.source_to_axis or params.source_to_axis):
            note(f"Beam {beam.title} gives no distance to the source. --source-to-axis gives one.")
        if beam and params.isocentre and not _holds(self._volume, [params.isocentre]):
            note(f"The isocentre of beam {beam.title} lies outside the volume.")
        if not params.pixel_pitch and (outlines := setup.field_outlines()):  # the field is in view too
            to_axis, to_detector = self.gantry.distances(params)
            reach = abs(np.vstack(outlines) @ setup.collimator_axes() @ setup.gantry_axes()[:2].T).max(axis=0)
            pitch = float(f"{(2.1 * reach / params.size).max() * to_detector / to_axis:.3g}")
            if pitch > self.gantry.pixel_pitch(params):
                params = params.model_copy(update={"pixel_pitch": pitch})
        return Aim(params, setup, beam)

    def _fitted(self, params: DrrParams, preset: Preset) -> dict[str, Any]:
        """The field is centred on the anatomy and collimated to it, with the detector close behind."""
        anatomy = self.anatomy(self._volume.hounsfield if params.values == "auto" else params.values == "hu")
        axes = beam_axes(params.angle, 0, 0) * [[1], [-1], [1]]  # right, up, along the beam
        subject, skin = anatomy.points_of(preset.region) @ axes.T, anatomy.skin @ axes.T
        low, high = subject.min(axis=0), subject.max(axis=0)
        margin = _MARGIN * (high - low).max() * (preset.region != "spine") + 0.01 * self.gantry.radius
        low, high = low - margin, high + margin
        to_detector = self.gantry.distances(params)[1]
        depth = skin[:, 2].max() - (low[2] + high[2]) / 2
        scale = 1 if params.beam == "parallel" else max(1 - (depth + preset.air_gap_mm) / to_detector, 0.5)

        # Where the scan ends within the patient, the field stops short of that edge.
        bottom, top = self.gantry.corners[:, 2].min(), self.gantry.corners[:, 2].max()
        spare = min(high[1] - low[1], preset.largest_field_mm[1]) / 2 * depth / to_detector
        low[1], high[1] = max(low[1], bottom + spare), min(high[1], top - spare)
        excess = np.maximum((high - low)[:2] - np.multiply(preset.largest_field_mm, scale), 0)
        below = np.array([0.5, {"top": 1, "lungs": 1, "bottom": 0}.get(preset.region, 0.5)])
        low[:2], high[:2] = low[:2] + below * excess, high[:2] - (1 - below) * excess

        isocentre = np.array(params.isocentre or (low + high) / 2 @ axes)
        in_field = abs(anatomy.skin[:, 2] - isocentre[2]) <= (high[1] - low[1]) / 2
        beam = beam_axes(params.angle, params.tilt, 0)[2]
        behind = ((anatomy.skin[in_field if in_field.any() else slice(None)] - isocentre) @ beam).max()
        behind += max(preset.air_gap_mm, beam @ params.translation)
        to_axis = params.source_to_axis or max(to_detector - behind, to_detector / 2)
        field = params.field_size or abs(high - low)[:2] * (
            to_detector / to_axis if params.beam == "cone" else 1
        )
        return {
            "isocentre": tuple(isocentre.tolist()),
            "source_to_axis": float(to_axis),
            "source_to_detector": to_detector,
            "field_size": tuple(map(float, field)),
            "pixel_pitch": float(f"{np.divide(field, params.size).max():.3g}"),
        }


def _unset(params: DrrParams, values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if getattr(params, name) is None}


def _control_point(beam: PlannedBeam, index: int) -> ControlPoint:
    if index >= len(beam.control_points):
        raise ParameterError(f"Beam {beam.title} has the control points 0 to {len(beam.control_points) - 1}.")
    point = beam.control_points[index]
    if point.tilted:
        raise ParameterError(
            f"Beam {beam.title} pitches or rolls the couch or the gantry, which is not supported."
        )
    if point.isocentre is None:
        note(
            f"Beam {beam.title} has no isocentre, so the volume's centre is taken. --isocentre gives another."
        )
    return point


def check_plan(plan: Plan, volume: Volume) -> None:
    """That it was made for this CT."""
    studies = plan.study, study_of(volume)
    frames = [one.frame for one in studies]
    if all(frames):
        if frames[0] != frames[1]:
            raise ParameterError(
                f"{plan.name} is a plan for another CT: its frame of reference is not the volume's."
            )
        return
    if len({one.details.get("PatientID") for one in studies} - {None}) > 1:
        raise ParameterError(f"{plan.name} is a plan for another CT: the patient IDs differ.")
    places = [beam.control_points[0].isocentre for beam in plan.beams]
    if (isocentres := [*filter(None, places)]) and not _holds(volume, isocentres):
        where = "{:.0f}, {:.0f}, {:.0f}".format(*isocentres[0])
        raise ParameterError(
            f"{plan.name} seems a plan for another CT: its isocentre, {where} mm, is outside the volume."
        )


def _holds(volume: Volume, points: list[tuple[float, ...]]) -> bool:
    """Any of them."""
    voxels = np.linalg.solve(volume.affine, np.transpose([(*one, 1) for one in points]))[2::-1].T
    return bool(((voxels >= -0.5) & (voxels <= np.array(volume.shape) - 0.5)).all(axis=1).any())
