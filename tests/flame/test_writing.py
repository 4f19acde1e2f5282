"""Saved flames and pictures, read back by us, by an XML parser, by Pillow and by flam3."""

import os
import shutil
import subprocess
import zlib
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from skiagraph.core.errors import FileError
from skiagraph.flame.editing import edits
from skiagraph.flame.formats import (
    flame_xml,
    holds_flames,
    load_flames,
    parse_flames,
    save_flames,
    save_picture,
)
from skiagraph.flame.palette import Palette
from skiagraph.flame.sample import sample_flames

pytestmark = pytest.mark.filterwarnings("ignore::skiagraph.SkiagraphWarning")
needs_flam3 = pytest.mark.skipif(not shutil.which("flam3-render"), reason="flam3 is not installed")


@pytest.fixture(scope="module")
def flame():
    return sample_flames()[0]


def saved(tmp_path, flame):
    save_flames(flame, tmp_path / "saved.flame")
    return tmp_path / "saved.flame"


def flam3_picture(path, **settings):
    """Small and rough, but with fixed random numbers: equal flames give equal pictures."""
    out = path.with_suffix(".png")
    settings |= {"in": str(path), "out": str(out), "isaac_seed": "a", "nthreads": "1", "verbose": "0"}
    done = subprocess.run(
        ["flam3-render"], env=os.environ | settings, capture_output=True, text=True, check=True
    )
    return np.asarray(Image.open(out).convert("RGB"), float), done.stderr


def test_real_flames_survive_a_save_unchanged(data, tmp_path):
    for path in (data / "flames").glob("*.fla*"):
        flames = load_flames(path)
        assert load_flames(saved(tmp_path, flames)) == flames, path.name


def test_what_is_not_drawn_survives_an_edit_and_a_save(tmp_path):
    text = """<flame cam_pitch="0.5" nick="a &amp; b">
        <xform weight="1" name="Stem" crackle="2" crackle_z="0.6">
        <motion motion_frequency="2" motion_function="hill" crackle="1"/></xform>
        <edit id="1">by <edit id="2"/></edit><layer weight="3"/></flame>"""
    (flame,) = parse_flames(text, "text")
    element = ElementTree.parse(saved(tmp_path, flame.replace(gamma=2))).find("flame")
    assert element.attrib.items() >= {"cam_pitch": "0.5", "nick": "a & b", "gamma": "2"}.items()
    assert (
        element.find("xform").attrib.items() >= {"name": "Stem", "crackle": "2", "crackle_z": "0.6"}.items()
    )
    assert element.find("xform/motion").attrib == {
        "motion_frequency": "2",
        "motion_function": "hill",
        "crackle": "1",
    }
    assert element.find("edit/edit").get("id") == "2" and element.find("layer").get("weight") == "3"


def test_a_name_stays_text(tmp_path, flame):
    name = "<b>\"Süß\" & 'sauer'</b>\n火"
    path = saved(tmp_path, flame.replace(name=name + "\0"))
    assert ElementTree.parse(path).find("flame").get("name") == load_flames(path)[0].name == name


def test_a_palette_finer_than_eight_bits_is_not_rounded(tmp_path, flame):
    colours = np.random.default_rng(0).random((256, 3))
    (back,) = load_flames(saved(tmp_path, flame.replace(palette=Palette.of(colours))))
    np.testing.assert_allclose(back.palette.array[:, :3], colours, atol=1e-12)


def test_a_final_xform_that_is_switched_off_stays_off_and_can_come_back(tmp_path, flame):
    final = edits.PLAIN.replace(coefs=(2, 0, 0, 2, 0, 0))
    path = saved(tmp_path, edits.with_final(flame.replace(xforms=flame.xforms[:1] * 5, final=final), False))
    (back,) = load_flames(path)
    assert (len(back.xforms), back.final) == (5, None) and "<finalxform" not in path.read_text()
    assert edits.with_final(back, True).final == final
    assert parse_flames('<flame><finalxform enabled="0" swirl="1"/></flame>', "Apophysis")[0].final is None


