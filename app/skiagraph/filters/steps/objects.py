"""From values to a mask, from a mask to labels, and what is done with those."""

import math
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from skiagraph.core.params import Custom, Only, Slider
from skiagraph.filters.forms import LABELS, MASK, Form, Kind, Spacing
from skiagraph.filters.objects import components, distance, thresholds, watershed
from skiagraph.filters.operations import A, Found, Operations
from skiagraph.filters.steps.base import MM_IN, Step, Unit, voxel_in

Connectivity = Literal[6, 18, 26]
SizeUnit = Literal["voxels", "mm3", "um3"]
_Size = Annotated[float | None, Field(ge=0), Slider(1, 1e6, log=True)]


class Threshold(Step):
    """Marks the values within a range. With neither end, Otsu's method parts the bright from the dark."""

    title, windowed, gives = "Threshold", False, "mask"
    takes = ("values", "mask", "labels")
    filter: Annotated[Literal["threshold"], Custom()] = "threshold"
    low: Annotated[float | None, Slider(-1000, 1000)] = None
    """The lowest value that is inside."""
    high: Annotated[float | None, Slider(-1000, 1000)] = None
    """The highest value that is inside."""
    dark: Annotated[bool, Only(lambda step: step.otsu, "Otsu's method", refused=True)] = False
    """Mark what lies below Otsu's threshold, such as pores."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError(f"low is {self.low:g}, which is above high, {self.high:g}")
        return self

    @property
    def otsu(self) -> bool:
        return self.low is None and self.high is None

    def fitted(self, form: Form) -> Step:
        # Otsu's method would part labels by their numbers.
        if self.otsu and form.kind != "values":
            return Threshold(high=0) if self.dark else Threshold(low=1)
        return self

    def dtype(self, source: np.dtype) -> np.dtype:
        return MASK

    def reach(self, spacing: Spacing, axis: int) -> int:
        return 0

    def bounds(self, level: float | None) -> tuple[float, float]:
        """What is inside, given Otsu's threshold if it is needed."""
        if level is None:
            return -math.inf if self.low is None else self.low, math.inf if self.high is None else self.high
        below = float(np.nextafter(np.float32(level), -np.inf))
        return (-math.inf, below) if self.dark else (level, math.inf)

    def run(self, ops: Operations[A], source: A, out: A, spacing: Spacing) -> Found:
        level = thresholds.otsu(source) if self.otsu else None
        thresholds.threshold(source, *self.bounds(level), out)
        return Found(threshold=level)


class ObjectStep(Step):
    """It gets a mask as uint8 and labels as uint32, and so tells them apart."""

    windowed = False
    takes: ClassVar[tuple[Kind, ...]] = ("mask", "labels")


class FillHoles(ObjectStep):
    """Fills the cavities that do not open to the volume's border."""

    title, takes = "Fill holes", ("mask",)
    filter: Annotated[Literal["fill_holes"], Custom()] = "fill_holes"

    def run(self, ops: Operations[A], source: A, out: A, spacing: Spacing) -> None:
        components.fill_holes(source, out)


class Ball(ObjectStep):
    """Morphology of a mask or of labels, with a ball."""

    title = "Ball morphology"
    filter: Annotated[Literal["ball"], Custom()] = "ball"
    operation: distance.Operation = "open"
    """Open removes what is thinner than the ball, and close fills gaps that are narrower."""
    radius: Annotated[float, Field(ge=0), Slider(0, 20)] = 1.0
    """The ball holds the voxels whose centres are at most this far from its own."""
    unit: Unit = "voxels"
    """In mm or um, the ball is round even where the voxels are not."""

    def reach(self, spacing: Spacing, axis: int) -> int:
        return distance.ball_reach(self.operation, self.radius, voxel_in(self.unit, spacing), axis)

    def run(self, ops: Operations[A], source: A, out: A, spacing: Spacing) -> None:
        distance.ball(source, self.operation, self.radius, voxel_in(self.unit, spacing), out)

    def coarsened(self, factor: int) -> Self:
        return self.replace(radius=self.radius / factor) if self.unit == "voxels" else self


