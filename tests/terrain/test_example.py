import runpy
import sys
from pathlib import Path

import numpy as np
from PIL import Image


def test_the_solar_map_is_dark_north_of_the_mountain(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["solar_map.py"])
    found = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "solar_map.py"))
    assert "The longest day: 8.5 h" in capsys.readouterr().out
    assert found["row"] > 120
    picture = np.asarray(Image.open("solar_map.png"))
    assert picture[95, 120].tolist() == [38, 48, 77]
    assert picture[230, 120, 0] > 250
