"""What run.py decides to do. Pip and the application are stand-ins, so nothing is downloaded."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from bootstrap import checks, console, cuda, display, main, pycuda_build, system
from bootstrap.console import SetupError
from bootstrap.environment import Environment

ROOT = Path(__file__).parents[2]


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """`start(words)` runs run.py in a checkout of its own, and returns what pip was asked to install."""
    for name in ("pyproject.toml", "requirements-dev.lock"):
        shutil.copy(ROOT / name, tmp_path)
    state = SimpleNamespace(driver=None, broken=None, error=SetupError("It broke."), root=tmp_path)

    def install(environment, title, *requirements):
        words = " ".join(map(str, requirements)).replace(str(tmp_path), ".")
        state.installed.append(words)
        state.history.append(words)
        if state.broken and state.broken in words:
            raise state.error

    def start(*words):
        state.installed, state.launched, state.needed = [], None, []
        state.status = main.main(list(words), tmp_path)
        return state.installed

    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def answers(environment, code):
        if "pycuda" in code:
            return False
        return "nvrtc" not in code or any("nvrtc>=13" in words for words in state.history)

    state.history = []
    monkeypatch.setattr(Environment, "answers", answers)
    monkeypatch.setattr(Environment, "pip", install)
    monkeypatch.setattr(Environment, "install", install)
    state.cards, state.lack = {"GeForce RTX 3060": (8, 6)}, None
    monkeypatch.setattr(cuda, "capabilities", lambda: state.cards)
    monkeypatch.setattr(pycuda_build, "why_no_pycuda_build", lambda: state.lack)
    monkeypatch.setattr(
        pycuda_build, "_wheel", lambda environment, *_: install(environment, "", "build") or "pycuda.whl"
    )
    monkeypatch.setattr(pycuda_build, "_check", lambda environment: None)
    monkeypatch.setattr(
        pycuda_build, "start_in_background", lambda _: state.installed.append("in the background")
    )
    monkeypatch.setattr(os, "nice", int, raising=False)
    monkeypatch.setattr(cuda, "driver_version", lambda: state.driver)
    monkeypatch.setattr(cuda, "has_wheels", lambda: True)
    monkeypatch.setattr(system, "require", lambda needs, purpose, log: state.needed.append(purpose))
    monkeypatch.setattr(display, "needs_xvfb", lambda: False)
    monkeypatch.setattr(main, "_launch", lambda environment, words: setattr(state, "launched", words) or 7)
    state.start = start
    return state


def test_installs_once_and_again_when_the_project_changes(machine, capsys):
    assert machine.start("info", "a b.nrrd") == ["--editable .[gis]"]
    assert (machine.launched, machine.status) == (["info", "a b.nrrd"], 7)
    assert machine.start("info") == []
    with (machine.root / "pyproject.toml").open("a") as project:
        project.write("# changed\n")
    assert machine.start("info") == ["--editable .[gis]"]
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(("error", "status"), [(SetupError("No network."), 2), (KeyboardInterrupt(), 130)])
def test_interrupted_set_up_resumes(machine, error, status):
    machine.broken, machine.error = "--editable", error
    machine.start("info")
    assert (machine.launched, machine.status) == (None, status)
    machine.broken = None
    assert machine.start("info") == ["--editable .[gis]"]


@pytest.mark.parametrize(
    ("driver", "nvrtc"), [((12, 4), "nvrtc-cu12"), ((13, 0), "nvrtc>=13"), ((14, 1), "nvrtc>=13")]
)
def test_a_driver_that_appears_gets_the_packages_that_fit_it(machine, driver, nvrtc):
    machine.start("info")
    machine.driver = driver
    wheels, build = machine.start("info")
    assert nvrtc in wheels and "pycuda" not in wheels and build == "in the background"
    assert machine.start("build-pycuda")[-1] == "pycuda.whl"
    assert machine.start("info") == []


def test_going_back_to_an_older_driver_removes_the_nvrtc_that_would_be_loaded_first(machine):
    machine.driver = (13, 0)
    machine.start("info")
    machine.driver = (12, 8)
    removal, wheels, _ = machine.start("info")
    assert removal == "uninstall --yes nvidia-cuda-nvrtc" and "nvrtc-cu12" in wheels


def test_setting_up_again_renews_nvrtc_for_a_newer_card(machine):
    machine.driver = (13, 0)
    machine.start("info")
    assert any(words.startswith("--upgrade") and "nvrtc" in words for words in machine.start("setup"))


def test_too_old_a_driver_is_told_and_the_cpu_is_used(machine, capsys):
    machine.driver = (11, 8)
    assert machine.start("info") == ["--editable .[gis]"]
    assert machine.launched and "12 is needed" in capsys.readouterr().err


def test_nothing_is_installed_for_a_card_that_is_too_old_until_it_is_changed(machine, capsys):
    machine.driver, machine.cards = (12, 8), {"GeForce GTX 1080": (6, 1)}
    assert machine.start("info") == ["--editable .[gis]"] and machine.needed == ["Skiagraph's environment"]
    assert "GTX 1080 has compute capability 6.1" in capsys.readouterr().err
    assert machine.start("info") == [] and capsys.readouterr().err == ""
    machine.cards["GeForce RTX 5070"] = 12, 0
    assert "nvrtc" in machine.start("info")[0]


def test_without_a_compiler_the_wheels_suffice_and_its_arrival_starts_the_build(machine, capsys):
    machine.driver, machine.lack = (13, 0), ("Microsoft's C++ compiler", "winget install")
    assert "nvrtc" in machine.start("setup")[-1] and machine.status == 0 and capsys.readouterr().err == ""
    machine.lack = None
    assert machine.start("info") == ["in the background"] and machine.launched


def test_a_build_that_is_under_way_neither_holds_a_start_up_nor_is_begun_again(machine):
    machine.driver = (13, 0)
    machine.start("info")
    with Environment(machine.root).locked("pycuda"):
        assert machine.start("info") == [] and machine.launched


def test_a_failed_build_is_recorded_and_retried_only_on_request(machine):
    machine.driver, machine.broken = (13, 0), "build"
    machine.start("info")
    assert machine.start("build-pycuda") == ["build"]
    assert Environment(machine.root).recorded("pycuda failure") == "It broke."
    assert machine.start("info") == [] and machine.launched
    assert "build" in machine.start("setup") and machine.status == 1
    machine.broken = None
    assert "pycuda.whl" in machine.start("setup") and machine.status == 0


def test_failed_wheels_open_on_the_cpu_and_are_retried_only_on_request(machine, capsys):
    machine.driver, machine.broken = (13, 0), "nvrtc"
    assert "nvrtc" in machine.start("info")[-1] and machine.launched
    message = capsys.readouterr().err
    assert "It broke." in message and "python run.py setup" in message
    assert machine.start("info") == [] and machine.launched
    assert "nvrtc" in machine.start("setup")[-1] and machine.status == 1


def test_an_error_of_microsofts_compiler_is_named(tmp_path):
    output = "cuda.cpp(3): fatal error C1083: Cannot open include file\nerror: command 'cl.exe' failed"
    with pytest.raises(SetupError, match="C1083: Cannot open"):
        console.run("Building", [sys.executable, "-c", f"print({output!r}); exit(1)"], tmp_path / "log")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize(
    ("words", "screen", "window"),
    [
        ([], ":0", True),
        (["a.nrrd"], ":0", True),
        ([], "", False),
        (["drr"], ":0", False),
        (["-h"], ":0", False),
    ],
)
def test_qt_libraries_are_needed_only_for_a_window(machine, monkeypatch, words, screen, window):
    monkeypatch.setenv("DISPLAY", screen)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    machine.start(*words)
    assert ("the window" in machine.needed) == window


def fake_checks(monkeypatch, failing):
    """Each check is a process that names itself, and fails if that word is in its command."""
    calls, real = [], subprocess.Popen

    def popen(command, **options):
        calls.append((command, options["env"]))
        code = f"print({command[2:4]}); raise SystemExit({int(failing in command)})"
        return real([sys.executable, "-S", "-c", code], **options)

    monkeypatch.setattr(checks.subprocess, "Popen", popen)
    return calls


@pytest.mark.parametrize("failing", [None, "ruff", "mypy", "pytest"])
def test_every_check_runs_and_any_failure_fails_the_run(machine, monkeypatch, capfd, failing):
    monkeypatch.delenv("SKIAGRAPH_REQUIRE_WINDOW", raising=False)
    monkeypatch.delenv("SKIAGRAPH_REQUIRE_NVRTC", raising=False)
    calls = fake_checks(monkeypatch, failing)
    pip, development, wheels = machine.start("test", "-k", "flame")
    assert pip.startswith("pip>=")
    assert development.startswith("--editable .[dev] --constraint") and "nvrtc" in wheels
    assert (len(calls), machine.status) == (5, 1 if failing else 0)
    command, variables = calls[-1]
    assert command[-2:] == ["-k", "flame"]
    assert variables["SKIAGRAPH_REQUIRE_WINDOW"] == variables["SKIAGRAPH_REQUIRE_NVRTC"] == "1"
    assert capfd.readouterr().out.splitlines()[-2:] == ["['pytest', '-n']", "['mypy', '-p']"]


@pytest.mark.skipif(sys.platform != "linux", reason="the emulator is for Linux")
def test_a_whole_run_gets_a_compiler_and_fails_if_the_emulated_kernels_do(machine, monkeypatch):
    fake_checks(monkeypatch, "--emulate")
    machine.start("test")
    assert "running CUDA kernels without a GPU" in machine.needed
    assert machine.status == 1


def test_half_installed_package_is_installed_again(tmp_path, monkeypatch):
    for name in ("pyproject.toml", "requirements-dev.lock"):
        shutil.copy(ROOT / name, tmp_path)
    whole, half = (tmp_path / f".venv/lib/python3/site-packages/{name}.dist-info" for name in "ab")
    whole.mkdir(parents=True)
    half.mkdir()
    (whole / "INSTALLER").touch()
    monkeypatch.setattr(Environment, "pip", lambda *_: None)
    Environment(tmp_path).install("Installing")
    assert whole.exists() and not half.exists()


def test_failed_step_names_its_first_real_error_and_keeps_stdout_clean(tmp_path, capfd):
    output = "error: subprocess-exited-with-error\nx.cpp:1: fatal error: cuda.h: No such file\nerror: later"
    with pytest.raises(SetupError, match=r"Building failed: x\.cpp:1: fatal error: cuda\.h: No such file\. "):
        console.run("Building", [sys.executable, "-c", f"print({output!r}); exit(1)"], tmp_path / "log")
    assert "error: later" in (tmp_path / "log").read_text()
    assert capfd.readouterr().out == ""


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for .venv is a shell script")
def test_run_py_needs_only_the_standard_library_and_passes_all_through(tmp_path):
    checkout = tmp_path / "my é checkout"
    shutil.copytree(ROOT / "bootstrap", checkout / "bootstrap")
    (checkout / "app").symlink_to(ROOT / "app")
    for name in ("run.py", "pyproject.toml", "requirements-dev.lock"):
        shutil.copy(ROOT / name, checkout)
    environment = Environment(checkout.resolve())
    environment.python.parent.mkdir(parents=True)
    environment.python.write_text(
        '#!/bin/sh\n[ "$1" = -P ] || exit 0\nshift 3; pwd; printf "%s|" "$@"; exit 5\n'
    )
    environment.python.chmod(0o755)
    environment.record("python", "ready")
    environment.record("application", environment.project_key)
    environment.record("cuda", repr((cuda.driver_major(), cuda._wheels(environment, cuda.driver_major()))))
    environment.record("pycuda", environment.extras["pycuda"][0])
    command = [sys.executable, "-I", "-S", checkout / "run.py", "info", "a b.nrrd"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.stderr, done.stdout, done.returncode) == ("", f"{tmp_path.resolve()}\ninfo|a b.nrrd|", 5)


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("Xvfb"), reason="needs Xvfb")
def test_xvfb_serves_until_the_tests_end(tmp_path):
    def needs_one(name):
        code = "import sys; from bootstrap import display; sys.exit(display.needs_xvfb())"
        return subprocess.call([sys.executable, "-c", code], cwd=ROOT, env={**os.environ, "DISPLAY": name})

    with display.xvfb(tmp_path / "log") as name:
        assert not needs_one(name)
    assert needs_one(name)
