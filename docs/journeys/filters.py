"""Denoise a CT, find its teeth, measure them, and export a mesh."""

import csv

import numpy as np

TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("unused", "<u2")])


def walk(user):
    with user.step("Add a median"):
        user.switch("filters")
        user.pick(user.find("Add a filter"), "Smooth", "Median")
    user.take_picture("filters")
    with user.step("Find objects"):
        user.press("Find objects")
        user.fill(user.control("low").fields[0], 1500)
        user.settle(finished=True)
    with user.step("Go to one"):
        user.click(user.window.panel.table.view.viewport(), (0.3, 0.1))
        user.settle(finished=True)
        assert user.params.selected == 1
    user.take_picture("filters-objects")
    with user.step("Export the table"), user.export("Table of the objects", "teeth.csv").open() as table:
        volume_mm3 = sum(float(row["volume_mm3"]) for row in csv.DictReader(table))
    with user.step("Export the mesh"):
        corners = np.fromfile(user.export("Mesh of the objects", "teeth.stl"), TRIANGLE, offset=84)["corners"]
        enclosed = np.linalg.det(corners.astype(float)).sum() / 6
        print(f"           the table has {volume_mm3:,.0f} mm³, and the mesh encloses {enclosed:,.0f}")
        assert abs(enclosed / volume_mm3 - 1) < 0.1
