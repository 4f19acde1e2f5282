"""Help, the flags behind it, and completion."""

import argparse
import shutil
import subprocess
import sys

import pytest

from skiagraph.cli import catalogue, command_module, commands, main
from skiagraph.jobs.warmup import child_environment

RENDERING = {"drr": "drr", "filter": "filters", "shadow": "terrain", "flame": "flame"}


@pytest.mark.parametrize("command", RENDERING)
def test_whatever_the_window_has_a_control_for_has_a_flag(command):
    parser = argparse.ArgumentParser()
    command_module(command).add_arguments(parser)
    flags = {word.strip(",") for word in parser.format_help().split()}
    # These three are implied by others.
    controls = set(catalogue.catalogue(RENDERING[command])["options"]) - {"sun_from", "whole_year", "view_3d"}
    assert {"--" + name.replace("_", "-") for name in controls} <= flags


def test_a_terrain_job_needs_no_numba_until_it_runs_on_the_cpu():
    script = "import sys, skiagraph.workspaces.terrain.exporter; print('numba' in sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], env=child_environment(), capture_output=True, text=True
    )
    assert done.stdout.strip() == "False", done.stderr


def test_no_help_imports_the_slow_libraries():
    for key in RENDERING.values():
        catalogue.catalogue(key)  # the first use after an update fills the cache
    script = f"""
import contextlib, sys
from skiagraph.cli import main
for words in {[[], *([name] for name in commands())]}:
    with contextlib.suppress(SystemExit):
        main([*words, "--help"])
    assert not {{"numpy", "pydantic", "numba", "PyQt6"}} & sys.modules.keys(), words
"""
    done = subprocess.run(
        [sys.executable, "-c", script], env=child_environment(), capture_output=True, text=True
    )
    assert done.stderr == "" and done.stdout.count("usage: skiagraph") == 1 + len(commands())


@pytest.mark.skipif(not shutil.which("bash"), reason="there is no bash")
@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("sh", ["shadow", "sheep.flame"]),
        ("drr --sou", ["--source-to-axis", "--source-to-detector"]),
        ("drr head.nrrd --method s", ["siddon"]),
        ("drr --angle s", []),
        ("flame sh", ["sheep.flame"]),
        ("filter head.nrrd ga", ["gaussian"]),
    ],
)
def test_bash_completes(tmp_path, capsys, typed, offered):
    assert main(["completion", "bash"]) == 0
    (tmp_path / "sheep.flame").touch()
    script = f"""skiagraph() {{ "$PYTHON" -m skiagraph "$@"; }}
        {capsys.readouterr().out}
        COMP_LINE="skiagraph {typed}"; COMP_POINT=${{#COMP_LINE}}
        $(complete -p skiagraph | sed 's/.*-F \\([^ ]*\\).*/\\1/') skiagraph; echo "${{COMPREPLY[@]}}" """
    env = child_environment() | {"PYTHON": sys.executable}
    done = subprocess.run(["bash", "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert sorted(done.stdout.split()) == offered
