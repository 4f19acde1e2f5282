import json
from functools import cache
from pathlib import Path

import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image
from scipy.spatial.transform import Rotation

import skiagraph as sg
from oracles.therapy import write_xray
from skiagraph.cli import main
from skiagraph.core.errors import collecting_notes
from skiagraph.drr import Projector
from skiagraph.drr.registration import aligning, search
from skiagraph.drr.registration.comparing import with_histogram
from skiagraph.volume.phantom import head_phantom

HEAD = sg.Volume(head_phantom().data[::2, ::2, ::2], 2, hounsfield=True)
CENTRE = np.array(HEAD.shape[::-1]) - 1.0
GEOMETRIES = [sg.drr.view(HEAD, angle=angle, size=(256, 224)) for angle in (0, 90)]
UNLIKE = {"method": "siddon", "kvp": 70, "scatter": True, "grid_ratio": 8, "photons": 3e4, "seed": 1}


def moved(turn, shift, centre=CENTRE):
    transform = np.eye(4)
    transform[:3, :3] = Rotation.from_rotvec(turn, degrees=True).as_matrix()
    transform[:3, 3] = centre - transform[:3, :3] @ centre + shift
    return transform


def error(one, other, centre=CENTRE):
    points = np.column_stack([centre + 50 * (np.indices((3, 3, 3)).reshape(3, -1).T - 1), np.ones(27)])
    return np.linalg.norm(points @ (one - other).T, axis=1).mean()


TRUTH = moved((20, -25, 15), (30, -25, 28))


def xrays(truth=TRUTH, geometries=GEOMETRIES, **options):
    """The moved CT is a volume of its own, so no transform of the product's has a part in them."""
    there = sg.Volume(HEAD.data, affine=truth @ HEAD.affine, hounsfield=True)
    return [sg.drr.project(there, geometry=one, backend="cpu", **UNLIKE | options) for one in geometries]


@cache
def true_xrays():
    pictures = xrays()
    for picture in pictures:
        picture.flags.writeable = False  # tests share them
    return pictures


@pytest.fixture
def projector(backend):
    with Projector(HEAD, backend=backend) as projector:
        yield projector


@pytest.mark.parametrize(("views", "mm"), [(1, 1), (2, 0.2)])
@pytest.mark.parametrize("look", ["raw", "logged", "inverted", "processed"])
def test_a_ct_is_aligned_from_far_away_however_the_picture_looks(projector, look, views, mm):
    geometries = [sg.drr.view(HEAD, angle=angle, size=(512, 448)) for angle in (0, 90)[:views]]
    pictures = xrays(
        geometries=geometries,
        quantity="intensity" if look in ("raw", "inverted") else "integral",
        processed=look == "processed",
    )
    pictures = [
        np.rint(4000 * (1.5 - one)).astype(np.uint16) if look == "inverted" else one for one in pictures
    ]
    fit = projector.register(pictures, geometries)
    assert error(TRUTH, np.eye(4)) > 55 and fit.good and error(fit.transform, TRUTH) < mm


@pytest.mark.emulated
@pytest.mark.cuda
def test_a_near_start_is_aligned_on_the_gpu(monkeypatch):
    monkeypatch.setattr(search, "ROUNDS", (search.Round(32, 8, 2, 3), search.Round(64, 4, 1, 5, 0.9)))
    fit = sg.drr.register(
        HEAD, true_xrays(), GEOMETRIES, TRUTH @ moved((2, 0, -2), (3, 2, 0)), backend="cuda"
    )
    assert fit.good and error(fit.transform, TRUTH) < 1
    assert fit.score == pytest.approx(
        sg.drr.register(HEAD, true_xrays(), GEOMETRIES, TRUTH, backend="cpu").score, abs=0.01
    )


def test_a_region_leaves_out_what_would_mislead(projector):
    pictures, other = true_xrays(), xrays(moved((0, 0, 0), (0, 0, 0)))
    region = np.ones(pictures[0].shape, bool)
    region[90:] = False
    mixed = [np.where(region, one, wrong) for one, wrong in zip(pictures, other, strict=True)]
    assert error(projector.register(mixed, GEOMETRIES, regions=[region] * 2).transform, TRUTH) < 0.5
    assert error(projector.register(mixed, GEOMETRIES, regions=[~region] * 2).transform, np.eye(4)) < 0.5


