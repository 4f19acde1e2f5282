"""Edits, framing, random flames and mutations."""

from typing import get_args

import numpy as np
import pytest

from skiagraph.flame import render
from skiagraph.flame.cpu.histogram import sample_points
from skiagraph.flame.editing import edits, pack
from skiagraph.flame.editing.breeding import Trend, mutated, random_flame
from skiagraph.flame.editing.camera import Ground, seen_as, tilted
from skiagraph.flame.editing.framing import Glimpse, framed
from skiagraph.flame.editing.pack import choosing, current_pack
from skiagraph.flame.editing.varying import heeds_var_color, offered, with_variation
from skiagraph.flame.formats import flame_xml, parse_flames
from skiagraph.flame.model import Flame, Xform
from skiagraph.flame.params import FlameParams
from skiagraph.flame.sample import sample_flames
from skiagraph.flame.variations import find


def flame(*xforms, attributes='size="200 100"'):
    body = "".join(f'<xform weight="1" {xform}/>' for xform in xforms)
    return parse_flames(f'<flame {attributes}>{body}<color index="0" rgb="9 9 9"/></flame>', "test")[0]


def test_xaos_follows_its_xforms_when_one_is_removed_or_duplicated():
    start = flame('chaos="2 3 4"', 'chaos="5"', "")
    assert [x.chaos for x in edits.without_xform(start, 1).xforms] == [(2, 4), ()]
    doubled = edits.with_xform(start, start.xforms[0], like=0)
    assert [x.chaos for x in doubled.xforms] == [(2, 3, 4, 2), (5, 1, 1, 5), (), (2, 3, 4, 2)]


def test_edits_to_a_flame_outlast_a_visit_to_another():
    file = [Flame(name=name) for name in "ab"]
    params = choosing(file, FlameParams(flame=file[0].replace(gamma=2)), 2, added=[Flame(name="c")])
    params = choosing(file, params, 1)
    assert [(f.name, f.gamma) for f in current_pack(file, params)] == [("a", 2), ("b", 4), ("c", 4)]
    assert params.flame is file[1] and [index for index, _ in params.edited] == [0, 2]


def test_framing_centres_a_square_and_fits_its_height():
    found = framed(flame('square="2" post="1 0 0 1 30 -7"', attributes='size="200 100" rotate="90" zoom="2"'))
    assert found.center == pytest.approx((30, -7), abs=0.02)
    assert 80 < 2 * found.pixels_per_unit < 100


@pytest.mark.parametrize(
    "xforms",
    [
        [],
        ['linear="0.5"'],
        ['linear="1" coefs="0.5 0 0 0.5 0 0" color="0"', 'linear="1" coefs="0.5 0 0 0.5 1 1" color="1"'],
        ['gaussian_blur="1" color="0"', 'gaussian_blur="1" color="1"'],
        ['linear="1" coefs="9 0 0 9 1 1"'],
    ],
    ids=["empty", "a point", "a line", "a cloud", "exploding"],
)
def test_dull_flames_are_known_as_such(xforms):
    assert Glimpse(framed(flame(*xforms))).dull


def test_sierpinskis_triangle_is_not_dull():
    corners = [f'linear="1" coefs="0.5 0 0 0.5 {x} {y}" color="{x}"' for x, y in ((0, 0), (1, 0), (0.5, 1))]
    assert not Glimpse(framed(flame(*corners, attributes='size="100 100"'))).dull


def test_random_flames_repeat_fill_their_picture_and_need_only_flam3():
    flames = [random_flame(seed) for seed in range(6)]
    assert flames[0] == random_flame(0) and len({f.xforms for f in flames}) == 6
    for each in flames:
        grey = render(each, size=(64, 36), quality=30, backend="cpu")[..., :3].max(axis=2)
        assert (grey > 40).mean() > 0.15 and (grey == 255).mean() < 0.25
        assert all(find(v.name).number is not None for x in each.xforms for v in x.variations)


@pytest.mark.parametrize(
    ("trend", "field"),
    [("shape", "coefs"), ("variations", "variations"), ("weights", "weight"), ("colours", "color")],
)
def test_a_mutation_changes_only_what_it_is_asked_to(trend, field):
    parent = sample_flames()[0]
    child = mutated(parent, 1, trend)
    pairs = zip(parent.xforms, child.xforms, strict=True)
    assert {name for a, b in pairs for name, value in a if value != getattr(b, name)} == {field}
    assert child.camera == parent.camera and (child.palette != parent.palette) == (trend == "colours")


@pytest.mark.parametrize("trend", get_args(Trend))
def test_mutations_are_not_blank(trend):
    for parent in (sample_flames()[1], flame()):
        picture = render(mutated(parent, 2, trend, 1.0), size=(32, 18), quality=20, backend="cpu")
        assert np.mean(picture[..., :3] > 0) > 0.05


