import pickle

import numpy as np
import pytest
import rasterio
from PIL import Image
from rasterio import Affine
from rasterio.enums import ColorInterp

import skiagraph as sg
from skiagraph.core.errors import FileError, ParameterError
from skiagraph.core.inputs import collecting_inputs
from skiagraph.core.render import MAIN, Box, Request, Viewport
from skiagraph.device import DeviceArray
from skiagraph.terrain.drape import model
from skiagraph.terrain.drape.overlay import Overlay
from skiagraph.terrain.engine import renderer
from skiagraph.terrain.export import layer_picture
from skiagraph.terrain.params import TerrainParams
from skiagraph.terrain.scene import Scene
from skiagraph.terrain.view.renderer import BLOCK

pytestmark = pytest.mark.emulated

R = 6378137
WEST, NORTH = 1_000_000, 6_000_000
UPRIGHT = Affine(10, 0, WEST, 0, -10, NORTH)
FINE = UPRIGHT @ Affine.scale(0.25)
WHOLE = Box(0, 0, 1, 1)
CLAY = [200, 100, 40]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, bands, transform=FINE, crs="EPSG:3857", kinds=None, palette=None, **profile):
    count, height, width = bands.shape
    shape = {"count": count, "height": height, "width": width, "dtype": bands.dtype}
    with rasterio.open(name, "w", transform=transform, crs=crs, **shape, **profile) as file:
        if kinds:
            file.colorinterp = [ColorInterp[kind] for kind in kinds.split()]
        if palette:
            file.write_colormap(1, palette)
        file.write(bands)
    return name


def even(levels, dtype="u1", shape=(80, 120)):
    return np.tile(np.array(levels, dtype)[:, None, None], (1, *shape))


def land(transform=UPRIGHT, heights=None):
    heights = np.zeros((20, 30)) if heights is None else heights
    return sg.load_terrain(write("land.tif", heights[None].astype("f4"), transform), guess_voids=False)


def laid(photo, terrain=None, shape=(80, 120)):
    return Overlay(sg.load_drape(photo), terrain or land()).warped(WHOLE, *shape)


def centroid(weights):
    return [np.average(index + 0.5, weights=weights) for index in np.indices(weights.shape)]


@pytest.mark.filterwarnings("ignore:.*rotated grid")
@pytest.mark.parametrize(
    "grid",
    [UPRIGHT, UPRIGHT @ Affine.translation(0, 20) @ Affine.scale(1, -1), UPRIGHT @ Affine.rotation(25)],
    ids=["north-up", "south-up", "rotated"],
)
def test_a_marked_pixel_in_degrees_lands_on_its_place(backend, grid):
    """Web Mercator's closed form gives the place, and a raised cell shows which way the grid was turned."""
    heights = np.zeros((20, 30))
    heights[6, 21] = 0.01
    terrain, (x, y) = land(grid, heights), grid @ (21.5, 6.5)
    longitude, latitude = np.degrees([x / R, np.arctan(np.sinh(y / R))])
    photo = even([0, 0, 0], shape=(300, 400))
    photo[:, 140, 210] = 255
    place = Affine.translation(longitude, latitude) @ Affine.rotation(10) @ Affine.scale(3e-5, -2e-5)
    drape = sg.load_drape(write("photo.tif", photo, place @ Affine.translation(-210.5, -140.5), "EPSG:4326"))
    with renderer(Scene(terrain, drape=drape), backend) as drawer:
        params = TerrainParams(layer="lit", opacity=0)
        red = drawer.still(params, {MAIN: Viewport(300, 200)}, MAIN)[..., 0]
    assert centroid(red) == pytest.approx(10 * np.array(centroid(terrain.heights)), abs=0.1)
    assert (red > 127).sum() < 16  # it is as small as in the photo, and a cell has 100 pixels


