"""Zarr stores as the inputs and outputs of commands."""

from pathlib import Path

import numpy as np
import pytest
import zarr

from skiagraph import load_volume
from skiagraph.cli import main

FILTER = ["filter", "--backend", "cpu", "--spacing", "1"]


@pytest.fixture
def scan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return zarr.create_array("scan.ome.zarr", shape=(4, 4, 4), chunks=(1, 1, 1), dtype="u1")


def test_a_batch_notices_a_chunk_that_came_changed_or_went(scan, capsys):
    scan[:, :, 1:] = 1
    for value, done in (
        (0, "1 written"),
        (None, "0 written"),
        (2, "1 written"),
        (3, "1 written"),
        (0, "1 written"),
    ):
        if value is not None:
            scan[3, 3, 0] = value
        assert not main([*FILTER, "median", "--each", "scan.ome.zarr", "-o", "out/{input}.zarr"])
        assert done in "".join(capsys.readouterr())
    assert load_volume("out/scan.zarr").shape == scan.shape


def test_a_command_replaces_its_own_store_but_no_other(scan):
    scan[:] = 5
    for version, marker in (("0.5", "zarr.json"), ("0.4", ".zgroup")):
        assert not main([*FILTER, "scan.ome.zarr", "median", "-o", "a.zarr", "--ome-version", version])
        assert Path("a.zarr", marker).exists()
    for source, output in (("a.zarr", "a.zarr"), ("a.zarr", "scan.ome.zarr")):
        assert main([*FILTER, source, "median", "-o", output]) == 2
    assert np.array_equal(load_volume("a.zarr").data, scan[:])
