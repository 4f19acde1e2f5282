"""A radiograph as a DICOM RT Image."""

import math
from datetime import datetime

import numpy as np
from pydicom.config import IGNORE
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import DataElement
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, RTImageStorage, RTPlanStorage, generate_uid
from pydicom.valuerep import format_number_as_ds

from skiagraph import __version__
from skiagraph.core.errors import note
from skiagraph.core.pictures import SOFTWARE
from skiagraph.drr.facts import Facts
from skiagraph.drr.gantry import beam_axes, edge_letters, pose_of
from skiagraph.drr.treatment.room import Limiter, PatientPosition, Setup, patient_axes
from skiagraph.volume.model import Study
from skiagraph.xray.geometry import pixel_grid

# The standard wants these present, and lets them be empty.
_UNKNOWN = [
    "PatientName", "PatientID", "PatientBirthDate", "PatientSex", "ReferringPhysicianName", "StudyID",
    "AccessionNumber", "SeriesNumber", "OperatorsName", "PositionReferenceIndicator", "RadiationMachineName",
    "PrimaryDosimeterUnit", "RadiationMachineSAD", "RTImageSID",
]  # fmt: skip


def rt_image(
    levels: np.ndarray,
    slope: float,
    intercept: float,
    facts: Facts,
    comment: str,
    position: PatientPosition,
    study: Study | None,
) -> Dataset:
    """With a `study`, it joins that."""
    image = Dataset()
    image.file_meta = FileMetaDataset()
    image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    for keyword in _UNKNOWN:
        setattr(image, keyword, None)
    for keyword in ("SOPInstanceUID", "StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID"):
        setattr(image, keyword, generate_uid(None))
    now = datetime.now()
    image.StudyDate = image.ContentDate = f"{now:%Y%m%d}"
    image.StudyTime = image.ContentTime = f"{now:%H%M%S}"
    image.SOPClassUID, image.Modality, image.InstanceNumber = RTImageStorage, "RTIMAGE", 1
    image.Manufacturer, image.SoftwareVersions = SOFTWARE, __version__
    image.ImageType, image.ConversionType = ["DERIVED", "SECONDARY", "DRR"], "WSD"
    image.RTImageLabel, image.RTImageDescription, image.ImageComments = "DRR", facts.quantity, comment
    image.set_pixel_data(levels, "MONOCHROME2", 16, generate_instance_uid=False)
    image.RescaleSlope, image.RescaleIntercept = _decimals(slope, intercept)
    image.WindowCenter, image.WindowWidth = _decimals(intercept + 32768 * slope, 65536 * slope)
    image.VOILUTFunction = "LINEAR_EXACT"  # the other has no window under 1 wide
    image.RescaleType = "HU" if facts.quantity.endswith("HU") else "US"
    _place(image, facts, facts.aim.setup or Setup(position))
    if facts.aim.setup and facts.aim.setup.limiters:
        exposure = Dataset()
        exposure.BeamLimitingDeviceSequence, exposure.NumberOfBlocks = (
            [*map(_device, facts.aim.setup.limiters)],
            0,
        )
        image.ExposureSequence = [exposure]
    if study:
        _join(image, study, facts)
    return image


def _device(limiter: Limiter) -> Dataset:
    device = Dataset()
    device.RTBeamLimitingDeviceType, device.NumberOfLeafJawPairs = limiter.kind, len(limiter.positions) // 2
    device.LeafJawPositions = _decimals(*limiter.positions)
    if limiter.boundaries:
        device.LeafPositionBoundaries = _decimals(*limiter.boundaries)
    return device


def _join(image: Dataset, study: Study, facts: Facts) -> None:
    image.SpecificCharacterSet = "ISO_IR 192"
    image.StudyDate = image.StudyTime = None
    image.FrameOfReferenceUID = study.frame
    for keyword, value in study.details.items():
        image.add(
            DataElement(keyword, dictionary_VR(keyword), value, validation_mode=IGNORE)
        )  # as the CT has it
    if facts.plan and facts.plan.uid and facts.aim.beam:
        plan = Dataset()
        plan.ReferencedSOPClassUID, plan.ReferencedSOPInstanceUID = RTPlanStorage, facts.plan.uid
        image.RTImageName = facts.aim.beam.name
        image.ReferencedRTPlanSequence, image.ReferencedBeamNumber = [plan], facts.aim.beam.number


def _place(image: Dataset, facts: Facts, setup: Setup) -> None:
    """In IEC 61217's terms, with the central ray at a right angle to the detector."""
    geometry = facts.geometry
    across, down, first = pixel_grid(geometry)
    u, v = across / geometry.pixel_size_mm[0], down / geometry.pixel_size_mm[1]
    to_detector = np.subtract(geometry.detector_centre, geometry.source)
    beam = np.cross(u, v)
    beam *= math.copysign(1 / np.linalg.norm(beam), beam @ to_detector)
    up = np.cross(u, beam)
    if facts.aim.setup:
        angle, tilt, (right, bottom, _) = setup.gantry, 0.0, setup.gantry_axes()
    else:  # the couch stays straight, and the gantry pitches
        as_if_supine = patient_axes("HFS") @ patient_axes(setup.position).T
        angle, tilt, _ = pose_of(as_if_supine @ u, as_if_supine @ beam)
        right, bottom, _ = beam_axes(angle, tilt, 0) @ as_if_supine
    roll = math.degrees(math.atan2(-u @ bottom, u @ right))
    to_axis, to_image = np.subtract(facts.isocentre, geometry.source) @ beam, to_detector @ beam
    isocentre = np.array(facts.isocentre) if geometry.parallel else geometry.source + to_axis * beam

    image.PatientPosition, image.PatientOrientation = setup.position, list(edge_letters(geometry)[2:])
    image.IsocenterPosition = _decimals(*isocentre)
    angles = _decimals(*(round(one, 9) % 360 for one in (angle, setup.couch, setup.collimator, roll)))
    image.GantryAngle, image.PatientSupportAngle, image.BeamLimitingDeviceAngle = angles[:3]
    image.XRayImageReceptorAngle, image.GantryPitchAngle = angles[3], -tilt
    image.RTImagePlane, image.RTImageOrientation = "NORMAL", _decimals(1, 0, 0, v @ u, v @ up, 0)
    image.ImagePlanePixelSpacing = _decimals(*geometry.pixel_size_mm[::-1])
    image.RTImagePosition = _decimals(*np.dot([u, up], first - isocentre))
    image.XRayImageReceptorTranslation = _decimals(0, 0, to_axis - to_image)
    if geometry.parallel:
        note("DICOM has no parallel beam, so the file's source distances are left empty.")
    else:
        image.RadiationMachineSAD, image.RTImageSID = _decimals(float(to_axis), float(to_image))


def _decimals(*numbers: float) -> list[str]:
    """DICOM allows 16 characters."""
    return [format_number_as_ds(float(f"{number:.12g}") + 0.0) for number in numbers]
