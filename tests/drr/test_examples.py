import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import skiagraph as sg
from oracles.drr import centroid
from skiagraph.volume.phantom import head_phantom

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(monkeypatch, tmp_path):
    def run(name, volume, *arguments):
        sg.save_volume(volume, tmp_path / "ct.nrrd")
        monkeypatch.setattr(sys, "argv", [name, *map(str, [tmp_path / "ct.nrrd", *arguments])])
        runpy.run_path(str(EXAMPLES / name))

    return run


def test_training_data_has_each_pictures_matrix_and_mask(run, tmp_path):
    bead = np.zeros((40, 40, 40))
    bead[25, 14, 22] = 4e5
    volume = sg.Volume((ndimage.gaussian_filter(bead, 2) - 1000).astype(np.int16), (4, 4, 4), hounsfield=True)
    run("training_data.py", volume, tmp_path / "train.npz", 5)
    with np.load(tmp_path / "train.npz") as stored:
        assert stored["pictures"].shape == (5, 256, 256)
        masks = np.unpackbits(stored["masks"], axis=1, count=1)[:, 0]
        for picture, mask, matrix in zip(stored["pictures"], masks, stored["matrices"], strict=True):
            column, row, w = matrix @ (88, 56, 100, 1)
            assert centroid(picture * (picture > 0.1)) == pytest.approx((column / w, row / w), abs=0.25)
            assert centroid(mask) == pytest.approx((column / w, row / w), abs=0.25)


def test_registration_recovers_the_pose(run, capsys):
    run("registration.py", sg.Volume(head_phantom().data[::2, ::2, ::2], (2, 2, 2), hounsfield=True))
    before, after = (float(line.split()[-2]) for line in capsys.readouterr().out.splitlines()[:2])
    assert before > 30 and after < 0.2
