"""Reading polygons and points, and placing them on a map."""

import json
import pickle
import sqlite3
import sys
import threading
import zipfile
from contextlib import closing, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pyogrio
import pytest
import rasterio.warp
import shapely

from skiagraph.core.errors import (
    FileError,
    ParameterError,
    SkiagraphError,
    SkiagraphWarning,
    collecting_notes,
)
from skiagraph.core.inputs import collecting_inputs
from skiagraph.terrain.features.buildings import with_buildings
from skiagraph.terrain.features.kind import KIND
from skiagraph.terrain.features.load import as_features, load_features
from skiagraph.terrain.grid.geography import Georeference, epsg
from skiagraph.terrain.model import Terrain

WEST, NORTH = 500_000, 5_000_040
YARD = shapely.box(WEST + 10, NORTH - 30, WEST + 30, NORTH - 20) - shapely.box(
    WEST + 12, NORTH - 26, WEST + 14, NORTH - 24
)


def town(heights=None):
    place = Georeference((1, 0, WEST, 0, -1, NORTH), epsg(32632))
    return Terrain(np.zeros((40, 50)) if heights is None else heights, 1, georeference=place)


def into(code, geometry=YARD):
    return shapely.transform(geometry, lambda xy: np.transpose(rasterio.warp.transform(32632, code, *xy.T)))


def collection(*features, **members):
    listed = [
        {"type": "Feature", "geometry": shape and shape.__geo_interface__, "properties": properties}
        for shape, properties in features
    ]
    return {"type": "FeatureCollection", "features": listed, **members}


def write(path, code=32632, layer=None):
    shapes = shapely.to_wkb([shapely.force_3d(into(code), 7), None])
    columns = [np.array(["Växjö", None], object), np.array([3, 0])]
    pyogrio.raw.write(
        str(path),
        shapes,
        columns,
        ["name", "flats"],
        [None, np.array([False, True])],
        layer=layer,
        geometry_type="Polygon Z",
        crs=f"EPSG:{code}",
        encoding="UTF-8",
    )
    return path


def assert_is_yard(features):
    cells = features.in_cells(town())[0]
    assert cells.bounds == pytest.approx((9.5, 19.5, 29.5, 29.5), abs=1e-3)
    assert cells.area == pytest.approx(196, abs=0.01)


@pytest.mark.parametrize("code", [32632, 4326, 3035])
@pytest.mark.parametrize("suffix", [".geojson", ".gpkg", ".shp"])
def test_every_format_in_any_system_lands_on_the_same_cells(tmp_path, suffix, code):
    write(tmp_path / f"yard{suffix}", code)
    for file in list(tmp_path.iterdir()):
        file.rename(file.with_stem("new! yard"))
    with collecting_inputs() as read:
        features = pickle.loads(pickle.dumps(KIND.load([tmp_path / f"new! yard{suffix}"])))
    assert read == set(tmp_path.iterdir())
    assert_is_yard(features)
    assert features.geometries[1] is None
    assert features.attributes["name"].tolist() == ["Växjö", None]
    assert repr(features.attributes["flats"].tolist()) == "[3, None]"


@pytest.mark.parametrize("code", [32632, 4326])
def test_a_zipped_shapefile_needs_no_prj(tmp_path, code):
    write(tmp_path / "yard.shp", code)
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for suffix in (".shp", ".shx", ".dbf"):
            archive.write(tmp_path / f"yard{suffix}", f"export/YARD{suffix.upper()}")
    with collecting_inputs() as read:
        assert_is_yard(load_features(tmp_path / "all.zip"))
    assert read == {tmp_path / "all.zip"}


def test_several_layers_need_a_choice(tmp_path):
    path = write(write(tmp_path / "city.gpkg", layer="roofs"), 4326, "parks")
    with pytest.raises(FileError, match=r"2 layers. Choose a layer: roofs, parks"):
        load_features(path)
    assert load_features(path, layer="parks").geometries[0].bounds[0] == pytest.approx(9, abs=0.01)