@pytest.mark.parametrize(
    ("bands", "profile", "colour"),
    [
        (even(CLAY), {}, [*CLAY, 255]),
        (even(CLAY), {"driver": "JP2OpenJPEG", "reversible": True, "quality": 100}, [*CLAY, 255]),
        (even(CLAY[::-1]), {"kinds": "blue green red"}, [*CLAY, 255]),
        (even([90]), {}, [90, 90, 90, 255]),
        (even([7]), {"palette": {7: (*CLAY, 255)}}, [*CLAY, 255]),
        (even(np.multiply(CLAY, 257), "u2"), {}, [*CLAY, 255]),
        (even(np.multiply(CLAY, 4095 / 255), "u2"), {}, [*CLAY, 255]),
        (even(np.divide(CLAY, 255), "f4"), {}, [*CLAY, 255]),
        (even([*CLAY, 0]), {"kinds": "red green blue undefined", "alpha": "unspecified"}, [*CLAY, 255]),
        (even([*CLAY, 0]), {"kinds": "red green blue alpha"}, [0, 0, 0, 0]),
        (even([0, 0, 0]), {"nodata": 0}, [0, 0, 0, 0]),
        (even([0, 80, 0]), {"nodata": 0}, [0, 80, 0, 255]),
    ],
)
def test_bands_become_their_colour(bands, profile, colour):
    name = "photo.jp2" if "driver" in profile else "photo.tif"
    assert (laid(write(name, bands, **profile)) == colour).all()


def test_infrared_that_is_marked_as_transparency_is_left_out():
    bands = even([*CLAY, 0])
    bands[3] = np.random.default_rng(0).integers(20, 220, (80, 120))
    with pytest.warns(sg.SkiagraphWarning, match="infrared"):
        assert (laid(write("photo.tif", bands, kinds="red green blue alpha")) == [*CLAY, 255]).all()


@pytest.mark.parametrize(("name", "world"), [("east.jpg", "east.jgw"), ("east.png", "east.pgw")])
def test_a_world_file_places_a_picture(tmp_path, name, world):
    Image.new("L", (60, 80), 90).save(name)
    (tmp_path / world).write_text(f"2.5\n0\n0\n-2.5\n{WEST + 151.25}\n{NORTH - 1.25}\n")
    with collecting_inputs() as read:
        pixels = laid(name)
    assert (pixels[:, :60] == 0).all() and (pixels[:, 60:] == [90, 90, 90, 255]).all()
    assert tmp_path / world in read


def test_sheets_meet_without_a_seam():
    west = write("west.tif", even(CLAY, shape=(80, 57)))
    east = write("east.tif", even(CLAY, shape=(80, 63)), FINE @ Affine.translation(57, 0))
    assert (laid([west, east], shape=(131, 203)) == [*CLAY, 255]).all()


def test_a_vrt_is_read_and_may_name_only_local_files(tmp_path):
    write("grey.tif", even([90]))
    text = """<VRTDataset rasterXSize="120" rasterYSize="80"><VRTRasterBand dataType="Byte" band="1">
    <SimpleSource><SourceFilename>{}</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>"""
    (tmp_path / "a.vrt").write_text(text.format("grey.tif"))
    assert (laid("a.vrt") == [90, 90, 90, 255]).all()
    (tmp_path / "a.vrt").write_text(text.format("/vsizip/grey.zip/grey.tif"))
    with pytest.raises(FileError, match="never uses the network"):
        sg.load_drape("a.vrt")


def test_a_picture_with_no_place_is_stretched_if_it_has_the_maps_proportions():
    pixels = np.random.default_rng(1).integers(0, 256, (80, 120, 3), np.uint8)
    Image.fromarray(pixels).save("photo.png")
    assert (laid("photo.png")[..., :3] == pixels).all()
    with pytest.raises(FileError, match=r"120 x 80 pixels do not have the proportions .* world file"):
        laid("photo.png", sg.Terrain(np.zeros((20, 20)), 1))


def test_what_cannot_be_draped_is_told(tmp_path):
    with pytest.raises(FileError, match=r"far.tif lies outside the map: its centre is at 1000450, 5999900"):
        laid(write("far.tif", even(CLAY), FINE @ Affine.translation(120, 0)))
    (tmp_path / "notes.jpg").write_text("hello")
    with pytest.raises(FileError, match="no picture"):
        sg.load_drape("notes.jpg")
    Image.effect_noise((300, 200), 50).save(cut := tmp_path / "cut.jpg")
    cut.write_bytes(cut.read_bytes()[:9000])
    with pytest.raises(FileError, match="cut short"):
        sg.load_drape(cut)
    with pytest.raises(ParameterError, match="an orthophoto"):
        sg.terrain.relief(land(), 90, 30, drape=3)


def test_a_drape_travels_without_its_file(tmp_path):
    sent = pickle.dumps(sg.load_drape(write("photo.tif", even(CLAY))))
    (tmp_path / "photo.tif").unlink()
    assert (Overlay(pickle.loads(sent), land()).warped(WHOLE, 2, 3) == [*CLAY, 255]).all()