def test_a_label_aligns_one_bone_that_has_moved_among_the_rest(backend):
    jaw = np.zeros(HEAD.shape, np.uint8)
    jaw[25:50, 5:50] = HEAD.data[25:50, 5:50] > 200
    middle = 2 * np.mean(np.nonzero(jaw), axis=1)[::-1]
    truth = TRUTH @ moved((9, 0, 3), (2, -3, -6), middle)
    parts = ((np.where(jaw, -1000, HEAD.data), TRUTH), (np.where(jaw, HEAD.data, -1000), truth))
    volumes = [sg.Volume(hu, affine=pose @ HEAD.affine, hounsfield=True) for hu, pose in parts]
    pictures = [
        sum(sg.drr.project(one, geometry=view, method="march") for one in volumes) for view in GEOMETRIES
    ]
    fit = sg.drr.register(HEAD, pictures, GEOMETRIES, labels=jaw, backend=backend)
    assert fit.good and error(fit.transform, truth, middle) < 0.5 < 5 < error(TRUTH, truth, middle)


def test_frames_follow_a_patient_who_turns_farther_than_one_search_reaches(projector):
    truths = [moved((0, 0, turn), (turn / 5, 0, 0)) for turn in range(0, 121, 20)]
    frames = [xrays(truth) for truth in truths]
    frames[2] = [np.random.default_rng(0).random(one.shape) for one in frames[2]]
    with pytest.warns(sg.SkiagraphWarning, match="not aligned"):
        fits = [*projector.register_frames(frames, GEOMETRIES)]
    assert [fit.good for fit in fits] == [True, True, False, True, True, True, True]
    assert error(fits[2].transform, truths[1]) < 0.3 and error(fits[-1].transform, truths[-1]) < 0.3


@pytest.fixture
def real_head(backend, data):
    """Its projector, an X-ray from the front with its geometry, and its centre. The sample is symmetric."""
    head = sg.load_volume(data / "volumes/ct/head_phantom.mha")
    centre = (head.affine @ [*np.subtract(head.shape[::-1], 1) / 2, 1])[:3]
    view = sg.drr.view(head, size=(512, 512), source_to_axis=1000, source_to_detector=1500)
    with Projector(head, backend=backend) as projector:
        yield projector, projector.project(geometry=view, **UNLIKE), view, centre


@pytest.mark.parametrize(
    ("turn", "shift"), [((0, 0, 180), (0, 0, 0)), ((0, 0, 82), (20, 0, 0)), ((0, 0, -95), (0, 10, 10))]
)
def test_a_head_that_starts_out_of_reach_is_not_left_askew_or_back_to_front(real_head, turn, shift):
    projector, xray, view, centre = real_head
    fit = projector.register(xray, view, moved(turn, shift, centre))
    assert fit.good and error(fit.transform, np.eye(4), centre) < 1


@pytest.mark.parametrize("angles", [[0], [0, 90], [45]])
def test_a_mirrored_x_ray_is_not_aligned_to(real_head, angles):
    projector = real_head[0]
    machine = {"angle": angles, "size": (512, 512), "source_to_axis": 1000, "source_to_detector": 1500}
    first, *others = projector.project_many(**machine, **UNLIKE)
    with pytest.warns(sg.SkiagraphWarning, match="with X-ray 1 mirrored"):
        fit = projector.register([first[:, ::-1], *others], projector.views(**machine))
    assert not fit.good and (fit.transform == np.eye(4)).all()


def test_a_search_that_does_not_come_to_rest_has_failed(projector, monkeypatch):
    monkeypatch.setattr(search, "ROUNDS", (search.Round(256, 4, 1, 3),))
    monkeypatch.setattr(aligning, "_SEARCHES", 1)
    with pytest.warns(sg.SkiagraphWarning, match="come to rest"):
        fit = projector.register(true_xrays(), GEOMETRIES, TRUTH @ moved((0, 0, 8), (0, 0, 0)), least_score=0)
    assert not fit.good


