"""Grey morphology with a box."""

from typing import Annotated, ClassVar, Literal

from skiagraph.core.params import Custom
from skiagraph.filters import taps
from skiagraph.filters.forms import Spacing
from skiagraph.filters.operations import A, Operations, Reduction, Separable
from skiagraph.filters.steps.windows import Sized


class _Morphology(Sized):
    selects = True
    reductions: ClassVar[tuple[Reduction, ...]]

    def reach(self, spacing: Spacing, axis: int) -> int:
        return len(self.reductions) * super().reach(spacing, axis)

    def run(self, ops: Operations[A], source: A, out: A, spacing: Spacing) -> None:
        # Dilation mirrors a window of even size, so that it undoes the shift of an erosion.
        window = tuple(map(taps.box, self.sizes))
        windows = {"minimum": window, "maximum": tuple(axis.mirrored() for axis in window)}
        first, *rest = (Separable[A](windows[reduction], reduction) for reduction in self.reductions)
        if not rest:
            ops.separable(source, out, first)
            return
        with ops.borrowed(source.shape, source.dtype) as between:
            ops.separable(source, between, first)
            ops.separable(between, out, rest[0])


class Erode(_Morphology):
    """The least value in a window: bright things shrink."""

    title, reductions = "Erode", ("minimum",)
    filter: Annotated[Literal["erode"], Custom()] = "erode"


class Dilate(_Morphology):
    """The greatest value in a window: bright things grow."""

    title, reductions = "Dilate", ("maximum",)
    filter: Annotated[Literal["dilate"], Custom()] = "dilate"


class Open(_Morphology):
    """Erode, then dilate: removes bright things smaller than the window."""

    title, reductions = "Open", ("minimum", "maximum")
    filter: Annotated[Literal["open"], Custom()] = "open"


class Close(_Morphology):
    """Dilate, then erode: fills dark gaps smaller than the window."""

    title, reductions = "Close", ("maximum", "minimum")
    filter: Annotated[Literal["close"], Custom()] = "close"
