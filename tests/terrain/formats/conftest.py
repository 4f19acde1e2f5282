import http.server
import threading

import numpy as np
import pytest
import rasterio
import rasterio.shutil

from skiagraph.core.errors import FileError, collecting_notes
from skiagraph.terrain.formats import load_terrain


@pytest.fixture(autouse=True)
def notes():
    with collecting_notes() as collected:
        yield collected


@pytest.fixture
def hills():
    """Smooth ground in whole metres, with no symmetry that could hide a flip."""
    rows, columns = np.mgrid[:33, :33]
    return np.rint(900 + 400 * np.sin(rows / 7) * np.cos(columns / 9) + 11 * columns).astype(np.float32)


@pytest.fixture
def geotiff(tmp_path):
    def write(values, name="dem.tif", transform=(10, 0, 5e5, 0, -10, 4e6), crs="EPSG:32611", **options):
        bands = values[None] if values.ndim == 2 else values
        attributes = {key: options.pop(key) for key in ("scales", "offsets", "units") if key in options}
        count, height, width = bands.shape
        placed = transform and rasterio.Affine(*transform)
        with rasterio.open(
            tmp_path / name, "w", "GTiff", width, height, count, crs, placed, bands.dtype, **options
        ) as dataset:
            dataset.write(bands)
            for key, value in attributes.items():
                setattr(dataset, key, value)
        return tmp_path / name

    return write


@pytest.fixture
def saved(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture
def refusal():
    """The message with which loading fails, checked to be one line."""

    def load(path, **options):
        with pytest.raises(FileError) as raised:
            load_terrain(path, **options)
        assert "\n" not in str(raised.value)
        return str(raised.value)

    return load


@pytest.fixture
def server():
    """The address of a local web server, and the paths that it was asked for."""
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}", asked
        running.shutdown()


@pytest.fixture
def converted(geotiff, tmp_path):
    """Heights saved by one of GDAL's writers. `made` are the GeoTIFF's options, from which it copies."""

    def write(values, name, driver, options=None, **made):
        source = geotiff(values, "source.tif", **made)
        (tmp_path / name).parent.mkdir(exist_ok=True)
        with rasterio.Env(GDAL_PAM_ENABLED="NO"):
            rasterio.shutil.copy(source, tmp_path / name, driver, **options or {})
        source.unlink()
        return tmp_path / name

    return write
