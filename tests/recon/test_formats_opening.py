"""Which files open as scans, and with which options."""

import json

import pytest

from oracles.scan_files import counts, write_folder, write_nikon, write_rtk, write_skyscan
from skiagraph.cli import main

CONE = ["--source-to-axis", "10cm", "--source-to-detector", "250", "--pixel-pitch", "50um"]


def info(capsys, *words):
    status = main(["info", "--json", *map(str, words)])
    printed = capsys.readouterr()
    return printed.err if status else json.loads(printed.out)


@pytest.mark.parametrize("write", [write_nikon, write_skyscan, write_rtk])
def test_a_header_opens_as_a_scan(tmp_path, capsys, write):
    facts = info(capsys, write(tmp_path, counts()))
    assert (facts["kind"], facts["shape"], facts["beam"]) == ("scan", [12, 6, 8], "cone")


def test_plain_pictures_are_a_volume_unless_the_options_or_names_say_otherwise(tmp_path, capsys, monkeypatch):
    folder = write_folder(tmp_path / "a", counts())
    assert info(capsys, folder)["kind"] == "volume"
    assert "Give --source-to-axis" in info(capsys, folder, "--as", "scan")
    monkeypatch.chdir(write_folder(tmp_path, counts(2), "empty/{}.tif"))
    facts = info(capsys, "a", *CONE, "--flats", "empty", "--arc", "-360")
    assert (facts["source_to_axis"], facts["pixel_pitch"]) == (100, [0.05, 0.05])
    assert (facts["flats"], facts["last_angle"]) == (True, -330)
    assert "--as scan" in info(capsys, write_folder(tmp_path / "b", counts(), "proj{}.tif"))
