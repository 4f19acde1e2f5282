"""Flame files as other programs write them and as people save them."""

import math
import random

import numpy as np
import pytest

from skiagraph.core.errors import FileError, collecting_notes
from skiagraph.flame.editing.palettes import default_palette
from skiagraph.flame.formats import load_flames, pack_xml, parse_flames

GREY = '<color index="0" rgb="128 128 128"/>'
XFORM = '<xform weight="0.5" julian="1" julian_power="3" coefs="1 0.25 0 1 0 0"/>'
CLEAN = f"""<flames>
<flame name="Glühen" size="320 200" scale="80.5" palette_mode="linear">
{XFORM}
{GREY}
</flame>
</flames>
"""


def parse(text):
    with collecting_notes() as notes:
        return parse_flames(text, "test.flame"), notes


def flame_with(attributes="", body=XFORM, palette=GREY):
    return f"<flame {attributes}>{body}{palette}</flame>"


def one(*args, **options):
    (flame,), _ = parse(flame_with(*args, **options))
    return flame


def xform(attributes, of=""):
    return one(of, f"<xform {attributes}/>").xforms[0]


def weights(xform):
    return {variation.name: variation.weight for variation in xform.variations}


def test_what_is_left_out_has_flam3s_defaults():
    flame = one(body="<xform/><xform/>")
    assert (flame.size, flame.scale, flame.quality, flame.estimator_radius) == ((100, 100), 50, 1, 9)
    assert [(x.weight, x.color, x.color_speed, x.variations) for x in flame.xforms] == [
        (0, 0, 0.5, ()),
        (0, 1, 0.5, ()),
    ]


def test_the_later_of_two_attributes_for_one_value_wins():
    assert xform('color_speed="0.1" symmetry="0.5"').color_speed == 0.25
    assert xform('symmetry="0.5" color_speed="0.1"').color_speed == 0.1
    assert xform('weight="1" weight="2"').weight == 2
    assert one('supersample="2" oversample="3.0"').supersample == 3


def test_fractorium_files_go_by_colour_speed_and_not_symmetry():
    read = xform('color_speed="0.1" animate="1" symmetry="0.5"', of='version="EMBER-WIN-1.0.0.19"')
    assert (read.color_speed, read.animate) == (0.1, True)


def test_other_spellings_of_variations():
    read = xform(
        'linear="0.5" linear3D="0.25" Mobius="1" Mobius_Re_A="2" oscilloscope="1" oscope_damping="3"'
    )
    assert weights(read) == {"linear": 0.5, "linear3D": 0.25, "mobius": 1, "oscilloscope": 1}
    assert [v.parameters for v in read.variations[2:]] == [(("re_a", 2),), (("damping", 3),)]
    assert weights(xform('var1="2"')) == {"spherical": 1}
    assert weights(xform('var="0 0.5 0 0.25"')) == {"sinusoidal": 0.5, "swirl": 0.25}
    nested = one(body='<xform weight="1"><variationGroup jwf_julian="2" jwf_julian_power="5"/></xform>')
    assert [(v.name, v.weight, v.parameters) for v in nested.xforms[0].variations] == [
        ("julian", 2, (("power", 5),))
    ]


def test_a_symmetry_adds_a_mirror_and_rotations_where_it_stands():
    flame = one(body=f'<symmetry kind="-4"/>{XFORM}')
    matrices = [(-1, 0, 0, 1), (0, 1, -1, 0), (-1, 0, 0, -1), (0, -1, 1, 0), (1, 0.25, 0, 1)]
    assert [x.coefs[:4] for x in flame.xforms] == matrices
    assert {(x.weight, x.color_speed, x.animate) for x in flame.xforms[:4]} == {(1, 0, False)}


def test_solo_and_plotmode_hide_xforms():
    assert [x.opacity for x in one('soloxform="1"', XFORM * 3).xforms] == [0, 1, 0]
    assert xform('plotmode="off"').opacity == 0


def test_cameras_of_apophysis_and_jwildfire():
    assert one('angle="0.5"').rotate == pytest.approx(-28.6479, abs=1e-4)
    assert one('scale="10" cam_zoom="1.5"').scale == 15
    assert one(f'version="0.16 (06.11.2011)" rotate="{math.pi}"').rotate == math.pi  # as it is read there
    assert one('version="JWildfire V5.50 (21.12.2019)" rotate="3"').rotate == 3


