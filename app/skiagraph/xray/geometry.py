"""Where the source and the detector are, and the projection matrix that follows."""

import json
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from skiagraph.core.errors import FileError, ParameterError
from skiagraph.core.files import PathLike, reading, replacing
from skiagraph.core.inputs import report_input
from skiagraph.core.params import Params
from skiagraph.files.text import read_text

Millimetres = Annotated[float, Field(ge=-1e12, le=1e12)]
Pitch = Annotated[float, Field(ge=1e-12, le=1e12)]
Pixels = Annotated[int, Field(ge=1, le=16384)]
Vector = tuple[Millimetres, Millimetres, Millimetres]

_VERSION = 1


class Geometry(Params):
    """One view, in LPS millimetres. Make one with `Geometry.create`, `from_matrix` or `load`.

    With `parallel`, all rays run as the one from `source` to `detector_centre` does, and have no ends.
    """

    source: Vector
    detector_centre: Vector
    u_increasing_column: Vector
    v_increasing_row: Vector
    rows: Pixels
    columns: Pixels
    pixel_size_mm: tuple[Pitch, Pitch]
    """Along u, along v."""
    parallel: bool = False

    @model_validator(mode="after")
    def _spans_space(self) -> Self:
        beam = [end - start for start, end in zip(self.source, self.detector_centre, strict=True)]
        axes = np.array([self.u_increasing_column, self.v_increasing_row, beam])
        if not abs(np.linalg.det(axes)) > 1e-9 * np.sqrt((axes * axes).sum(axis=1).prod()):
            raise ValueError("u and v must span a plane, and the source must lie outside it")
        return self

    @property
    def matrix(self) -> np.ndarray:
        """The 3 x 4 matrix from (x, y, z, 1) to w (column, row, 1). In a cone, w is the depth in mm."""
        across, down, first = pixel_grid(self)
        if self.parallel:
            beam = np.subtract(self.detector_centre, self.source)
            inverse = np.linalg.inv(np.column_stack([across, down, beam]))[:2]
            return np.vstack([np.column_stack([inverse, -inverse @ first]), [0, 0, 0, 1]])
        inverse = np.linalg.inv(np.column_stack([across, down, first - self.source]))
        return np.column_stack([inverse, -inverse @ self.source]) / np.linalg.norm(inverse[2])

    def to_pixels(self, points: ArrayLike) -> np.ndarray:
        """The (column, row) where each world point of shape (..., 3) lands; NaN if behind the source."""
        world = numbers(points, "points")
        if world.shape[-1:] != (3,):
            raise ParameterError(f"points must have three coordinates each, not shape {world.shape}.")
        matrix = self.matrix
        mapped = world @ matrix[:, :3].T + matrix[:, 3]
        return mapped[..., :2] / np.where(mapped[..., 2:] > 0, mapped[..., 2:], np.nan)

    @classmethod
    def from_matrix(
        cls,
        matrix: ArrayLike,
        *,
        rows: int,
        columns: int,
        pixel_size_mm: float,
        facing: ArrayLike | None = None,
    ) -> Self:
        """The view with this projection matrix. The pixel's width sets how far away a cone's detector is.

        A matrix does not tell front from back: the beam goes towards the point `facing`, or else where w > 0.
        """
        full = numbers(matrix, "A projection matrix")
        if full.shape != (3, 4) or not np.isfinite(full).all() or np.linalg.matrix_rank(full) < 3:
            raise ParameterError("A projection matrix must be 3 x 4, finite and of rank 3.")
        if not (isinstance(rows, int | np.integer) and isinstance(columns, int | np.integer)):
            raise ParameterError(f"rows and columns must be whole numbers, not {rows!r} and {columns!r}.")
        if not pixel_size_mm > 0:
            raise ParameterError(f"pixel_size_mm must be above 0, not {pixel_size_mm}.")
        middle = np.array([(columns - 1) / 2, (rows - 1) / 2, 1])
        parallel = not full[2, :3].any()
        if parallel:
            full = full / full[2, 3]
            steps = np.linalg.pinv(full[:2, :3])
            centre = steps @ (middle[:2] - full[:2, 3])
            beam = np.cross(*steps.T)
            source = centre - 1000 * beam / np.linalg.norm(beam)
        elif np.linalg.matrix_rank(full[:, :3]) < 3:
            raise ParameterError("This projection matrix has no source. A parallel one ends in 0 0 0 1.")
        else:
            if facing is not None and full[2] @ np.append(facing, 1) < 0:
                full = -full
            steps = np.linalg.inv(full[:, :3])
            source = -steps @ full[:, 3]
            steps *= pixel_size_mm / np.linalg.norm(steps[:, 0])
            centre = source + steps @ middle
        pitch = np.linalg.norm(steps[:, :2], axis=0)
        return cls.create(
            source=source.tolist(),
            detector_centre=centre.tolist(),
            u_increasing_column=(steps[:, 0] / pitch[0]).tolist(),
            v_increasing_row=(steps[:, 1] / pitch[1]).tolist(),
            rows=rows,
            columns=columns,
            pixel_size_mm=pitch.tolist(),
            parallel=parallel,
        )

    @classmethod
    def load(cls, path: PathLike, *, facing: ArrayLike | None = None) -> Self:
        """Read a JSON file of this class's fields, or of `projection_matrix` in place of the four vectors."""
        file = Path(path)
        report_input(file)
        with reading(file, "a geometry"):
            stored = json.loads(read_text(file).text)
            if not isinstance(stored, dict):
                raise ValueError("it should hold one JSON object")
            if stored.get("version", _VERSION) != _VERSION:
                raise ValueError(f"its version is {stored['version']!r}, and this program reads {_VERSION}")
            fields = {name: value for name, value in stored.items() if name in cls.model_fields}
            try:
                if "source" in stored or "projection_matrix" not in stored:
                    geometry = cls.create(**fields)
                    if not _alike(stored.get("projection_matrix", geometry.matrix), geometry):
                        raise ValueError(
                            "its vectors and its projection_matrix are of different views. "
                            "Delete whichever is out of date"
                        )
                    return geometry
                if missing := [name for name in ("rows", "columns", "pixel_size_mm") if name not in stored]:
                    raise ValueError(f"{missing[0]} is missing")
                pitch = numbers(stored["pixel_size_mm"], "pixel_size_mm").ravel()
                if len(pitch) not in (1, 2):
                    raise ValueError("pixel_size_mm should be two numbers")
                return cls.from_matrix(
                    stored["projection_matrix"],
                    rows=stored["rows"],
                    columns=stored["columns"],
                    pixel_size_mm=pitch[0],
                    facing=facing,
                )
            except ParameterError as error:
                raise FileError(f"{file.name} is not a usable geometry: {error}") from None

    def save(self, path: PathLike) -> None:
        """Write the JSON file that `load` reads, with the projection matrix for other programs."""
        lines = [f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in as_record(self).items()]
        with replacing(Path(path)) as scratch:
            scratch.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