@pytest.mark.parametrize("fault", ["another body", "too far", "mirrored tiles", "parallel"])
def test_a_fit_that_has_failed_says_so_and_keeps_the_start(projector, fault):
    start, geometries = moved((1, 2, 3), (4, 5, 6)), GEOMETRIES
    if fault == "another body":
        ball = np.linalg.norm(np.indices((40, 40, 40)) - 19.5, axis=0)
        other = sg.Volume(
            np.where(ball < 19, 300 * np.sin(ball) + 900 * (ball > 17), -1000), 5, hounsfield=True
        )
        pictures = [sg.drr.project(other, geometry=one, **UNLIKE) for one in GEOMETRIES]
    elif fault == "parallel":
        geometries = [sg.drr.view(HEAD, beam="parallel", size=(200, 200))]
        pictures = [projector.project(geometry=geometries[0])]
    else:
        pictures = (
            xrays(moved((170, 0, 0), (0, 0, 0)))
            if fault == "too far"
            else [np.roll(one, 112, 0) for one in true_xrays()]
        )
    with pytest.warns(sg.SkiagraphWarning, match="another side" if fault == "parallel" else "another body"):
        fit = projector.register(pictures, geometries, start)
    assert not fit.good and (fit.transform == start).all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"xrays": np.full((224, 256), 7)}, "X-ray 1 is blank"),
        ({"xrays": np.full((224, 256), np.nan)}, "blank"),
        ({"regions": np.zeros((224, 256))}, "blank"),
        ({"geometries": None}, "has no geometry"),
        ({"geometries": GEOMETRIES}, "as many geometries as X-rays: 1, and not 2"),
        ({"xrays": np.eye(30)}, "30 x 30 pixels, and its geometry 256 x 224"),
        ({"regions": np.eye(3)}, "region of X-ray 1"),
        ({"start": np.diag([2, 1, 1, 1])}, "must be rigid"),
        ({"start": moved((0, 0, 0), (3000, 0, 0))}, "lies outside"),
        ({"kvp": 80}, "no option of a registration"),
    ],
    ids=lambda one: one if isinstance(one, str) else "",
)
def test_bad_input_is_refused_with_its_cause(arguments, cause):
    given = {"xrays": np.random.default_rng(0).random((224, 256)), "geometries": GEOMETRIES[0]} | arguments
    with pytest.raises(sg.SkiagraphError, match=cause):
        sg.drr.register(HEAD, backend="cpu", **given)


@pytest.mark.parametrize(
    ("fields", "beam", "right", "down"),
    [
        ({"PositionerPrimaryAngle": 0}, (0, -1, 0), (1, 0, 0), (0, 0, -1)),
        ({"PositionerPrimaryAngle": 90}, (1, 0, 0), (0, 1, 0), (0, 0, -1)),  # LAO: the detector at the left
        (
            {"PositionerPrimaryAngle": 0, "PositionerSecondaryAngle": 30},
            (0, -0.866, 0.5),
            (1, 0, 0),
            (0, -0.5, -0.866),
        ),
        ({"Modality": "DX", "ViewPosition": "AP"}, (0, 1, 0), (1, 0, 0), (0, 0, -1)),
        (
            {"Modality": "CR", "ViewPosition": "LL", "PatientOrientation": ["F", "A"]},
            (1, 0, 0),
            (0, 0, -1),
            (0, -1, 0),
        ),
        (
            {"Modality": "RTIMAGE", "GantryAngle": 90, "PatientPosition": "FFS"},
            (1, 0, 0),
            (0, 1, 0),
            (0, 0, 1),
        ),
    ],
)
def test_dicom_places_the_source_and_the_detector(tmp_path, fields, beam, right, down):
    write_xray(tmp_path / "x.dcm", np.eye(4, 6), **fields)
    geometry = sg.load_xray(tmp_path / "x.dcm").geometry(np.zeros(3))
    found = geometry.source, geometry.detector_centre, geometry.u_increasing_column, geometry.v_increasing_row
    np.testing.assert_allclose(
        found, [np.multiply(beam, -800), np.multiply(beam, 400), right, down], atol=0.03
    )
    assert (geometry.columns, geometry.pixel_size_mm) == (6, (1.25, 1.5))


def test_air_takes_the_mean_of_the_x_rays_noise():
    drawn, seen = np.repeat([0.0, 1], 500), np.concatenate([np.linspace(0, 0.2, 500), np.ones(500)])
    assert with_histogram(np.array([0.0, 1]), drawn, seen) == pytest.approx([0.1, 1], abs=0.005)


