"""The copied text is run, and its result compared with what the window's own export gives."""

import datetime as dt
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import rasterio
from PIL import Image

import scenes
import skiagraph as sg
from oracles.therapy import square, write_ct, write_plan, write_structures
from skiagraph.cli import main
from skiagraph.core.render import MAIN, Box, Request, Viewport
from skiagraph.drr.formats.radiographs import save_radiograph
from skiagraph.drr.params import DrrParams
from skiagraph.filters import steps
from skiagraph.filters.notation import parse_step
from skiagraph.filters.params import FilterParams
from skiagraph.filters.running.dispatch import run
from skiagraph.flame.model import Motion
from skiagraph.flame.params import FlameParams
from skiagraph.jobs.copying import as_command, as_python
from skiagraph.jobs.copying.shells import command_line, needs_powershell
from skiagraph.jobs.exporter import View
from skiagraph.jobs.inputs import load_inputs
from skiagraph.jobs.job import load_source
from skiagraph.jobs.projects import SAMPLE, Source
from skiagraph.jobs.stills import as_shown, finished
from skiagraph.jobs.workspaces import engine
from skiagraph.terrain.export import layer_values
from skiagraph.terrain.params import TerrainParams
from skiagraph.terrain.scene import Scene
from skiagraph.workspaces.filters.copying import step_text

pytestmark = pytest.mark.filterwarnings("ignore::skiagraph.SkiagraphWarning")

