"""Where DICOM says that an X-ray was taken from."""

from collections.abc import Callable
from typing import Any, get_args

import numpy as np

from skiagraph.drr.gantry import beam_axes
from skiagraph.drr.treatment.room import PatientPosition, Setup
from skiagraph.volume.formats.dicom.images import numbers_of
from skiagraph.xray.geometry import Geometry

_VIEWS = {"AP": 0, "PA": 180, "LL": 270, "RL": 90}  # a lateral is named after the side at the detector
_SIDES = dict(zip("LPHRAF", [*np.eye(3), *-np.eye(3)], strict=True))
_TO_DETECTOR_MM = 150  # from the patient's middle, where the file does not say; the search finds the rest
_GROUPS = (
    "XRayGeometrySequence",
    "PositionerPositionSequence",
    "FramePixelDataPropertiesSequence",
    "PatientOrientationInFrameSequence",
)


def placer_of(dataset: Any) -> Callable[[np.ndarray], Geometry] | str:
    """A function of the CT's centre, or else what is missing."""
    groups = [
        *dataset.get("PerFrameFunctionalGroupsSequence", [])[:1],
        *dataset.get("SharedFunctionalGroupsSequence", []),
    ]
    places = [*(group[name][0] for group in groups for name in _GROUPS if group.get(name)), dataset]

    def first(*names: str) -> list[float]:
        return next((found for name in names if (found := numbers_of(places, name, None))), [])

    to_detector = first("DistanceSourceToDetector", "RTImageSID")
    pitch = first("ImagerPixelSpacing", "ImagePlanePixelSpacing")[::-1]
    if not (to_detector and to_detector[0] > 0):
        return "the file gives no distance from the source to the detector"
    if not (len(pitch) == 2 and min(pitch) > 0):
        return "the file gives no size of the detector's pixels"
    if dataset.get("PositionerMotion") == "DYNAMIC":
        return "its positioner moves from frame to frame"
    enlarged = [to_detector[0] / one for one in first("EstimatedRadiographicMagnificationFactor") if one > 1]
    given = first("DistanceSourceToIsocenter", "DistanceSourceToPatient", "RadiationMachineSAD") + enlarged
    to_axis = next(
        (one for one in given if 0 < one < to_detector[0]),
        max(to_detector[0] - _TO_DETECTOR_MM, to_detector[0] / 2),
    )
    offset, isocentre = np.zeros(2), first("IsocenterPosition")
    if dataset.get("Modality") == "RTIMAGE" and first("GantryAngle"):
        axes = _in_room(dataset, first)
        if len(corner := first("RTImagePosition")) == 2:
            offset = (
                np.multiply(corner, (1, -1)) + np.multiply(pitch, (dataset.Columns - 1, dataset.Rows - 1)) / 2
            )
        shift = np.array([*first("XRayImageReceptorTranslation"), 0, 0][:2]) * (1, -1) @ axes[:2]
        turn = np.radians([*first("XRayImageReceptorAngle"), 0][0])
        axes[:2] = [(np.cos(turn), -np.sin(turn)), (np.sin(turn), np.cos(turn))] @ axes[:2]
        shift = shift + offset @ axes[:2]
    elif (view := str(dataset.get("ViewPosition") or "")) in _VIEWS or first("PositionerPrimaryAngle"):
        primary, secondary = ([*first(f"Positioner{name}Angle"), 0][0] for name in ("Primary", "Secondary"))
        upright = (
            view in _VIEWS
            and dataset.get("PositionerType") != "CARM"
            and dataset.get("Modality") not in ("XA", "RF")
        )
        angle = _VIEWS[view] if upright or not first("PositionerPrimaryAngle") else 180 + primary
        axes, shift = beam_axes(angle, 0 if upright else -secondary, 0), np.zeros(3)
        axes[0] *= 1 if upright and view in ("AP", "RL") else -1  # the others are seen from the detector
        axes[:2] = _as_stored(
            axes[:2], next((one.PatientOrientation for one in places if one.get("PatientOrientation")), ())
        )
    else:
        return "the file gives neither the positioner's angles nor a view position"

    def placer(centre: np.ndarray) -> Geometry:
        source = (np.array(isocentre) if len(isocentre) == 3 else centre) - to_axis * axes[2]
        return Geometry.create(
            source=source.tolist(),
            detector_centre=(source + to_detector[0] * axes[2] + shift).tolist(),
            u_increasing_column=axes[0].tolist(),
            v_increasing_row=axes[1].tolist(),
            rows=dataset.Rows,
            columns=dataset.Columns,
            pixel_size_mm=pitch,
        )

    return placer


def _in_room(dataset: Any, first: Callable[..., list[float]]) -> np.ndarray:
    position = dataset.get("PatientPosition")
    couch = sum([*first("PatientSupportAngle"), *first("TableTopEccentricAngle")])
    return Setup(
        position if position in get_args(PatientPosition) else "HFS", first("GantryAngle")[0], couch
    ).gantry_axes()


def _as_stored(axes: np.ndarray, orientation: Any) -> np.ndarray:
    """Flipped or turned, so that rows and columns run towards the patient's sides that the file names."""
    if isinstance(orientation, str) or len(orientation) != 2:
        return axes
    named = np.array(
        [
            sum((_SIDES.get(letter, 0) / 2**n for n, letter in enumerate(one)), np.zeros(3))
            for one in orientation
        ]
    )
    ways = [axes[::order] * [[right], [down]] for order in (1, -1) for right in (1, -1) for down in (1, -1)]
    return max(ways, key=lambda way: (way * named).sum())
