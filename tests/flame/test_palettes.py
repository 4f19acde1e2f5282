import colorsys
import random
import re

import numpy as np
import pytest
from PIL import Image

from skiagraph.core.errors import FileError, ParameterError, SkiagraphWarning
from skiagraph.core.folders import config_folder
from skiagraph.flame import (
    Palette,
    find_palette,
    load_palettes,
    palette_from_picture,
    palette_library,
    save_palettes,
)
from skiagraph.flame.editing import curves, palettes
from skiagraph.flame.editing.gradient import Gradient, Stop
from skiagraph.flame.formats import library

UGR = """comment {\r\nMade for a test\r\n}\r
first {\r\ngradient:\r\n title="Rot & Blau" smooth=no\r\n index=0 color=255\r\n index=200 color=16711680\r
opacity:\r\n smooth=no index=0 opacity=255\r\n}\r
Grün {\r\nGRADIENT:\r\n INDEX=-100 COLOR=65280\r\n}\r\n"""


def levels(palette):
    return np.rint(palette.array[:, :3] * 255)


def noise(size=256, channels=3):
    return Palette.of(np.random.default_rng(size).integers(256, size=(size, channels)) / 255)


def written(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode("latin-1"))
    return tmp_path / name


def test_built_in_palettes_pass_through_their_stops_and_have_no_seam():
    assert levels(palettes.built_in()["Silver"])[[0, 32, 192]].tolist() == [[0x14] * 3, [0x6B] * 3, [255] * 3]
    for palette in palettes.built_in().values():
        np.testing.assert_allclose(palette.array[255], palette.array[0], atol=0.1)


def test_rotation_moves_entries_up_and_wraps():
    palette = palettes.default_palette()
    assert (palette.rotated(10).array[[10, 4]] == palette.array[[0, 250]]).all()


def test_a_map_file_has_a_colour_on_each_line(tmp_path):
    text = "; a remark\r\n\r\n" + "".join(f" {i}\t{255 - i} 7  Nr. {i} é\r\n" for i in range(256))
    (name, palette), *_ = load_palettes(written(tmp_path, "Ramp.MAP", text)).items()
    assert name == "Ramp" and levels(palette).tolist() == [[i, 255 - i, 7] for i in range(256)]


def test_a_short_map_is_stretched(tmp_path):
    palette = load_palettes(written(tmp_path, "a.map", "0 0 0\n255,255,255"))["a"]
    assert levels(palette)[:, 0].tolist() == list(range(256))


@pytest.mark.parametrize("suffix", [".ugr", ".gradient"])
def test_gradients_have_400_places_and_red_in_the_low_byte(tmp_path, suffix):
    found = load_palettes(written(tmp_path, f"pack{suffix}", UGR))
    assert list(found) == ["Rot & Blau", "Grün"]
    assert levels(found["Rot & Blau"])[[0, 128, 224]].tolist() == [[255, 0, 0], [0, 0, 255], [191, 0, 64]]
    assert (levels(found["Grün"]) == [0, 255, 0]).all()


def test_a_gradient_that_is_cut_short_fails_alone(tmp_path):
    with pytest.warns(SkiagraphWarning, match="1 of its gradients"):
        assert list(load_palettes(written(tmp_path, "a.ugr", UGR[:-12]))) == ["Rot & Blau"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.map", "0 0 0\n1 2 300", "line 2"),
        ("a.map", "0.5 0.5 0.5", "line 1"),
        ("a.ugr", "", "no whole gradient"),
    ],
)
def test_a_bad_palette_file_is_refused_with_its_cause(tmp_path, name, text, cause):
    with pytest.raises(FileError, match=cause):
        load_palettes(written(tmp_path, name, text))


@pytest.mark.filterwarnings("ignore::skiagraph.SkiagraphWarning")
@pytest.mark.parametrize(("name", "sound"), [("a.ugr", UGR), ("a.map", "0 0 0\n10 20 30\n255 255 255\n")])
def test_damaged_palette_files_give_colours_in_range_or_a_foreseen_error(tmp_path, name, sound):
    chance = random.Random(2)
    for _ in range(100):
        at = chance.randrange(len(sound))
        text = sound[:at] + chance.choice(["{", "}", "-", "9" * 30, '"', "\0", "\n", "²"]) + sound[at + 1 :]
        try:
            found = load_palettes(written(tmp_path, name, text))
        except FileError as error:
            assert type(error.__cause__) is ValueError and str(error.__cause__).startswith(("it has", "line"))
        else:
            assert all(0 <= min(p.rgba) <= max(p.rgba) <= 1 for p in found.values())


def test_flam3s_and_fractoriums_lists_are_read(tmp_path):
    entry = '<palette number="0" name="a &amp; b" data="' + "00ff8001 \n" * 256 + '"/>'
    found = load_palettes(written(tmp_path, "a.xml", f"<palettes>{entry}{entry}</palettes>"))
    assert list(found) == ["a & b", "a & b (2)"] and (levels(found["a & b"]) == [255, 128, 1]).all()


