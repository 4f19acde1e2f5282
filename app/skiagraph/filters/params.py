"""What the Filters workspace shows."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from skiagraph.core.display import Colormap, Display
from skiagraph.core.params import Custom, Group, Look, OfData, Only, Params, Slider, Unit, ViewOnly, specs
from skiagraph.filters.forms import KindChoice
from skiagraph.filters.operations import Method
from skiagraph.filters.running.result_types import ResultType
from skiagraph.filters.steps import AnyStep, Gaussian, Step
from skiagraph.filters.taps import Mode

_WIPED = Only(lambda params: params.compare == "wipe", "compare set to wipe")
_SHADED = Only(lambda params: params.rendering == "shaded", "a shaded rendering")

Comparison = Literal["after", "before", "wipe", "difference"]
Index = Annotated[int, Field(ge=0), Slider(0, 255), Group("Slices")]


class FilterParams(Params):
    steps: Annotated[tuple[Annotated[AnyStep, Field(discriminator="filter")], ...], Custom()] = (Gaussian(),)
    dtype: Annotated[ResultType, Field(title="Result type"), OfData()] = "auto"
    """auto is the input's type, but float32 for a derivative or a smoothed mask. input rounds a mask too."""
    kind: Annotated[KindChoice, Field(title="The input is"), Group("Method"), OfData()] = "auto"
    """Values, a mask or labels, which are never interpolated. auto goes by what the file says."""
    compare: Annotated[Comparison, Field(title="Show"), ViewOnly()] = "wipe"
    """A wipe has the original on its left. The difference is filtered less original."""
    wipe: Annotated[float, Field(ge=0, le=1), _WIPED, ViewOnly()] = 0.5
    """The share of each slice that shows the original."""

    z: Annotated[Index, Field(title="Slice z"), ViewOnly()] = 0
    """The crosshair's place along the volume's slowest axis."""
    y: Annotated[Index, Field(title="Slice y"), ViewOnly()] = 0
    """The crosshair's place along the middle axis."""
    x: Annotated[Index, Field(title="Slice x"), ViewOnly()] = 0
    """The crosshair's place along the fastest axis."""

    level: Annotated[float | None, Slider(-1000, 1000), Group("Display"), Look(), OfData()] = None
    """The value shown as middle grey."""
    width: Annotated[
        float | None, Field(gt=0), Slider(1, 4000, log=True), Group("Display"), Look(), OfData()
    ] = None
    """The range of values from black to white."""
    colormap: Annotated[Colormap, Field(title="Colours"), Group("Display"), Look()] = "grey"
    """The colour map of the slices."""

    opacity: Annotated[float, Field(ge=0, le=1), Group("Display"), ViewOnly()] = 0.5
    """Of the colour that a mask or labels lay over the original."""
    selected: Annotated[int | None, Field(ge=1, lt=2**32), Group("Display"), ViewOnly(), OfData()] = None
    """The label of the object that stands out. In 3D it shows through the others."""

    rendering: Annotated[Literal["shaded", "maximum"], Group("3D view"), ViewOnly()] = "shaded"
    """Lit surfaces, or the greatest value along each ray."""
    threshold: Annotated[
        float | None, Slider(-1000, 1000), Group("3D view"), _SHADED, ViewOnly(), OfData()
    ] = None
    """Lower values are clear, and higher ones more and more opaque."""
    azimuth: Annotated[float, Field(ge=-180, le=180), Unit("°"), Group("3D view"), ViewOnly()] = 30.0
    """0 looks from the front, and 90 from the patient's left."""
    elevation: Annotated[float, Field(ge=-90, le=90), Unit("°"), Group("3D view"), ViewOnly()] = 10.0
    """90 looks from above."""

    mode: Annotated[Mode, Field(title="Edges"), Group("Method")] = "reflect"
    """What lies beyond the volume's faces, as in SciPy. Constant is zero."""
    method: Annotated[Method, Group("Method")] = "auto"
    """The GPU's kernel strategy. Naive, texture and shared are for 3 x 3 x 3 kernels; auto is the fastest."""

    @property
    def active_steps(self) -> tuple[Step, ...]:
        return tuple(step for step in self.steps if step.on)

    @property
    def options(self) -> dict[str, Any]:
        """What a call needs besides the steps."""
        fields = specs(FilterParams).values()
        return {
            one.name: getattr(self, one.name) for one in fields if not (one.view_only or one.name == "steps")
        }

    @property
    def derivative(self) -> bool:
        """Whether the values on show are in other units than the input. Objects lie over the input's own."""
        objects = other = False
        for step in self.active_steps:
            if step.gives in ("mask", "labels"):
                objects, other = True, False
            elif step.derivative or (objects and step.windowed and not step.selects):
                objects, other = False, True
        return other

    def display(self, automatic: tuple[float, float]) -> Display:
        low, high = automatic
        level, width = (low + high) / 2 if self.level is None else self.level, self.width or high - low
        return Display(level - width / 2, level + width / 2, self.colormap)

    def with_steps(self, steps: Sequence[Step]) -> Self:
        """The selection goes, and a window or threshold that was set for other units is automatic again."""
        changed = self.replace(steps=tuple(steps), selected=None)
        same_units = changed.derivative == self.derivative
        return changed if same_units else changed.replace(level=None, width=None, threshold=None)

    def with_step(self, index: int, **changes: object) -> Self:
        return self.with_steps(
            [*self.steps[:index], self.steps[index].replace(**changes), *self.steps[index + 1 :]]
        )

    def crosshair(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(
            min(index, length - 1) for index, length in zip((self.z, self.y, self.x), shape, strict=True)
        )
