"""Flames of Fractorium, JWildfire and Apophysis: drawn as there, or refused with what is missing."""

import zipfile

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import skiagraph as sg
from skiagraph.cli import main
from skiagraph.core.errors import ParameterError, collecting_notes
from skiagraph.core.render import MAIN, Request, Viewport
from skiagraph.flame import load_flames, render
from skiagraph.flame.editing.animation import storyboard, transition
from skiagraph.flame.engine import ENGINE
from skiagraph.flame.formats import parse_flames
from skiagraph.flame.params import FlameParams
from skiagraph.flame.rendering.undrawn import undrawn, unknown_settings

JWILDFIRE, FRACTORIUM = 'version="JWildfire V7.30 (27.11.2021)"', 'version="EMBER-WIN-1.0.0.19"'
WHITE = '<color index="0" rgb="255 255 255"/>'


def flame_of(settings="", xform='blur="0.5"', more=WHITE):
    with collecting_notes():
        start = f'<flame size="32 32" scale="16" quality="20" {settings}>'
        return parse_flames(f'{start}<xform weight="1" {xform}/>{more}</flame>', "test")[0]


def shape(picture):
    return ndimage.gaussian_filter(np.sqrt(picture[..., :3].max(axis=2).astype(float)), 2).ravel()


@pytest.mark.parametrize(
    "name",
    [
        *("ember_log_e", "ember_opacity", "ember_palette_512", "ember_palette_index", "ember_trig"),
        *("ember_z_feeds_xy", "jwf_black_gradient_bg", "jwf_color_final", "jwf_contrast"),
        *("jwf_layer_weight", "jwf_opacity", "jwf_pre_blur_priority", "jwf_rings", "jwf_spherical3D_z"),
        *("jwf_twice", "jwf_white_level", "save_colour_speed", "blur_linear", "crackle", "falloff2"),
        *(
            "camera_dof_zcone",
            "camera_pitch_yaw_persp",
            "post_axis_symmetry_epispiral_wf",
            "spherical3D_blur3D",
        ),
    ],
)
def test_a_flame_has_the_shape_and_colour_that_its_own_program_gives_it(data, backend, name):
    folder = data / "flames" / "dialects"
    with collecting_notes() as notes:
        (flame,) = load_flames(folder / f"{name}.flame")
        picture = render(flame, backend=backend)[..., :3]
    program = "ember" if flame.program == "fractorium" else "jwf"
    own = np.asarray(Image.open(folder / f"{name}.{program}.png").convert("RGB"))
    assert not notes
    assert np.corrcoef(shape(own), shape(picture))[0, 1] > 0.955  # as the two programs agree with each other
    assert picture.mean(axis=(0, 1)) == pytest.approx(own.mean(axis=(0, 1)), rel=0.1, abs=0.3)


@pytest.mark.parametrize(("version", "green"), [(FRACTORIUM, True), ("", False)])
def test_fractorium_multiplies_the_colour_by_255(backend, version, green):
    palette = f"<palette>{'00FF00' * 128}{'FF0000' * 128}</palette>"
    flame = flame_of(f'{version} palette_mode="step"', 'blur="0.5" color="0.501" color_speed="1"', palette)
    assert render(flame, backend=backend)[16, 16, :2].argmax() == green


@pytest.mark.parametrize(
    ("settings", "radius"),
    [
        ("", 9),
        (JWILDFIRE, 0),
        (f'{JWILDFIRE} estimator_radius="5"', 5),
        ('version="Apophysis 7x" estimator_radius="9" enable_de="0"', 0),
        ('version="Apophysis 7x" estimator_radius="9" enable_de="1"', 9),
    ],
)
def test_density_is_estimated_only_where_it_is_asked_for(settings, radius):
    assert flame_of(settings).estimator_radius == radius


def test_a_long_palette_keeps_every_colour(backend):
    flame = flame_of(
        xform='blur="0.5" color="0.9" color_speed="1"',
        more=f"<palette>{'FF0000' * 800}{'0000FF' * 200}</palette>",
    )
    assert flame.palette.size == 1000 and render(flame, backend=backend)[16, 16, :3].argmax() == 2
    assert transition(flame, flame_of(), 0.5).palette.size == 1000


INCOMPLETE = {
    "the variation corners": ("", 'blur="1" corners="0.1" corners_log mode (0/1)="0"', WHITE),
    "background_type": (
        f'{JWILDFIRE} background_type="GRADIENT_2X2" background_ul="1 0 0"',
        'blur="1"',
        WHITE,
    ),
    "flam3's library": ('palette="9999"', 'blur="1"', ""),
    "xyCoeff00Curve": (JWILDFIRE, 'blur="1" xyCoeff00Curve_enabled="true"', WHITE),
}


@pytest.mark.parametrize("missing", INCOMPLETE)
def test_another_picture_is_refused_unless_it_is_asked_for(tmp_path, capsys, missing):
    flame = flame_of(*INCOMPLETE[missing])
    with pytest.raises(ParameterError, match=f"{missing}.*partial=True"):
        render(flame)
    assert render(flame, partial=True)[..., :3].any()
    sg.flame.save_flames([flame_of(), flame], tmp_path / "a.flame")
    command = ["flame", str(tmp_path / "a.flame"), "-o", str(tmp_path / "a.png")]
    for how in ["--index", "1"], ["--transition", "2"]:
        assert main([*command, *how]) != 0 and not list(tmp_path.glob("*.png"))
        assert missing in capsys.readouterr().err.splitlines()[-1]
    assert main([*command, "--index", "1", "--partial"]) == 0


def test_every_frame_of_the_view_says_what_is_missing_until_that_is_mended(backend):
    flame = flame_of(xform='linear="1" coefs="0 0 0 0 0 0" corners="1"')
    with ENGINE.renderer([flame], backend) as renderer:

        def told(flame):
            with collecting_notes() as notes:
                while renderer.update(
                    Request(FlameParams(flame=flame, quality=9), {MAIN: Viewport(32, 32)})
                ).more:
                    notes.clear()
            return " ".join(notes)

        for gamma in 2, 3:
            assert "corners" in (notes := told(flame.replace(gamma=gamma))) and "all but blank" in notes
        assert told(flame_of()) == ""


def test_what_an_animation_leaves_out_is_told(data):
    folder = data / "flames" / "dialects"
    with collecting_notes() as notes:
        storyboard(load_flames(folder / "keys_time_smooth.flame"), 0, 4)
        assert undrawn(load_flames(folder / "jwf_motion_curve.flame")[0]) == []
    assert "smooth" in notes[0] and "motion curves" in notes[1]


def test_an_unknown_setting_is_told():
    with pytest.warns(sg.SkiagraphWarning, match="unknown settings.*sparkle"):
        parse_flames(f'<flame sparkle="3" nick="x">{WHITE}</flame>', "test")


def test_every_flame_of_the_corpus_opens_and_has_no_unknown_setting(data):
    with zipfile.ZipFile(data / "flames" / "corpus.zip") as corpus, collecting_notes() as notes:
        texts = [corpus.read(name).decode("latin-1") for name in corpus.namelist() if ".flam" in name]
        flames = [flame for text in texts for flame in parse_flames(text, "the corpus")]
    assert len(flames) == 432 and not [note for note in notes if "left out" in note]
    assert not {name for flame in flames for name in unknown_settings(flame)}
    assert not {"background_type", "log_base", "auger_half_scale"} & {p for f in flames for p in undrawn(f)}
