"""DICOM RT Plans, as far as they place beams."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from skiagraph.core.errors import FileError, ParameterError
from skiagraph.core.files import PathLike, reading
from skiagraph.core.inputs import report_input
from skiagraph.core.paths import as_paths
from skiagraph.drr.treatment.room import Limiter
from skiagraph.volume.model import Study

_TILTS = "GantryPitchAngle", "TableTopPitchAngle", "TableTopRollAngle"
_ANGLES = "GantryAngle", "PatientSupportAngle", "TableTopEccentricAngle", "BeamLimitingDeviceAngle", *_TILTS


@dataclass(frozen=True)
class ControlPoint:
    gantry: float
    couch: float
    collimator: float
    isocentre: tuple[float, ...] | None
    limiters: tuple[Limiter, ...]
    tilted: bool
    """The couch or the gantry is pitched or rolled."""


@dataclass(frozen=True)
class PlannedBeam:
    number: int
    name: str
    position: str
    source_to_axis: float | None
    control_points: tuple[ControlPoint, ...]

    @property
    def title(self) -> str:
        return f"{self.number} {self.name}".rstrip()


@dataclass(frozen=True)
class Plan:
    """What `load_plan` gives. Each of its `beams` has a `number`, a `name` and `control_points`."""

    name: str
    uid: str
    study: Study
    beams: tuple[PlannedBeam, ...]

    def beam(self, wanted: str | None) -> PlannedBeam:
        """By number, or by name in any case."""
        by_number = (one for one in self.beams if wanted in (None, str(one.number)))
        by_name = (one for one in self.beams if one.name.casefold() == str(wanted).casefold())
        if found := next(by_number, None) or next(by_name, None):
            return found
        listed = ", ".join(one.title for one in self.beams)
        raise ParameterError(f"{self.name} has no beam {wanted!r}. It has {listed}.")


def load_plan(path: PathLike | Sequence[PathLike]) -> Plan:
    """Read the external beams of a DICOM RT Plan, for the option `plan` of a radiograph."""
    from skiagraph.volume.formats.dicom.images import read_dataset, study_in

    file: Path = as_paths(path)[0]
    report_input(file)
    with reading(file, "an RT Plan"):
        dataset = read_dataset(file, pixels=False)
        if (modality := dataset.get("Modality")) != "RTPLAN":
            raise ValueError(f"it is DICOM of the modality {modality}" if modality else "it is not DICOM")
        if not dataset.get("BeamSequence"):
            raise FileError(f"{file.name} has no photon or electron beams.")
        setups = dataset.get("PatientSetupSequence", [])
        positions = {one.get("PatientSetupNumber"): one.get("PatientPosition") for one in setups}
        beams = [
            PlannedBeam(
                int(beam.BeamNumber),
                str(beam.get("BeamName") or ""),
                positions.get(beam.get("ReferencedPatientSetupNumber"), next(iter(positions.values()), ""))
                or "",
                float(beam.get("SourceAxisDistance") or 0) or None,
                tuple(_control_points(beam)),
            )
            for beam in dataset.BeamSequence
        ]
        return Plan(file.name, str(dataset.get("SOPInstanceUID", "")), study_in(dataset), tuple(beams))


def _control_points(beam: Any) -> Iterator[ControlPoint]:
    """Each gives only what has changed since the one before."""
    points, declared = beam.get("ControlPointSequence", []), int(beam.get("NumberOfControlPoints") or 1)
    if len(points) < declared:
        raise ValueError(
            f"beam {beam.BeamNumber} has {len(points)} of its {declared} control points; is it cut off?"
        )
    if points[0].get("GantryAngle") is None:
        raise ValueError(f"beam {beam.BeamNumber} has no gantry angle")
    devices = beam.get("BeamLimitingDeviceSequence", [])
    boundaries = {one.RTBeamLimitingDeviceType: one.get("LeafPositionBoundaries") or () for one in devices}
    angles, isocentre, limiters = dict.fromkeys(_ANGLES, 0.0), None, {}
    for point in points:
        angles |= {name: float(point.get(name)) for name in _ANGLES if point.get(name) is not None}
        isocentre = tuple(map(float, point.get("IsocenterPosition") or ())) or isocentre
        for one in point.get("BeamLimitingDevicePositionSequence", []):
            kind = str(one.RTBeamLimitingDeviceType)
            positions, edges = (
                tuple(map(float, one.LeafJawPositions)),
                tuple(map(float, boundaries.get(kind, ()))),
            )
            if len(positions) != 2 * max(len(edges) - 1, 1):
                raise ValueError(f"the {kind} of beam {beam.BeamNumber} has the wrong number of positions")
            limiters[kind] = Limiter(kind, positions, edges if kind.startswith("MLC") else ())
        if len(isocentre or "xyz") != 3 or not np.isfinite([*angles.values(), *(isocentre or ())]).all():
            raise ValueError(f"an angle or the isocentre of beam {beam.BeamNumber} is not a number")
        gantry, couch, eccentric, collimator, *tilts = angles.values()
        tilted = any(tilt % 360 for tilt in tilts)
        yield ControlPoint(gantry, couch + eccentric, collimator, isocentre, tuple(limiters.values()), tilted)
