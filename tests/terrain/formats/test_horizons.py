"""Horizons, as PVGIS and PVsyst read them."""

import numpy as np
import pytest

from skiagraph.core.errors import FileError, ParameterError
from skiagraph.terrain.formats.horizons import FORM_OF_SUFFIX, write_horizon

AZIMUTHS = np.arange(720) / 2
HILLS = np.select([abs(AZIMUTHS - 90) < 10, abs(AZIMUTHS - 180) < 10], [20, 35], -1.25)  # east and south


def written(path, elevations=HILLS, form=None, latitude=46.5):
    write_horizon(
        path, AZIMUTHS, elevations, form or FORM_OF_SUFFIX[path.suffix], latitude=latitude, longitude=8
    )
    return path.read_text().splitlines()


def test_the_table_keeps_every_point(tmp_path):
    header, *rows = written(tmp_path / "h.csv")
    assert header == "azimuth,elevation"
    assert np.array_equal(np.loadtxt(rows, delimiter=",").T, [AZIMUTHS, HILLS])


def test_pvgis_gets_heights_alone_clockwise_from_north(tmp_path):
    heights = np.array(written(tmp_path / "h.txt"), float)
    assert list(heights[:: len(heights) // 4]) == [0, 20, 35, 0]


@pytest.mark.parametrize(("latitude", "south"), [(46.5, 0), (-33.9, -180)])
def test_pvsyst_counts_from_the_equator_with_east_negative(tmp_path, latitude, south):
    lines = written(tmp_path / "h.hor", latitude=latitude)
    points = dict(np.loadtxt([line for line in lines if not line[0].isalpha()]))
    assert (len(points), points[-90], points[90], points[south]) == (120, 20, 0, 35)
    assert f"Latitude {latitude}" in lines[0]


@pytest.mark.parametrize("at", [0, 1, 3, 718])
def test_thinning_keeps_the_area_of_a_mast(tmp_path, at):
    heights = np.array(written(tmp_path / "h.txt", np.where(np.arange(720) == at, 60, -5)), float)
    assert heights.mean() * 360 == pytest.approx(60 * 0.5, abs=0.03)


def test_what_cannot_be_imported_is_not_written(tmp_path):
    with pytest.raises(FileError, match=r"\.txt or \.csv"):
        written(tmp_path / "h.hor", form="pvgis")
    with pytest.raises(ParameterError, match="csv, pvgis, pvsyst"):
        written(tmp_path / "h.csv", form="sam")
    with pytest.raises(ParameterError, match="no horizon"):
        written(tmp_path / "h.csv", HILLS * np.nan)
    assert not list(tmp_path.iterdir())
