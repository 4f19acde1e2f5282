import shutil
from contextlib import suppress
from xml.sax.saxutils import escape, quoteattr

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from rasterio.vrt import WarpedVRT

from skiagraph.core.errors import FileError
from skiagraph.core.inputs import collecting_inputs
from skiagraph.jobs.opening import open_file
from skiagraph.terrain.formats import gdal, load_terrain, offline


def source(name, left=0, width=33, more=""):
    return (
        f'<SimpleSource><SourceFilename relativeToVRT="1">{escape(name)}</SourceFilename>{more}'
        f'<SrcRect xOff="0" yOff="0" xSize="33" ySize="33"/>'
        f'<DstRect xOff="{left}" yOff="0" xSize="{width}" ySize="{width}"/></SimpleSource>'
    )


def virtual(band, columns=33, kind="Sourced", more=""):
    return (
        f'<VRTDataset rasterXSize="{columns}" rasterYSize="33"><SRS>EPSG:32611</SRS>{more}'
        "<GeoTransform>500000, 10, 0, 4000000, 0, -10</GeoTransform>"
        f'<VRTRasterBand dataType="Float32" band="1" subClass="VRT{kind}RasterBand">{band}</VRTRasterBand>'
        "</VRTDataset>"
    )


def raw(name):
    return virtual(f'<SourceFilename relativeToVRT="1">{escape(name)}</SourceFilename>', kind="Raw")


def test_a_mosaic_of_formats_with_a_gap(geotiff, converted, saved, hills, tmp_path):
    geotiff(hills, "a & ü.tif")
    converted(hills + 1, "tiles/b.bil", "EHdr")
    converted(hills + 2, "tiles/c.nc", "netCDF")
    saved("tiles/inner.vrt", virtual(source("b.bil") + source('NETCDF:"c.nc":Band1', 33), 66))
    inner = source("tiles\\inner.vrt", 33).replace('xSize="33"', 'xSize="66"')
    path = saved("dem.vrt", virtual(source("a & ü.tif") + inner, 101))
    with collecting_inputs() as inputs:
        terrain = open_file(path).data
    expected = np.hstack([hills, hills + 1, hills + 2, np.full((33, 2), np.nan)])
    np.testing.assert_array_equal(terrain.heights, expected)
    assert set(inputs.files) == {file for file in tmp_path.rglob("*") if file.is_file()}
    np.testing.assert_array_equal(*gdal.parts(gdal.header(path)), expected)


def test_those_that_gdal_writes(geotiff, hills, tmp_path):
    hills[3, 4] = -1
    with rasterio.open(geotiff(hills, nodata=-1)) as dataset:
        rasterio.shutil.copy(dataset, tmp_path / "copy.vrt", "VRT")
        with WarpedVRT(dataset, crs="EPSG:32612") as warped:
            rasterio.shutil.copy(warped, tmp_path / "warped.vrt", "VRT")
    for name in ("copy.vrt", "warped.vrt"):
        with rasterio.open(tmp_path / name) as dataset:
            expected = dataset.read(1, masked=True).filled(np.nan)
        np.testing.assert_array_equal(load_terrain(tmp_path / name).heights, expected)


def test_raw_bands_and_pixel_functions(geotiff, saved, hills):
    saved("dem.bytes", hills.astype("=f4").tobytes())
    saved("raw.vrt", raw("dem.bytes"))
    geotiff(hills / 2)
    band = "<PixelFunctionType>sum</PixelFunctionType>" + source("raw.vrt") + source("dem.tif")
    terrain = load_terrain(saved("sum.vrt", virtual(band, kind="Derived")))
    np.testing.assert_array_equal(terrain.heights, 1.5 * hills)


def test_one_in_a_zip_finds_its_source(saved, hills, tmp_path):
    (tmp_path / "dem").mkdir()
    saved("dem/dem.bytes", hills.astype("=f4").tobytes())
    saved("dem/dem.vrt", raw("dem.bytes"))
    terrain = open_file(shutil.make_archive(tmp_path / "dem", "zip", tmp_path / "dem")).data
    np.testing.assert_array_equal(terrain.heights, hills)


