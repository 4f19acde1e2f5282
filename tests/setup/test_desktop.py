import configparser
import shlex
import sys
from pathlib import Path

import pytest

from skiagraph.cli import main

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="desktop entries are Linux's")


def test_the_entry_names_this_python_and_can_be_removed(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setattr(sys, "executable", '/opt/my "env" 100%/python')
    assert main(["desktop"]) == 0
    parser = configparser.RawConfigParser()
    (path,) = parser.read(tmp_path / "applications" / "skiagraph.desktop")
    entry = parser["Desktop Entry"]
    words = shlex.split(entry["Exec"].replace("\\\\", "\\"))
    assert words == ['/opt/my "env" 100%%/python', "-P", "-m", "skiagraph", "%F"]
    assert Path(entry["Icon"]).is_file()
    assert main(["desktop", "--remove"]) == 0
    assert not Path(path).exists()
