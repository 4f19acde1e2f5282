"""`sg.show`, and projects that hold what it was given."""

import sys
import textwrap

import numpy as np
import pytest
from PyQt6.QtCore import QTimer
from PyQt6.QtWidgets import QApplication

import skiagraph as sg
from skiagraph.flame.sample import sample_flames
from skiagraph.jobs.opening import open_file
from skiagraph.jobs.projects import load_project
from skiagraph.jobs.warmup import child_environment
from skiagraph.ui.window import MainWindow
from window_tester import Tester

VOXELS = np.arange(8 * 9 * 10, dtype=np.uint8).reshape(8, 9, 10)
HILL = sg.Terrain(np.outer(np.hanning(20), np.hanning(30)) * 100, (5, 7), latitude=46.5, longitude=8)


def show_and_save(data, project):
    """Show it as a script does, and have the user save a project and close the window."""
    seen = []

    def user():
        (window,) = (w for w in QApplication.topLevelWidgets() if isinstance(w, MainWindow) and w.isVisible())
        try:
            tester = Tester(window)
            tester.settle()
            seen.append((window.session.key, tester.picture().std()))
            tester.on_dialog(project)
            tester.command("Save project")
        finally:
            window.close()

    QTimer.singleShot(0, user)
    sg.show(data)
    ((key, contrast),) = seen
    assert contrast > 0
    saved = load_project(project).workspaces[key]
    return key, saved.params, open_file(saved.source.paths, **saved.source.options).data


def test_an_array_is_shown_and_saved(qapp, tmp_path):
    key, _, volume = show_and_save(VOXELS, tmp_path / "a.skiagraph")
    assert key == "drr"
    np.testing.assert_array_equal(volume.data, VOXELS)


def test_a_terrain_is_shown_and_saved_with_its_place(qapp, tmp_path):
    key, params, terrain = show_and_save(HILL, tmp_path / "a.skiagraph")
    assert (key, terrain.cell_size_m, params.latitude, params.longitude) == ("terrain", (5, 7), 46.5, 8)
    np.testing.assert_array_equal(terrain.heights, HILL.heights)


def test_a_flame_is_shown_and_saved(qapp, tmp_path):
    flame = sample_flames()[1]
    key, params, flames = show_and_save(flame, tmp_path / "a.skiagraph")
    assert (key, params.flame, [one.name for one in flames]) == ("flame", flame, [flame.name])


@pytest.mark.parametrize("data", [[1, 2], {"a": 1}, np.zeros((2, 2, 2, 2))])
def test_what_cannot_be_shown_is_refused(data):
    with pytest.raises(sg.SkiagraphError, match="two or three axes"):
        sg.show(data)


def test_in_ipython_the_prompt_returns_and_the_window_draws(qapp, tmp_path):
    pexpect = pytest.importorskip("pexpect")
    pytest.importorskip("IPython")
    (tmp_path / "cell.py").write_text(
        textwrap.dedent("""
        import numpy, skiagraph
        skiagraph.show(numpy.eye(30))
        from skiagraph.ui.application import _left_open
        _left_open[0].loop.painted.connect(lambda: print("drawn", _left_open[0].session.key, flush=True))
        """)
    )
    variables = child_environment() | {
        "IPYTHONDIR": str(tmp_path),
        "TERM": "xterm",
        "PROMPT_TOOLKIT_NO_CPR": "1",
    }
    words = ["-m", "IPython", "--no-banner", "-i", "cell.py"]
    with pexpect.spawn(sys.executable, words, env=variables, cwd=tmp_path, timeout=240) as shell:
        shell.expect("drawn terrain")
        shell.sendline("print(6 * 7000); exit()")
        shell.expect("42000")
        shell.expect(pexpect.EOF)
    assert shell.exitstatus == 0