def test_senseless_ones(saved, refusal, hills, tmp_path):
    assert "gone.tif, which does not exist" in refusal(saved("a.vrt", virtual(source("gone.tif"))))
    assert "names itself" in refusal(saved("a.vrt", virtual(source("a.vrt"))))
    assert "a.vrt" in refusal(saved("a.vrt", virtual(source("a.tif"))[:-30]))
    code = "<PixelFunctionLanguage>Python</PixelFunctionLanguage>"
    assert "could run code" in refusal(saved("a.vrt", virtual(code, kind="Derived")))
    (tmp_path / "inner").mkdir()
    saved("private", hills.tobytes())
    assert "outside its folder" in refusal(saved("inner/a.vrt", raw("../private")))


@pytest.mark.parametrize(
    "name", [r"\\host\share\a.tif", "//host/share/a.tif", r"\\?\UNC\host\a.tif", "/vsis3/a/b"]
)
def test_shares_and_buckets_are_refused_by_their_names(saved, refusal, monkeypatch, name):
    monkeypatch.setattr(offline, "identify", None)
    assert "never uses the network" in refusal(saved("a.vrt", virtual(source(name))))


@pytest.fixture
def address(server, monkeypatch):
    """The server's, which must not be asked for anything. The checks must hold with the web client on."""
    monkeypatch.setattr(offline, "_NO_WEB_CLIENT", {})
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield server[0]
    assert server[1] == []


def service(address):
    """GDAL asks the server as soon as it opens this."""
    return f"<GDAL_WMTS><GetCapabilitiesUrl>{address}/wmts</GetCapabilitiesUrl></GDAL_WMTS>"


