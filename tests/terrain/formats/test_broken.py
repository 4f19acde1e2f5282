import gzip
import random
import zipfile
from contextlib import suppress

import numpy as np
import pytest
import rasterio

from skiagraph.core.errors import SkiagraphError
from skiagraph.core.pictures import write_png
from skiagraph.files import limits
from skiagraph.terrain.formats import load_terrain


@pytest.fixture
def sound(geotiff, hills, saved, tmp_path):
    """A small file of each format, by suffix."""
    rows = "\n".join(" ".join(map(str, row)) for row in hills[:4, :5])
    np.save(tmp_path / "dem.npy", hills)
    write_png(tmp_path / "dem.png", hills.astype(np.uint16))
    paths = [
        geotiff(hills, compress="deflate"),
        saved("dem.asc", f"ncols 5\nnrows 4\nxllcorner 0\nyllcorner 0\ncellsize 5\nnodata_value -1\n{rows}"),
        saved(
            "dem.xyz", "x,y,z\n" + "\n".join(f"{x},{y},{z}" for (y, x), z in np.ndenumerate(hills[:4, :5]))
        ),
        saved("dem.raw", hills.astype("<u2").tobytes()),
        saved("N01E001.hgt", hills[:31, :31].astype(">i2").tobytes()),
        tmp_path / "dem.npy",
        tmp_path / "dem.png",
    ]
    with zipfile.ZipFile(tmp_path / "dem.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(paths[1], "dem.asc")
    paths += [tmp_path / "dem.zip", saved("dem.asc.gz", gzip.compress(paths[1].read_bytes()))]
    return {path.suffix: path for path in paths}


@pytest.mark.parametrize("suffix", [".tif", ".asc", ".raw", ".hgt", ".npy", ".png", ".zip", ".gz"])
def test_truncated_file_is_refused_by_name(sound, refusal, suffix, capfd):
    path = sound[suffix]
    load_terrain(path, cell_size=1)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    assert path.name in refusal(path, cell_size=1)
    assert capfd.readouterr().err == ""


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("suffix", [".asc", ".xyz", ".raw", ".hgt", ".npy", ".zip", ".tif"])
def test_mutated_file_opens_or_is_refused_in_one_line(sound, suffix):
    path, generator = sound[suffix], random.Random(7)
    original = path.read_bytes()
    splices = [b"", b"-", b",", b" ", b"\n", b"nan", b"1e308", b"9" * 12, b"\0", b"\xff"]
    for _ in range(100):
        content = bytearray(original)
        for _ in range(generator.randint(1, 3)):
            start = generator.randrange(min(len(content), 300))
            content[start : start + generator.randint(0, 3)] = generator.choice(splices)
        path.write_bytes(content)
        try:
            terrain = load_terrain(path, cell_size=1)
        except SkiagraphError as error:
            assert "\n" not in str(error)
            # `reading` wraps every exception, so a slip of ours shows only as its cause.
            assert suffix not in (".asc", ".xyz", ".raw", ".hgt") or error.__cause__ is None
        else:
            assert np.isfinite(terrain.heights).any()


def test_what_is_no_elevation_model(saved, refusal, tmp_path):
    assert "holds no elevation model" in refusal(tmp_path)
    assert "does not exist" in refusal(tmp_path / "absent.tif")
    assert "is empty" in refusal(saved("empty.tif", b""))
    assert "no elevation model" in refusal(saved("page.tif", "<html>Please log in</html>"))
    np.save(tmp_path / "volume.npy", np.zeros((2, 3, 4)))
    assert "not a 2D grid" in refusal(tmp_path / "volume.npy")
    np.save(tmp_path / "pickle.npy", np.array([[{}]]))
    assert "objects" in refusal(tmp_path / "pickle.npy")


def test_senseless_geotiffs(geotiff, hills, refusal):
    assert "every cell is no-data" in refusal(geotiff(hills * 0, nodata=0))
    assert "a size of" in refusal(geotiff(hills, transform=(8, 8, 5e5, 6, 6, 4e6)))
    assert "in degrees, but" in refusal(geotiff(hills, crs="EPSG:4326"))


def test_header_that_claims_terabytes_is_refused(tmp_path, refusal):
    path, transform = tmp_path / "huge.tif", rasterio.Affine.scale(2, -2)
    options = {"tiled": True, "blockxsize": 8192, "blockysize": 8192, "sparse_ok": True, "bigtiff": "yes"}
    rasterio.open(path, "w", "GTiff", 10**6, 10**6, 1, None, transform, "float32", **options).close()
    assert "1,000,000 x 1,000,000 cells, over the limit" in refusal(path)


def test_archive_that_inflates_too_far_is_refused(saved, refusal, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "unpacked_bytes", lambda _: 2**20)
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("dem.raw", bytes(2**23))
    for path in (tmp_path / "bomb.zip", saved("bomb.raw.gz", gzip.compress(bytes(2**23)))):
        assert "unpacks to over 1.0 MiB" in refusal(path)


def test_xml_entities_beside_a_raster_are_refused(geotiff, hills, saved, refusal):
    saved("dem.tif.aux.xml", '<!DOCTYPE a [<!ENTITY b "c">]><PAMDataset>&b;</PAMDataset>')
    assert "dem.tif.aux.xml" in refusal(geotiff(hills))


def test_opening_never_reaches_the_network(geotiff, hills, saved, server):
    address, asked = server
    pointer = (
        '<VRTDataset rasterXSize="33" rasterYSize="33"><Metadata><MDI key="INTERNAL_MASK_FLAGS_1">2</MDI>'
        '</Metadata><VRTRasterBand dataType="Byte" band="1"><SimpleSource>'
        f"<SourceFilename>/vsicurl/{address}/a.tif</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>"
    )
    saved("dem.tif.msk", pointer)
    saved("dem.tif.ovr", pointer)
    saved("dem.prj", f"{address}/crs")
    disguised = saved("pointer.tif", pointer)
    for path in (geotiff(hills, crs=None), disguised, f"{address}/b.tif", f"/vsicurl/{address}/c.tif"):
        with suppress(SkiagraphError):
            load_terrain(path)
    assert asked == []
