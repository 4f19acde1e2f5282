"""Damaged files either load or give one line. SKIAGRAPH_FUZZ sets the number of tries for each format."""

import os
import random

import numpy as np
import pytest

from oracles.damage import SLIPS, damaged
from oracles.volumes import FILES, written
from skiagraph import SkiagraphError
from skiagraph.core.errors import collecting_notes
from skiagraph.files import limits
from skiagraph.jobs.opening import open_file


@pytest.mark.filterwarnings("ignore:::pydicom", "ignore:::numpy", "error:::skiagraph")
@pytest.mark.parametrize("name", FILES)
def test_damage_gives_a_sound_volume_or_one_line(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "memory_bytes", lambda: 2**26)
    path, rng = written(tmp_path, name), random.Random(name)
    sound, refused = path.read_bytes(), 0
    ours = not name.endswith((".tif", ".dcm", ".npy"))
    for _ in range(int(os.environ.get("SKIAGRAPH_FUZZ", "60"))):
        path.write_bytes(content := damaged(sound, rng))
        try:
            with collecting_notes():
                volume = open_file(path, "volume").data
        except SkiagraphError as error:
            refused += 1
            assert len(str(error).splitlines()) == 1, content
            assert not (ours and isinstance(error.__cause__, (*SLIPS, Warning))), (error, content)
        else:
            assert volume.data.size < 2**26, content
            assert np.isfinite(volume.affine).all(), content
    assert refused