def test_python_objects_and_mislabelled_geojson_are_placed():
    assert_is_yard(as_features(YARD))
    assert_is_yard(as_features([into(4326)]))
    assert_is_yard(as_features(SimpleNamespace(__geo_interface__=collection((into(3035), {})), crs=3035)))
    degrees = {"type": "name", "properties": {"name": "urn:ogc:def:crs:OGC:1.3:CRS84"}}
    with collecting_notes() as notes:
        assert_is_yard(as_features(collection((YARD, {}), crs=degrees)))
    assert "claims to be in degrees" in notes[0]
    with pytest.raises(ParameterError, match="__geo_interface__"):
        as_features(3)


def test_crossed_unclosed_and_measured_rings_are_mended():
    ring = [[x, y, 5, 6] for x, y in [(0, 0), (4, 4), (4, 0), (0, 4)]]
    features = as_features({"type": "MultiPolygon", "coordinates": [[ring], [[[7, 7], [8, 8]]]]})
    assert features.in_cells(Terrain(np.zeros((9, 9)), 1))[0].area == pytest.approx(8)


def test_features_that_have_no_place_in_the_projection_spare_the_rest():
    features = as_features([into(4326), shapely.box(99, 0, 100, 1)])
    assert_is_yard(features)
    assert features.in_cells(town())[1] is None


def test_a_map_from_0_to_360_takes_western_longitudes():
    land = Terrain(np.zeros((10, 10)), 1e5, georeference=Georeference((1, 0, 280, 0, -1, 40), epsg(4326)))
    assert as_features(shapely.Point(-77.5, 38.5)).points(land).tolist() == [[282.5, 38.5]]


@pytest.mark.parametrize(
    ("shape", "land", "cause"),
    [
        (shapely.transform(into(4326), np.fliplr), town(), "swapped"),
        (into(3035), town(), "names no coordinate system"),
        (shapely.box(10, 50, 11, 51), town(), "another place"),
        (YARD, Terrain(np.zeros((4, 4)), 1), "map has no coordinate system"),
    ],
)
def test_missing_the_map_names_the_likely_cause(shape, land, cause):
    with pytest.raises(FileError, match=cause):
        as_features(shape).in_cells(land)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x,y,name\n500010.5,5000020,mast\n", (500010.5, 5000020)),
        (
            "Masts by x and y\n\nname;Northing (m);Easting (m)\r\nmast;5000020;500010,5\r\n;;\r\n",
            (500010.5, 5000020),
        ),
        ("Latitude,Longitude,name\n{1},{0},mast\n", (500010.5, 5000020)),
    ],
)
def test_points_come_from_a_table(tmp_path, text, expected):
    (path := tmp_path / "masts.csv").write_text(text.format(*into(4326, shapely.Point(expected)).coords[0]))
    features = load_features(path)
    assert features.points(town())[0] == pytest.approx(expected, abs=1e-3)
    assert features.attributes["name"].tolist() == ["mast"]
    with pytest.raises(FileError, match=r"no polygons.*Point"):
        features.polygons(town())


def test_no_file_is_followed_to_the_network(tmp_path):
    asked = []

    class Listener(BaseHTTPRequestHandler):
        def parse_request(self):
            asked.append(self.raw_requestline)

    with HTTPServer(("127.0.0.1", 0), Listener) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/roofs.json"
        layer = f'<OGRVRTLayer name="roofs"><SrcDataSource>{url}</SrcDataSource></OGRVRTLayer>'
        pointers = [f"<OGRVRTDataSource>{layer}</OGRVRTDataSource>", f"<OGRWFSDataSource><URL>{url}</URL>"]
        for text in pointers:
            for suffix in (".vrt", ".shp", ".gpkg", ".geojson", ".csv", ".zip"):
                (path := tmp_path / f"roofs{suffix}").write_text(text)
                with pytest.raises(FileError, match="roofs"):
                    load_features(path)
        with closing(sqlite3.connect(path := write(tmp_path / "virtual.gpkg"))) as database, database:
            database.execute("PRAGMA writable_schema = ON")
            table = f"CREATE VIRTUAL TABLE virtual USING VirtualOGR('{url}')"
            database.execute("UPDATE sqlite_master SET sql = ?, rootpage = 0 WHERE name = 'virtual'", [table])
        with suppress(FileError):
            load_features(path)
        link = {"type": "link", "properties": {"href": url, "type": "proj4"}}
        (path := tmp_path / "linked.geojson").write_text(json.dumps(collection((YARD, {}), crs=link)))
        with collecting_notes():
            assert_is_yard(load_features(path))
        server.shutdown()
    assert asked == []