def test_the_server_hears_of_it_when_gdal_is_left_alone(server, saved, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with suppress(rasterio.errors.RasterioIOError):
        rasterio.open(saved("a.xml", service(server[0])))
    assert server[1] == ["/wmts"]


def test_the_web_client_is_off(server, saved, monkeypatch):
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.delenv("NO_PROXY", raising=False)
    path = saved("a.xml", service(server[0]))
    for name in (path, f"/vsicurl/{server[0]}/a.tif", f"/vsicurl_streaming/{server[0]}/b.tif"):
        with pytest.raises(FileError), offline.guarded(path):
            rasterio.open(name)
    assert server[1] == []


def test_no_source_is_fetched(address, saved, refusal):
    remote = f"/vsicurl/{address}/a.tif"
    saved("service.tif", service(address))
    saved("inner.vrt", virtual(source(remote)))
    names = [
        *(remote, f"{address}/b.tif", f"/vsizip/{remote}.zip/a.tif", f"/vsicurl?url={address}/c.tif"),
        *(f'NETCDF:"{address}/d.nc":z', f"vrt://{remote}", f"WMTS:{address}/e", f"GTIFF_DIR:1:{remote}"),
        *(service(address), virtual(source(remote)), "service.tif", "inner.vrt", "../" * 30 + remote[1:]),
    ]
    for name in names:
        warped = (
            '<VRTDataset rasterXSize="33" rasterYSize="33" subClass="VRTWarpedDataset"><GDALWarpOptions>'
            f"<SourceDataset>{escape(name)}</SourceDataset></GDALWarpOptions></VRTDataset>"
        )
        texts = [
            virtual(source(name)),
            virtual(source(name)).replace('relativeToVRT="1"', ""),
            virtual(source(name).lower()),
            virtual(f"<SimpleSource SourceFilename={quoteattr(name)}/>"),
            virtual("<PixelFunctionType>real</PixelFunctionType>" + source(name), kind="Derived"),
            virtual(
                "", more=f'<MaskBand><VRTRasterBand dataType="Byte">{source(name)}</VRTRasterBand></MaskBand>'
            ),
            warped,
        ]
        for text in texts:
            assert "dem.vrt" in refusal(saved("dem.vrt", text)) or name == "inner.vrt"
    assert "network" in refusal(saved("dem.vrt", raw(remote)))
    assert "network" in refusal(saved("dem.vrt", virtual("").replace("EPSG:32611", f"{address}/crs")))


def test_overviews_and_open_options_are_left_out(address, geotiff, saved, hills):
    geotiff(hills)
    overview = f"<Overview><SourceFilename>/vsicurl/{address}/a.tif</SourceFilename></Overview>"
    options = f'<OpenOptions><OOI key="ROOT_PATH">/vsicurl/{address}</OOI></OpenOptions>'
    saved("inner.vrt", virtual(source("dem.tif", more=options) + overview))
    terrain = load_terrain(saved("dem.vrt", virtual(source("inner.vrt", width=11))))
    np.testing.assert_array_equal(terrain.heights[:11, :11], hills[1::3, 1::3])


def test_a_source_is_read_only_as_what_it_was_found_to_be(address, converted, saved, hills):
    path = converted(hills, "dem.bil", "EHdr")
    text = service(address).encode()
    path.write_bytes(text + path.read_bytes()[len(text) :])
    terrain = load_terrain(saved("dem.vrt", virtual(source("dem.bil"))), guess_voids=False)
    np.testing.assert_array_equal(terrain.heights[2:], hills[2:])


@pytest.mark.parametrize(("name", "driver"), [("a.tif", "GTiff"), ("a.bil", "EHdr"), ("a.nc", "netCDF")])
@pytest.mark.parametrize("beside", ["{}.ovr", "{}.MSK", "{}.ovr.ovr", "a.aux", "{}.aux.xml"])
def test_no_file_beside_a_raster_is_followed(address, converted, geotiff, saved, hills, name, driver, beside):
    path = converted(hills, name, driver)
    geotiff(hills[::2, ::2], f"{name}.ovr")
    tag = f'<Metadata domain="OVERVIEWS"><MDI key="OVERVIEW_FILE">/vsicurl/{address}/a.tif</MDI></Metadata>'
    texts = {"a.aux": "EHFA_HEADER_TAG" + service(address), "{}.aux.xml": f"<PAMDataset>{tag}</PAMDataset>"}
    saved(beside.format(name), texts.get(beside, service(address)))
    for opened in (path, saved("dem.vrt", virtual(source(name, width=5)))):
        with suppress(FileError):
            load_terrain(opened)


def test_a_tag_that_names_overviews_is_not_followed(address, geotiff, saved, hills, refusal):
    with rasterio.open(path := geotiff(hills), "r+") as dataset:
        dataset.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=f"/vsicurl/{address}/a.tif")
    for opened in (path, saved("dem.vrt", virtual(source("dem.tif", width=5)))):
        assert "overviews" in refusal(opened)


def test_descriptions_of_services_are_refused(address, saved, refusal):
    texts = {
        "wmts.xml": service(address),
        "wms": f'<GDAL_WMS><Service name="TiledWMS"><ServerUrl>{address}</ServerUrl></Service></GDAL_WMS>',
        "wcs.xml": f"<WCS_GDAL><ServiceURL>{address}/</ServiceURL><CoverageName>a</CoverageName></WCS_GDAL>",
        "a.gti": f"<GDALTileIndexDataset><IndexDataset>{address}/a</IndexDataset></GDALTileIndexDataset>",
        "a.mrf": f"<MRF_META><CachedSource><Source>/vsicurl/{address}/a</Source></CachedSource></MRF_META>",
        "stac.json": f'{{"stac_version": "1.0.0", "proj:transform": [], "assets": {{"href": "{address}/"}}}}',
    }
    for name, text in texts.items():
        assert "points to data elsewhere" in refusal(saved(name, text))
