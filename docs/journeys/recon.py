"""Open a scan of a cylinder, reconstruct it, denoise it, measure its beads, and export a mesh.

With the real test files at hand, it is walked again on their scan, of which no picture is taken.
"""

import csv
import math
import os
from pathlib import Path

import practice_scan

from skiagraph.ui.bench.user import wait_until


def walk(user):
    practice_scan.write(folder := user.files / "practice")
    follow(user, folder, (300, 450, 0.75), 69.9, 0.15, math.dist(*practice_scan.BEADS_MM), user.take_picture)
    if (real := Path(os.environ.get("SKIAGRAPH_TEST_DATA", ""), "scans", "cylinder")).is_dir():
        user.window.project.may_discard = lambda *_: True
        follow(user, real, (308.7, 457.7, 1.11079), 58.75, 0.04, 20.15, lambda name: None)


def follow(user, folder, lengths, centre, low, apart_mm, take_picture):
    def as_a_scan(dialog):
        user.click(dialog.choices["scan"], (0.05, 0.5))
        user.click(dialog.open_button)

    def give_lengths(dialog):
        for field, mm in zip(dialog.lengths.values(), lengths, strict=True):
            user.fill(field, mm)
        user.click(dialog.has_arc, (0.1, 0.5))
        user.click(dialog.open_button)

    with user.step("Open the scan"):
        waiting = user.on_dialog(folder, as_a_scan, give_lengths)
        user.command("Open folder")
        wait_until(lambda: not waiting and user.window.session.key == "recon", 60)
        user.settle(finished=True)
        assert abs(user.window.session.frame.facts.alignment.centre - centre) < 0.75
    take_picture("recon")
    with user.step("Drag the centre off"):
        user.slide("centre", 0.75)
    take_picture("recon-off-centre")
    with user.step("Find it again"):
        user.click(user.find("Centre automatic"), (0.2, 0.5))
        assert user.params.centre is None
    with user.step("Send it to Filters"):
        user.press("Send to Filters")
        user.settle(finished=True)
        assert user.window.session.key == "filters"
    with user.step("Find the beads"):
        if len(user.params.steps) == 1:  # or else they are there from the first scan
            user.press("Find objects")
        user.click(user.window.panel.steps.list.viewport(), (0.5, 0.5))
        user.fill(user.control("low").fields[0], low)
        user.settle(finished=True)
        user.click(user.window.panel.table.view.viewport(), (0.3, 0.1))
    take_picture("recon-beads")
    with (
        user.step("Export the table"),
        user.export("Table of the objects", f"{folder.name}.csv").open() as table,
    ):
        rows = sorted(csv.DictReader(table), key=lambda row: -float(row["maximum"]))
        beads = [[float(row[f"centroid_{axis}_mm"]) for axis in "xyz"] for row in rows[:2]]
        print(f"           {len(rows)} objects; the beads are {math.dist(*beads):.2f} mm apart")
        assert abs(math.dist(*beads) - apart_mm) < 0.3
    with user.step("Export the mesh"):
        assert user.export("Mesh of the objects", f"{folder.name}.stl").stat().st_size > 5000