def test_a_missing_library_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "shapely", None)
    with pytest.raises(SkiagraphError, match=r"pip install 'skiagraph\[gis\]'"):
        as_features({"type": "Point", "coordinates": [0, 0]})


@pytest.mark.parametrize(
    "properties",
    [
        {"height": 12},
        {"HEIGHT": "12 m"},
        {"Höhe": "12,0"},
        {"height": "39'4\""},
        {"height_ft": 39.37},
        {"height": None, "building:levels": "4"},
    ],
)
def test_a_building_stands_on_the_ground_around_it(properties):
    heights = np.full((40, 50), 100.0)
    heights[20:30, 10:27] = 108  # an old house on the site
    heights[22, 20] = 130  # and its chimney
    heights[10:20] = 115  # a neighbour
    land = town(heights)
    with collecting_notes():
        built = with_buildings(land, as_features(collection((into(4326), properties))))
    expected = heights.copy()
    expected[20:30, 10:30], expected[24:26, 12:14], expected[22, 20] = 112, 108, 130
    np.testing.assert_allclose(built.heights, expected, atol=0.02)
    np.testing.assert_array_equal(land.heights, heights)
    assert built.georeference == land.georeference


def test_drawn_buildings_may_cross_the_edge_or_be_thin():
    def corners(*bounds):
        return shapely.box(*bounds).exterior.coords[:4]

    with collecting_notes() as notes:
        drawn = [(corners(-5, -5, 3, 2), 9), (corners(5.6, 2, 5.9, 8), 4)]
        built = with_buildings(Terrain(np.ones((10, 10)), 1), None, drawn).heights
    assert (built[8:, :3] == 10).all() and (built == 10).sum() == 6
    assert (built[2:8, 5] == 5).all()
    assert "narrower than a cell" in notes[0]


def test_missing_heights_list_the_fields():
    footprints = as_features(collection((YARD, {"name": "hall", "top": 9, "note": "1,500"})))
    with pytest.raises(FileError, match=r"no height.*fields are name, top, note"):
        with_buildings(town(), footprints)
    with pytest.raises(FileError, match="feature 1: its note is '1,500'"):
        with_buildings(town(), replace(footprints, height_field="note"))
    assert with_buildings(town(), replace(footprints, height_field="TOP")).heights.max() == 9


def test_footprints_off_the_map_are_counted():
    tower = shapely.box(WEST + 10, NORTH - 60, WEST + 30, NORTH - 45)
    with pytest.warns(SkiagraphWarning, match="1 of 2 footprints .* off the map.* larger map"):
        built = with_buildings(
            town(), as_features(collection((YARD, {"height": 9}), (tower, {"height": 90})))
        )
    assert built.heights.max() == 9


@pytest.mark.parametrize(
    ("field", "value", "metres"),
    [
        ("height", 100, 30.48),
        ("top", "100", 30.48),
        ("height", "100 m", 100),
        ("height_m", 100, 100),
        ("top_m", 100, 100),
        ("levels", 4, 12),
    ],
)
def test_footprints_in_feet_have_heights_in_feet_unless_they_say(field, value, metres):
    feet = rasterio.CRS.from_string("+proj=utm +zone=32 +datum=WGS84 +units=ft").to_wkt()
    footprints = as_features(collection((shapely.transform(YARD, lambda xy: xy / 0.3048), {field: value})))
    with collecting_notes() as notes:
        built = with_buildings(town(), replace(footprints, crs=feet, height_field=field))
    assert built.heights.max() == pytest.approx(metres)
    assert any("taken as feet" in one for one in notes) == (metres == 30.48)


@pytest.mark.parametrize(
    "properties", [{"height": 9999}, {"height": "-9999"}, {"height": 999}, {"levels": 999}]
)
def test_a_mark_for_no_data_is_not_built(properties):
    with pytest.raises(FileError, match="999, which no building has"):
        with_buildings(town(), as_features(collection((YARD, properties))))
