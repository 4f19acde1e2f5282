import json

import numpy as np
import pytest
from PIL import Image

import skiagraph as sg
from skiagraph.cli import main

WHITE = '<color index="0" rgb="255 255 255"/>'
SETTINGS = 'size="40 40" scale="10" quality="20" estimator_radius="0" temporal_samples="9"'


def disc(name="", x=0, radius=1, attributes=""):
    return f"""<flame name="{name}" {SETTINGS} {attributes}>
        <xform weight="1" blur="{radius}" post="1 0 0 1 {x} 0"/>{WHITE}</flame>"""


# The blur is stretched into a horizontal bar by the final xform's input, which a loop turns.
BAR = f"""<flame {SETTINGS}><xform weight="1" blur="1" post="1.5 0 0 0.05 0 0" opacity="0" animate="0"/>
    <xform weight="1" linear="1" chaos="1 0"/>{WHITE}</flame>"""


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, *words, status=0, backend="cpu"):
        (tmp_path / "in.flame").write_text(text)
        assert main(["flame", "in.flame", *map(str, words), "--backend", backend]) == status
        return capsys.readouterr().err

    return run


def lit(name):
    """The first and last lit column and row."""
    rows, columns = np.nonzero(np.asarray(Image.open(name))[..., 0] > 100)
    return pytest.approx([columns.min(), columns.max(), rows.min(), rows.max()], abs=1)


def names(folder):
    return sorted(path.name for path in folder.iterdir() if path.suffix not in (".flame", ".jsonl"))


def test_a_png_shows_the_chosen_flame_at_the_given_size_and_restores_it(run, backend):
    errors = run(
        disc("a") + disc("b", x=1), "-o", "out.png", "--index", 1, "--size", "80x60", backend=backend
    )
    assert errors == "" and lit("out.png") == [40, 79, 10, 49]
    (flame,) = sg.load_flames("out.png")
    assert (flame.name, flame.size, flame.scale) == ("b", (80, 60), 20)


def test_ppm_png_and_npy_hold_the_same_picture_for_one_seed(run):
    for name in ("a.png", "a.PPM", "a.npy"):
        run(disc(), "-o", name, "--seed", 5)
    run(disc(), "-o", "other.npy", "--seed", 6)
    np.testing.assert_array_equal(Image.open("a.png"), np.load("a.npy"))
    np.testing.assert_array_equal(Image.open("a.PPM"), np.load("a.npy")[..., :3])
    assert (np.load("other.npy") != np.load("a.npy")).any()


def test_transparent_output_has_straight_alpha_and_no_background(run, backend):
    faint = disc(attributes='brightness="0.3" background="1 0 0"')
    run(faint, "-o", "a.npy", "--transparent", "--bits", 16, backend=backend)
    pixels = np.load("a.npy")
    assert pixels.dtype == np.uint16 and not pixels[0, 0].any()
    assert 20_000 < pixels[20, 26, 3] < 50_000 and (pixels[20, 26, :3] > 65_000).all()


def test_all_renders_every_flame_although_one_cannot_be_read_and_one_not_rendered(run, tmp_path):
    pack = disc(x=-1) + '<flame scale="x"/>' + disc(attributes='zoom="30"') + disc(x=1)
    errors = run(pack, "-o", "out.png", "--all", status=2).splitlines()
    assert "left out flame 2" in errors[0] and errors[1].startswith("failed: out-0001.png: This size")
    assert errors[2:] == ["skiagraph: 1 failed, 2 written."]
    assert names(tmp_path) == ["out-0000.png", "out-0002.png"]
    assert lit("out-0000.png") == [0, 19, 10, 29] and lit("out-0002.png") == [20, 39, 10, 29]


def test_taking_the_first_of_several_flames_is_told(run):
    assert "has 2 flames" in run(disc() * 2, "-o", "out.png")


