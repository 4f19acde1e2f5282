"""The third coordinate, the 3D camera, further final xforms and layers."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from oracles.flame import gasket, spot, xform
from skiagraph.core.errors import ParameterError
from skiagraph.core.render import MAIN, Request, Viewport
from skiagraph.flame import Flame, Layer, Palette, Variation, Xform, render
from skiagraph.flame.engine import ENGINE
from skiagraph.flame.formats import flame_xml, parse_flames
from skiagraph.flame.params import FlameParams
from skiagraph.flame.rendering.tables import Structure
from skiagraph.flame.rendering.undrawn import undrawn
from skiagraph.jobs import projects

pytestmark = [pytest.mark.emulated, pytest.mark.filterwarnings("ignore:The picture is all but blank")]

PLAIN = {
    "size": (64, 64),
    "scale": 16,
    "quality": 20,
    "filter": 0.3,
    "estimator_radius": 0,
    "antialias_amount": 0,
}
PLAIN |= {"gamma": 1, "gamma_threshold": 0, "low_density_brightness": 0, "brightness": 0.05}


def raised(x, y, z):
    return Xform(weight=1, variations=[Variation(name="ztranslate", weight=z)], post=(1, 0, 0, 1, x, y))


def lit(flame, backend):
    """The places in the picture's plane of the pixels that have light, less JWildfire's half pixel."""
    rows, columns = np.nonzero(render(flame, bits=32, backend=backend)[..., :3].sum(axis=2))
    own = flame.program == "jwildfire"
    return (columns + 1j * rows + (0.5 + 0.5 * own - 32) * (1 + 1j)) / 16


@pytest.mark.parametrize("program", ["fractorium", "jwildfire"])
def test_the_camera_turns_a_point_and_sees_it_in_perspective(backend, program):
    own = program == "jwildfire"
    camera = {"pitch": 50, "yaw": 25, "bank": 15, "perspective": 0.3, "focus_depth": 0.2, "rotate": 40}
    flame = Flame(xforms=[raised(0.8, -0.5, 0.9)], program=program, center=(0.3, 0.1), **PLAIN, **camera)
    x, y, z = Rotation.from_euler("zyx", [-25, 15 * own, 50], degrees=True).apply(
        [0.8, -0.5, 0.9 if own else 0.7]
    )
    seen, turn = complex(x, y) / (1 - 0.3 * z), np.exp(1j * math.radians(40))
    expected = seen * turn - (0.3 + 0.1j) * (1 if own else turn)
    assert lit(flame, backend) == pytest.approx([expected], abs=0.5**0.5 / 16)


def test_depth_of_field_blurs_a_point_by_a_tenth_of_its_distance_from_the_focus(backend):
    flame = Flame(xforms=[raised(0, 0, 3)], program="fractorium", depth_of_field=5, focus_depth=1, **PLAIN)
    assert np.abs(lit(flame, backend)).max() == pytest.approx(1, abs=1 / 16)
    assert np.abs(lit(flame.replace(focus_depth=3), backend)).max() < 1 / 16


def test_depth_is_carried_from_xform_to_xform_only_where_it_shows(backend):
    climbing = xform("linear3D", "ztranslate", coefs=(0, 0, 0, 0, 0.53, 0.3))
    climbing = climbing.replace(variations=[used.replace(weight=0.5) for used in climbing.variations])
    flame = Flame(xforms=[climbing], program="fractorium", **PLAIN)
    assert Structure.of([flame]).carried == Structure.of([gasket(pitch=30)]).carried == ()
    assert lit(flame.replace(pitch=80), backend) == pytest.approx(
        [0.265 + 1j * (0.15 * math.cos(math.radians(80)) - math.sin(math.radians(80)))], abs=0.5**0.5 / 16
    )  # z = z / 2 + 1 / 2 settles at 1


def test_final_xforms_act_in_turn(backend):
    shift, turn = xform("linear", coefs=(1, 0, 0, 1, 1, 0)), xform("linear", coefs=(0, 1, -1, 0, 0, 0))
    flame = Flame(xforms=[spot(0.22, 0.53)], final=shift, further_finals=[turn], **PLAIN)
    assert lit(flame, backend) == pytest.approx([-0.53 + 1.22j], abs=0.5**0.5 / 16)


def test_jwildfires_orbits_stray_far_and_waste_their_steps_once_lost(backend):
    def share(growth):  # of the steps that are plotted
        home, away = (
            spot(0.3, 0.4, chaos=(9, 1, 0)),
            xform("linear", coefs=(1e5, 0, 0, 1e5, 0, 0), chaos=(0, 0, 1)),
        )
        far = xform("linear", coefs=(growth, 0, 0, growth, 0, 0), chaos=(1, 0, 0))
        flame = Flame(xforms=[home, away, far], program="jwildfire", **PLAIN).replace(quality=2000)
        light = render(flame, bits=16, backend=backend)[..., 0].max() / 65536
        return (10 ** (light / (2 * 0.05 * 200 * 255 / 256 / 220)) - 1) / 16**2

    assert share(1e15) == pytest.approx(10 / 12, rel=0.02)
    assert share(1e36) == pytest.approx(10 / 1012, rel=0.3)


def layered():
    red, blue = (Palette.of([colour] * 256) for colour in [(1, 0, 0), (0, 0, 1)])
    beside = Layer(xforms=[spot(0.3, 0.4)], final=xform("linear", coefs=(1, 0, 0, 1, 1, 0)), palette=blue)
    left = Flame(xforms=[spot(-1.03, 0.4)], palette=red, program="jwildfire", **PLAIN)
    return left.replace(layers=[beside.replace(layer_weight=2)], layer_weight=0.5)


def test_layers_share_the_iterations_and_have_their_own_colours_and_weights(backend):
    flame = layered()
    light = render(flame, bits=16, backend=backend) / 65536
    half = 2 * 0.05 * math.log10(1 + 16**2 / 2) * 200 * 255 / 256 / 220
    assert (light[:, :32, 0].max(), light[:, 32:, 2].max()) == pytest.approx((0.5 * half, 2 * half), rel=0.02)
    assert not light[:, 32:, 0].any() and not light[:, :32, 2].any()
    with ENGINE.renderer([flame], backend) as renderer:
        request = Request(FlameParams(flame=flame, quality=200), {MAIN: Viewport(64, 64)})
        while (frame := renderer.update(request)).more:
            pass
        shown = renderer.read(MAIN, frame.pictures[MAIN])
    assert shown[..., :3] / 256 == pytest.approx(light[..., :3], abs=0.01)


@pytest.mark.parametrize("program", ["flam3", "apophysis", "fractorium", "jwildfire"])
def test_all_of_it_is_saved_and_read_back(program):
    tilted = xform("linear", var_color=0.5, tilts=[(1, 0.5, 0, 1, 0.25, i) for i in range(4)])
    flame = gasket(program=program, pitch=33, yaw=-7.5, perspective=0.2, depth_of_field=1, focus_depth=0.1)
    flame = flame.replace(final=tilted.replace(weight=0), further_finals=[xform("swirl", weight=0)])
    flame = flame.replace(curves=[(), [(0, 0.1), (0.3, 0.5), (0.6, 0.7), (1, 1)], (), ()])
    flame = flame.replace(**{"blur_curve": 2} if program == "fractorium" else {"preserve_z": True})
    if program == "jwildfire":
        flame = flame.replace(
            bank=3, camera_shift=(1, 2, 3), point_focus=True, focus=(0, 1, 0), saturation=0.5
        )
        flame = flame.replace(
            layers=[gasket().layer.replace(layer_extras=[("name", "a <b>")])], fg_opacity=0.3
        )
    (back,) = parse_flames(flame_xml(flame), "saved")
    assert back == flame
    assert parse_flames(flame_xml(back.replace(pitch=0, curves=[()] * 4)), "edited") == [
        flame.replace(pitch=0, curves=[()] * 4)
    ]


def test_what_version_1_kept_as_text_is_now_drawn(tmp_path):
    saved = json.loads((Path(__file__).parents[1] / "saved" / "1" / "all.skiagraph").read_bytes())
    params = saved["workspaces"]["flame"]["params"]
    flame = params["flame"]
    flame["extras"] = [["cam_pitch", str(math.pi / 6)], ["red_curve", "0 0 0.5 0.7 1 1"], ["nick", "x"]]
    flame["children"] = ['<further_finalxform swirl="1"/>', '<layer><xform weight="1" blur="1"/></layer>']
    flame["xforms"][0]["variations"].append({"name": "julian2", "weight": 1, "parameters": []})
    flame["xforms"][0]["extras"] = [["julian2_power", "7"]]
    saved |= {"workspaces": {"flame": saved["workspaces"]["flame"]}, "shown": "flame"}
    (tmp_path / "old.skiagraph").write_text(json.dumps(saved))
    now = projects.load_project(tmp_path / "old.skiagraph").workspaces["flame"].params
    assert (now.flame.pitch, now.flame.curves[1][1], now.flame.extras) == (30, (0.5, 0.7), (("nick", "x"),))
    assert dict(now.flame.xforms[0].variations[-1].parameters)["power"] == 7
    assert len(now.flame.further_finals) == len(now.flame.layers) == 1 and not undrawn(now.flame)


def test_a_flame_has_no_more_layers_or_finals_than_its_file_can():
    full = gasket().replace(program="jwildfire", final=Xform(), further_finals=[Xform()] * 31)
    full = full.replace(layers=[gasket().layer] * 63)
    (again,) = parse_flames(flame_xml(full), "full.flame")
    assert (len(again.each_layer), len(again.finals)) == (64, 32)
    for name in ("layers", "further_finals"):
        with pytest.raises(ParameterError, match="at most"):
            full.replace(**{name: getattr(full, name) + getattr(full, name)[:1]})
