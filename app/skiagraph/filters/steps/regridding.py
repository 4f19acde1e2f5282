"""Steps that change the grid. Everything stays where it was in the world."""

import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from skiagraph.core.errors import ParameterError, note
from skiagraph.core.lengths import lengths_text
from skiagraph.core.params import Custom, Only, Slider
from skiagraph.filters.forms import Form, Spacing
from skiagraph.filters.objects import resampling
from skiagraph.filters.operations import A, Operations
from skiagraph.filters.steps.base import MM_IN, Step

END = 2**30
"""A stop beyond any axis."""
_MOST_GROWTH = 2**12
_SMALL = 2**30  # voxels, to which any volume may grow

_Index = Annotated[int, Field(ge=0, le=END)]
_Span = tuple[_Index, _Index] | None
_Length = Annotated[float, Field(gt=0)]


class Regridding(Step):
    windowed = False
    takes = ("values", "mask", "labels")


class Crop(Regridding):
    """Keeps a box. Each axis has a start and a stop in voxels, as a slice does in Python."""

    title, selects = "Crop", True
    filter: Annotated[Literal["crop"], Custom()] = "crop"
    z: _Span = None
    """The first slice that stays, from 0, and the first that does not."""
    y: _Span = None
    """The first row that stays, from 0, and the first that does not."""
    x: _Span = None
    """The first column that stays, from 0, and the first that does not."""

    def box(self, shape: tuple[int, ...]) -> tuple[range, ...]:
        spans = zip((self.z, self.y, self.x), shape, strict=True)
        return tuple(range(length)[slice(*span or (None,))] for span, length in spans)

    def fitted(self, form: Form) -> Step:
        for axis, side, length in zip("zyx", self.box(form.shape), form.shape, strict=True):
            if not side:
                raise ParameterError(
                    f"crop leaves nothing along {axis}, which has {length:,} voxels. "
                    f"Give a start and a greater stop within {axis}=0:{length}."
                )
        return self

    def shape(self, source: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(map(len, self.box(source)))

    def after(self, form: Form) -> Form:
        return form.regridded(self.shape(form.shape), [side.start for side in self.box(form.shape)])

    def run(self, ops: Operations[A], source: A, out: A, spacing: Spacing) -> None:
        resampling.crop(source, self.box(source.shape), out)

    def coarsened(self, factor: int) -> Self:
        spans = {axis: getattr(self, axis) for axis in "zyx"}
        return self.replace(**{a: (s[0] // factor, -(-s[1] // factor)) for a, s in spans.items() if s})


class Resample(Regridding):
    """Another grid within the same faces. Values are interpolated; a mask or labels take the nearest."""

    title = "Resample"
    filter: Annotated[Literal["resample"], Custom()] = "resample"
    factor: Annotated[float | None, Field(gt=0), Slider(0.1, 4, log=True)] = None
    """Multiplies the number of voxels along each axis."""
    spacing: Annotated[tuple[_Length, _Length, _Length] | None, Field(title="Spacing along z, y, x")] = None
    """The new voxels' size. With neither this nor a factor, they are cubes of the finest spacing."""
    unit: Annotated[Literal["mm", "um"], Only(lambda step: step.spacing is not None, "a spacing")] = "mm"
    """Of the spacing."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.factor and self.spacing:
            raise ValueError("give either a factor or a spacing")
        return self

    def fitted(self, form: Form) -> Step:
        old = np.array(form.spacing)
        asked = np.multiply(self.spacing, MM_IN[self.unit]) if self.spacing else None
        with np.errstate(all="ignore"):
            factors = self.factor or old / (old.min() if asked is None else asked)
            lengths = np.maximum(np.floor(np.multiply(form.shape, factors) + 0.5), 1)
            voxels = lengths.prod()
        if lengths.max() >= END or voxels > max(_SMALL, _MOST_GROWTH * math.prod(form.shape)):
            raise ParameterError(
                f"resample would make {voxels:.3g} voxels of {math.prod(form.shape):,}. They are "
                f"{lengths_text(old[::-1].tolist())} now: give a larger spacing or a smaller factor."
            )
        new = old * form.shape / lengths
        if asked is not None and not np.allclose(new, asked, 1e-3, 0):
            note(f"So that whole voxels fill the volume, they are {lengths_text(new[::-1].tolist())}.")
        return (Interpolate if form.kind == "values" else Nearest)(to=tuple(map(int, lengths)))


class Interpolate(Regridding):
    """Resampling, once the grid is known."""

    title = Resample.title
    to: tuple[int, ...]

    def shape(self, source: tuple[int, ...]) -> tuple[int, ...]:
        return self.to

    def fitted(self, form: Form) -> Step:
        return (Interpolate if form.kind == "values" else Nearest)(to=self.to)

    def after(self, form: Form) -> Form:
        step = np.divide(form.shape, self.to)
        return form.regridded(self.to, (step - 1) / 2, step)

    def run(self, ops: Operations[A], source: A, out: A, spacing: Spacing) -> None:
        resampling.resample(source, out, nearest=self.selects)

    def coarsened(self, factor: int) -> Self:
        return self.replace(to=tuple(-(-length // factor) for length in self.to))


class Nearest(Interpolate):
    selects = True
