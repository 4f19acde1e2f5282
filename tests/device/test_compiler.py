import os
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

import skiagraph
from skiagraph.core.errors import DeviceError
from skiagraph.device import Program
from skiagraph.device.context import driver

PACKAGE = Path(skiagraph.__file__).parent
OWNERS = {
    "device": "skiagraph.device.pattern",
    "recon": "skiagraph.recon.cuda.operations",
    "xray": "skiagraph.xray.cuda.projection",
    "drr": "skiagraph.drr.cuda.renderer",
    "filters": "skiagraph.filters.cuda.variants",
    "terrain": "skiagraph.terrain.cuda.ground",
    "flame": "skiagraph.flame.cuda.histogram",
}


@pytest.fixture(autouse=True)
def nvrtc():
    if not (find_spec("cuda") and find_spec("cuda.bindings")):
        (pytest.fail if os.environ.get("SKIAGRAPH_REQUIRE_NVRTC") else pytest.skip)("NVRTC is not installed")


@pytest.mark.parametrize("capability", [(7, 5), (9, 0)])
@pytest.mark.parametrize("owner", OWNERS)
def test_every_kernel_compiles(owner, capability):
    programs = list(import_module(OWNERS[owner]).programs())
    assert {program.path for program in programs} == set((PACKAGE / owner).rglob("*.cu"))
    for program in programs:
        assert program.cubin(capability).startswith(b"\x7fELF"), program


def test_no_kernel_lies_outside_those_folders():
    assert {path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.cu")} == set(OWNERS)


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setenv("SKIAGRAPH_CACHE", str(tmp_path / "cache"))
    (tmp_path / "number.cuh").write_text("#define NUMBER 1\n")
    path = tmp_path / "fill.cu"
    path.write_text(
        '#include "number.cuh"\nextern "C" __global__ void fill(int* out) { *out = NUMBER + MORE; }\n'
    )
    return path


def test_the_cache_serves_the_same_program_and_no_other(source, monkeypatch):
    compiled, real = [], driver().compile
    monkeypatch.setattr(driver(), "compile", lambda *arguments: compiled.append(1) or real(*arguments))
    first = Program(source, {"MORE": 1}).cubin((7, 5))
    assert Program(source, {"MORE": 1}).cubin((7, 5)) == first
    assert len(compiled) == 1
    others = [Program(source, {"MORE": 5}).cubin((7, 5)), Program(source, {"MORE": 1}).cubin((9, 0))]
    source.with_name("number.cuh").write_text("#define NUMBER 2\n")
    assert len({first, *others, Program(source, {"MORE": 1}).cubin((7, 5))}) == 4


def test_a_damaged_or_unwritable_cache_only_costs_time(source, monkeypatch):
    program = Program(source, {"MORE": 1})
    good = program.cubin((7, 5))
    (entry,) = (source.parent / "cache" / "kernels").iterdir()
    entry.write_bytes(entry.read_bytes()[:100])
    assert program.cubin((7, 5)) == good
    monkeypatch.setenv("SKIAGRAPH_CACHE", str(source))
    assert program.cubin((7, 5)) == good


def test_a_compile_error_names_the_file_and_the_fault(source):
    with pytest.raises(DeviceError, match=r'fill\.cu\(2\).*"MORE" is undefined'):
        Program(source).cubin((7, 5))
