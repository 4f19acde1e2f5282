"""Qt puts the whole process into the user's locale, where C libraries read and write decimal commas."""

import locale
import shutil
import subprocess

import numpy as np
import pytest

from oracles.flame import gasket
from skiagraph import Volume, load_flames, load_terrain, load_volume, save_volume
from skiagraph.flame import save_flames
from skiagraph.volume.writing import SUFFIXES


@pytest.fixture(scope="module")
def german(tmp_path_factory):
    folder, before = tmp_path_factory.mktemp("locales"), locale.setlocale(locale.LC_NUMERIC)
    command = ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", folder / "de_DE"]
    if not shutil.which("localedef") or subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("the German locale cannot be built")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOCPATH", str(folder))
        locale.setlocale(locale.LC_NUMERIC, "de_DE")
    assert locale.localeconv()["decimal_point"] == ","
    yield
    locale.setlocale(locale.LC_NUMERIC, before)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_volume_keeps_its_fractions(german, tmp_path, suffix):
    save_volume(Volume(np.ones((2, 3, 4), np.uint8), spacing=(2.5, 0.75, 0.5)), tmp_path / f"a{suffix}")
    assert load_volume(tmp_path / f"a{suffix}").spacing == (2.5, 0.75, 0.5)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.asc", "ncols 2\nnrows 2\nxllcorner 500.5\nyllcorner 900\ncellsize 2.5\n1.5 2.25\n3.5 4.75\n"),
        ("a.xyz", "500 902.5 1.5\n502.5 902.5 2.25\n500 900 3.5\n502.5 900 4.75\n"),
    ],
)
def test_a_text_grid_keeps_its_fractions(german, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    terrain = load_terrain(tmp_path / name)
    assert (terrain.cell_size_m, terrain.heights.tolist()) == ((2.5, 2.5), [[1.5, 2.25], [3.5, 4.75]])


def test_a_flame_is_saved_with_points(german, tmp_path):
    save_flames(gasket(gamma=2.5), tmp_path / "a.flame")
    assert 'gamma="2.5"' in (tmp_path / "a.flame").read_text()
    assert load_flames(tmp_path / "a.flame")[0].xforms == gasket().xforms
