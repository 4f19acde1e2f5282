"""What every step of a pipeline says of itself."""

from typing import Annotated, ClassVar, Literal, Self

import numpy as np

from skiagraph.core.params import Custom, Params
from skiagraph.filters.forms import Form, Kind, Spacing
from skiagraph.filters.operations import FLOAT, A, Found, Operations

Unit = Literal["voxels", "mm", "um"]
MM_IN = {"mm": 1.0, "um": 1e-3}


def voxel_in(unit: Unit, spacing: Spacing) -> Spacing:
    """A voxel's size along z, y and x."""
    return (1.0, 1.0, 1.0) if unit == "voxels" else tuple(step / MM_IN[unit] for step in spacing)


class Step(Params):
    """One step in a pipeline."""

    title: ClassVar[str]
    selects: ClassVar[bool] = False
    """Whether each result is one of the input's values, so that a mask stays a mask and labels labels."""
    windowed: ClassVar[bool] = True
    """Whether it is a filter of the back end's operations, with their edge mode and types."""
    takes: ClassVar[tuple[Kind, ...]] = ("values", "mask")
    """One that selects takes labels too."""
    gives: ClassVar[Kind | None] = None
    """Its result's kind, if that does not follow from its input's."""

    on: Annotated[bool, Custom()] = True

    @property
    def derivative(self) -> bool:
        """Whether the result is float32, and in other units than the input."""
        return False

    @property
    def overshoots(self) -> bool:
        """Whether results can lie beyond the range of the input's type."""
        return False

    def dtype(self, source: np.dtype) -> np.dtype:
        return FLOAT if self.derivative else source

    def shape(self, source: tuple[int, ...]) -> tuple[int, ...]:
        return source

    def fitted(self, form: Form) -> "Step":
        """The step that runs on such an input. It is a `ParameterError` if none can."""
        return self

    def after(self, form: Form) -> Form:
        return form.of(self.gives or form.kind, self.dtype(form.dtype))

    def reach(self, spacing: Spacing, axis: int) -> int:
        """How many voxels on either side, along an axis, decide a voxel's result, if there is a limit."""
        raise NotImplementedError

    def run(self, ops: Operations[A], source: A, out: A, spacing: Spacing) -> Found | None:
        raise NotImplementedError

    def coarsened(self, factor: int) -> Self:
        """About the same effect on every `factor`-th voxel, for a preview."""
        return self
