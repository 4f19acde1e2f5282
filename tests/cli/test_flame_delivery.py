import secrets
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

import skiagraph as sg
from skiagraph.cli import main
from skiagraph.workspaces.flame.delivery import export_flames


def dot(x=0, more=""):
    return f"""<flame name="é&amp;" size="40 40" scale="10" quality="20" estimator_radius="0" {more}>
        <xform weight="1" blur="0.5" julian="1e-9" post="1 0 0 1 {x} 0"/>
        <color index="0" rgb="255 128 0"/></flame>"""


KEYS = dot(-1, 'time="2" temporal_samples="1"') + dot(1, 'time="6"')


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, words):
        Path("in.flame").write_text(text, "utf-8")
        assert main(["flame", "in.flame", *words.split(), "--backend", "cpu"]) == 0

    return run


def middle(pixels):
    return pytest.approx(np.nonzero(np.asarray(pixels)[..., 0] > 100)[1].mean() + 0.5, abs=0.5)


def test_an_exr_is_linear_premultiplied_and_holds_its_flame_and_dpi(run):
    import OpenEXR

    run(dot(more='brightness="0.2"'), "-o a.exr --transparent --dpi 150")
    run(dot(more='brightness="0.2"'), "-o a.png --transparent --bits 16")
    with av.open("a.exr") as file:
        frame = next(file.decode())
    green, _, red, alpha = (np.frombuffer(p, "f4").reshape(40, -1)[20, 20] for p in frame.planes)
    shown = np.asarray(Image.open("a.png"))[20, 20] / 255
    assert 0.1 < alpha < 0.9 and alpha == pytest.approx(shown[3], abs=0.01)
    assert [red, green] == pytest.approx(((shown[:2] + 0.055) / 1.055) ** 2.4 * alpha, abs=0.01)
    assert OpenEXR.File("a.exr").header()["xDensity"] == 150 and sg.load_flames("a.exr")[0].name == "é&"
    run(dot(more='brightness="900"'), "-o half.exr --bits 16")
    bright = OpenEXR.File("half.exr").channels()["RGBA"].pixels
    assert bright.dtype == np.float16 and bright[20, 20, 0] > 1.5


@pytest.mark.parametrize("name", ["a.png", "a.JPG"])
def test_a_print_has_its_papers_size_its_dpi_and_even_a_long_flame(run, name):
    notes = secrets.token_hex(70_000)
    run(dot(1, f'notes="{notes}"'), f"-o {name} --size a5-portrait --dpi 50.8 --quality 2")
    with Image.open(name) as picture:
        assert picture.size == (296, 420) and picture.info["dpi"] == pytest.approx((50.8, 50.8), abs=0.3)
        assert picture.getpixel((222, 210))[0] > 200 and picture.getpixel((74, 210))[0] < 5
    (flame,) = sg.load_flames(name)
    assert (flame.name, dict(flame.extras)["notes"]) == ("é&", notes)


@pytest.mark.parametrize(
    ("typed", "rate"),
    [("23.976", "24000/1001"), ("30000/1001", "30000/1001"), ("12.5", "25/2"), ("24", "24")],
)
def test_a_movie_of_key_frames_has_any_frame_rate(run, typed, rate):
    run(KEYS, f"-o a.mp4 --animate --fps {typed}")
    with av.open("a.mp4") as file:
        assert file.streams.video[0].average_rate == Fraction(rate)
        assert [middle(frame.to_ndarray(format="rgb24")) for frame in file.decode()] == [10, 15, 20, 25, 30]


def test_a_time_is_one_picture_and_a_step_spaces_the_frames(run):
    run(KEYS, "-o one.png --time 3")
    assert middle(Image.open("one.png")) == 15
    paths = export_flames(sg.load_flames("in.flame"), "f.png", animate=True, step=2, backend="cpu")
    assert [middle(Image.open(path)) for path in paths] == [10, 20, 30] and paths[2].name == "f-0002.png"
    with pytest.raises(sg.SkiagraphError, match=r"f-0000\.png exists"):
        export_flames(sg.load_flames("in.flame"), "f.png", backend="cpu")


def test_sweeps_and_tables_set_a_flames_own_settings(run):
    run(dot(), "-o {gamma}_{xform1.post_ox}.png --sweep gamma=2,3 --sweep xform1.post_ox=-1..1:2")
    assert [middle(Image.open(f"3_{x}.png")) for x in (-1, 1)] == [10, 30]
    assert [sg.load_flames(f"{gamma}_1.png")[0].gamma for gamma in (2, 3)] == [2, 3]
    Path("t.csv").write_text("xform1.julian_power;xform1.blur\n5;0,25\n")
    run(dot(), "-o t.png --table t.csv --sweep pitch=30 --sweep center_x=1")
    (flame,) = sg.load_flames("t-0000.png")
    blur, julian = flame.xforms[0].variations
    assert (flame.pitch, flame.center, blur.weight, dict(julian.parameters)["power"]) == (30, (1, 0), 0.25, 5)


def test_a_script_gives_a_palette_as_the_command_does(run):
    run(dot(), "-o command.png --palette Moss")
    flame = sg.load_flames("in.flame")[0]
    export_flames(flame, "own.png", backend="cpu")
    export_flames(flame, "named.png", palette="Moss", backend="cpu")
    export_flames(flame, "queued.png", palette=sg.flame.find_palette("Moss"), queue=True)
    sg.RenderQueue().run(backend="cpu")
    command, own, named, queued = (
        np.asarray(Image.open(f"{n}.png")) for n in ("command", "own", "named", "queued")
    )
    assert (named == command).all() and (queued == command).all() and (own != command).any()


def test_a_movie_of_one_frame_is_told_of_loops(tmp_path, capsys):
    assert main(["flame", "--sample", "--index", "0", "-o", str(tmp_path / "still.mp4")]) == 2
    assert "give it --loop" in capsys.readouterr().err