def _alike(given: ArrayLike, geometry: Geometry) -> bool:
    """Whether a matrix sends the rays of the detector's corners to within a tenth of their pixels."""
    matrix = numbers(given, "projection_matrix")
    if matrix.shape != (3, 4):
        return False
    pixels = np.array([(u, v, 1) for u in (0, geometry.columns) for v in (0, geometry.rows)])
    corners = pixels @ pixel_grid(geometry)
    beams = np.subtract(geometry.detector_centre if geometry.parallel else corners, geometry.source)
    mapped = np.array([corners, corners - beams / 2]) @ matrix[:, :3].T + matrix[:, 3]
    with np.errstate(all="ignore"):
        return bool((abs(mapped / mapped[..., 2:] - pixels) < 0.1).all())


def as_record(geometry: Geometry) -> dict[str, object]:
    return {"version": _VERSION, **geometry.model_dump(), "projection_matrix": geometry.matrix.tolist()}


def pixel_grid(geometry: Geometry) -> np.ndarray:
    """Three world vectors: the step to the next column, the step to the next row, and the first pixel."""
    grid = np.array([geometry.u_increasing_column, geometry.v_increasing_row, geometry.detector_centre])
    grid[:2] *= (geometry.pixel_size_mm / np.sqrt((grid[:2] ** 2).sum(axis=1)))[:, None]
    grid[2] -= ((geometry.columns - 1) / 2, (geometry.rows - 1) / 2) @ grid[:2]
    return grid


def magnification(geometry: Geometry, point: ArrayLike) -> float | None:
    """Of a small thing at this point; None if that is not in front of the source."""
    if geometry.parallel:
        return 1.0
    (a, b, c), (x, y, z) = geometry.u_increasing_column, geometry.v_increasing_row
    ends = np.array([geometry.detector_centre, point]) - geometry.source
    to_detector, to_point = (ends @ (b * z - c * y, c * x - a * z, a * y - b * x)).tolist()
    return to_detector / to_point if to_point / to_detector > 1e-9 else None


def numbers(values: ArrayLike, name: str) -> np.ndarray:
    try:
        return np.array(values, float)
    except (TypeError, ValueError):
        raise ParameterError(f"{name} must be numbers, in rows of equal length.") from None
