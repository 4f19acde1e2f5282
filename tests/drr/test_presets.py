import json

import numpy as np
import pytest
import tifffile
from PIL import Image

import skiagraph as sg
from skiagraph.cli import main
from skiagraph.drr import project, view
from skiagraph.drr.engine import ENGINE
from skiagraph.drr.params import DrrParams
from skiagraph.drr.presets import PRESETS

pytestmark = pytest.mark.emulated

SMALL = {"size": (96, 96)}
HEART, LUNGS_Z = np.array([45, -30, 150]), 170


def torso(couch=True):
    """600 mm long in voxels of 4 mm, with lungs in its upper half, and on a couch's shell that it touches."""
    z, y, x = np.ogrid[-300:300:4, -160:160:4, -200:200:4]
    hu = np.where((x / 160) ** 2 + (y / 110) ** 2 + 0 * z < 1, 0, -1000).astype(np.int16)
    hu[((abs(x) - 75) / 65) ** 2 + (y / 80) ** 2 + ((z - LUNGS_Z) / 110) ** 2 < 1] = -850
    hu[(x - HEART[0]) ** 2 + (y - HEART[1]) ** 2 + (z - HEART[2]) ** 2 < 40**2] = 50
    hu[:, [68, 76], 4:-4] = 400 if couch else -1000
    hu[:, 68:77, [4, -5]] = 400 if couch else -1000
    affine = np.diag([4.0, 4, 4, 1])
    affine[:3, 3] = -200, -160, -300
    return sg.Volume(hu, affine=affine, hounsfield=True)


TORSO = torso()


def test_a_chest_is_collimated_to_the_lungs_and_hung_with_the_heart_on_the_right():
    geometry = view(TORSO, preset="chest-pa")
    assert np.subtract(geometry.source, geometry.detector_centre) == pytest.approx((0, 1800, 0))
    assert geometry.detector_centre[1] == pytest.approx(-140, abs=8)
    corners = geometry.to_pixels([(-140, 0, LUNGS_Z + 110), (140, 0, LUNGS_Z - 110)])
    assert (corners > 0).all() and (corners < 1023).all() and np.ptp(corners[:, 0]) > 820
    assert geometry.to_pixels(HEART)[0] > 600


@pytest.mark.parametrize("angle", [0, 30, 170, 200])
def test_the_hanging_follows_the_angle_but_a_beams_eye_view_is_never_mirrored(angle):
    assert view(TORSO, preset="chest-pa", angle=angle).u_increasing_column[0] > 0.8
    in_room = {"gantry_angle": angle, "patient_position": "HFS"}
    assert (
        view(TORSO, preset="chest-pa", **in_room).u_increasing_column
        == view(TORSO, **in_room).u_increasing_column
    )


def test_the_field_takes_in_the_lungs_thin_bases():
    voxels = TORSO.data.copy()
    voxels[80:110, 50:53, 65:75] = -850
    assert (
        view(sg.Volume(voxels, affine=TORSO.affine, hounsfield=True), preset="chest-pa").to_pixels(
            [80, 44, 20]
        )[1]
        < 1023
    )


def test_a_lateral_has_the_left_side_at_the_detector_and_faces_left():
    geometry = view(TORSO, preset="chest-lateral")
    assert geometry.detector_centre[0] == pytest.approx(190, abs=8)
    assert geometry.to_pixels(HEART)[0] < 480


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_fills_its_frame_with_shades_of_grey(backend, name):
    picture = project(TORSO, preset=name, processed=True, marker=False, backend=backend, **SMALL)
    lit = picture > 0.03
    assert max(lit.any(axis=0).mean(), lit.any(axis=1).mean()) > 0.85
    assert ((picture[lit] > 0.1) & (picture[lit] < 0.95)).mean() > 0.7 and picture.max() <= 1


@pytest.mark.cuda
def test_both_back_ends_make_the_same_radiograph():
    cpu, cuda = (
        project(TORSO, preset="chest-pa", processed=True, size=(131, 90), backend=b) for b in ("cpu", "cuda")
    )
    np.testing.assert_allclose(cuda, cpu, atol=0.004)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_the_couch_goes_and_the_lungs_stay(backend, order):
    columns = [*(2 - np.array(order))[::-1], 3]
    turned = sg.Volume(TORSO.data.transpose(order), affine=TORSO.affine[:, columns], hounsfield=True)
    options = {"angle": 30, "backend": backend, **SMALL}
    alone = project(torso(couch=False), **options)
    assert abs(project(turned, **options) - alone).mean() > 0.05
    difference = project(turned, remove_couch=True, **options) - alone
    assert difference.min() > -1e-3 and difference.mean() < 0.02


