"""What import-linter's layers cannot say: no circles, and no workspace named outside its own folders."""

import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import grimp
import pytest

import skiagraph
from skiagraph.jobs.warmup import child_environment
from skiagraph.workspaces import KEYS

PACKAGE = Path(skiagraph.__file__).parent


def test_no_imports_run_in_a_circle():
    """Imports inside functions count too."""
    graph = grimp.build_graph("skiagraph", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports) > 400


@pytest.mark.parametrize("package", ["cli", "ui", "view", "jobs"])
def test_the_application_names_no_workspace(package):
    keys = "|".join(KEYS)
    found = []
    for path in (PACKAGE / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            text = node.value if isinstance(node, ast.Constant) else getattr(node, "module", None)
            if re.fullmatch(rf"({keys})|skiagraph\.(workspaces\.)?({keys})\b.*", str(text)):
                found.append(f"{path.name}: {text}")
    assert found == []


def test_the_window_finds_its_workspaces_without_importing_a_compiler():
    script = (
        "import sys; from skiagraph.jobs.workspaces import workspaces\n"
        "[(one.engine, one.kind) for one in workspaces().values()]\n"
        "sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], env=child_environment()).returncode == 0
