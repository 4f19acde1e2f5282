"""Pictures of any size. The back end paints a piece at a time, in no more memory than a window takes."""

import math
from dataclasses import replace

import numpy as np

from skiagraph.core.parallel import spread
from skiagraph.core.progress import report, share
from skiagraph.core.render import MAIN, Box, Frame, Picture, Viewport
from skiagraph.files.scratch import large_array
from skiagraph.terrain.backends import ground_on
from skiagraph.terrain.grid.pieces import windows
from skiagraph.terrain.ground import Window
from skiagraph.terrain.params import TerrainParams
from skiagraph.terrain.view.renderer import BLOCK, TerrainRenderer

_PIECE = 1024, 2048
_COLUMNS = 256  # of the 3D view, at a time


def map_print(renderer: TerrainRenderer, params: TerrainParams, port: Viewport) -> tuple[Frame, np.ndarray]:
    """The viewport's region must lie within the map."""
    assert port.region
    left, top, width, height = port.region
    dy, dx = height / port.height, width / port.width
    pixels = large_array((port.height, port.width, 4), np.uint8)
    pieces = windows(pixels.shape[:2], *_PIECE)
    for index, (rows, columns) in enumerate(pieces):
        report(index / len(pieces))
        down, across = pixels[rows, columns].shape[:2]
        part = Box(left + columns.start * dx, top + rows.start * dy, across * dx, down * dy)
        with share(index / len(pieces), (index + 1) / len(pieces)):
            frame = renderer.finished(params, {MAIN: Viewport(across, down, part)})
        pixels[rows, columns] = renderer.read(MAIN, frame.pictures[MAIN])
    picture = Picture(port.height, port.width, "rgba", renderer.extent, port.region)
    return replace(frame, pictures={MAIN: picture}), pixels


def block_print(renderer: TerrainRenderer, params: TerrainParams, port: Viewport) -> tuple[Frame, np.ndarray]:
    """Any column of the 3D view may cross the whole map, so the host holds that, and raises the block."""
    from skiagraph.terrain.cpu import pictures  # Numba is slow to import, and CUDA does not need it

    region = port.region
    assert region
    camera = renderer.camera(params, region, port.height, port.width)
    across, down = (math.ceil(1.6 * camera.zoom * half) for half in (camera.half_width, camera.half_depth))
    with share(0, 0.5):
        frame, colours = map_print(renderer, params, Viewport(across, down, region))
    land = renderer.scene.built(params)
    (dy, dx), ground = land.cell_size_m, ground_on("cpu", land.heights, params.surface(renderer.terrain))
    cells = Box(region.left / dx, region.top / dy, region.width / dx, region.height / dy)
    heights = ground.resample("heights", Window(cells, down, across), "")
    pixels = np.empty((port.height, port.width, 4), np.uint8)
    for left in range(0, port.width, _COLUMNS):
        report(0.5 + 0.5 * left / port.width)
        band = np.empty((port.height, min(_COLUMNS, port.width - left)), np.uint32)
        fine = np.zeros(2 * np.array(band.shape), np.uint32)
        spread(
            pictures.block_columns, fine.shape[1], heights, pictures.words(colours), camera, 2 * left, fine
        )
        spread(pictures.halve_rows, len(band), fine, band, chunks_per_thread=1)
        pictures.words(pixels)[:, left : left + _COLUMNS] = band
    picture = Picture(port.height, port.width, "rgba", (port.width, port.height))
    facts = replace(frame.facts, block_width_m=camera.width_m(region[2:]))
    return replace(frame, pictures={BLOCK: picture}, facts=facts), pixels
