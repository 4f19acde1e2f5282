"""What a user can set for a reconstruction."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from skiagraph.core.display import Colormap
from skiagraph.core.params import Custom, Group, Look, OfData, Only, Params, Slider, Unit, ViewOnly

Method = Literal["fdk", "sirt", "cgls", "tv", "fdk-texture"]
Filter = Literal["ramp", "shepp-logan", "cosine", "hamming", "hann"]
ITERATIONS = {"sirt": 150, "cgls": 15, "tv": 100}

_MM, _OF_DATA = Unit("mm"), OfData()
_AXIS, _CORRECTIONS, _VOLUME, _SHOWN = Group("Axis"), Group("Corrections"), Group("Volume"), Group("View")
_FILTERED = Only(lambda p: not p.iterates, "the method fdk")
_ITERATED = Only(lambda p: p.iterates, "the method sirt, cgls or tv")
_Count = Annotated[int, Field(ge=1, le=16384)]
_Length = Annotated[float, Field(ge=1e-9, le=1e6)]
_Place = Annotated[float, Field(ge=-1e6, le=1e6)]
_Index = Annotated[Annotated[int, Field(ge=0)] | None, Slider(0, 1), ViewOnly(), _SHOWN, _OF_DATA]


class ReconParams(Params):
    centre: Annotated[_Place | None, Unit("px"), Slider(0, 2048), _OF_DATA] = None
    """The centre of rotation: the column, from 0, where the axis crosses the middle row. For a horizontal
    axis it is the row. Automatic: what the geometry gives, or else the pictures show."""
    tilt: Annotated[float | None, Field(ge=-30, le=30), Unit("°"), Slider(-3, 3), _OF_DATA] = None
    """How far the axis leans: the centre grows with the row if this is positive. Automatic: as the centre."""
    method: Annotated[Method, BeforeValidator(lambda name: "fdk" if name == "fbp" else name)] = "fdk"
    """fdk is filtered back-projection, for cones and parallel beams. sirt, cgls and tv (total variation)
    iterate, for few or noisy views and any geometries. fdk-texture is a slower baseline."""
    filter: Annotated[Filter, _FILTERED] = "ramp"
    """From the sharpest to the least noisy."""
    iterations: Annotated[
        Annotated[int, Field(ge=1, le=100_000)] | None, Slider(1, 1000, log=True), _ITERATED
    ] = None
    """Automatic: 150 for sirt, 15 for cgls and 100 for tv."""
    smoothing: Annotated[
        float,
        Field(ge=0, le=1000),
        Slider(0.1, 30, log=True),
        Only(lambda p: p.method == "tv", "the method tv"),
    ] = 1
    """The weight of total variation. Noisier scans want more."""

    axis: Annotated[Literal["auto", "vertical", "horizontal"], _AXIS, _OF_DATA] = "auto"
    """How the axis lies in the pictures. Those with a horizontal one are transposed."""
    sense: Annotated[Literal["auto", "forward", "reverse"], _AXIS, _OF_DATA] = "auto"
    """Of the rotation: forward takes the scan's angles as a DRR's, and reverse negates them."""
    mirrored: Annotated[bool, _AXIS, _OF_DATA] = False
    """For a detector that stores its pictures as seen from behind, which no picture can show."""

    rings: Annotated[int, Field(ge=0, le=100), Unit("px"), Slider(0, 20), _CORRECTIONS, _OF_DATA] = 0
    """Removes rings up to this width, and with them any true ring about the axis that is as thin."""
    hardening: Annotated[
        float, Field(ge=0, le=10, title="Beam hardening"), Slider(0, 0.3), _CORRECTIONS, _OF_DATA
    ] = 0
    """Turns each line integral p into p + this p². Raise it until an even material is no longer cupped."""
    outliers: Annotated[float | None, Field(ge=0, le=100), Slider(0, 1), _CORRECTIONS, _OF_DATA] = None
    """Replaces a pixel or a pair that stray photons make brighter than all around it, by this line integral.
    0 replaces none. Automatic: 0.2 for counts, and 0 for line integrals."""
    padding: Annotated[float | None, Field(ge=0, le=4), Slider(0, 1), _CORRECTIONS, _OF_DATA] = None
    """How far, as a share of the detector's width, an object that is cut off is taken to go on.
    Automatic: from the slope of the pictures at their edges."""

    shape: Annotated[
        tuple[_Count, _Count, _Count] | None,
        Field(title="Shape (z, y, x)"),
        Slider(1, 2048),
        _VOLUME,
        _OF_DATA,
    ] = None
    """Voxels along z, y and x. Automatic: all that the detector sees."""
    spacing: Annotated[_Length | None, _MM, Slider(0.001, 10, log=True), _VOLUME, _OF_DATA] = None
    """A voxel's side. Automatic: that of a pixel at the axis."""
    slice_spacing: Annotated[_Length | None, _MM, Slider(0.001, 10, log=True), _VOLUME, _OF_DATA] = None
    """Along z. Automatic: the spacing."""
    offset: Annotated[
        tuple[_Place, _Place, _Place],
        Field(title="Offset along x, y, z"),
        _MM,
        Slider(-100, 100),
        _VOLUME,
        _OF_DATA,
    ] = (0, 0, 0)
    """Moves the grid's middle along x, y and z, from the point of the axis that is level with the source."""
    binning: Annotated[int, Field(ge=1, le=64), Slider(1, 8), _VOLUME, _OF_DATA] = 1
    """Averages so many pixels in each direction first, for a smaller and less noisy volume."""
    hounsfield: Annotated[bool, Field(title="Hounsfield units"), _VOLUME] = False
    """Gives Hounsfield units, in place of attenuation per mm."""
    water: Annotated[
        float | None,
        Field(gt=0, le=1e6),
        Unit("/mm"),
        Slider(0.005, 0.1, log=True),
        _VOLUME,
        Only(lambda p: p.hounsfield, "hounsfield"),
        _OF_DATA,
    ] = None
    """The attenuation that is 0 HU. Automatic: that of a simulated scan's beam, or else 0.02."""
    nonnegative: Annotated[
        bool,
        Field(title="No negative values"),
        _VOLUME,
        Only(lambda p: p.method in ("sirt", "tv"), "sirt or tv"),
    ] = True
    """Keeps attenuation from falling below 0, which spares many streaks."""
    memory_bytes: Annotated[Annotated[int, Field(gt=0)] | None, Custom()] = None
    """The most to work in; what is larger goes in slabs. Automatic: most of what is free."""

    window: Annotated[float, Field(gt=0), Slider(0.02, 2), Look(), _SHOWN, _OF_DATA] = 1
    """The width of the range that the slices show, as a share of the automatic one."""
    level: Annotated[float, Slider(0, 1.5), Look(), _SHOWN, _OF_DATA] = 0.5
    """The middle of that range, as a share of the automatic one."""
    colormap: Annotated[Colormap, Field(title="Colours"), Look(), _SHOWN] = "grey"
    """The colour map."""
    projection: _Index = None
    """The projection that is shown, from 0. Automatic: the first."""
    z: Annotated[_Index, Field(title="Slice z")] = None
    """The slice's index along z, which also picks the sinogram's row. Automatic: the middle."""
    y: Annotated[_Index, Field(title="Slice y")] = None
    """The slice's index along y. Automatic: the middle."""
    x: Annotated[_Index, Field(title="Slice x")] = None
    """The slice's index along x. Automatic: the middle."""

    @property
    def iterates(self) -> bool:
        return self.method in ITERATIONS

    @property
    def iteration_count(self) -> int:
        return self.iterations or ITERATIONS.get(self.method, 0)

    def crosshair(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        given = zip((self.z, self.y, self.x), shape, strict=True)
        return tuple(count // 2 if index is None else min(index, count - 1) for index, count in given)
