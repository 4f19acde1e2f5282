"""Where does the winter sun reach? Hours of sun on the shortest day, as a picture.

python examples/solar_map.py [DEM] [OUT.png]
"""

import sys

import numpy as np
from PIL import Image

import skiagraph as sg

if len(sys.argv) > 1:
    land = sg.load_terrain(sys.argv[1])
else:  # a mountain 900 m high, in the Alps
    north, east = np.ogrid[3000:-3000:241j, -3000:3000:241j]
    land = sg.Terrain(900 * np.exp(-(north**2 + east**2) / 700**2), 25, latitude=46.5, longitude=8)

hours = sg.terrain.sun_hours(land, "2025-12-21")
energy = sg.terrain.irradiation(land, "2025-12-21")

row, column = np.unravel_index(np.nanargmax(energy), energy.shape)
print(f"The longest day: {np.nanmax(hours):.1f} h. No sun at all: {np.mean(hours == 0):.1%} of the map.")
print(f"The best cell is in row {row}, column {column}: {energy[row, column]:.1f} kWh/m2 under a clear sky.")

share = np.nan_to_num(hours / max(np.nanmax(hours), 1))[..., None]
night, gold = np.array([38, 48, 77]), np.array([255, 217, 119])
picture = Image.fromarray((night + share * (gold - night)).astype(np.uint8))
picture.save(sys.argv[2] if len(sys.argv) > 2 else "solar_map.png")
