"""An orthophoto on a terrain's grid.

Only the pixels in view are warped, straight from the photo's own, so it is as sharp as the zoom allows. The
corners of small squares are projected exactly, and Pillow interpolates between them.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from skiagraph.core.errors import FileError, note
from skiagraph.core.parallel import spread
from skiagraph.core.render import Box
from skiagraph.core.timing import timed
from skiagraph.terrain.drape import model
from skiagraph.terrain.drape.model import Bounds, Drape, Sheet
from skiagraph.terrain.features.model import reprojected, through
from skiagraph.terrain.grid.geography import full_turn
from skiagraph.terrain.model import Terrain, map_matrix, reference_of

_SQUARE = 64  # pixels along its side
_LIKE_PROPORTIONS = 0.02


class Overlay:
    """Places on the map are shares of its width and height, so that they hold for cells of any size."""

    def __init__(self, drape: Drape, terrain: Terrain) -> None:
        self._sheets = [one for sheet in drape.sheets if (one := _Laid(sheet, terrain)).pixel_count]
        if not self._sheets:
            raise FileError(_miss(drape, terrain))
        shrink = math.sqrt(max(sum(one.pixel_count for one in self._sheets) / model.MOST_PIXELS, 1))
        if shrink > 1:
            note(
                f"{drape.name} has over {model.MOST_PIXELS:,} pixels on the map, and is shown at "
                f"{1 / shrink:.0%} of its resolution. A smaller map would have all of it."
            )
        for one in self._sheets:
            one.read(shrink)

    def warped(self, part: Box, rows: int, columns: int) -> np.ndarray:
        """RGBA bytes of a part of the map, transparent where the photo has nothing."""
        from PIL import Image

        with timed("warp photo"):
            whole = Image.new("RGBA", (columns, rows))
            for one in self._sheets:
                one.draw(whole, part)
            return np.array(whole)

    @cached_property
    def summary(self) -> tuple[np.ndarray, bool]:
        """Its mean colour as RGBA, and whether it covers the whole map."""
        pixels = self.warped(Box(0, 0, 1, 1), 128, 128).reshape(-1, 4)
        alpha = pixels[:, 3] / 255
        return np.append(alpha @ pixels[:, :3] / max(alpha.sum(), 1), 255), bool(alpha.mean() > 0.999)


class _Laid:
    """One sheet."""

    def __init__(self, sheet: Sheet, terrain: Terrain) -> None:
        self._sheet, (rows, columns), reference = sheet, terrain.shape, terrain.georeference
        if sheet.transform and (reference or not sheet.crs):
            self._to_map = map_matrix(terrain) @ [[columns, 0, -0.5], [0, rows, -0.5], [0, 0, 1]]
            self._to_world = np.reshape([*sheet.transform, 0, 0, 1], (3, 3))
        else:
            _check_proportions(sheet, terrain)
            self._to_map, self._to_world = np.eye(3), np.diag([*1 / np.array(sheet.size), 1])
        self._systems = reference_of(terrain).crs, sheet.crs if sheet.transform else None
        self._levels: dict[int, Any] = {}
        quads = self._quads(*[np.linspace(0, 1, 65)] * 2)
        quads = quads[_touch(quads, sheet.size)]
        self.pixel_count = 0
        if len(quads):
            # Two pixels more, for the filter.
            low, high = np.floor(quads.min((0, 1)) - 2).clip(0), np.ceil(quads.max((0, 1)) + 2)
            self._bounds: Bounds = *map(int, low), *map(int, np.minimum(high, sheet.size))  # type: ignore[assignment]
            self.pixel_count = math.prod(np.subtract(self._bounds[2:], self._bounds[:2]).tolist())
            self._spans = 64 * np.median(np.linalg.norm(quads[:, [3, 1]] - quads[:, :1], axis=2), axis=0)

    def read(self, shrink: float) -> None:
        if self._sheet.pixels is None:
            self._levels[1] = self._sheet.read(self._bounds, shrink)
        else:
            self._levels[1], self._bounds = self._sheet.pixels, (0, 0, *self._sheet.size)

    def _quads(self, across: np.ndarray, down: np.ndarray) -> np.ndarray:
        """Between these lines of the map: each square's corners in the file's pixels, in Pillow's order."""
        places = np.stack(np.meshgrid(across, down), -1)
        xy = reprojected(through(self._to_map, places.reshape(-1, 2)), *self._systems)
        if self._systems[1] and (turn := full_turn(self._systems[1])):  # longitudes may run from 0 to 360
            middle = through(self._to_world, np.divide(self._sheet.size, 2))[0]
            middle_of_map = np.median(xy[np.isfinite(xy[:, 0]), 0].tolist() or middle)
            xy[:, 0] += turn * np.round((middle - middle_of_map) / turn)
        at = through(np.linalg.inv(self._to_world), xy).reshape(places.shape)
        return np.stack([at[:-1, :-1], at[1:, :-1], at[1:, 1:], at[:-1, 1:]], 2)

    def draw(self, whole: Any, part: Box) -> None:
        from PIL import Image

        xs, ys = (np.append(np.arange(0, side, _SQUARE), side) for side in whole.size)
        pitch = np.divide(part[2:], whole.size)
        quads = self._quads(part.left + xs * pitch[0], part.top + ys * pitch[1])
        touching, full = _touch(quads, self._sheet.size), self._levels[1]
        if not touching.any():
            return
        scale = full.size / np.subtract(self._bounds[2:], self._bounds[:2])
        # Means over powers of two keep a step under 1.5 pixels, so that a far view does not shimmer.
        factor = 2 ** max(math.ceil(math.log2((self._spans * pitch).max() * scale.max() / 1.5)), 0)
        factor = min(factor, 2**11)  # Pillow's sums have 32 bits
        if factor not in self._levels:
            self._levels[factor] = full.reduce(factor)
        quads = (quads - self._bounds[:2]) * scale / factor

        def warp(start: int, stop: int) -> tuple[Any, tuple[int, int]]:
            tops = (ys[start : stop + 1] - ys[start]).tolist()
            mesh = [
                ((xs[x], tops[y], xs[x + 1], tops[y + 1]), quads[start + y, x].ravel().tolist())
                for y, x in np.argwhere(touching[start:stop]).tolist()
            ]
            strip = self._levels[factor].transform(
                (whole.width, tops[-1]), Image.Transform.MESH, mesh, Image.Resampling.BILINEAR
            )
            return strip.convert("RGBA"), (0, int(ys[start]))

        for strip, at in spread(warp, len(quads), chunks_per_thread=1):
            whole.alpha_composite(strip, at)


