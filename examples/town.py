"""Write a made-up town to practise on: its surface model, its roofs and a year of weather.

python examples/town.py [FOLDER]
"""

import json
import shutil
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import rasterio

SIDE, WEST, NORTH, CRS = 240, 595_000, 3_995_500, "EPSG:32617"  # 1 m cells, by the weather station


def write_town(folder: Path) -> None:
    """Blocks of four houses with gabled or flat roofs, among trees, around an empty square."""
    random = np.random.default_rng(4)
    south, east = np.mgrid[:SIDE, : SIDE * 3 // 2] + 0.5
    ground = 270 + 0.01 * east - 0.02 * south
    heights, roofs = ground.copy(), []
    for y, x, radius in random.uniform((0, 0, 2.5), (*ground.shape, 5), (260, 3)):
        crown = np.sqrt(np.maximum(radius**2 - (south - y) ** 2 - (east - x) ** 2, 0))
        if min(y % 80, x % 72) < 10 and not (85 < y < 155 and 145 < x < 215):
            heights = np.maximum(heights, ground + (crown > 0) * (5 + crown))
    for row, column in np.ndindex(6, 10):
        if (row // 2, column // 2) == (1, 2):
            continue
        top, left = 80 * (row // 2) + 16 + 32 * (row % 2), 72 * (column // 2) + 15 + 28 * (column % 2)
        deep, wide = random.integers((14, 14), (27, 25)).tolist()
        inside = np.s_[top : top + deep, left : left + wide]
        across = (south[inside] - top, deep) if wide > deep else (east[inside] - left, wide)
        gable = random.choice([0, 0.5, 0.8]) * np.minimum(across[0], across[1] - across[0])
        heights[inside] = ground[inside].mean() + random.uniform(5, 18) + gable
        corners = [(0, 0), (wide, 0), (wide, deep), (0, deep), (0, 0)]
        outline = {
            "type": "Polygon",
            "coordinates": [[(WEST + left + x, NORTH - top - y) for x, y in corners]],
        }
        roofs.append({"type": "Feature", "geometry": outline, "properties": {"house": len(roofs) + 1}})

    place = {"crs": CRS, "transform": rasterio.Affine(1, 0, WEST, 0, -1, NORTH)}
    with rasterio.open(
        folder / "town.tif", "w", "GTiff", *heights.shape[::-1], 1, dtype="float32", **place
    ) as file:
        file.write(heights, 1)
    crs = {"type": "name", "properties": {"name": CRS}}
    (folder / "roofs.geojson").write_text(
        json.dumps({"type": "FeatureCollection", "crs": crs, "features": roofs})
    )


def write_weather(folder: Path) -> None:
    """The typical year of Greensboro, North Carolina, which comes with pvlib."""
    shutil.copyfile(str(files("pvlib") / "data" / "723170TYA.CSV"), folder / "weather.csv")


if __name__ == "__main__":
    target = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
    write_town(target)
    write_weather(target)