class TestCommand:
    @pytest.fixture(autouse=True)
    def files(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        sg.save_volume(HEAD, "ct.nrrd")
        for n, (picture, geometry) in enumerate(zip(true_xrays(), GEOMETRIES, strict=True)):
            Image.fromarray((picture * 8000 + 2000).astype(np.uint16)).save(f"{n}.png")
            geometry.save(f"{n}.json")

    def test_the_result_is_json_an_itk_transform_and_an_overlay(self):
        assert (
            main(
                ["register", "ct.nrrd", "0.png", "1.png", "--geometry", "0.json", "1.json", "-o", "pose.json"]
            )
            == 0
        )
        result = json.loads(Path("pose.json").read_bytes())
        assert result["good"] and result["score"] > 0.8 and error(np.array(result["transform"]), TRUTH) < 0.2
        numbers = np.array(Path("pose.tfm").read_text().split("Parameters:")[1].split()[:12], float)
        there = TRUTH @ [*CENTRE, 1]  # ITK's transform looks each point of the result up in the CT
        assert numbers[:9].reshape(3, 3) @ there[:3] + numbers[9:] == pytest.approx(CENTRE, abs=0.2)
        with Image.open("pose.png") as overlay:
            assert (
                overlay.width > 2 * overlay.height
                and 0.003 < (np.ptp(np.array(overlay)[..., :3], axis=2) > 100).mean() < 0.1
            )
        assert (
            main(["drr", "ct.nrrd", "--geometry", "1.json", "--transform", "pose.json", "-o", "again.npy"])
            == 0
        )
        assert np.corrcoef(np.load("again.npy").ravel(), true_xrays()[1].ravel())[0, 1] > 0.98

    @pytest.mark.parametrize(("name", "cause"), [("failed.json", "failed"), ("pose.tfm", "json file")])
    def test_only_a_good_fits_json_is_a_transform(self, name, cause, capsys):
        Path(name).write_text(json.dumps({"transform": np.eye(4).tolist(), "good": False}))
        assert main(["drr", "ct.nrrd", "--transform", name, "-o", "a.npy"]) == 2
        assert cause in capsys.readouterr().err.replace("failed.json", "")

    @pytest.mark.parametrize("name", ["a.png", "a.tif", "a.dcm", "foreign.dcm"])
    def test_our_own_files_and_rt_images_bring_their_geometry(self, name):
        line = "ct.nrrd --size 200x180 --gantry-angle 40 --couch-angle 20"
        line += " --detector-offset 12 -9 --isocentre 80 120 130"
        assert main(["drr", *line.split(), "--patient-position", "HFP", "-o", name]) == 0
        if name == "foreign.dcm":
            image = pydicom.dcmread(name)
            del image.ImageComments
            image.save_as(name)
        Path("start.json").write_text(json.dumps(moved((9, 0, 9), (9, 9, 0)).tolist()))
        assert main(["register", "ct.nrrd", name, "--start", "start.json", "-o", "pose.json"]) == 0
        assert error(np.array(json.loads(Path("pose.json").read_bytes())["transform"]), np.eye(4)) < 0.5

    def test_units_that_are_guessed_are_named(self, capsys):
        np.save("bare.npy", HEAD.data)
        assert (
            main(["register", "bare.npy", "0.png", "--spacing", "2", "--geometry", "0.json", "-o", "p.json"])
            == 0
        )
        assert "is taken for Hounsfield units" in capsys.readouterr().err

    def test_a_file_of_several_frames_is_a_sequence(self):
        truths = [TRUTH, TRUTH @ moved((3, 0, 0), (0, 0, 4))]
        tifffile.imwrite("film.tif", np.array([xrays(one)[0] for one in truths]), photometric="minisblack")
        assert main(["register", "ct.nrrd", "film.tif", "--geometry", "0.json", "-o", "poses.json"]) == 0
        found = [
            np.array(frame["transform"]) for frame in json.loads(Path("poses.json").read_bytes())["frames"]
        ]
        assert max(map(error, found, truths)) < 1 and Path("poses-0001.tfm").exists()

    def test_failures_end_with_a_message_and_spare_other_files(self, capsys):
        def told(line):
            assert main(["register", "ct.nrrd", *line.split()]) == 2
            return capsys.readouterr().err

        assert "0.png has no geometry" in told("0.png -o pose.json")
        assert "0.png" in told("0.png --geometry 1.json -o 0.json") and Image.open("0.png").close() is None
        assert "no registration made it" in told("0.png --geometry 0.json -o 1.json")
        with collecting_notes():
            assert main(["register", "ct.nrrd", "0.png", "--geometry", "0.json", "-o", "pose.json"]) == 0
        assert "not aligned" in told("0.png 0.png --geometry 0.json 1.json -o pose.json")
        result = json.loads(Path("pose.json").read_bytes())
        assert (result["good"], result["transform"], Path("pose.tfm").exists()) == (
            False,
            np.eye(4).tolist(),
            False,
        )