@needs_flam3
def test_flam3_reads_our_flames_without_complaint(tmp_path):
    for flame in sample_flames():
        small = edits.with_final(flame, False).resized(48, 27).replace(quality=5, estimator_minimum=20)
        picture, complaints = flam3_picture(saved(tmp_path, small.replace(estimator_radius=2)))
        assert picture.mean() > 5 and not complaints


@needs_flam3
def test_flam3_draws_a_saved_flame_as_it_draws_the_original(data, tmp_path):
    for path in (data / "flames" / "reference").glob("*.flame"):
        original = shutil.copy(path, tmp_path / "original.flame")
        expected, _ = flam3_picture(original, ss="0.2", qs="0.1")
        picture, _ = flam3_picture(saved(tmp_path, load_flames(path)), ss="0.2", qs="0.1")
        assert expected.any() and np.abs(picture - expected).max() <= 1, path.name


@needs_flam3
def test_a_png_from_flam3_opens_as_its_flame(tmp_path, flame):
    path = saved(tmp_path, flame.resized(32, 18).replace(quality=1))
    flam3_picture(path)
    (back,) = load_flames(path.with_suffix(".png"))
    assert [x.weight for x in back.xforms] == [x.weight for x in flame.xforms]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_png_keeps_its_pixels_and_its_flame(tmp_path, flame, dtype):
    import imagecodecs

    pixels = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (3, 5, 4), dtype)
    save_picture(tmp_path / "a.PNG", pixels, flame)
    np.testing.assert_array_equal(imagecodecs.imread(tmp_path / "a.PNG"), pixels)
    assert holds_flames(tmp_path / "a.PNG") and load_flames(tmp_path / "a.PNG") == [flame]


def test_a_ppm_has_its_header_and_big_endian_rgb(tmp_path, flame):
    save_picture(tmp_path / "a.ppm", np.array([[[1, 2, 3, 255], [4, 5, 6, 255]]], np.uint8), flame)
    assert (tmp_path / "a.ppm").read_bytes() == b"P6\n2 1\n255\n\1\2\3\4\5\6"
    save_picture(tmp_path / "a.ppm", np.array([[[0x0102, 3, 4, 65535]]], np.uint16), flame)
    assert (tmp_path / "a.ppm").read_bytes() == b"P6\n1 1\n65535\n\1\2\0\3\0\4"


def png_with(path, add):
    info = PngImagePlugin.PngInfo()
    add(info)
    Image.new("RGB", (2, 2)).save(path, pnginfo=info)
    return path


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("method", ["add_text", "add_itxt"])
def test_a_flame_is_found_in_any_kind_of_text_chunk(tmp_path, flame, method, packed):
    path = png_with(
        tmp_path / "a.png", lambda info: getattr(info, method)("flam3_genome", flame_xml(flame), zip=packed)
    )
    assert load_flames(path) == [flame]


def test_a_png_without_a_usable_flame_is_refused(tmp_path):
    photo = png_with(tmp_path / "photo.png", lambda info: None)
    bomb = png_with(
        tmp_path / "b.png", lambda info: info.add(b"zTXt", b"flam3_genome\0\0" + zlib.compress(bytes(2**25)))
    )
    for path, cause in ((photo, "no flame inside"), (bomb, "inflates to more than 16 MiB")):
        assert not holds_flames(path)
        with pytest.raises(FileError, match=cause):
            load_flames(path)


def test_a_png_names_no_file(tmp_path):
    text = r"""<flame name="secret.flame" nick="Ann" background_image="secret" notes="from /home/secret/a">
        <xform weight="1" name="C:\secret" linear="1" colormap_wf_image_filename="736563726574"/>
        <edit action="mutate"><edit filename="secret" index="0"/></edit></flame>"""
    save_picture(tmp_path / "a.png", np.zeros((1, 1, 4), np.uint8), parse_flames(text, "text")[0])
    with Image.open(tmp_path / "a.png") as picture:
        inside = picture.text["flam3_genome"]
    assert "secret" not in inside and "736563726574" not in inside
    assert 'nick="Ann"' in inside and 'action="mutate"' in inside