def test_jwildfires_layers_and_further_final_xforms_are_read():
    layer = f'<layer weight="1">{XFORM}<finalxform linear="1"/><finalxform swirl="1"/>{GREY}</layer>'
    (flame,), notes = parse(f'<jwf-flame scale="7">{layer}{layer}</jwf-flame>')
    assert (flame.scale, len(flame.xforms), weights(flame.final)) == (7, 1, {"linear": 1})
    assert weights(flame.further_finals[0]) == {"swirl": 1} and flame.layers == (flame.layer,) and not notes


@pytest.mark.parametrize(
    "palette",
    [
        '<color index="0" rgb="255 0 0"/><color index="1" rgb="0 0 255"/>',
        '<palette count="2" format="RGB">\n FF0000\n0000ff </palette>',
        '<palette count="2" format="RGBA">FF0000FF0000FFFF</palette>',
        '<colors count="2" data="00ff0000 000000ff"/>',
    ],
)
def test_a_short_palette_is_filled_by_wrapping_round(palette):
    expected = [[1, 0, 0, 1], [0, 0, 1, 1], [0.2, 0, 0.8, 1]]
    np.testing.assert_allclose(one(palette=palette).palette.array[[0, 1, 52]], expected)


def test_a_colour_with_alpha_is_premultiplied():
    np.testing.assert_allclose(
        one(palette='<color index="9" rgba="255 0 0 51"/>').palette.array[9], [0.2, 0, 0, 0.2]
    )


def test_a_numbered_palette_comes_from_flam3s_library(tmp_path, monkeypatch):
    library = tmp_path / "library.xml"
    library.write_text(f'<palettes><palette number="7" name="red" data="{"00ff0000" * 256}"/></palettes>')
    monkeypatch.setenv("flam3_palettes", str(library))
    np.testing.assert_allclose(one('palette="7" hue="0.5"', palette="").palette.array[0], [0, 1, 1, 1])
    (flame,), notes = parse(flame_with('palette="8"', palette=""))
    assert flame.palette == default_palette().replace(stand_in=True) and "library" in notes[0]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n\r\n").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("latin-1"),
        CLEAN.upper().replace("GLÜHEN", "Glühen").encode(),
        CLEAN.replace(".", ",").encode(),
        CLEAN.replace('"', "'").replace("=", " = ").encode(),
        CLEAN.replace("ü", "&#252;").replace("320", "320.0").encode(),
        f'<?xml version="1.0"?><!DOCTYPE f>Look!\n<!-- <flame name="no"/> -->{CLEAN}\0\x1a'.encode(),
    ],
    ids=["crlf", "bom", "utf-16", "latin-1", "upper case", "decimal commas", "quotes", "references", "prose"],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, content):
    path = tmp_path / "meine Flämmchen.FLAME"
    path.write_bytes(content)
    assert load_flames(path) == parse(CLEAN)[0]


def test_a_comma_that_may_mark_thousands_is_refused():
    with pytest.raises(FileError, match=r"quality='1,000' is not a number.*decimal point"):
        one('quality="1,000"')


def test_a_bare_ampersand_in_a_name_is_kept():
    assert one('name="R&B &copy <3 &amp; more"').name == "R&B &copy <3 & more"


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (flame_with('scale="NAN"'), "scale='NAN' is not a number"),
        (flame_with('scale="1e999"'), "scale='1e999' is beyond"),
        (flame_with('size="0 0"'), "size"),
        (flame_with('quality="1e12"'), "quality is above"),
        (flame_with(body=XFORM + '<xform coefs="1 0 0"/>'), "xform 2, coefs='1 0 0' is not 6 numbers"),
        (flame_with(body='<xform weight="-1"/>'), "weight cannot be -1"),
        (flame_with(body='<xform weight="1 color="0"/>'), "<xform> tag is damaged"),
        (flame_with(body='<xform weight="1">'), "<xform> is not closed"),
        (flame_with(body='<symmetry kind="1e9"/>'), "more than 1024 xforms"),
        (flame_with(body="<xform/>" * 1025), "more than 1024 xforms"),
        (flame_with(body="<finalxform/>" * 33), "more than 32 final xforms"),
        (flame_with(body="<edit>" * 5000), "nested more than 200"),
        (flame_with(palette='<color index="999999999" rgb="0 0 0"/>'), "outside 0 to 65,535"),
        (flame_with(palette="<palette>FF00GG</palette>"), "hexadecimal"),
        (flame_with(body=f'<xform {"a_" * 5000}="1"/>'), "<xform> tag is damaged"),
        (f"<flame>{XFORM}", "no </flame>"),
        ("<flame name=unquoted>", "<flame> tag is damaged"),
    ],
    ids=lambda value: value[:30],
)
def test_one_bad_flame_fails_alone(bad, cause):
    flames, notes = parse(flame_with('name="a"') + bad + flame_with('name="c"'))
    assert [flame.name for flame in flames] == ["a", "c"]
    assert len(notes) == 1 and "flame 2" in notes[0] and cause in notes[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no flames"),
        (CLEAN[:150], "cut short"),
        (f'<!DOCTYPE f [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]>{CLEAN}', "XML entities"),
        (f'<!DOCTYPE f [<!ENTITY a SYSTEM "other.txt">]>{CLEAN}', "XML entities"),
        ("<flame/>" * 20_001, "more than 20,000"),
    ],
    ids=["empty", "truncated", "nested entities", "outside entity", "too many"],
)
def test_a_file_with_nothing_to_use_is_refused_in_one_line(text, cause):
    with pytest.raises(FileError, match=cause) as caught:
        parse(text)
    assert "test.flame" in str(caught.value) and "\n" not in str(caught.value)


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.flame").open("wb") as file:
        file.truncate(129 * 2**20)
    with pytest.raises(FileError, match="128 MiB"):
        load_flames(tmp_path / "huge.flame")