AWKWARD = "-it's a ‘scan’ $HOME `id` %PATH% & (1); #ü{angle}" + ("" if os.name == "nt" else ' "\\*\n')
SHELLS = {"posix": shutil.which("sh"), "windows": shutil.which("pwsh")}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Holds the inputs. Commands run elsewhere, on the CPU, whose results are repeatable."""
    monkeypatch.setattr("skiagraph.device.context.why_no_cuda", lambda: "this test wants the CPU")
    for name in (AWKWARD, "elsewhere"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    return tmp_path / AWKWARD


def words_of(text, shell="posix"):
    """The arguments that a program gets when a real shell runs the text."""
    if not SHELLS[shell]:
        pytest.skip(f"there is no {shell} shell")
    stand_in = """skiagraph() { printf '%s\\0' "$@"; }\n"""
    if shell == "windows":
        stand_in = "function skiagraph { [Console]::Out.Write(($args -join [char]0) + [char]0) }\n"
    Path("line.ps1").write_text(stand_in + text, "utf-8")
    quiet = os.environ | {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    printed = subprocess.run([SHELLS[shell], "line.ps1"], capture_output=True, check=True, env=quiet).stdout
    return printed.decode().split("\0")[:-1]


def by_command(key, source, params, **options):
    words = words_of(as_command(key, source, params, load_source(key, source), shell="posix", **options))
    assert main(words) == 0
    return Path(words[-1])


def by_python(key, source, params, variable):
    names = {}
    exec(as_python(key, source, params, load_source(key, source)), names)
    return names[variable]


def source_of(path, **options):
    return Source(path.name, (path,), options)


def check_radiograph(source, params):
    with engine("drr").renderer(load_source("drr", source), "cpu", **load_inputs(params)) as renderer:
        frame = renderer.update(Request(params, {}))
        pixels = renderer.read(MAIN, frame.pictures[MAIN])
    assert pixels.std() > 0
    save_radiograph(Path("window.png"), pixels, frame.facts)
    assert by_command("drr", source, params).read_bytes() == Path("window.png").read_bytes()
    np.testing.assert_array_equal(by_python("drr", source, params, "radiograph"), pixels)


@pytest.mark.parametrize(
    "changes",
    [
        {"angle": -1e-5, "tilt": 12.5, "translation": (-1e-7, 2, -3), "isocentre": (10, 11, 12)},
        {"quantity": "intensity", "photons": 1e4, "seed": 3, "energy": 80, "window": 0.3, "colormap": "ice"},
        {"photons": 300},
        {"photons": 300, "seed": 0},
        {"projection": "maximum", "photons": 5, "seed": 2, "crop_x": (0.25, 1), "skip_empty": False},
        {"beam": "parallel", "values": "raw", "bone_gain": 3, "threshold": -200, "method": "siddon"},
        {"preset": "chest-pa", "angle": 0, "scatter": False, "mas": 0.1, "filtration": {"Cu": 0.25}},
        {"preset": "pelvis", "kvp": None, "source_to_detector": None, "processed": False},
        {"spectrum": {"kev": (40, 90), "photons": (3, 1)}, "detector": "counting", "field_size": (20, 30)},
        {
            "gantry_angle": 30,
            "couch_angle": -10,
            "patient_position": "FFP",
            "jaws": (-1, 2, -3, 4),
            "processed": True,
        },
    ],
)
def test_a_radiograph(folder, changes):
    scenes.lumpy(folder / "ct.nrrd")
    check_radiograph(source_of(folder / "ct.nrrd", kind="volume"), DrrParams(size=(20, 16), **changes))


def test_a_radiograph_of_a_raw_file_with_labels_and_a_free_geometry(folder):
    volume = scenes.lumpy(folder / "ct.nrrd")
    (folder / "ct.bin").write_bytes(bytes(7) + volume.data.astype(">i2").tobytes())
    labels = sg.Volume((volume.data > 0).astype(np.uint8) + (volume.data > 600), volume.spacing)
    sg.save_volume(labels, folder / "labels.nrrd")
    layout = {"shape": (12, 14, 16), "dtype": "int16", "byte_order": "big", "header_bytes": 7}
    source = source_of(folder / "ct.bin", spacing=(3, 2, 1.5), **layout)
    geometry = sg.drr.view(volume, angle=33, roll=5, size=(18, 14))
    params = DrrParams(angle=90, geometry=geometry, label_file=str(folder / "labels.nrrd"), structures=(2,))
    check_radiograph(source, params)


@pytest.mark.parametrize("isolate", [False, True])
def test_a_radiograph_with_a_plan_and_materials(folder, isolate):
    write_ct(folder / "ct", "HFP")
    write_plan(folder / "plan.dcm", "HFP")
    write_structures(folder / "rs.dcm", {"-a, b=c": [square(21, 41, 4)], "Cord": [square(11, 19, 8)]})
    files = {"plan_file": str(folder / "plan.dcm"), "label_file": str(folder / "rs.dcm")}
    materials = {"-a, b=c": "steel"} if isolate else {"Cord": "iodine"}
    params = DrrParams(
        size=(30, 30), plan_beam=7, materials=materials, isolate=isolate, outlines=True, **files
    )
    check_radiograph(source_of(folder / "ct"), params)


def test_a_radiograph_whose_labels_need_options(folder):
    volume = scenes.lumpy(folder / "ct.nrrd")
    (folder / "labels.bin").write_bytes((volume.data > 0).astype(">u2").tobytes())
    layout = {"shape": volume.shape, "dtype": "uint16", "byte_order": "big", "spacing": volume.spacing}
    params = DrrParams(size=(9, 9), label_file=str(folder / "labels.bin"), label_options=layout)
    check_radiograph(source_of(folder / "ct.nrrd", stack=False, guess_units=True), params)


def test_slices_that_were_opened_together(folder):
    paths = tuple(folder / f"slice {n}.png" for n in range(4))
    for path, plane in zip(
        paths, np.random.default_rng(0).integers(0, 255, (4, 6, 8), np.uint8), strict=True
    ):
        Image.fromarray(plane).save(path)
    source, params = Source("slices", paths, {"spacing": (2, 1, 1)}), FilterParams()
    check_radiograph(source, DrrParams(size=(9, 9)))
    expected = sg.filters.gaussian(load_source("filters", source), 1).data
    np.testing.assert_array_equal(sg.load_volume(by_command("filters", source, params)).data, expected)


@pytest.mark.parametrize(
    "pipeline",
    [
        (steps.Median(), steps.Box(on=False), steps.Gaussian(sigma=1.5, unit="mm", stretch=(0, 1, 2))),
        (steps.Box(axis_sizes=(1, 3, 5)), steps.Convolve(weights=(-1e-5, *range(26)))),
        (steps.Crop(z=(1, 9)), steps.Threshold(), steps.Label(), steps.Keep(min_size=2.5, unit="mm3")),
        (),
    ],
)
@pytest.mark.parametrize("dtype", ["auto", "uint8"])
def test_a_filtered_volume(folder, pipeline, dtype):
    volume = scenes.lumpy(folder / "ct.nrrd")
    source, params = source_of(folder / "ct.nrrd"), FilterParams(steps=pipeline, mode="wrap", level=4, z=3)
    params, expected = params.replace(dtype=dtype), run(volume, pipeline, mode="wrap", dtype=dtype).data
    np.testing.assert_array_equal(sg.load_volume(by_command("filters", source, params)).data, expected)
    np.testing.assert_array_equal(by_python("filters", source, params, "filtered").data, expected)


@pytest.mark.parametrize("name", steps.STEPS)
def test_every_step_can_be_written_as_text(name):
    needed = {"range_sigma": 1e-7, "kappa": 30.5, "weights": tuple(range(27)), "sigma": 0.1, "size": 5}
    step = steps.STEPS[name](**{k: v for k, v in needed.items() if k in steps.STEPS[name].model_fields})
    assert parse_step(step_text(step)) == step


PLACE = {"latitude": 45.6, "longitude": -70, "date": dt.date(2024, 3, 1)}


@pytest.mark.parametrize(
    "changes",
    [
        {"azimuth": 170, "soft": False, "days": 9, "above": 4, "view_3d": True, "heading": 3},
        {"layer": "shadow_height", "sun_from": "time", "hour": 10.25, "azimuth": 5, **PLACE},
        {"layer": "lit", "sun_from": "time", "time_zone": "-03:30", "above": 20, **PLACE},
        {"layer": "sun_hours", "days": 2, "step_minutes": 90, "time_zone": "America/New_York", **PLACE},
        {"layer": "irradiation", "step_minutes": 120, "sun_from": "time", **PLACE},
        {"layer": "sky_view", "curvature": True, "radius_km": 2, "refraction": 0.5},
    ],
)
def test_a_terrain_layer(folder, changes):
    scenes.wall(folder / "wall.npy")
    source, params = source_of(folder / "wall.npy", cell_size=(10, 15)), TerrainParams(**changes)
    expected = layer_values(Scene(load_source("terrain", source)), params, "cpu")
    assert expected.std() > 0
    np.testing.assert_array_equal(by_python("terrain", source, params, params.layer), expected)
    written = by_command("terrain", source, params)
    if params.layer == "relief":
        np.testing.assert_array_equal(Image.open(written), expected)
    else:
        with rasterio.open(written) as file:
            np.testing.assert_array_equal(file.read(1), expected)


@pytest.mark.parametrize("state", ["as in the file", "edited", "added"])
def test_a_flame(folder, state):
    (folder / "discs.flame").write_text(scenes.DISCS)
    source = source_of(folder / "discs.flame")
    flame = load_source("flame", source)[2]
    if state != "as in the file":
        xform = flame.xforms[0].replace(post=(1, 0.1, -1 / 3, 2, 0, 0), motion=(Motion(frequency=2),))
        palette = sg.flame.Palette.of(np.linspace((0.3, 0.6, 1), (1, 0, 1 / 3), 256))
        flame = flame.replace(xforms=(xform,), palette=palette, name=AWKWARD, gamma=2)
    params = FlameParams(
        flame=flame, index=5 if state == "added" else 2, quality=30, seed=4, transparent=True
    )
    expected = sg.flame.render(flame, quality=30, seed=4, transparent=True)
    np.testing.assert_array_equal(by_python("flame", source, params, "picture"), expected)
    assert by_python("flame", source, params, "flame") == flame
    np.testing.assert_array_equal(Image.open(by_command("flame", source, params)), expected)


def test_the_samples_which_have_no_file(folder):
    check_radiograph(SAMPLE, DrrParams(angle=40, size=(16, 16)))
    params = TerrainParams(soft=False)
    expected = layer_values(Scene(engine("terrain").sample()), params, "cpu")
    np.testing.assert_array_equal(by_python("terrain", SAMPLE, params, "relief"), expected)
    np.testing.assert_array_equal(Image.open(by_command("terrain", SAMPLE, params)), expected)
    params = FlameParams(flame=engine("flame").sample()[1].resized(20, 20), index=1, quality=5)
    expected = sg.flame.render(params.flame, quality=5)
    np.testing.assert_array_equal(by_python("flame", SAMPLE, params, "picture"), expected)
    np.testing.assert_array_equal(Image.open(by_command("flame", SAMPLE, params)), expected)


@pytest.mark.parametrize(
    ("key", "params", "pane"),
    [
        ("drr", DrrParams(size=(20, 16), window=0.4, level=0.7, colormap="ember"), MAIN),
        ("filters", FilterParams(wipe=0.3, x=2, level=100, width=700, colormap="bone"), "sagittal"),
        ("filters", FilterParams(steps=(), azimuth=-100, elevation=40, threshold=300), "3D"),
    ],
)
def test_a_view(folder, key, params, pane):
    volume = scenes.lumpy(folder / "ct.nrrd")
    with engine(key).renderer(volume, "cpu") as renderer:
        picture = finished(renderer, Request(params, {pane: Viewport(60, 40)})).pictures[pane]
        display = engine(key).display(params, pane, picture)
        expected = as_shown(renderer.read(pane, picture), picture, display, (60, 40))
    written = by_command(key, source_of(folder / "ct.nrrd"), params, view=View(pane=pane, size=(60, 40)))
    np.testing.assert_array_equal(Image.open(written), expected)


def test_the_3d_view_of_a_part_of_a_map(folder):
    scenes.wall(folder / "wall.npy")
    source, region = source_of(folder / "wall.npy", cell_size=10), Box(60, 160, 240, 160)
    params = TerrainParams(view_3d=True, heading=200, pitch=20, exaggeration=0.5)
    with engine("terrain").renderer(load_source("terrain", source), "cpu") as renderer:
        expected = renderer.still(params, {MAIN: Viewport(120, 80, region), "3D": Viewport(60, 40)}, "3D")
    written = by_command("terrain", source, params, view=View(pane="3D", size=(60, 40), region=region))
    np.testing.assert_array_equal(Image.open(written), expected)


def test_powershell_passes_on_the_same_words_as_a_posix_shell(folder):
    pipeline = (steps.Gaussian(stretch=(0, 1, 2)),)
    params = FilterParams(steps=pipeline, azimuth=-1e-5, level=0.10, threshold=1e20, wipe=0.25)
    state = ("filters", source_of(folder / "ct.nrrd", spacing=(2, 1, 1)), params, None)
    texts = {
        shell: as_command(*state, view=View(pane="3D", size=(0x10, 40)), shell=shell) for shell in SHELLS
    }
    assert "it''s a ‘‘scan’’ $HOME" in texts["windows"] and '"3D"' in texts["windows"]
    assert needs_powershell(texts["windows"], "windows") and not needs_powershell(texts["posix"], "posix")
    assert words_of(texts["windows"], "windows") == words_of(texts["posix"])


def test_a_windows_line_has_only_the_quotes_that_cmd_and_powershell_share(folder):
    words = [
        r"C:\Ann's scans (50%)\R&D ^1.nrrd",
        "D:\\",
        "box:size=1,3,5",
        "--tilt",
        "-1e-05",
        "0x10",
        "90",
    ]
    line = command_line(["skiagraph", *words], "windows")
    assert line == (
        r"""skiagraph "C:\Ann's scans (50%)\R&D ^1.nrrd" D:\ "box:size=1,3,5" --tilt "-1e-05" "0x10" 90"""
    )
    assert not needs_powershell(line, "windows")
    assert words_of(line, "windows") == words


@pytest.mark.parametrize(
    "word", [r"\\lab\c$\ct.nrrd", "%TEMP%.nrrd", "a`n", "“ct”", "v1." + "x" * 8200], ids=len
)
def test_a_line_that_cmd_would_misread_is_marked_and_suits_powershell(folder, word):
    line = command_line(["skiagraph", "it's", word], "windows")
    assert needs_powershell(line, "windows")
    assert words_of(line, "windows") == ["it's", word]


@pytest.mark.parametrize("copy", [as_command, as_python])
def test_data_that_is_in_no_file_cannot_be_copied(copy):
    with pytest.raises(sg.SkiagraphError, match="Filtered head is in no file"):
        copy("drr", Source("Filtered head"), DrrParams(), None)


@pytest.mark.parametrize("word", ["v1.eNqrVkrMS89JVbKyNNBRKs6sArK", "v1.!!", "v9.abc"])
def test_a_damaged_packed_word_is_refused(folder, capsys, word):
    assert main(["flame", "--sample", "-o", "a.png", "--packed", word]) == 2
    assert "--packed is" in capsys.readouterr().err


def test_a_packed_word_of_version_1_is_still_read(folder):
    scenes.brick("brick.nrrd")
    word = "v1.eNqrVkrMS89JVbKyNNBRKs6sArKiDXUMY2sBZQgHkg"  # {"angle":90,"size":[1,1]}
    assert main(["drr", "brick.nrrd", "-o", "a.npy", "--packed", word]) == 0
    assert np.load("a.npy") == pytest.approx(0.8, rel=1e-3)


def test_a_field_that_is_added_to_a_model_is_copied_with_no_further_code():
    class WithAlbedo(TerrainParams):
        albedo: float = 0.2

    state = "terrain", SAMPLE, WithAlbedo(layer="sky_view", albedo=0.6), None
    assert "--albedo 0.6" in as_command(*state) and "albedo=0.6" in as_python(*state)
