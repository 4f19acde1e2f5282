"""Every command and code block of the manual, run page by page on small files of the names that it uses."""

import itertools
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import zipfile
from pathlib import Path
from subprocess import PIPE

import nrrd
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import skiagraph as sg
from oracles.ellipsoids import ball, orbit, projections
from oracles.energy import GREENSBORO
from oracles.therapy import square, write_ct, write_plan, write_structures
from oracles.volumes import ct_series, save_slices
from skiagraph.cli import main
from skiagraph.jobs.projects import Project, Saved, Source, save_project
from skiagraph.jobs.warmup import child_environment
from skiagraph.jobs.workspaces import engine
from skiagraph.workspaces import KEYS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# These would set up, or start this very run. tests/setup has them.
SET_UP = re.compile(
    r"^(python run\.py( test| setup| desktop)? *(#.*)?|(pip install|conda env) .*)$", re.MULTILINE
)
# tests/ui/test_bench.py runs every workspace's benchmark in this way.
BENCH = re.compile(rf"^skiagraph bench( ({'|'.join(KEYS)}))+ --json > \S+$", re.MULTILINE)
# Python takes a second to start, so bash hands most commands to the test's own process, and waits.
# Those of run.py, and those whose output is redirected, get a process of their own.
SHELL = """exec 3>&1 >&2; set -ex; trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
python() { if [ "$1" = run.py ]; then shift; skiagraph "$@" >/dev/null; else "$PYTHON" "$@"; fi; }
skiagraph() {
  case "$1" in bench) set -- "$@" --quick;; flame) set -- "$@" --quality 1;; esac
  case "$*" in *" --loop "*) set -- "$@" --loop 3;; esac
  if [ /dev/fd/1 -ef /dev/fd/2 ]; then printf '%s\\0' "$@" >&3; echo >&3; read -r
  else "$PYTHON" -m skiagraph "$@"; fi
}
PATH="$(dirname "$PYTHON"):$PATH"
"""

pytestmark = pytest.mark.skipif(
    os.name == "nt" or not shutil.which("bash"), reason="the commands are for bash"
)


def make_volumes():
    zarr = pytest.importorskip("zarr")
    z, y, x = np.indices((48, 24, 24))
    inside = (z - 24) ** 2 / 4 + (y - 12) ** 2 + (x - 12) ** 2 < 80
    head = sg.Volume(np.where(inside, 500, -1000).astype(np.int16), 4, hounsfield=True)
    Path("scans").mkdir()
    for name in ("head.nrrd", "ct.nii.gz", "scans/a.nrrd", "scans/b.nrrd"):
        sg.save_volume(head, name)
    organs = (inside * np.where(x < 12, 1, 4)).astype(np.uint8)
    names = {
        "Segment0_Name": "liver",
        "Segment0_LabelValue": 1,
        "Segment1_Name": "spleen",
        "Segment1_LabelValue": 4,
    }
    place = {"space": "left-posterior-superior", "space directions": 4 * np.eye(3)}
    nrrd.write("organs.seg.nrrd", organs.T, place | names)
    np.ones((100, 128, 128), np.uint8).tofile("bone.raw")
    np.ones((42, 62, 48), np.uint8).tofile("scan.raw")
    save_slices(Path("dicom_folder"), ct_series(head.data[:4]))
    write_ct("planning_ct", "HFS")
    write_plan("rtplan.dcm", "HFS")
    write_structures("rtstruct.dcm", {"PTV": [square(21, 41, 4)]})
    for name in ("scan.zarr", "large.zarr"):
        zarr.save_array(name, head.data.astype(np.float32))
    source = Source("head.nrrd", (Path("head.nrrd").absolute(),))
    saved = {key: Saved(engine(key).params(), source) for key in ("drr", "filters")}
    save_project(Path("study.skiagraph"), Project("drr", saved))


def make_chest():
    """Unlike a ball, it fits its X-rays in only one pose."""
    z, y, x = np.indices((48, 48, 48)) - 23.5
    lumps = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=z.shape), 1.5) > 0.03
    body = (x / 20) ** 2 + (y / 15) ** 2 + (z / 22) ** 2 < 1
    chest = np.where(body, 900 * lumps, -1000).astype(np.int16)
    sg.save_volume(sg.Volume(chest, 4, hounsfield=True), "chest.nii.gz")
    header = {"space": "left-posterior-superior", "space directions": 4 * np.eye(3)}
    header |= {"Segment0_Name": "L2", "Segment0_LabelValue": 1}
    nrrd.write("spine.seg.nrrd", (body & lumps & (abs(z) < 8)).astype(np.uint8).T, header)


def make_xrays():
    for (name, angle), suffix in itertools.product({"front": 0, "side": 90}.items(), ("dcm", "png")):
        line = f"chest.nii.gz -o {name}.{suffix} --size 256x256 --save-geometry {name}.json --angle {angle}"
        assert main(["drr", *line.split()]) == 0