def test_only_what_would_change_the_picture_is_listed():
    harmless = '<xform name="7" var_color="1" waves2="1" waves2_freqz="2" odd="0" odd_x="3" mod_hue="0"/>'
    assert (
        parse(flame_with('cam_pitch="0" nick="x" curves="0 0 1 1 1 1" saturation="1.0"', harmless))[1] == []
    )
    _, notes = parse(flame_with('cam_zdimish="0.3"', '<xform corners="1" corners_x="2" mod_hue="1"/>'))
    listed = notes[0].partition("Not drawn: ")[2].rstrip(".").split(", ")
    assert listed == ["cam_zdimish", "the variation corners", "mod_hue"]


def test_a_variation_is_not_taken_for_a_parameter_of_an_unused_one():
    assert weights(xform('blur="0" blur_linear="2" blur_linear_angle="1"')) == {"blur_linear": 2}


def test_damaged_text_gives_flames_that_can_be_saved_or_a_file_error():
    rich = flame_with(
        'name="a" size="4 4" background="0 0 1" cam_zoom="2" soloxform="0" filter_shape="box"',
        f'{XFORM}<symmetry kind="3"/><xform var1="3" chaos="1 0" odd="1" odd_x="2">'
        '<motion motion_function="sin" coefs="1 0 0 0 0 0"/></xform>'
        '<finalxform swirl="1"/><edit a="b">c<edit/></edit>',
        '<palette format="RGB">FF0000 00FF00</palette><color index="5" rgba="1 2 3 4"/>',
    )
    pieces = [
        '"',
        "<",
        ">",
        "/",
        "&",
        " ",
        "-",
        "0",
        "1e308",
        "-1e308",
        "nan",
        "é",
        "\0",
        "<!--",
        ":",
        ",",
        "",
    ]
    chance, read = random.Random(1), 0
    for _ in range(500):
        text = rich
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(pieces) + text[at + chance.choice([0, 1, 1, 4]) :]
        try:
            flames, _ = parse(text)
        except FileError as error:
            assert error.__cause__ is None, text  # it was foreseen
        else:
            assert parse(pack_xml(flames))[0] == flames, text
            edited = [flame.replace(gamma=1.5, xforms=flame.xforms[::-1]) for flame in flames]
            assert [[x.coefs for x in f.xforms] for f in parse(pack_xml(edited))[0]] == [
                [x.coefs for x in f.xforms] for f in edited
            ], text
            read += 1
    assert 50 < read < 450


REAL = {  # flames, and what is told
    "b33rheart_sierpinski.flame": (7, []),
    "electricsheep.247.29388.flam3": (2, []),
    "fr0st_samples.flame": (3, []),
    "fr0st_test_nopalette.flame": (1, ["built-in"]),
    "fr0st_test_plotmode.flame": (2, []),
    "tyrantwave_base_forms.flame": (15, []),
}


def test_real_files_open_whole(data):
    paths = sorted((data / "flames").glob("*.fla*"))
    assert {path.name for path in paths} > set(REAL)
    for path in paths:
        count, told = REAL.get(path.name, (1, []))
        with collecting_notes() as notes:
            assert len(load_flames(path)) == count
        assert len(notes) == len(told) and all(
            word in note for word, note in zip(told, notes, strict=True)
        ), notes
