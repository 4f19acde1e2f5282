"""Open a town with its weather and its roofs, add a building, and print the map."""

import csv

import town
from PIL import Image

from skiagraph.ui.bench.user import wait_until

SQUARE = (0.44, 0.42), (0.56, 0.42), (0.56, 0.58), (0.44, 0.58)
HOUSE = 0.465, 0.235
"""North of the square."""


def walk(user):
    overlay, files = user.window.overlay, user.files
    town.write_town(files)
    with user.step("Open the surface model"):
        user.open(files / "town.tif")
        panel = user.window.panel
    if user.has("pvlib", "shapely"):
        town.write_weather(files)
        with user.step("Open the weather"):
            user.open(files / "weather.csv")
            user.settle(finished=True)
            assert user.params.layer == "irradiation"
        with user.step("Open the roofs, and click one"):
            user.open(files / "roofs.geojson")
            user.move(overlay, user.place(*HOUSE))
            user.click(overlay, user.place(*HOUSE))
            wait_until(lambda: "kWh" in panel.roofs.text.text())
            before = panel.roofs.table.result["kwh_m2"]
            assert 1500 < before.max() < 1750  # the file has 1,566 on level ground
        user.take_picture("terrain")
        with user.step("Draw a building"):
            user.press("Draw a building")
            for corner in (*SQUARE, SQUARE[0]):
                user.click(overlay, user.place(*corner))
            user.fill(panel.buildings.height_control.fields[0], 60)
            assert [building.height for building in user.params.drawn] == [60]
        with user.step("Export the roofs' table"), user.export("Table of zones", "roofs.csv").open() as table:
            lost = before - [float(row["kwh_m2"]) for row in csv.DictReader(table)]
            print(f"           the house to the north loses {lost[panel.roofs.chosen]:.0f} kWh/m²")
            assert lost[panel.roofs.chosen] > 50 and lost.min() > -1
        with user.step("Show what it takes away"):
            user.choose("layer", "Energy lost")
            user.settle(finished=True)
        user.take_picture("terrain-building")
    else:
        with user.step("Sum a year's hours of sun"):
            user.choose("layer", "Sun hours")
            user.settle(finished=True)
    with user.step("Point at the map"):
        user.move(overlay, user.place(0.5, 0.35))
        wait_until(lambda: user.window.status.probe.text.endswith(("kWh/m²", " h")), 30)
    with user.step("Print the map"), Image.open(user.export("Print", "map.png", user.accept)) as printed:
        assert 3508 in printed.size or 2480 in printed.size  # A4 at 300 dpi