def test_a_loop_turns_the_flame_and_motion_blur_smears_it(run, tmp_path, backend):
    run(BAR, "-o", "sharp.png", "--loop", 4, "--motion-blur", 0, backend=backend)
    assert names(tmp_path) == [f"sharp-000{frame}.png" for frame in range(4)]
    assert lit("sharp-0000.png") == [5, 34, 19, 20] and lit("sharp-0001.png") == [19, 20, 5, 34]
    run(BAR, "-o", "soft.png", "--loop", 4, "--quality", 200, backend=backend)
    reach = 15 * np.sin(np.radians(40))  # nine moments over a quarter turn reach 40 degrees either way
    assert lit("soft-0000.png") == [5, 34, 19.5 - reach, 19.5 + reach]


def test_a_transition_leads_from_each_flame_to_the_next(run, tmp_path, backend):
    run(
        disc(x=-1) + disc(x=1),
        "-o",
        "t.png",
        "--loop",
        1,
        "--transition",
        2,
        "--motion-blur",
        0,
        backend=backend,
    )
    assert len(names(tmp_path)) == 4
    for frame, left in enumerate([0, 0, 10, 20]):
        assert lit(f"t-000{frame}.png") == [left, left + 19, 10, 29]


def test_a_flame_file_as_output_holds_the_chosen_flames(run, capsys):
    run(disc("a") + disc("b") + disc("c"), "-o", "some.flame", "--index", 2, "--index", 0)
    assert main(["info", "some.flame", "--json"]) == 0
    assert [flame["name"] for flame in json.loads(capsys.readouterr().out)["flames"]] == ["c", "a"]


def test_a_variation_that_is_not_drawn_is_named_once(run):
    text = disc().replace("blur=", 'wobble="1" blur=')
    assert run(text, "-o", "a.png", status=2).count("wobble") == 1
    assert run(text, "-o", "a.png", "--partial").count("wobble") == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("-o a.png --index 1", "There is no flame 1"),
        ("-o a.png --index -1", "There is no flame -1"),
        ("-o a.tga", "must end in one of"),
        ("-o a.jpg --transparent", "cannot be transparent"),
        ("-o a.jpg --bits 16", "cannot have 16 bits"),
        ("-o a.jpg --size 70000x1", "65,500 pixels"),
        ("-o a.png --bits 32", "write an .exr"),
        ("-o a.png --size B9", "or a paper"),
        ("-o a.png --animate", "needs two key frames"),
        ("-o a.png --animate --loop 2", "only one of"),
        ("-o a.gif --loop 2 --fps 60", "more than 50 frames"),
        ("-o a.mp4 --loop 2 --fps 1/0", "not a frame rate"),
        ("-o a.png --sweep gama=2,3", "Is it gamma"),
        ("-o a.png --sweep gamma=2,0", "gamma cannot be 0"),
        ("-o a.png --sweep gamma=2,high", "should be a number"),
        ("-o a.png --sweep weight=1,2", "as in xform1.weight"),
        ("-o a.png --sweep xform2.weight=1,2", "has xforms 1 to 1"),
        ("-o a.png --sweep xform1.wieght=1,2", "Is it weight?"),
        ("-o a.png --sweep xform1.julian_power=1,2", "Xform 1 has no 'julian_power'"),
        ("-o a.png --sweep final.opacity=1", "no final xform"),
        ("-o nowhere/a.png", "folder does not exist"),
        ("-o a.ppm --transparent", "cannot be transparent"),
        ("-o a.png --quality 0", "quality cannot be 0"),
        ("-o a.png --quality 1e30", "iterations"),
        ("-o a.png --size 900000x900000", "too large"),
        ("-o a.png --transition 5", "needs two flames"),
        ("-o a.png --motion-blur 1", "needs --loop"),
    ],
)
def test_bad_input_gives_one_line_and_no_file(run, tmp_path, words, cause):
    errors = run(disc(), *words.split(), status=2)
    assert cause in errors and errors.count("\n") == 1 and not names(tmp_path)
