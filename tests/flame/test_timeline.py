import os
import shutil
import subprocess

import numpy as np
import pytest

from skiagraph.core.errors import ParameterError
from skiagraph.flame import Flame, Layer, Variation, Xform, load_flames, render, save_flames
from skiagraph.flame.editing import keys
from skiagraph.flame.editing.mixing import mixed
from skiagraph.flame.editing.pack import current_pack
from skiagraph.flame.editing.timeline import Timeline
from skiagraph.flame.formats import parse_flames
from skiagraph.flame.params import FlameParams

DOT = Xform(weight=1, variations=(Variation(name="blur", weight=0.3),))


def key(time, x=0.0, **more):
    settings = {"size": (40, 40), "scale": 10, "quality": 20, "estimator_radius": 0} | more
    return Flame(**{"time": time, "xforms": (DOT.replace(post=(1, 0, 0, 1, x, 0)),)} | settings)


def test_smooth_keys_put_the_dot_where_flam3_animate_does(data):
    timeline = Timeline(load_flames(data / "flames" / "dialects" / "keys_time_smooth.flame"))
    found = [timeline.at(time).xforms[0].post[4] for time in (2, 4, 5, 6, 7, 8, 14)]
    assert found == pytest.approx([-1.25, -1, -0.5, 0.19, 0.78, 1, -0.25], abs=0.012)
    assert timeline.times() == [*range(21)] and timeline.times(0.4)[-1] == pytest.approx(20)


@pytest.mark.skipif(not shutil.which("flam3-genome"), reason="flam3 is not installed")
@pytest.mark.parametrize("manner", ["linear", "smooth"])
def test_keys_that_are_added_and_moved_have_flam3s_numbers(tmp_path, manner):
    originals, random = [key(0)], np.random.default_rng(1)
    params = keys.with_key(originals, FlameParams(flame=originals[0]), 0, None)
    for time in (9, 20, 13):
        xform = DOT.replace(weight=1 + time, coefs=tuple(random.uniform(-1, 1, 6)), animate=True)
        params = keys.with_key(originals, params, time, key(0, xforms=(xform, DOT), gamma=2 + time % 4))
    params = keys.with_interpolation(originals, keys.with_key_at(originals, params, 4), manner)
    save_flames(current_pack(originals, params), tmp_path / "a.flame")
    settings = os.environ | {"animate": str(tmp_path / "a.flame")}
    done = subprocess.run(["flam3-genome"], env=settings, capture_output=True, text=True, check=True)
    theirs, timeline = parse_flames(done.stdout, "flam3"), Timeline(load_flames(tmp_path / "a.flame"))
    assert [each.time for each in timeline.keys] == [0, 4, 9, 20]
    for time in (1, 5, 7, 15):
        ours, (their,) = timeline.at(time), [each for each in theirs if each.time == time]
        numbers = [[f.gamma, f.xforms[0].weight, *f.xforms[0].coefs] for f in (ours, their)]
        np.testing.assert_allclose(*numbers, atol=1e-4)


def test_an_overshoot_stays_within_what_a_flame_allows():
    flames = [key(time, brightness=b, interpolation="smooth") for time, b in enumerate((90, 1, 1, 90))]
    assert Timeline(flames).at(1.5).brightness == 0


def test_the_camera_curves_tilts_finals_and_layers_are_mixed():
    tilted = DOT.replace(var_color=0, tilts=((4, 0, 0, 4, 2, 0),) * 4)
    end = key(1, pitch=60, camera_shift=(2, 0, 0), saturation=2, curves=(((0, 0), (1, 0.5)), (), (), ()))
    end = end.replace(xforms=[tilted], final=DOT, further_finals=[tilted], layers=[Layer(layer_weight=3)])
    middle = mixed(key(0), end, 0.5)
    assert (middle.pitch, middle.camera_shift, middle.saturation) == (30, (1, 0, 0), 1.5)
    assert (middle.curves[0][-1], middle.layers[0].layer_weight, middle.xforms[0].var_color) == (
        (1, 0.75),
        2,
        0.5,
    )
    for xform in (middle.xforms[0], middle.further_finals[0]):
        assert xform.tilts[3] == pytest.approx((2, 0, 0, 2, 1, 0))


def test_a_variations_mode_switches_half_way_while_its_numbers_mix():
    used = [Variation(name="spherical3D_wf", parameters=(("invert", n), ("exponent", n))) for n in (0, 1)]
    ends = [key(0, xforms=(DOT.replace(variations=[each]),)) for each in used]
    found = [dict(mixed(*ends, share).xforms[0].variations[0].parameters) for share in (0.25, 0.75)]
    assert found == [{"invert": 0, "exponent": 0.25}, {"invert": 1, "exponent": 0.75}]


def test_frames_are_blurred_over_their_step_even_across_keys_with_other_xforms(backend):
    many = key(1).replace(xforms=[DOT.replace(chaos=(1, 2, 3, 4, 5))] * 5)
    timeline = Timeline([key(3, 1), key(-1, -1, temporal_samples=9), many.replace(temporal_samples=9)])
    lit = [np.nonzero(picture[..., 0] > 100)[1] for picture in timeline.frames(2, backend=backend)]
    assert (len(lit), lit[1].min(), lit[1].max()) == pytest.approx((3, 13, 26), abs=1)
    sharp = np.nonzero(render(timeline.moments(1, 2, motion_blur=0), backend=backend)[..., 0] > 100)[1]
    assert (sharp.min(), sharp.max()) == pytest.approx((17, 22), abs=1)


def test_only_the_flames_that_were_made_keys_are_keys():
    originals = [key(0, x) for x in (1, 2, 3)]
    assert keys.key_places(originals) == []
    params = keys.with_key(originals, FlameParams(flame=originals[1], index=1), 0, None)
    params = keys.with_key(originals, params, 8, None)
    assert keys.key_places(current_pack(originals, params)) == [1, 3]
    with pytest.raises(ParameterError, match="at 0 already"):
        keys.with_key_at(originals, params, 0)
    pack = current_pack(originals, keys.without_key(originals, params))
    assert keys.key_places(pack) == [1] and len(pack) == 4 and pack[::2] == originals[::2]
    with pytest.raises(ParameterError, match="Two key frames have the time 0"):
        Timeline(originals)
