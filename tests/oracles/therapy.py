"""A CT of 32 x 32 x 8 voxels of 2 mm, with plans and structure sets for it, written by pydicom alone."""

from pathlib import Path

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid

FRAME = "1.2.3.4"


def item(**fields):
    dataset = Dataset()
    dataset.update(fields)
    return dataset


def _save(path, kind, frame=FRAME, **fields):
    dataset = item(
        SpecificCharacterSet="ISO_IR 100",
        PatientName="Phantom^Zébra",
        PatientID="ZEBRA",
        StudyInstanceUID="1.2.3",
    )
    dataset.update(
        {"SOPClassUID": kind, "SOPInstanceUID": uid.generate_uid(), "FrameOfReferenceUID": frame, **fields}
    )
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    dataset.save_as(path, enforce_file_format=True)


def write_ct(folder, position):
    Path(folder).mkdir()
    pixels = item()
    pixels.file_meta = FileMetaDataset()
    pixels.set_pixel_data(np.pad(np.zeros((24, 24), np.int16), 4, constant_values=-1000), "MONOCHROME2", 16)
    fields = {
        one.keyword: one.value for one in pixels if one.keyword not in ("SOPInstanceUID", "NumberOfFrames")
    }
    fields |= {
        "Modality": "CT",
        "SeriesInstanceUID": "1.2.3.5",
        "PixelSpacing": [2, 2],
        "PatientPosition": position,
    }
    for n in range(8):
        place = {"ImagePositionPatient": [0, 0, 2 * n], "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}
        _save(Path(folder, f"{n}.dcm"), uid.CTImageStorage, **fields, **place)


def write_plan(path, position, frame=FRAME):
    """The arc's first two pairs of leaves are open, and the jaws cut into them."""
    settings = {"ASYMX": [-20, 30], "ASYMY": [-15, 10], "MLCX": [-30, -5, 0, 5, 20, 0]}

    def beam(number, name, kinds, **angles):
        devices = [item(RTBeamLimitingDeviceType=kind) for kind in kinds]
        for leaves in devices[2:]:
            leaves.LeafPositionBoundaries = [-25, -5, 5, 25]
        positions = [item(RTBeamLimitingDeviceType=kind, LeafJawPositions=settings[kind]) for kind in kinds]
        first = item(IsocenterPosition=[30, 28, 6], BeamLimitingDevicePositionSequence=positions, **angles)
        return item(
            BeamNumber=number,
            BeamName=name,
            SourceAxisDistance=800,
            BeamLimitingDeviceSequence=devices,
            NumberOfControlPoints=2,
            ControlPointSequence=[first, item(GantryAngle=40)],
        )

    beams = [
        beam(1, "AP", [*settings][:2], GantryAngle=180),
        beam(7, "Arc", settings, GantryAngle=20, PatientSupportAngle=10, BeamLimitingDeviceAngle=90),
    ]
    setups = [item(PatientSetupNumber=1, PatientPosition=position)]
    _save(path, uid.RTPlanStorage, frame, Modality="RTPLAN", BeamSequence=beams, PatientSetupSequence=setups)


def square(low, high, z):
    return [low, low, z, high, low, z, high, high, z, low, high, z]


def write_structures(path, structures, frame=FRAME):
    numbered = [*enumerate(structures.items())]
    names = [
        item(ROINumber=n, ROIName=name, ReferencedFrameOfReferenceUID=frame) for n, (name, _) in numbered
    ]
    contours = [
        item(
            ReferencedROINumber=n,
            ContourSequence=[item(ContourGeometricType="CLOSED_PLANAR", ContourData=one) for one in own],
        )
        for n, (_, own) in numbered
    ]
    _save(
        path,
        uid.RTStructureSetStorage,
        None,
        Modality="RTSTRUCT",
        StructureSetROISequence=names,
        ROIContourSequence=contours,
    )


def write_xray(path, pixels, **fields):
    """With 1200 mm to the detector and 800 to the patient, unless the fields say otherwise."""
    image = item()
    image.file_meta = FileMetaDataset()
    image.set_pixel_data(np.asarray(pixels, np.uint16), "MONOCHROME2", 16)
    usual = {one.keyword: one.value for one in image if one.keyword != "SOPInstanceUID"}
    usual |= {
        "DistanceSourceToDetector": 1200,
        "DistanceSourceToPatient": 800,
        "ImagerPixelSpacing": [1.5, 1.25],
    }
    _save(path, uid.XRayAngiographicImageStorage, **{"Modality": "XA", **usual, **fields})
