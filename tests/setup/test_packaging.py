"""What users install, in a clean environment outside the checkout, with the oldest libraries allowed."""

import os
import shutil
import subprocess
import sys
import time
import tomllib
import venv
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from PIL import Image, ImageGrab

from bootstrap.display import window_variables, xvfb

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
WORKSPACES = ["drr", "filters", "terrain", "flame", "recon"]

pytestmark = pytest.mark.xdist_group("packaging")


def call(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
    return done.stdout


def contents(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def lower_bounds():
    for requirement in map(Requirement, PROJECT["dependencies"]):
        for bound in requirement.specifier:
            if bound.operator == ">=":
                yield f"{requirement.name}=={bound.version}"


class Installation:
    def __init__(self, folder):
        self.folder, self.repository = folder, folder / "repository"
        self.programs = folder / "env" / ("Scripts" if sys.platform == "win32" else "bin")
        self.variables = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        self.variables |= {
            "SKIAGRAPH_CACHE": str(folder / "cache"),
            "SKIAGRAPH_CONFIG": str(folder / "config"),
        }
        self._commit_the_working_tree()
        venv.create(folder / "env")
        self.pip("wheel", "--no-deps", "--wheel-dir", folder, ROOT)
        (wheel,) = folder.glob("*.whl")
        # The oldest releases have wheels only for the oldest Python.
        pins = list(lower_bounds()) if sys.version_info[:2] == (3, 11) else []
        self.pip(
            "--python", self.programs / "python", "install", "--no-compile", "--prefer-binary", wheel, *pins
        )
        (self.package,) = (path.parent for path in (folder / "env").rglob("skiagraph/py.typed"))

    def _commit_the_working_tree(self):
        ignored = shutil.ignore_patterns("__pycache__")
        for name in ("app", "resources"):
            shutil.copytree(ROOT / name, self.repository / name, ignore=ignored)
        for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
            shutil.copy(ROOT / name, self.repository)
        git = ["git", "-C", self.repository, "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "Test"]):
            call(*git, *words)

    def pip(self, *words):
        call(sys.executable, "-m", "pip", *words, env=self.variables, cwd=self.folder)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    folder = tmp_path_factory.mktemp("installed")
    yield Installation(folder)
    shutil.rmtree(folder, ignore_errors=True)


def test_the_wheel_and_a_git_url_both_install_every_kernel_shader_and_resource(installed):
    wanted = contents(ROOT / "app" / "skiagraph")
    wanted |= {f"resources/{name}": content for name, content in contents(ROOT / "resources").items()}
    assert {Path(name).suffix for name in wanted} >= {".cu", ".cuh", ".frag", ".flame", ".svg"}
    assert contents(installed.package) == wanted
    shutil.rmtree(installed.package)
    url = f"git+{installed.repository.as_uri()}"
    installed.pip("--python", installed.programs / "python", "install", "--no-deps", "--force-reinstall", url)
    assert contents(installed.package) == wanted


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_it_renders_every_workspace(installed):
    variables = {key: value for key, value in installed.variables.items() if "DISPLAY" not in key}
    told = call(installed.programs / "skiagraph", env=variables, cwd=installed.folder)
    assert [Path(line).stem for line in told.splitlines()] == WORKSPACES
    for line in told.splitlines():
        assert np.asarray(Image.open(line).convert("L")).std() > 10, line


def test_the_pydicom_that_downloads_files_on_import_is_ruled_out():
    (pydicom,) = (one for one in map(Requirement, PROJECT["dependencies"]) if one.name == "pydicom")
    assert "3.0.0" not in pydicom.specifier


class Screen:
    """A running application, seen and worked from outside."""

    def __init__(self, display, process):
        self.display, self.process = display, process

    def do(self, *words):
        return call("xdotool", *words, env=os.environ | {"DISPLAY": self.display})

    def until(self, condition, what):
        deadline = time.monotonic() + 240
        while not (found := condition()):
            assert self.process.poll() is None, self.process.stderr.read()
            assert time.monotonic() < deadline, f"{what} never came"
            time.sleep(0.3)
        return found

    def focus(self, title):
        def find():
            words = ["xdotool", "search", "--onlyvisible", "--name", title]
            return subprocess.run(
                words, capture_output=True, text=True, env=os.environ | {"DISPLAY": self.display}
            ).stdout

        window = self.until(find, f"a window named {title}").split()[0]
        self.do("windowfocus", "--sync", window)
        time.sleep(0.3)
        return window

    def canvas(self):
        """Its middle, in grey levels."""
        return np.asarray(ImageGrab.grab((350, 200, 750, 550), xdisplay=self.display).convert("L"), float)

    def new_picture(self, old, what):
        def changed():
            now = self.canvas()
            return [now] if now.std() > 10 and np.abs(now - old).mean() > 3 else None

        return self.until(changed, what)[0]


def test_the_window_opens_a_file_follows_the_mouse_and_quits(installed):
    if not (shutil.which("xdotool") and shutil.which("Xvfb")):
        pytest.skip("it needs Xvfb and xdotool")
    voxels = np.zeros((64, 64, 64), np.uint8)
    voxels[16:48, 28:36, 12:52] = 200
    voxels.tofile(installed.folder / "fuel.raw")
    with xvfb(installed.folder / "xvfb.log") as display:
        variables = installed.variables | {
            key: window_variables(display)[key] for key in ("DISPLAY", "QT_QPA_PLATFORM")
        }
        options = {"env": variables, "cwd": installed.folder, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([installed.programs / "skiagraph"], **options) as process:
            try:
                walk_through(Screen(display, process), installed.folder / "fuel.raw")
                assert process.wait(60) == 0
            finally:
                process.kill()
            assert "Traceback" not in process.stderr.read()
    assert not (installed.folder / "cache" / "skiagraph.log").exists()


def walk_through(screen, file):
    screen.do("windowmove", screen.focus("Sample.*Skiagraph"), 0, 0)
    picture = screen.new_picture(0, "the first picture")
    for number in (2, 3, 4, 5, 1):
        screen.do("key", f"ctrl+{number}")
        picture = screen.new_picture(picture, f"the picture of workspace {number}")
    screen.do("key", "ctrl+o")
    screen.focus("^Open$")
    screen.do("type", file)
    screen.do("key", "Return")
    screen.focus("fuel.*Skiagraph")
    picture = screen.new_picture(picture, "the file's picture")
    screen.do(
        "mousemove", 450, 380, "mousedown", 1, "mousemove", 550, 380, "mousemove", 650, 380, "mouseup", 1
    )
    screen.new_picture(picture, "the turned picture")
    screen.do("key", "ctrl+z", "ctrl+q")


def test_the_lock_file_satisfies_the_project():
    lines = (ROOT / "requirements-dev.lock").read_text("utf-8").splitlines()
    pins = [Requirement(line) for line in lines if line[:1].isalnum()]
    versions = {
        canonicalize_name(pin.name): next(iter(pin.specifier)).version
        for pin in pins
        if pin.marker is None or pin.marker.evaluate()
    }
    for wanted in map(Requirement, [*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["dev"]]):
        if wanted.name != PROJECT["name"] and (wanted.marker is None or wanted.marker.evaluate()):
            assert versions[canonicalize_name(wanted.name)] in wanted.specifier


def test_importing_the_package_loads_neither_qt_nor_cuda():
    code = (
        "import skiagraph as sg, sys; sg.drr, sg.filters, sg.terrain, sg.flame, sg.show; print(*sys.modules)"
    )
    loaded = call(sys.executable, "-c", code, cwd=ROOT / "app").split()
    assert not {name.split(".")[0] for name in loaded} & {"PyQt6", "vispy", "OpenGL", "pycuda", "cuda"}
