import numpy as np
import pytest

from skiagraph.flame import render
from skiagraph.flame.editing.timeline import Timeline
from skiagraph.flame.formats import flame_xml, parse_flames
from skiagraph.flame.motion.blur import exposure
from skiagraph.flame.rendering.undrawn import undrawn

WHITE = '<color index="0" rgb="255 255 255"/>'
SETTINGS = 'version="JWildfire V7.30" size="40 40" scale="10" quality="30" antialias_amount="0" frame="6"'


def curve(name, *keys, manner="LINEAR"):
    points = " ".join(f'{name}_x{i}="{x}" {name}_y{i}="{y}"' for i, (x, y) in enumerate(keys))
    return f'{name}_enabled="true" {name}_interpolation="{manner}" {name}_point_count="{len(keys)}" {points} '


def ramp(name, start, end):
    """Half way at the flame's frame."""
    return curve(name, (1, start), (11, end))


def flame(xform="", attributes=""):
    text = f'<flame {SETTINGS} {attributes}><xform weight="1" blur="0.3" {xform}/>{WHITE}</flame>'
    return parse_flames(text, "test")[0]


def saved(edited):
    return parse_flames(flame_xml(edited), "test")[0]


def columns(picture):
    lit = np.nonzero(picture[..., 0] > 100)[1]
    return pytest.approx([lit.min(), lit.max()], abs=1)


def test_a_still_has_the_numbers_of_its_frame_and_is_saved_as_it_came(backend):
    still = flame(
        'post="1 0 0 1 -9 0" julian="0" julian_power="9" '
        + ramp("xyPostCoeff20Curve", 0, 2)
        + ramp("julian_amountCurve", -1, 1)
        + ramp("julian_power", 2, 4)
        + ramp("colorSymmetryCurve", 0, 1),
        ramp("gammaCurve", 2, 4),
    )
    (xform,) = still.xforms
    assert (still.gamma, xform.post[4], xform.color_speed) == pytest.approx((3, 1, 0.25))
    assert dict(xform.variations[1].parameters) == pytest.approx({"power": 3})
    assert Timeline(still).at(11).xforms[0].variations[1].weight == 1
    assert not undrawn(still) and flame_xml(still) == still.source.text
    assert columns(render(still, backend=backend)) == [27, 32]


def test_an_edit_takes_its_curve_along_when_drawn_played_and_saved():
    still = flame(ramp("xyPostCoeff20Curve", 0, 2))
    edited = still.replace(xforms=[still.xforms[0].replace(post=(1, 0, 0, 1, -1, 0))])
    assert columns(render(edited, backend="cpu")) == [7, 12]
    for each in (edited, saved(edited)):
        assert [Timeline(each).at(t).xforms[0].post[4] for t in (1, 6, 11)] == pytest.approx([-2, -1, 0])


def test_a_curve_of_the_zoom_multiplies_the_scale_at_any_size():
    still = flame(attributes='cam_zoom="7" ' + ramp("camZoomCurve", 1, 3))
    for each, scale in ((still, 20), (saved(still.replace(gamma=2)), 20), (saved(still.resized(80, 80)), 40)):
        assert (each.scale, Timeline(each).at(11).scale) == pytest.approx((scale, 1.5 * scale))


@pytest.mark.parametrize(("manner", "value"), [("LINEAR", 0.5), ("SPLINE", 0.5625), ("BEZIER", 0.5)])
def test_curves_run_between_their_keys_as_their_kind_does(manner, value):
    keys = (0, 0), (10, 0), (20, 1), (30, 0), (40, 0)
    timeline = Timeline(flame(curve("xyCoeff20Curve", *keys, manner=manner)))
    at_key = 0.75 if manner == "BEZIER" else 1  # its keys are control points
    found = [timeline.at(time).xforms[0].coefs[4] for time in (-5, 15, 20, 99)]
    assert found == pytest.approx([0, value, at_key, 0], abs=0.01)


def test_turning_and_scaling_count_twice_as_in_jwildfires_pictures():
    (drawn,) = exposure([flame(ramp("xyRotateCurve", 0, 90) + ramp("xyScaleCurve", 1, 3))])
    assert drawn.xforms[0].coefs == pytest.approx((0, -4, 4, 0, 0, 0))


def test_motion_blur_smears_a_still_along_its_curve(backend):
    blur = 'motion_blur_length="20" motion_blur_timestep="0.5"'
    still = flame(ramp("xyPostCoeff20Curve", -1, 1), blur)
    assert not undrawn(still) and columns(render(still, backend=backend)) == [7, 31]


@pytest.mark.parametrize(
    ("xform", "attributes", "name"),
    [
        (ramp("materialCurve", 0, 1), "", "materialCurve"),
        ("", ramp("palette_modShiftCurve", 0, 1), "palette_modShiftCurve"),
        (curve("weightCurve", (1, "nan")), "", "weightCurve"),
        (curve("weightCurve", (1, 1)) + 'weightCurve_parent_curve="weightCurve"', "", "weightCurve"),
    ],
)
def test_a_curve_that_cannot_be_played_is_named(xform, attributes, name):
    with pytest.warns(UserWarning, match=name):
        assert undrawn(flame(xform, attributes)) == [f"the motion curve {name}"]