class Label(ObjectStep):
    """Numbers a mask's connected objects from 1, in scan order."""

    title, takes, gives = "Label objects", ("mask",), "labels"
    filter: Annotated[Literal["label"], Custom()] = "label"
    connectivity: Connectivity = 6
    """Voxels are joined by their faces (6), also by their edges (18), or also by their corners (26)."""

    def dtype(self, source: np.dtype) -> np.dtype:
        return LABELS

    def run(self, ops: Operations[A], source: A, out: A, spacing: Spacing) -> Found:
        return Found(count=components.label(source, self.connectivity, out))


class Split(ObjectStep):
    """Labels objects, and parts those that touch at their necks, by a watershed of the distance."""

    title, gives = "Split touching objects", "labels"
    filter: Annotated[Literal["split"], Custom()] = "split"
    depth: Annotated[float | None, Field(ge=0), Slider(0, 10)] = None
    """How much less a neck's radius must be than the thinner part's. Automatic is a voxel, and a tenth."""
    unit: Unit = "voxels"
    """Voxels are counted at the coarsest spacing."""

    def dtype(self, source: np.dtype) -> np.dtype:
        return LABELS

    def run(self, ops: Operations[A], source: A, out: A, spacing: Spacing) -> Found:
        depth_mm = self.depth and self.depth * (max(spacing) if self.unit == "voxels" else MM_IN[self.unit])
        return Found(count=watershed.split(source, spacing, depth_mm, out))

    def coarsened(self, factor: int) -> Self:
        return self.replace(depth=self.depth / factor) if self.depth and self.unit == "voxels" else self


class Keep(ObjectStep):
    """Keeps some of the objects. Labels are numbered from 1 again, in their order."""

    title = "Keep objects"
    filter: Annotated[Literal["keep"], Custom()] = "keep"
    min_size: Annotated[_Size, Field(title="At least")] = None
    """The size of the smallest object that stays."""
    max_size: Annotated[_Size, Field(title="At most")] = None
    """The size of the largest object that stays."""
    unit: SizeUnit = "voxels"
    """Of the sizes."""
    largest: Annotated[int | None, Field(ge=1), Slider(1, 20)] = None
    """Only so many of the largest stay, of those that pass the other tests."""
    off_border: bool = False
    """Objects that touch a face of the volume go, since they may be cut off."""
    connectivity: Connectivity = 6
    """How the objects of a mask are joined. Labels say so themselves."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min_size is not None and self.max_size is not None and self.min_size > self.max_size:
            raise ValueError(f"min_size is {self.min_size:g}, which is above max_size, {self.max_size:g}")
        return self

    def fitted(self, form: Form) -> Step:
        if self.unit == "voxels":
            return self
        return self._in_voxels(MM_IN[self.unit[:2]] ** 3 / form.voxel_mm3)

    def _in_voxels(self, each: float) -> Self:
        """To six digits, so that a spacing that was a float32 puts no object on the wrong side of a size."""
        low, high = (size and float(f"{size * each:.6g}") for size in (self.min_size, self.max_size))
        return self.replace(min_size=low, max_size=high, unit="voxels")

    def run(self, ops: Operations[A], source: A, out: A, spacing: Spacing) -> Found | None:
        if source.dtype == LABELS:
            return Found(count=self._keep(source, ops.found.count, out))
        with ops.borrowed(source.shape, LABELS) as labels:
            self._keep(labels, components.label(source, self.connectivity, labels), out)
        return None

    def _keep(self, labels: A, count: int | None, out: A) -> int:
        sizes = {"least": self.min_size, "most": self.max_size}
        return components.keep(labels, count, out, **sizes, largest=self.largest, off_border=self.off_border)

    def table(self, voxels: np.ndarray, on_border: np.ndarray) -> np.ndarray:
        """The new number of each label, given the objects from label 1 on."""
        barred = on_border & self.off_border
        return components.choose(
            voxels, barred, least=self.min_size, most=self.max_size, largest=self.largest
        )

    def coarsened(self, factor: int) -> Self:
        return self._in_voxels(factor**-3) if self.unit == "voxels" else self


class Distance(ObjectStep):
    """The distance in mm from each voxel of an object to the nearest voxel outside it."""

    title, gives = "Distance", "values"
    filter: Annotated[Literal["distance"], Custom()] = "distance"

    @property
    def derivative(self) -> bool:
        return True

    def run(self, ops: Operations[A], source: A, out: A, spacing: Spacing) -> None:
        distance.distance(source, spacing, out)
