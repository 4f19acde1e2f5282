import gc
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from skiagraph.core.collector import collect_rarely

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")

pytest_plugins = ["emulator.plugin"]

ROOT = Path(__file__).parent.parent

# Tests never touch the user's own cache.
os.environ.setdefault("SKIAGRAPH_CACHE", str(Path(tempfile.gettempdir(), "skiagraph-test-cache")))
# Its idle threads spin, on the cores of the other workers.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
collect_rarely()


def pytest_collection_finish():
    gc.freeze()  # the tests and all that they import stay, and need not be walked again


@pytest.fixture(scope="session")
def all_settings(tmp_path_factory):
    return tmp_path_factory.mktemp("config")


@pytest.fixture(autouse=True)
def own_settings(all_settings, monkeypatch):
    # Not `mktemp`, which lists all of its earlier folders to number the next.
    monkeypatch.setenv("SKIAGRAPH_CONFIG", tempfile.mkdtemp(dir=all_settings))


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda"):
        from skiagraph.device.context import why_no_cuda

        if reason := why_no_cuda():
            (pytest.fail if os.environ.get("SKIAGRAPH_REQUIRE_CUDA") else pytest.skip)(reason)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def backend(request):
    return request.param


@pytest.fixture
def fifth_workspace(monkeypatch):
    """Installs examples/workspace, whose picture has a closed form."""
    import skiagraph.workspaces

    example = ROOT / "examples" / "workspace"
    for package, folder in ((skiagraph, example), (skiagraph.workspaces, example / "workspaces")):
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(folder)])
    monkeypatch.setattr(skiagraph.workspaces, "KEYS", [*skiagraph.workspaces.KEYS, "ripples"])


@pytest.fixture(scope="session")
def data():
    """The folder of real files with known values, which is no part of the repository."""
    folder = Path(os.environ.get("SKIAGRAPH_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the real test files are absent; SKIAGRAPH_TEST_DATA names their folder")
    return folder
