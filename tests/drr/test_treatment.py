"""IEC 61217's angles, contours, plans, and the RT Image."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom.data import get_testdata_file

import skiagraph as sg
from oracles.therapy import square, write_ct, write_plan, write_structures
from skiagraph.cli import main
from skiagraph.drr import Projector, view

pytestmark = pytest.mark.emulated

CUBE = sg.Volume(np.zeros((2, 2, 2)), hounsfield=True)
SIDES = {"L": (1, 0, 0), "R": (-1, 0, 0), "P": (0, 1, 0), "A": (0, -1, 0), "H": (0, 0, 1), "F": (0, 0, -1)}
ALONG_Y = {"beam": "parallel", "size": (32, 8), "pixel_pitch": 2}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_ct("ct", "FFP")
    write_plan("plan.dcm", "FFP")


def drr(line):
    return main(["drr", "--size", "64x64", *line.split()])


@pytest.mark.parametrize(
    ("position", "gantry", "couch", "source", "right", "top"),
    [
        ("HFS", 0, 0, "A", "L", "H"),
        ("HFS", 90, 0, "L", "P", "H"),
        ("HFS", 0, 90, "A", "F", "L"),
        ("HFS", 90, 270, "H", "P", "R"),  # the vertex field
        ("HFP", 90, 0, "R", "A", "H"),
        ("FFS", 90, 0, "R", "P", "F"),
        ("FFP", 0, 0, "P", "L", "F"),
        ("HFDL", 0, 0, "R", "A", "H"),
        ("HFDR", 90, 0, "P", "R", "H"),
        ("FFDL", 90, 0, "P", "L", "F"),
        ("FFDR", 0, 0, "L", "A", "F"),
    ],
)
def test_the_rooms_angles_respect_the_patients_position(position, gantry, couch, source, right, top):
    geometry = view(CUBE, patient_position=position, gantry_angle=gantry, couch_angle=couch)
    found = (
        (np.array(geometry.source) - 0.5) / 1000,
        geometry.u_increasing_column,
        np.negative(geometry.v_increasing_row),
    )
    np.testing.assert_allclose(found, [SIDES[side] for side in (source, right, top)], atol=1e-9)


def test_an_rt_image_has_the_cts_position_and_joins_its_study_only_when_asked():
    assert drr("ct -o alone.dcm") == drr("ct -o joined.dcm --join-study") == 0
    alone, joined, ct = map(pydicom.dcmread, ("alone.dcm", "joined.dcm", "ct/0.dcm"))
    assert (alone.PatientPosition, alone.GantryAngle, alone.XRayImageReceptorAngle) == ("FFP", 180, 180)
    for keyword in ("PatientName", "PatientID", "StudyInstanceUID", "FrameOfReferenceUID"):
        assert joined[keyword].value == ct[keyword].value != alone[keyword].value
    assert b"ZEBRA" not in Path("alone.dcm").read_bytes()


def test_a_volume_without_a_study_says_what_is_assumed_and_cannot_join(capsys):
    sg.save_volume(CUBE, "cube.nrrd")
    assert drr("cube.nrrd -o a.dcm") == 0 and "HFS is taken" in capsys.readouterr().err
    assert drr("cube.nrrd -o a.dcm --join-study") == 2 and "none to join" in capsys.readouterr().err


def test_a_plan_places_the_beam_and_its_field():
    assert drr("ct -o a.dcm --plan plan.dcm --plan-beam ARC --control-point 1 --join-study") == 0
    image = pydicom.dcmread("a.dcm")
    angles = image.GantryAngle, image.PatientSupportAngle, image.BeamLimitingDeviceAngle
    assert (*angles, image.XRayImageReceptorAngle, image.RadiationMachineSAD) == pytest.approx(
        (40, 10, 90, 0, 800)
    )
    assert image.IsocenterPosition == pytest.approx([30, 28, 6]) and image.ReferencedBeamNumber == 7
    devices = image.ExposureSequence[0].BeamLimitingDeviceSequence
    assert [one.LeafJawPositions for one in devices] == [[-20, 30], [-15, 10], [-30, -5, 0, 5, 20, 0]]
    by_hand = {"gantry_angle": 40, "couch_angle": 10, "isocentre": (30, 28, 6), "source_to_axis": 800}
    ct = sg.load_volume("ct")
    assert view(ct, plan="plan.dcm", plan_beam=7, control_point=1) == view(ct, **by_hand)


def test_the_field_is_drawn_where_the_jaws_and_leaves_are():
    """With the collimator at 90°, its X points up the picture and its Y to the left. A pixel is 1/4 mm."""
    line = "ct --plan plan.dcm --plan-beam 7 --size 400x400 --pixel-pitch 0.375 --view --view-size 400x400"
    assert main(["drr", *line.split(), "-o", "a.png"]) == 0
    with Image.open("a.png") as picture:
        red, green, blue, _ = np.array(picture).astype(int).transpose(2, 0, 1)
    yellow = (green - blue > 60) & (red - green < 45)

    def drawn(x, y):
        return yellow[199 - 4 * x : 202 - 4 * x, 199 - 4 * y : 202 - 4 * y].any()

    assert all(
        drawn(*point) for point in [(30, -12), (25, -15), (25, 10), (5, -12), (20, 3), (-5, -3), (12, -5)]
    )
    assert not any(drawn(*point) for point in [(-30, -12), (20, -12), (12, 8), (25, 15)])


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="dicom3tools is not installed")
@pytest.mark.parametrize(
    "options",
    [
        "",
        "--join-study --plan plan.dcm --plan-beam 7",
        "--preset chest-pa --mas 1",
        "--tilt 20 --roll 5 --beam parallel",
    ],
)
def test_dciodvfy_finds_no_error(options):
    assert drr(f"ct -o a.dcm {options}") == 0
    told = subprocess.run(["dciodvfy", "a.dcm"], capture_output=True, text=True).stderr
    assert "RTImage" in told and "Error" not in told, told


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--plan other.dcm", "another CT: its frame of reference"),
        (f"--plan {get_testdata_file('rtplan.dcm')}", "another CT: the patient IDs differ"),
        (f"--plan {get_testdata_file('rtplan_truncated.dcm')}", "rtplan_truncated.dcm"),
        ("--plan ct/0.dcm", "modality CT"),
        ("--plan plan.dcm --plan-beam 3", "It has 1 AP, 7 Arc"),
        ("--plan plan.dcm --control-point 5", "control points 0 to 1"),
        ("--plan plan.dcm --angle 5", "--angle has no effect"),
        ("--plan-beam 1", "none was given"),
        ("--labels far.dcm", "contours of far.dcm lie outside the volume"),
        ("--labels foreign.dcm", "drawn on another CT"),
    ],
    ids=lambda text: text[-20:],
)
def test_a_wrong_plan_or_structure_set_is_refused_with_its_cause(capsys, options, cause):
    write_plan("other.dcm", "FFP", frame="1.2.99")
    write_structures("far.dcm", {"PTV": [square(21, 41, 500)]})
    write_structures("foreign.dcm", {"PTV": [square(21, 41, 4)]}, frame="1.2.99")
    assert drr(f"ct -o a.png {options}") == 2
    assert cause in capsys.readouterr().err


def test_pydicoms_plan_needs_a_volume_that_holds_its_isocentre():
    plan, affine = sg.load_plan(get_testdata_file("rtplan.dcm")), np.eye(4)
    with pytest.raises(sg.SkiagraphError, match="236, 244, -725 mm, is outside"):
        view(CUBE, plan=plan)
    affine[:3, 3] = 235, 244, -725
    assert view(sg.Volume(CUBE.data, affine=affine), plan=plan).source == pytest.approx(
        (235.711, -755.865, -724.978), abs=1e-3
    )


def test_contours_are_filled_on_the_cts_grid_with_their_holes_and_overlaps(backend):
    ring = [square(*side, z) for z in (4, 6, 8) for side in ((11, 51), (21, 41))]
    write_structures("rs.dcm", {"Ring": ring, "PTV": [square(15, 31, z) for z in (2, 4)], "Point": []})
    with pytest.warns(sg.SkiagraphWarning, match="left out: Point"):
        labels = sg.load_volume("rs.dcm")
    with Projector(sg.load_volume("ct"), labels=labels, backend=backend) as projector:
        masks = projector.masks(**ALONG_Y)
    expected = np.zeros((2, 8, 32))
    expected[0, 2:5, 6:26], expected[0, 2:5, 11:21], expected[1, 1:3, 8:16] = 40, 20, 16
    np.testing.assert_allclose([masks["ring"], masks["PTV"]], expected[:, ::-1], atol=1e-4)
    volumes = [
        (labels.layers[one.layer] == one.label).sum() * np.prod(labels.spacing) for one in labels.segments
    ]
    assert volumes == pytest.approx([1200 * 6, 256 * 4])


def test_contours_on_every_other_slice_fill_those_between_and_say_when_they_leave_the_volume():
    write_structures("rs.dcm", {"Cord": [square(21, 41, z) for z in (8, 12, 16, 20, 24)]})
    with pytest.warns(sg.SkiagraphWarning, match="cut off there: Cord"):
        projector = Projector(sg.load_volume("ct"), labels=sg.load_volume("rs.dcm"), backend="cpu")
    assert projector.masks(**ALONG_Y)["Cord"][::-1, 15] == pytest.approx([0, 0, 0, 20, 20, 20, 20, 20])


def test_two_planes_far_apart_are_not_one_solid():
    write_structures("rs.dcm", {"Nodes": [square(21, 41, z) for z in (2, 12)]})
    masks = Projector(sg.load_volume("ct"), labels=sg.load_volume("rs.dcm"), backend="cpu").masks(**ALONG_Y)
    assert masks["Nodes"].sum() * 4 == pytest.approx(1600)


def test_wide_jaws_stay_in_view():
    geometry = view(sg.load_volume("ct"), plan="plan.dcm", jaws=(-100, 90, -20, 20))
    assert 0 < geometry.to_pixels([(130, 28, 6), (-70, 28, 6)])[:, 0].min() < 40


def test_the_shared_structure_set_is_a_square_on_three_slices(data):
    ct, labels = (sg.load_volume(data / "faults" / "volumes" / name) for name in ("ct_hfs", "rtstruct.dcm"))
    mask = Projector(ct, labels=labels, backend="cpu").masks(**ALONG_Y)["PTV"]
    assert (mask.max(), mask.sum() * 4) == pytest.approx((20, 20 * 20 * 6))
