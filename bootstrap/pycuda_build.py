"""PyCUDA from source, with no CUDA toolkit: the headers come from NVIDIA's wheels."""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from bootstrap import console, system
from bootstrap.environment import Environment
from skiagraph.cli.prerequisites import PYCUDA_BUILD, compiler

# Version 12 whatever the driver: the headers of 13 bind functions that older drivers lack.
_HEADERS = ["nvidia-cuda-runtime-cu12==12.9.*", "nvidia-cuda-profiler-api-cu12==12.9.*"]
_MSVC = "Microsoft.VisualStudio.Component.VC.Tools.x86.x64"


def install(environment: Environment, requirement: str) -> None:
    if not environment.answers("import pycuda.driver"):
        _require_compiler(environment.log)
        with tempfile.TemporaryDirectory(prefix="pycuda-", ignore_cleanup_errors=True) as scratch:
            _build(environment, requirement, Path(scratch))
    elif not _satisfied(environment, requirement):
        environment.pip("Removing an older PyCUDA", "uninstall", "--yes", "pycuda")
        install(environment, requirement)
    console.run("Checking PyCUDA", [environment.python, "-c", "import pycuda.driver"], environment.log)


def _satisfied(environment: Environment, requirement: str) -> bool:
    command: console.Command = [environment.python, "-I", "-m", "pip", "install", "--dry-run", "--no-index"]
    return subprocess.run([*command, "--no-deps", requirement], capture_output=True).returncode == 0


def _require_compiler(log: Path) -> None:
    """Checked first, since a build that cannot work takes minutes to say so."""
    system.require(PYCUDA_BUILD, "building PyCUDA", log)
    if sys.platform == "win32" and not _has_msvc():
        raise console.SetupError(
            "Building PyCUDA needs Microsoft's C++ compiler. To install it:\n"
            "  winget install Microsoft.VisualStudio.2022.BuildTools --override "
            '"--wait --passive --add Microsoft.VisualStudio.Workload.VCTools --includeRecommended"'
        )


def _has_msvc() -> bool:
    finder = Path(os.environ.get("PROGRAMFILES(X86)", ""), "Microsoft Visual Studio/Installer/vswhere.exe")
    query: console.Command = [finder, "-products", "*", "-requires", _MSVC, "-property", "installationPath"]
    return bool(
        shutil.which("cl") or (finder.is_file() and subprocess.run(query, capture_output=True).stdout)
    )


def _build(environment: Environment, requirement: str, folder: Path) -> None:
    environment.pip("Fetching CUDA's headers", "install", "--no-deps", "--target", folder / "cuda", *_HEADERS)
    environment.pip(
        "Fetching PyCUDA's source", "download", "--no-deps", "--no-binary=pycuda", "-d", folder, requirement
    )
    with tarfile.open(next(folder.glob("pycuda*.tar.gz"))) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # absent before Python 3.11.4
        archive.extractall(folder / "source")
    (source,) = (folder / "source").iterdir()
    settings = _settings(folder, environment.log)
    (source / "siteconf.py").write_text("".join(f"{key} = {value!a}\n" for key, value in settings.items()))
    environment.install("Building PyCUDA, which takes about two minutes", source)


def _settings(folder: Path, log: Path) -> dict[str, object]:
    runtime, profiler = (folder / "cuda/nvidia" / name for name in ("cuda_runtime", "cuda_profiler_api"))
    common = {
        "CUDA_INC_DIR": [str(runtime / "include"), str(profiler / "include")],
        "CUDA_ENABLE_CURAND": False,
    }
    if sys.platform == "win32":
        return {**common, "CUDADRV_LIB_DIR": [str(runtime / "lib/x64")]}
    # Drivers often come without the libcuda.so that a linker looks for. An empty library of the right name
    # does as well, and the real one takes its place at run time.
    stand_in = folder / "libcuda.so.1"
    link = ["-shared", "-x", "c++", os.devnull, "-Wl,-soname,libcuda.so.1", "-o", str(stand_in)]
    console.run("Trying the C++ compiler", [*compiler(), *link], log)
    return {
        **common,
        "CUDADRV_LIB_DIR": [],
        "CUDADRV_LIBNAME": [],
        "CXXFLAGS": ["-O1", "-g0", "-w"],
        "LDFLAGS": ["-Wl,--no-as-needed", str(stand_in), "-s"],
    }