@pytest.mark.parametrize(("hue", "saturation", "brightness"), [(0, 1, 1), (100, 0.5, 1.4), (-170, 1.7, 0.3)])
def test_adjustments_are_those_of_hsv_and_keep_length_and_alpha(hue, saturation, brightness):
    palette = Palette.of([*noise(300, 4).array, (0, 0, 0, 1), (0.5, 0.5, 0.5, 1), (1, 1, 0, 1)])
    expected = []
    for *rgb, alpha in palette.array:
        h, s, v = colorsys.rgb_to_hsv(*rgb)
        changed = (h + hue / 360) % 1, min(s * saturation, 1), min(v * brightness, 1)
        expected.append((*colorsys.hsv_to_rgb(*changed), alpha))
    adjusted = palette.adjusted(hue=hue, saturation=saturation, brightness=brightness)
    np.testing.assert_allclose(adjusted.array, expected, atol=1e-12)


@pytest.mark.parametrize("size", [256, 1001])
def test_a_blur_damps_a_wave_as_a_gaussian_does_whatever_the_length(size):
    wave = np.cos(2 * np.pi * 4 * np.arange(size) / size)[:, None] * [1, 1, 1] / 2
    damping = np.exp(-0.5 * (2 * np.pi * 4 * 10 / 256) ** 2)
    blurred = Palette.of(0.5 + wave).blurred(10).array
    np.testing.assert_allclose(blurred[:, :3], 0.5 + damping * wave, atol=1e-9)
    assert (blurred[:, 3] == 1).all()


def test_stops_are_blended_and_reversed():
    palette = Palette.from_stops({1: (1, 0, 0), 0.2: (0, 0, 1)})
    assert levels(palette)[[0, 51, 102, 255]].tolist() == [[0, 0, 255]] * 2 + [[64, 0, 191], [255, 0, 0]]
    assert levels(palette.reversed())[[0, 153]].tolist() == [[255, 0, 0], [64, 0, 191]]


@pytest.mark.parametrize(
    "call",
    [
        lambda: Palette.from_stops({}),
        lambda: Palette.from_stops({0: (0, 0, 0), 255: (1, 1, 1)}),
        lambda: noise().adjusted(saturation=-1),
        lambda: noise().blurred(float("nan")),
        lambda: palette_from_picture(np.zeros((4, 4))),
        lambda: palette_from_picture(np.full((4, 4, 3), 255.0)),
        lambda: palette_from_picture(np.zeros((4, 4, 3)), colours=0),
        lambda: save_palettes(noise(), "a.ugr"),
    ],
)
def test_bad_arguments_are_refused(call):
    with pytest.raises(ParameterError):
        call()


def test_fitted_stops_are_the_corners_of_a_palette_and_follow_its_turns():
    corners = {0: (0, 0, 0), 0.2: (1, 0, 0), 0.6: (0, 1, 1), 1: (1, 1, 1)}
    gradient = Gradient(Palette.from_stops(corners), rotation=10)
    assert list(gradient.stops) == [9, 10, 61, 163]
    assert list(gradient.reversed().stops) == [92, 194, 245, 246]
    assert gradient.reversed().palette == gradient.palette.reversed()


@pytest.mark.parametrize("palette", [noise(), noise(700, 4)])
def test_a_stop_changes_only_what_lies_between_its_neighbours_and_a_drag_loses_nothing(palette):
    gradient = Gradient(palette, {0: Stop(palette.array[0])}).with_stop(100).with_stop(110).with_stop(120)
    assert gradient.palette == palette
    for edited in (gradient.moved(110, 104), gradient.recoloured(110, (1, 0, 0, 1)), gradient.without(110)):
        changed = np.flatnonzero((edited.palette.array != palette.array).any(axis=1))
        assert len(changed) > 10 and changed.min() > 100 and changed.max() < 120
    assert (gradient.moved(110, 104).palette.array[104] == palette.array[110]).all()
    blend = np.linspace(palette.array[100], palette.array[120], 21)
    np.testing.assert_allclose(gradient.without(110).palette.array[100:121], blend, atol=0.501 / 255)
    free = [place for place in range(0, 256, 7) if place not in gradient.stops]
    for place, to in zip([110, *free], [*free, 110], strict=True):
        gradient = gradient.moved(place, to)
    assert gradient.palette == palette


def test_a_simplified_palette_blends_its_stops_and_the_last_stop_stays():
    gradient = Gradient(noise()).simplified()
    places = list(gradient.stops)
    assert len(places) == 16 and np.diff(places).min() > 10
    expected = np.interp(range(256), places, levels(noise())[places, 1], period=256)
    np.testing.assert_allclose(levels(gradient.palette)[:, 1], expected, atol=0.501)
    for place in places:
        gradient = gradient.without(place)
    assert (gradient.palette.array == noise().array[places[-1]]).all()