def test_a_dry_skull_keeps_its_bone_and_loses_its_holder(data):
    skull = sg.load_volume(data / "volumes" / "ct" / "head_phantom.mha")
    options = {
        "projection": "maximum",
        "tilt": 90,
        "beam": "parallel",
        "size": (170, 170),
        "pixel_pitch": 1.3535,
    }
    before, after = (project(skull, remove_couch=on, backend="cpu", **options) > 300 for on in (False, True))
    assert before[:, :15].any() and not after[:, :15].any() and not after[:, -15:].any()
    assert after[20:130, 32:138].sum() > 0.995 * before[20:130, 32:138].sum()


@pytest.mark.parametrize(
    ("options", "letter", "at_right"),
    [
        ({}, "L", True),
        ({"angle": 180}, "L", False),
        ({"angle": 90}, "R", False),
        ({"angle": 270, "mirrored": True}, "L", False),
    ],
)
def test_the_marker_names_the_side(backend, options, letter, at_right):
    options = options | {"processed": True, "size": (560, 560), "backend": backend}
    air = sg.Volume(np.zeros((2, 2, 2)))
    rows, columns = np.nonzero(project(air, **options) - project(air, marker=False, **options) > 0.3)
    assert rows.max() < 50 and (columns.min() > 500 if at_right else columns.max() < 60)
    upper_right = (rows < rows.min() + 10) & (columns > columns.min() + 6)
    assert upper_right.any() == (letter == "R")


def test_processing_raises_faint_detail_and_evens_out_thickness(backend):
    def contrasts(**options):
        picture = project(volume, processed=True, marker=False, backend=backend, **view, **options)
        return picture[64, 32] - picture[64, 26], picture[30, 110] - picture[30, 18]

    mm = np.full((128, 1, 128), 100.0)
    mm[..., 64:], mm[62:66, :, 31:34] = 200, 102
    volume, view = sg.Volume(mm), {"beam": "parallel", "size": (128, 128), "pixel_pitch": 1}
    (faint, step), (raised, evened) = contrasts(detail=0, equalisation=0), contrasts()
    assert raised > 2 * faint > 0 and 0 < evened < 0.85 * step


def test_files_of_floats_are_never_processed_and_pictures_are(tmp_path):
    sg.save_volume(TORSO, tmp_path / "ct.nrrd")
    for name in ("a.npy", "a.float.tif", "a.png"):
        line = f"{tmp_path}/ct.nrrd --preset chest-pa --size 96x96 --backend cpu -o {tmp_path}/{name}"
        assert main(["drr", *line.split()]) == 0
    numbers = project(TORSO, preset="chest-pa", backend="cpu", **SMALL)
    assert numbers.max() > 3
    np.testing.assert_array_equal(
        [np.load(tmp_path / "a.npy"), tifffile.imread(tmp_path / "a.float.tif")], [numbers] * 2
    )
    with Image.open(tmp_path / "a.png") as png:
        shown = project(TORSO, preset="chest-pa", processed=True, backend="cpu", **SMALL)
        np.testing.assert_allclose(np.array(png) / 65535, shown, atol=1e-4)
        assert json.loads(png.text["skiagraph-radiograph"])["quantity"] == "processed brightness"


def test_options_overrule_a_preset_and_another_preset_undoes_them():
    params = DrrParams.create(preset="chest-pa", angle=0, energy=70, scatter=False)
    assert (params.angle, params.kvp, params.scatter, params.source_to_detector) == (0, None, False, 1800)
    for one in (params, params.replace(mirrored=True)):
        assert DrrParams.create(**one.changed()) == one
    assert DrrParams(preset="skull").changed() == {"preset": "skull"}
    assert params.replace(tilt=5, energy=None).replace(preset="skull") == DrrParams(preset="skull")
    assert params.replace(energy=None).replace(preset=None) == DrrParams()


def test_an_examination_goes_on_to_the_next_ct_but_not_to_other_data():
    params = DrrParams(preset="pelvis")
    assert ENGINE.adapt(params, TORSO) == params
    assert ENGINE.adapt(params, sg.Volume(np.ones((2, 2, 2)))) == DrrParams()