def test_mutated_parameters_stay_whole_and_away_from_0():
    parent = flame('julian="1" julian_power="-1" julian_dist="1"', 'blur="1"')
    powers = {
        dict(mutated(parent, seed, "parameters").xforms[0].variations[0].parameters)["power"]
        for seed in range(4)
    }
    assert powers <= {-2, -3}


def test_a_linked_xform_takes_over_outlasts_additions_and_hands_back():
    start = flame('chaos="2 3" opacity="0.5"', "")
    linked = edits.with_link(start, 0)
    assert [(x.chaos, x.opacity) for x in linked.xforms] == [((0, 0, 1), 0), ((1, 1, 0), 1), ((2, 3, 0), 0.5)]
    grown = edits.with_xform(linked, edits.fresh_xform(3))
    assert [x.chaos for x in grown.xforms] == [(0, 0, 1, 0), (1, 1, 0, 1), (2, 3, 0, 1), (1, 1, 0, 1)]
    assert edits.without_xform(linked, 2) == start
    lone = edits.with_xform(edits.with_link(flame(""), 0), edits.fresh_xform(2))
    assert lone.xforms[1].chaos == (1, 0, 1)


def test_final_xforms_switch_off_together_and_close_ranks():
    a, b = (edits.PLAIN.replace(color=colour) for colour in (0.25, 0.75))
    start = flame("").replace(final=a, further_finals=[b], program="jwildfire")
    off = parse_flames(flame_xml(edits.with_final(start, False)), "test")[0]
    assert not off.finals and [x.color for x in edits.with_final(off, True).finals] == [0.25, 0.75]
    assert edits.without_xform(start, 1).finals == (b,) and edits.with_copy(start, 1).finals == (a, b, a)


def test_layers_keep_their_order_whichever_is_being_edited():
    params = FlameParams(flame=flame('color="0.125"'))
    for colour in (0.25, 0.5):
        params = pack.with_new_layer(params)
        params = params.replace(flame=params.flame.replace(xforms=[Xform(color=colour)]))
    file = current_pack([], params)
    assert [layer.xforms[0].color for layer in file[0].each_layer] == [0.125, 0.25, 0.5]
    second = pack.choosing_layer(params, 1)
    assert second.flame.xforms[0].color == 0.25 and not pack.is_edited(file, second)
    (rest,) = current_pack([], pack.without_current_layer(second))
    assert [layer.xforms[0].color for layer in rest.each_layer] == [0.125, 0.5]


@pytest.mark.parametrize("program", ["fractorium", "jwildfire"])
def test_the_editors_plane_is_where_the_renderer_plots_it(program):
    flat = flame('linear="1" coefs="0 0 0 0 0.7 -0.4"').replace(
        program=program, antialias_amount=0, center=(1, 2), rotate=20
    )
    seen = tilted(flat, 30 - 50j).replace(
        bank=15, perspective=0.3, focus_depth=0.2, camera_shift=(0.1, 0.2, 0.3)
    )
    plotted = complex(*sample_points(seen, 10)[0, :2])
    assert Ground(seen).seen(0.7 - 0.4j) == pytest.approx(plotted, abs=1e-5)
    assert Ground(seen).under(plotted) == pytest.approx(0.7 - 0.4j, abs=1e-5)
    assert seen.middle == pytest.approx(1 + 2j) and seen_as(seen, flat).camera == flat.camera
    assert Ground(flat.replace(pitch=90)).under(0) is None


def test_a_variation_replaces_only_the_sum_and_is_never_there_twice():
    (xform,) = flame('linear="1" pre_blur="2" Julian="0.5"').xforms
    assert [v.weight for v in with_variation(xform, find("julian"), "flam3", instead=True).variations] == [
        2,
        0.5,
    ]
    names = [kind.name for kind in offered("pre", "flam3")]
    assert (
        "pre_julian" in names and len(set(names)) == len(names) and all(n.startswith("pre_") for n in names)
    )


def test_only_direct_colour_variations_heed_var_color():
    plain = flame('julian="1"', 'dc_ztransl="1"', 'truchet="1"')
    direct = flame('dc_linear="1"', 'post_dc_linear="1"', 'truchet="1" truchet_direct_color="1"')
    heeded = [heeds_var_color(xform, "fractorium") for xform in (*plain.xforms, *direct.xforms)]
    assert heeded == [False] * 3 + [True] * 3


def test_framing_the_whole_takes_in_a_sparse_tip():
    """Sierpinski's triangle, 2 high, with few points near its top."""
    triangle = edits.new_flame()
    top, *others = triangle.xforms
    found = framed(triangle.replace(xforms=[top.replace(weight=0.25), *others]), whole=True)
    half = found.size[1] / found.pixels_per_unit / 2
    assert found.center[1] - half < -1 and found.center[1] + half > 1