def test_a_photographs_palette_is_smooth_and_keeps_a_small_vivid_part(tmp_path):
    sky, grass, poppy = (110, 160, 230), (50, 110, 40), (220, 20, 30)
    picture = np.empty((300, 400, 4))
    picture[:200], picture[200:], picture[240:260, 50:80] = (*sky, 255), (*grass, 255), (*poppy, 255)
    picture[..., :3] += np.random.default_rng(0).normal(0, 5, (300, 400, 3))
    picture[:, 300:] = (255, 0, 255, 0)
    Image.fromarray(picture.clip(0, 255).astype(np.uint8)).save(tmp_path / "field.png")
    found = levels(find_palette(tmp_path / "field.png"))
    nearest = [abs(found - colour).max(axis=1).min() for colour in (sky, grass, poppy, (255, 0, 255))]
    assert max(nearest[:3]) <= 10 and nearest[3] > 80
    assert abs(found - np.roll(found, 1, axis=0)).max() <= 8


@pytest.mark.parametrize(
    ("name", "mode", "colour", "expected"),
    [
        ("a.png", "I;16", 0x8080, [128] * 3),
        ("a.png", "LA", (60, 255), [60] * 3),
        ("a.gif", "RGB", (9, 99, 199), [9, 99, 199]),
        ("a.tif", "CMYK", (255, 0, 0, 0), [0, 255, 255]),
        ("a.JPG", "L", 200, [200] * 3),
    ],
)
def test_a_plain_picture_of_any_kind_gives_its_colour(tmp_path, name, mode, colour, expected):
    Image.new(mode, (3, 1), colour).save(tmp_path / name)
    assert (levels(find_palette(tmp_path / name)) == expected).all()


def test_a_picture_that_gives_no_colours_is_refused_with_its_cause(tmp_path):
    Image.new("RGBA", (2, 2)).save(tmp_path / "clear.png")
    with pytest.raises(FileError, match=r"clear\.png.*wholly transparent"):
        palette_from_picture(tmp_path / "clear.png")
    with pytest.raises(FileError, match=r"a\.jpg.*none of JPEG"):
        palette_from_picture(written(tmp_path, "a.jpg", "words"))


def test_saved_palettes_come_back_whole_and_other_programs_see_256_colours(tmp_path):
    named = {"Grün 1": noise(), "long": noise(511), "clear": noise(256, 4)}
    save_palettes(named | {'a"} index=0 color=5 {\n': noise()}, tmp_path / "a.ugr")
    assert load_palettes(tmp_path / "a.ugr") == named | {"a index 0 color 5": noise()}
    pairs = re.findall(r"(?m)^ index=(\d+) color=(\d+)$", (tmp_path / "a.ugr").read_text("utf-8"))
    places, colours = np.array(pairs, int).reshape(4, 256, 2)[1].T
    assert places[[0, 1, 2, 3, -1]].tolist() == [0, 2, 3, 5, 399]
    assert (colours == levels(noise(511))[::2] @ [1, 256, 65536]).all()


@pytest.mark.parametrize("name", ["Dusk", "../up: 100%", ".", "夕焼け"])
def test_the_library_saves_renames_and_removes_under_any_name(name):
    library.add_to_library(name, noise(300, 4))
    library.add_to_library("Other", noise())
    assert palette_library() == {name: noise(300, 4), "Other": noise()}
    with pytest.raises(ParameterError, match="already"):
        library.rename_in_library("Other", name)
    library.remove_from_library("Other")
    library.rename_in_library(name, "Dawn")
    (path,) = config_folder("palettes").iterdir()
    assert path.name == "Dawn.ugr" and load_palettes(path) == {"Dawn": noise(300, 4)}


def test_packs_in_the_library_are_listed_and_spared_and_a_bad_file_fails_alone():
    (folder := config_folder("palettes")).mkdir()
    written(folder, "pack.ugr", UGR)
    written(folder, "bad.map", "")
    with pytest.raises(ParameterError, match="is a pack"):
        library.add_to_library("pack", noise())
    with pytest.warns(SkiagraphWarning, match=r"bad\.map"):
        assert list(palette_library()) == ["pack:Rot & Blau", "pack:Grün"]


def test_a_palette_is_found_by_file_or_by_name(tmp_path):
    pack = written(tmp_path, "pack.ugr", UGR)
    assert (levels(find_palette(f"{pack}:grün")) == [0, 255, 0]).all()
    with pytest.warns(SkiagraphWarning, match="2 palettes"):
        assert levels(find_palette(pack))[0].tolist() == [255, 0, 0]
    assert find_palette("moss") == palettes.built_in()["Moss"]
    library.add_to_library("Moss", noise())
    assert find_palette("moss") == noise()
    with pytest.raises(ParameterError, match="nearest names are Glacier"):
        find_palette("Glazier")


def test_a_curves_points_keep_their_order_and_its_ends_stay():
    curve, index = curves.with_point((), 0.2, 0.6)
    assert (curve, index) == (((0, 0), (0.2, 0.6), (1, 1)), 1)
    assert curves.moved(curve, 1, 2, -1) == ((0, 0), (254 / 255, 0), (1, 1))
    assert curves.without(curve, 1) == ()
    assert curves.without(curves.without(curve, 0), 0) == curve[1:]
