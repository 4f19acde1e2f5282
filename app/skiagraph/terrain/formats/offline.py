"""Opening a raster with GDAL, so that no file can send it to the network.

GDAL may use only drivers whose files hold their own samples. With any driver it also opens overviews and
masks, in whatever format they have, so those are checked first. Behind that, its web client is disabled.
"""

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from skiagraph.core.errors import FileError
from skiagraph.core.questions import OptionQuestion
from skiagraph.files.archives import report_used
from skiagraph.files.source import regular_file

# Not among them are web services, indexes of tiles, and labels that may name a file of any format: WMS, WCS,
# STAC, GTI, MRF, Zarr, KML, DIMAP, NITF, ER Mapper, PDS, ISIS and the like.
DRIVERS = (
    *("HFA", "netCDF", "GPKG", "JP2OpenJPEG", "GRIB", "BAG", "DTED", "USGSDEM", "JDEM", "AIG", "SAGA", "RST"),
    *("EHdr", "ENVI", "GenBin", "RRASTER", "ROI_PAC", "ISCE", "GSAG", "GSBG", "GS7BG", "GXF", "ZMap", "ISG"),
    *(
        "BT",
        "HF2",
        "Leveller",
        "Terragen",
        "PCRaster",
        "NWT_GRD",
        "SIGDEM",
        "GTX",
        "BYN",
        "ACE2",
        "BLX",
        "RMF",
    ),
)
_NO_WEB_CLIENT = {
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
    "GDAL_HTTP_PROXY": "none://none",  # curl gives up on an unknown scheme before it looks anything up
    "GDAL_HTTPS_PROXY": "none://none",
}
_COORDINATES = re.compile(r"(.*_)?(bnds|bounds|lat|lon|latitude|longitude)|[xy]c", re.I)
_MOST_LISTED = 30


@contextmanager
def guarded(path: Path, *, alone: bool = False) -> Iterator[None]:
    """GDAL's settings, and its errors as a sentence about `path`. `alone` hides the files beside it."""
    import rasterio

    warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)
    settings = {
        "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR" if alone else "TRUE",
        "GDAL_PAM_ENABLED": "NO",
        "GDAL_CACHEMAX": 2**26,
        "GDAL_NUM_THREADS": "ALL_CPUS" if alone else "1",  # other threads would open files without these
        "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",  # that path lets a truncated file through
        "GTIFF_REPORT_COMPD_CS": "YES",  # the vertical system tells the unit of height
        "GDAL_VRT_RAWRASTERBAND_ALLOWED_SOURCE": "ALL",  # `vrt` checks that, and gives GDAL a copy in memory
    }
    try:
        with rasterio.Env(**settings, **_NO_WEB_CLIENT):
            yield
    except rasterio.errors.RasterioIOError as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        detail = " ".join(str(cause).replace(str(path.absolute()), path.name).split()).rstrip(".")
        raise FileError(f"{path.name} is damaged or cut short ({detail}).") from error


def rows_as_stored(wanted: bool) -> Any:
    """A context in which GDAL does not turn a NetCDF grid over, as it does one that it cannot place."""
    import rasterio

    return rasterio.Env(GDAL_NETCDF_BOTTOMUP="NO") if wanted else nullcontext()


def identify(path: Path, drivers: Sequence[str]) -> str | None:
    """Which of `drivers` reads the file."""
    import rasterio

    with guarded(path):
        _check_beside(path)
        try:
            with rasterio.io.DatasetReader(str(path.absolute()), driver=list(drivers)) as dataset:
                return dataset.driver
        except rasterio.errors.RasterioIOError as error:
            if "not recognized as" in str(error):
                return None
            raise


@contextmanager
def opened(path: Path, driver: str, variable: str | None = None, *, alone: bool = True) -> Iterator[Any]:
    """The file's grid, or the one of its grids that is called `variable`.

    GeoTIFF, PNG and WebP are shown no other file, unless `alone` is false.
    """
    alone = alone and driver in ("GTiff", "PNG", "WEBP")
    with guarded(path, alone=alone):
        if not alone:
            _check_beside(path)
        with _dataset(path, str(path.absolute()), driver) as dataset:
            if not alone:
                used = [*dataset.files, path.with_suffix(".prj")]  # which some drivers forget to list
                report_used(*map(Path, filter(os.path.isfile, used)))
            if dataset.count:
                if only := dataset.tags(1).get("NETCDF_VARNAME"):
                    _choose(path, {only: dataset.name}, variable)
                yield dataset
                return
            names = [name for key, name in dataset.tags(ns="SUBDATASETS").items() if key.endswith("_NAME")]
        grids = {name.rpartition(":")[2].lstrip("/"): name for name in names}
        with _dataset(path, _choose(path, grids, variable), driver) as dataset:
            yield dataset


@contextmanager
def _dataset(path: Path, name: str, driver: str) -> Iterator[Any]:
    import rasterio

    with rasterio.open(name, driver=driver) as dataset:
        # GDAL would open it as soon as anything is read.
        if any(key.upper() == "OVERVIEW_FILE" for key in dataset.tags(ns="OVERVIEWS")):
            raise FileError(
                f"{path.name} names another file for its overviews, which could be on the network. "
                "Save a copy without that tag, as gdal_translate does."
            )
        yield dataset


def _choose(path: Path, grids: dict[str, str], variable: str | None) -> str:
    """GDAL's name for the grid that is meant."""
    if variable in grids:
        return grids[variable]
    likely = [name for name in grids if not _COORDINATES.fullmatch(name)] or list(grids)
    if not likely:
        raise FileError(f"{path.name} holds no grid.")
    if variable is None and len(likely) == 1:
        return grids[likely[0]]
    listed = ", ".join(likely[:_MOST_LISTED]) + " and more" * (len(likely) > _MOST_LISTED)
    held = f"has no grid called {variable!r}, only" if variable else f"holds {len(likely)} grids:"
    raise OptionQuestion(
        path, f"{path.name} {held} {listed}. Choose the heights with --variable NAME.", "terrain"
    )


def _check_beside(path: Path) -> None:
    """Overviews and masks must be GeoTIFF or Erdas files, with nothing else beside them in turn."""
    for raster in (path, path.absolute().parent) if path.suffix.lower() == ".adf" else (path,):
        names = [raster.name + suffix for suffix in (".ovr", ".OVR", ".msk", ".MSK", ".aux", ".AUX")]
        if raster.suffix.lower() != ".aux":
            names += [raster.stem + ".aux", raster.stem + ".AUX"]
        for found in filter(os.path.exists, map(raster.with_name, dict.fromkeys(names))):
            if found.is_file() and not found.stat().st_size:
                continue
            with regular_file(found).open("rb") as file:
                head = file.read(16)
            if found.suffix.lower() == ".aux" and not head.upper().startswith(b"EHFA_HEADER_TAG"):
                continue  # GDAL passes over it too
            # The zero byte keeps the drivers that search a file's start for their XML from finding any.
            if not re.match(rb"II[*+]\0|MM\0[*+]|EHFA_HEADER_TAG\0", head):
                raise FileError(
                    f"{found.name} is no ordinary overview or mask of {path.name}, and could point to the "
                    "network. Move it away."
                )
            _check_beside(found)
            with _dataset(found, str(found.absolute()), "HFA" if head.startswith(b"EHFA") else "GTiff"):
                pass