def _touch(quads: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Which may hold some of a sheet. Those with a corner that has no place do not."""
    return ((quads.max(-2) > 0) & (quads.min(-2) < size)).all(-1)


def _check_proportions(sheet: Sheet, terrain: Terrain) -> None:
    """In cells or in metres, which differ on a map in degrees."""
    (width, height), (rows, columns), (dy, dx) = sheet.size, terrain.shape, terrain.cell_size_m
    for wanted in (columns / rows, columns * dx / (rows * dy)):
        if abs(width / height / wanted - 1) <= _LIKE_PROPORTIONS + 1 / min(sheet.size):
            return
    lacking = "The map has" if sheet.transform else "It has"
    way_out = "" if sheet.transform else ", or put its world file beside it"
    raise FileError(
        f"{sheet.path.name} cannot be draped. {lacking} no place, and {width:,} x {height:,} pixels do not "
        f"have the proportions of the map's {columns:,} x {rows:,} cells. Crop it to the map{way_out}."
    )


def _miss(drape: Drape, terrain: Terrain) -> str:
    sheet, crs = drape.sheets[0], reference_of(terrain).crs
    own = through(np.reshape(sheet.transform or (), (2, 3)), [np.divide(sheet.size, 2)])
    x, y = reprojected(own, sheet.crs, crs)[0]
    map_x, map_y = through(map_matrix(terrain), np.subtract(terrain.shape[::-1], 1) / 2)
    where = f"its centre is at {x:.7g}, {y:.7g}, and the map's at {map_x:.7g}, {map_y:.7g}"
    advice = "Choose a photo of this place."
    if not (sheet.crs and crs):
        bare = "map" if sheet.crs else "photo"
        advice = f"If their coordinate systems differ, put a .prj file beside the {bare}."
    return f"{drape.name} lies outside the map: {where if x == x else 'it is far away'}. {advice}"