def make_scans():
    h5py = pytest.importorskip("h5py")
    angles, balls = np.arange(0, 360, 10), [ball((2, 1, 0), 4, 0.05)]
    with h5py.File("tooth.h5", "w") as file:
        file["exchange/data"] = 900 * np.exp(
            -projections(balls, orbit(angles / 2, (20, 12), 1, parallel=True))
        )
        file["exchange/data_white"], file["exchange/theta"] = np.full((1, 12, 20), 900), angles / 2
    Path("practice").mkdir()
    for number, picture in enumerate(projections(balls, orbit(angles, (32, 20), 0.75, 300, 450))):
        Image.fromarray((9000 * np.exp(-picture)).astype(np.uint16)).save(f"practice/{number}.png")


def make_terrain():
    rasterio = pytest.importorskip("rasterio")
    pytest.importorskip("rasterio.warp")
    heights = (1500 + 400 * np.outer(np.sin(np.arange(40) / 5), np.cos(np.arange(50) / 7))).astype(np.float32)
    place = {"crs": "EPSG:32632", "transform": rasterio.Affine(200, 0, 400_000, 0, -200, 5_100_000)}
    with rasterio.open("alps.tif", "w", "GTiff", 50, 40, 1, dtype="float32", **place) as file:
        file.write(heights, 1)
    place["transform"] = rasterio.Affine(2, 0, 404_000, 0, -2, 5_096_000)
    with rasterio.open("town.tif", "w", "GTiff", 20, 20, 1, dtype="float32", **place) as file:
        file.write(np.pad(np.full((8, 8), 9.0), 6) + 1500, 1)
    for name, west in ("roofs", 404_012), ("plan", 404_000):
        ring = [(west + x, 5_095_988 - y) for x, y in [(0, 0), (8, 0), (8, 8), (0, 8), (0, 0)]]
        shape = rasterio.warp.transform_geom(
            place["crs"], "EPSG:4326", {"type": "Polygon", "coordinates": [ring]}
        )
        Path(f"{name}.geojson").write_text(
            json.dumps({"type": "Feature", "geometry": shape, "properties": {"height": 12}})
        )
    shutil.copy(GREENSBORO, "site.epw")  # weather files are known by their content
    Image.new("RGB", (100, 80), "green").save("photo.png")
    Image.fromarray(heights.astype(np.uint16)).save("island.png")
    for name in ("N43E006.hgt", "N43E007.hgt"):
        with zipfile.ZipFile(f"{name}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(name, np.full((1201, 1201), 700, ">i2").tobytes())


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    make_volumes()
    make_chest()
    make_scans()
    make_terrain()
    flames = [flame.replace(quality=2) for flame in sg.load_sample("flames")[:2]]
    sg.flame.save_flames(flames[0], "sheep.flam3")
    sg.flame.save_flames(flames, "pack.flame")
    for name in ("resources", "examples"):
        Path(name).symlink_to(ROOT / name)
    Path("app/skiagraph").mkdir(parents=True)


def blocks(page, language):
    return [text for kind, text in BLOCK.findall(page.read_text("utf-8")) if kind == language]


def run_script(script):
    words = [sys.executable, "-c", script]
    done = subprocess.run(words, env=child_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


def run_commands(commands):
    words, environment = ["bash", "-c", SHELL + commands], child_environment() | {"PYTHON": sys.executable}
    with subprocess.Popen(words, env=environment, stdin=PIPE, stdout=PIPE, text=True) as shell:
        for line in shell.stdout:
            assert main(line.split("\0")[:-1]) == 0
            print(file=shell.stdin, flush=True)
    assert shell.returncode == 0


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_block_says_what_it_is(page):
    kinds = {kind for kind, _ in BLOCK.findall(page.read_text("utf-8"))}
    assert kinds <= {"sh", "python", "csv", "json", "text"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", BLOCK.sub("", page.read_text("utf-8"))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings], link


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")], ids=lambda page: page.name)
def test_the_commands_succeed(page, folder):
    for table in blocks(page, "csv"):
        Path("poses.csv").write_text(table)
    for geometry in blocks(page, "json"):
        Path("given.json").write_text(geometry)
        assert sg.drr.Geometry.load("given.json").rows == json.loads(geometry)["rows"]
    if page.name == "registration.md":
        make_xrays()
    commands = BENCH.sub("", SET_UP.sub("", "".join(blocks(page, "sh"))))
    run_commands(commands.replace("8786", free_port()))


@pytest.mark.parametrize("command", ["skiagraph info absent.nrrd", "python run.py info absent.nrrd", "false"])
def test_a_command_that_fails_is_noticed(command):
    with pytest.raises(AssertionError):
        run_commands(f"{command}\ntrue")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_the_scripts_succeed(page, folder):
    run_script("".join(text for text in blocks(page, "python") if "import torch" not in text))


def script_with_torch(name):
    scripts = {page.name: text for page in PAGES for text in blocks(page, "python") if "import torch" in text}
    assert sum(page.read_text("utf-8").count("import torch") for page in PAGES) == len(scripts) == 2
    pytest.importorskip("torch")
    return scripts[name]


def test_the_registration_page_differentiates_with_torch(folder):
    run_script(script_with_torch("registration.md"))


@pytest.mark.cuda
def test_the_script_that_needs_a_gpu_succeeds(folder):
    script = script_with_torch("scripting.md")
    run_script("import skiagraph as sg; alps = sg.load_terrain('alps.tif')\n" + script)