def test_of_a_photo_too_large_to_hold_only_the_maps_part_is_read(monkeypatch):
    pixels = np.random.default_rng(2).integers(0, 256, (3, 400, 600), np.uint8)
    write("photo.tif", pixels, FINE @ Affine.translation(-200, -100))
    under = np.moveaxis(pixels[:, 100:180, 200:320], 0, -1)
    monkeypatch.setattr(model, "MOST_PIXELS", 12_000)
    assert sg.load_drape("photo.tif").sheets[0].pixels is None
    assert abs(laid("photo.tif")[..., :3] - under.astype(int)).max() <= 1
    monkeypatch.setattr(model, "MOST_PIXELS", 124 * 84 // 4)
    with pytest.warns(sg.SkiagraphWarning, match="50% of its resolution"):
        halved = laid("photo.tif", shape=(40, 60))[..., :3]
    assert abs(halved - under.reshape(40, 2, 60, 2, 3).mean((1, 3))).max() <= 1.5


def test_a_far_view_shows_the_mean_of_fine_detail():
    stripes = even([0], shape=(320, 480))
    stripes[..., ::4] = 200
    far = laid(write("photo.tif", stripes, FINE @ Affine.scale(0.25)), shape=(18, 27))
    assert (far == [50, 50, 50, 255]).all()


def test_the_sun_lights_and_shadows_the_photo_as_it_does_the_tints(backend):
    heights = np.zeros((20, 30))
    heights[:, 25] = 60
    terrain = land(heights=heights)
    plain = sg.terrain.relief(terrain, 90, 30, backend=backend)[:, :24, :3]
    draped = sg.terrain.relief(terrain, 90, 30, backend=backend, drape=write("photo.tif", even(CLAY)))
    assert plain[10, 20, 1] < 0.6 * plain[10, 0, 1]
    assert abs(draped[:, :24, :3] - plain / np.array([0x7B, 0xA3, 0x77]) * CLAY).max() < 1.5


@pytest.mark.parametrize("tile_size", [None, 64])
def test_a_layer_lies_over_the_photo_by_its_opacity(backend, tile_size):
    heights = np.zeros((70, 30))
    heights[3, 4] = np.nan
    scene = Scene(land(heights=heights), drape=sg.load_drape(write("photo.tif", even(CLAY))))
    picture = layer_picture(scene, TerrainParams(layer="lit", opacity=0.25, tile_size=tile_size), backend)
    lit = np.array([0xFF, 0xD9, 0x77, 255])
    assert (picture[3, 4] == [*CLAY, 255]).all() and (picture[20:] == lit).all()
    assert abs(picture[5:20] - (0.25 * lit + 0.75 * np.array([*CLAY, 255]))).max() <= 0.5


def test_the_legend_has_only_colours_that_are_on_the_map():
    def ramps(columns, **changes):
        drape = sg.load_drape(write("photo.tif", even(CLAY, shape=(80, columns))))
        with renderer(Scene(land(), drape=drape), "cpu") as drawer:
            frame = drawer.finished(TerrainParams(**changes), {MAIN: Viewport(30, 20)})
            corners = drawer.read(MAIN, frame.pictures[MAIN])[0, [-1, 0]].tolist()
        return [ramp[-1].tolist() for ramp in frame.facts.legend.ramps], corners

    assert ramps(120)[0] == [] and len(ramps(60)[0]) == 1
    tops, corners = ramps(60, layer="lit", opacity=0.4)
    assert tops == corners and ramps(120, layer="lit", opacity=0.4)[0] == corners[1:]


def test_the_photo_is_in_3d_and_a_moving_sun_leaves_it_alone(backend, monkeypatch):
    scene = Scene(land(), drape=sg.load_drape(write("photo.tif", even([0, 0, 200]))))
    ports, moved = {MAIN: Viewport(60, 40), BLOCK: Viewport(60, 40)}, []
    with renderer(scene, backend) as drawer:
        middle = drawer.still(TerrainParams(), ports, BLOCK)[20, 30]
        assert middle[2] > 100 and not middle[:2].any()
        upload = DeviceArray.upload
        monkeypatch.setattr(Overlay, "warped", lambda *_: moved.append("warp"))
        monkeypatch.setattr(
            DeviceArray,
            "upload",
            lambda to, array: moved.extend([1] * (array.ndim == 3)) or upload(to, array),
        )
        for azimuth, draft in ((10, True), (20, True), (20, False)):
            drawer.update(Request(TerrainParams(azimuth=azimuth), ports, draft))
    assert not moved
