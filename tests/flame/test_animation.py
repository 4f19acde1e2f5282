import os
import shutil
import subprocess

import numpy as np
import pytest

from skiagraph.flame.editing.animation import looped, moments, storyboard, transition
from skiagraph.flame.editing.mixing import mixed
from skiagraph.flame.formats import parse_flames, save_flames
from skiagraph.flame.sample import sample_flames

RED, BLUE = ('<color index="0" rgb="255 0 0"/>', '<color index="0" rgb="0 0 255"/>')


def flame(body, attributes="", palette=RED):
    return parse_flames(f"<flame {attributes}>{body}{palette}</flame>", "test")[0]


def numbers(xform):
    return [xform.weight, xform.color_speed, *xform.coefs, *xform.post]


def test_a_quarter_of_a_loop_turns_animated_axes_by_90_degrees_and_nothing_else():
    same = 'coefs="2 0 0 3 4 5" post="1 2 3 4 5 6"'
    start = flame(f'<xform {same}/><xform {same} animate="0"/><finalxform {same}/>')
    turned = looped(start, 0.25)
    assert turned.xforms[0].coefs == pytest.approx((0, 2, -3, 0, 4, 5))
    assert (turned.xforms[0].post, turned.xforms[1], turned.final) == (
        (1, 2, 3, 4, 5, 6),
        start.xforms[1],
        start.final,
    )
    assert looped(start, 1) == start


@pytest.mark.parametrize(
    ("function", "wave"),
    [
        ("sin", [0, 0.5**0.5, 1, 0, -1]),
        ("triangle", [0, 0.5, 1, 0, -1]),
        ("hill", [0, 0.1464466, 0.5, 1, 0.5]),
    ],
)
def test_motion_adds_its_wave_to_the_numbers_that_it_names(function, wave):
    start = flame(
        f'<xform weight="3" julian_power="5" post="1 0 0 1 0 0"><motion motion_frequency="2" '
        f'motion_function="{function}" weight="2" julian="1" julian_power="-1" post="0 0 0 0 4 0"/></xform>'
    )
    for period, value in zip([0, 0.125, 0.25, 0.5, 0.75], wave, strict=True):
        (xform,) = looped(start, period / 2).xforms
        (julian,) = xform.variations
        found = [xform.weight, julian.weight, dict(julian.parameters)["power"], xform.post[4]]
        assert found == pytest.approx([3 + 2 * value, value, 5 - value, 4 * value], abs=1e-6)


def test_axes_mix_by_angle_and_logarithm_or_entry_by_entry():
    end = flame('<xform coefs="0 4 -4 0 2 0"/>', 'rotate="-20"')
    root = 2**0.5
    for kind, coefs in (("log", (root, root, -root, root, 1, 0)), ("linear", (0.5, 2, -2, 0.5, 1, 0))):
        middle = mixed(flame("<xform/>", f'rotate="350" interpolation_type="{kind}"'), end, 0.5)
        assert middle.xforms[0].coefs == pytest.approx(coefs) and middle.rotate == 345


@pytest.mark.parametrize(
    ("manner", "first", "last"),
    [
        ("hsv_circular", (1, 0, 1), (1, 0, 1)),
        ("hsv", (0, 1, 0), (0, 1, 0)),
        ("rgb", (0.5, 0, 0.5), (0.5, 0, 0.5)),
        ("sweep", (0, 0, 1), (1, 0, 0)),
    ],
)
def test_red_and_blue_mix_as_the_flame_asks(manner, first, last):
    middle = mixed(flame("", f'palette_interpolation="{manner}"'), flame("", palette=BLUE), 0.5)
    np.testing.assert_allclose(middle.palette.array[[0, 255], :3], [first, last], atol=1e-9)


def test_a_transition_runs_from_one_flame_to_the_other_without_a_jump_or_a_new_kernel():
    first = flame(
        '<xform weight="1" julian="1" julian_power="4" coefs="-1 0.1 0 1 0 0"/><xform weight="2" swirl="1"/>'
    )
    second = flame(
        '<xform weight="3" polar="1" animate="0" coefs="0 1 1 0 1 0"/><finalxform disc="1"/>', palette=BLUE
    )
    film = [transition(first, second, step / 200) for step in range(201)]
    assert numbers(film[0].xforms[0]) == pytest.approx(numbers(first.xforms[0]))
    assert numbers(film[-1].xforms[0]) == pytest.approx(numbers(second.xforms[0]))
    assert (film[0].palette, film[-1].palette, film[-1].xforms[1].weight) == (
        first.palette,
        second.palette,
        0,
    )
    assert film[50].xforms[0].weight == pytest.approx(1 + 2 * 0.15625)  # 3t^2 - 2t^3
    tracks = np.array([[n for xform in (*f.xforms, f.final) for n in numbers(xform)] for f in film])
    assert np.abs(np.diff(tracks, axis=0)).max() < 0.06
    assert len({tuple(v.name for x in (*f.xforms, f.final) for v in x.variations) for f in film}) == 1


def test_motion_blur_spreads_moments_evenly_about_the_frame():
    start = flame("<xform/>", 'temporal_samples="5" temporal_filter_width="0.5"')
    ((clip, count),) = storyboard([start], 10, 0)
    blurred = moments(clip, count, 1, None)
    degrees = [np.degrees(np.arctan2(m.xforms[0].coefs[1], m.xforms[0].coefs[0])) for m in blurred]
    assert count == 10 and degrees == pytest.approx([28.8, 32.4, 36, 39.6, 43.2])
    assert moments(clip, count, 0, shutter=0) == [start]


@pytest.mark.skipif(not shutil.which("flam3-genome"), reason="flam3 is not installed")
def test_loops_and_transitions_have_flam3s_numbers(tmp_path):
    def genome(mode, flames):
        save_flames(flames, tmp_path / "a.flame")
        settings = {mode: str(tmp_path / "a.flame"), "frame": "3", "nframes": "10"}
        done = subprocess.run(
            ["flam3-genome"], env=os.environ | settings, capture_output=True, text=True, check=True
        )
        return parse_flames(done.stdout, "flam3")[1]  # it writes the frames on either side too

    first = sample_flames()[0]
    second = looped(first, 0.1).replace(scale=100, time=1)
    second = second.replace(
        xforms=tuple(x.replace(weight=1, post=(0, 2, -2, 0, 1, 0)) for x in second.xforms)
    )
    for ours, theirs in (
        (looped(first, 0.3), genome("rotate", first)),
        (transition(first, second, 0.3), genome("inter", [first, second])),
    ):
        assert ours.scale == pytest.approx(theirs.scale, rel=1e-5)
        np.testing.assert_allclose(
            list(map(numbers, ours.xforms)), list(map(numbers, theirs.xforms)), atol=1e-5
        )
