"""Damaged scans either load or give one line. SKIAGRAPH_FUZZ sets the number of tries for each format."""

import json
import os
import random

import numpy as np
import pytest
import tifffile

import skiagraph as sg
from oracles import scan_files
from oracles.damage import SLIPS, damaged
from skiagraph.core.errors import collecting_notes
from skiagraph.files import limits
from skiagraph.recon.kind import KIND
from skiagraph.recon.scan import Orbit, Scan
from skiagraph.xray.rays import Views

PICTURES = scan_files.counts(views=3)
CONE = scan_files.CONE


def written(folder, name):
    """The file to damage, what to open, and its options."""
    path = folder / name
    match name:
        case "view_1.tif":
            return path, scan_files.write_folder(folder, PICTURES), CONE
        case "stack.tif":
            tifffile.imwrite(path, PICTURES, photometric="minisblack")
            return path, path, CONE
        case "angles.txt":
            path.write_text("n\tangle\n1\t0\n2\t120.5\n3\t240\n")
            return path, scan_files.write_folder(folder, PICTURES), CONE | {"angles": path}
        case "scan.h5":
            pytest.importorskip("h5py")
            said = {"data": {"axes": "theta:y:x"}}
            scan_files.write_dxchange(path, PICTURES, said, theta=[0, 60, 120], data_white=PICTURES)
        case "part.xtekct" | "part.ang":
            (folder / "part.ang").write_text("Proj\tAngle\n1:\t240.0\n2:\t120.0\n3:\t000.0\n")
            return path, scan_files.write_nikon(folder, PICTURES), {}
        case "seed_.log":
            scan_files.write_skyscan(folder, PICTURES)
        case "geometry.xml" | "projections.mha":
            return path, scan_files.write_rtk(folder, PICTURES), {}
        case "skiagraph-manifest.jsonl":
            scan_files.write_folder(folder, PICTURES, "{}.npy")
            entries = [{"format": "skiagraph-manifest", "version": 2}]
            for view in range(3):
                geometry = sg.drr.view(np.zeros((2, 2, 2)), angle=view, size=(8, 6)).model_dump()
                facts = {"quantity": "line integral", "geometry": geometry}
                entries += [{"output": f"{view}.npy", "workspace": "drr", "params": {}, "facts": facts}]
            path.write_text("\n".join(map(json.dumps, entries)))
        case "kept.npy":
            KIND.keep(Scan(PICTURES, Orbit(np.arange(3.0))), lambda _: path)
    return path, path, {}


@pytest.mark.filterwarnings("ignore:::numpy")
@pytest.mark.parametrize(
    "name",
    [
        "view_1.tif",
        "stack.tif",
        "angles.txt",
        "scan.h5",
        "part.xtekct",
        "part.ang",
        "seed_.log",
        "geometry.xml",
        "projections.mha",
        "skiagraph-manifest.jsonl",
        "kept.npy",
    ],
)
def test_damage_gives_a_sound_scan_or_one_line(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "memory_bytes", lambda: 2**26)
    (path, opened, options), rng = written(tmp_path, name), random.Random(name)
    sound, refused, ours = path.read_bytes(), 0, not name.endswith((".tif", ".h5", ".npy"))
    for attempt in range(int(os.environ.get("SKIAGRAPH_FUZZ", "50"))):
        path.write_bytes(content := damaged(sound, rng) if attempt else sound)
        try:
            with collecting_notes() as notes:
                KIND.claim([opened])
                scan = KIND.load([opened], **options)
        except sg.SkiagraphError as error:
            refused += 1
            assert attempt, error
            assert len(str(error).splitlines()) == 1, content
            assert not (ours and isinstance(error.__cause__, (*SLIPS, Warning))), (error, content)
        else:
            refused += bool(notes)
            exact = isinstance(scan.geometry, Views)
            each = scan.geometry.vectors if exact else scan.geometry.angles
            assert len(each) == scan.shape[0], content
            assert np.isfinite(each).all(), content
            assert (np.array(scan.geometry.pitch if exact else scan.geometry.pixel_size_mm) > 0).all(), (
                content
            )
    assert refused
