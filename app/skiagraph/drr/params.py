"""What a user can set for a radiograph."""

from collections.abc import Mapping
from os import PathLike
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from skiagraph.core.display import Colormap
from skiagraph.core.params import (
    Custom,
    Group,
    Input,
    Look,
    OfData,
    Only,
    Params,
    Slider,
    Unit,
    ViewOnly,
    specs,
)
from skiagraph.drr.labels import LabelOptions
from skiagraph.drr.physics.beam import Detector
from skiagraph.drr.physics.materials import Substance
from skiagraph.drr.physics.spectrum import Filtration, Spectrum
from skiagraph.drr.presets import PRESETS, PresetName, is_hung_mirrored
from skiagraph.drr.registration.comparing import Comparison
from skiagraph.drr.treatment.room import PatientPosition
from skiagraph.xray.geometry import Geometry, Millimetres, Pitch, Pixels
from skiagraph.xray.rays import Method, Projection
from skiagraph.xray.rigid import checked
from skiagraph.xray.seeds import SEEDS, fresh_seed

_DEGREES, _MM = Unit("°"), Unit("mm")
_POSE, _MACHINE, _VALUES = Group("Pose"), Group("Source and detector"), Group("Values")
_BEAM, _SIGNAL, _PROCESSING = Group("Beam"), Group("Scatter, noise and blur"), Group("Processing")
_REGION, _STRUCTURES, _METHOD = Group("Region"), Group("Structures"), Group("Method")
_THERAPY, _ALIGNMENT = Group("Radiotherapy"), Group("Alignment")
_OF_DATA = OfData()  # whatever could leave the first picture of another volume blank
_GANTRY = Only(lambda p: p.geometry is None, "the gantry, which a geometry replaces", refused=True)
_BY_PATIENT = Only(
    lambda p: p.geometry is None and not p.in_room,
    "the gantry, which a geometry, a plan, jaws or a treatment room's angles replace",
    refused=True,
)
_XRAY = Only(lambda p: p.projection == "xray", "the projection xray")
_HOUNSFIELD_XRAY = Only(lambda p: _XRAY.test(p) and p.values != "raw", "an X-ray of Hounsfield units")
_ONE_ENERGY = Only(
    lambda p: _HOUNSFIELD_XRAY.test(p) and not p.has_spectrum,
    "an X-ray of Hounsfield units, or together with kvp or a spectrum",
)
_NO_FILE = Only(
    lambda p: _HOUNSFIELD_XRAY.test(p) and not p.spectrum,
    "an X-ray of Hounsfield units, or together with a spectrum",
)
_TUBE = Only(lambda p: _NO_FILE.test(p) and p.kvp is not None, "kvp")
_SPECTRAL = Only(
    lambda p: _HOUNSFIELD_XRAY.test(p) and p.has_spectrum, "kvp or a spectrum, and Hounsfield units"
)
_ANY_ENERGY = Only(
    lambda p: _HOUNSFIELD_XRAY.test(p) and (p.has_spectrum or p.energy is not None),
    "energy, kvp or a spectrum",
)
_BY_PHOTONS = Only(
    lambda p: _XRAY.test(p) and not (p.mas and _SPECTRAL.test(p)),
    "an X-ray, or together with mas",
)
_SCATTERED = Only(lambda p: _HOUNSFIELD_XRAY.test(p) and p.scatter, "scatter")
_PROCESSED = Only(lambda p: _XRAY.test(p) and p.processed, "processed")
_UNPROCESSED = Only(lambda p: _XRAY.test(p) and not p.processed, "an X-ray, or together with processing")
_IODINE = Only(lambda p: "iodine" in dict(p.materials).values(), "iodine among the materials")
_RAW_XRAY = Only(lambda p: p.projection == "xray" and p.values != "hu", "an X-ray of raw values")
_COMPARED = Only(lambda p: bool(p.xray_file), "an X-ray to compare with")
_NOISY = Only(lambda p: _XRAY.test(p) and bool(p.photons or p.mas), "photons or mas")
_LABELS = Input("labels", "volume", "label_options", (("hounsfield", False),))

_Distance = Annotated[float, Field(gt=0, le=1e9)]
_Structure = Annotated[int | str, Field(union_mode="left_to_right")]
_Share = Annotated[float, Field(ge=0, le=1)]
_Jaw = Annotated[float, Field(ge=-1000, le=1000)]
_Blur = Annotated[float, Field(ge=0, le=100)]
_Pairs = BeforeValidator(lambda given: tuple(given.items()) if isinstance(given, Mapping) else given)
_FromFile = BeforeValidator(
    lambda given: Spectrum.load(given) if isinstance(given, str | PathLike) else given
)
_AsText = BeforeValidator(lambda given: given if given is None else str(given))
_Outline = Annotated[tuple[tuple[_Share, _Share], ...], Field(min_length=3)]
_Row = tuple[float, float, float, float]
_Transform = Annotated[
    tuple[_Row, _Row, _Row, _Row], BeforeValidator(lambda given: checked(given, "it").tolist())
]
# What an examination sets, or leaves to be fitted to the patient.
_OF_EXAMINATION = (
    *PRESETS["chest-pa"].values,
    *("tilt", "roll", "translation", "isocentre", "beam", "source_to_axis", "pixel_pitch", "detector_offset"),
    *("field_size", "geometry", "gantry_angle", "couch_angle", "collimator_angle", "jaws"),
    *("projection", "spectrum", "window", "level"),
)


class DrrParams(Params):
    preset: Annotated[PresetName | None, Field(title="Examination")] = None
    """Sets the view, the beam, the field and the processing, as a radiography room does. Other options change
    what it sets."""
    angle: Annotated[float, _DEGREES, Slider(0, 360), _BY_PATIENT] = 0
    """Gantry angle: 0 is AP, and 90 puts the source at the patient's left."""
    projection: Projection = "xray"
    """Add up attenuation along each ray, or take its largest or mean value, in the volume's units."""
    quantity: Annotated[Literal["integral", "intensity"], _UNPROCESSED] = "integral"
    """The line integral (bone white), or the share of the beam that gets through (bone dark)."""
    window: Annotated[float, Field(gt=0), Slider(0.02, 2), Look(), _OF_DATA] = 1
    """The width of the range shown, as a share of the automatic one."""
    level: Annotated[float, Slider(0, 1.5), Look(), _OF_DATA] = 0.5
    """The middle of the range shown, as a share of the automatic one."""
    colormap: Annotated[Colormap, Field(title="Colours"), Look()] = "grey"
    """The colour map."""

    tilt: Annotated[float, _DEGREES, Slider(-90, 90), _POSE, _BY_PATIENT, _OF_DATA] = 0
    """Swings the source towards the patient's head."""
    roll: Annotated[float, _DEGREES, Slider(-180, 180), _POSE, _BY_PATIENT, _OF_DATA] = 0
    """Turns the picture clockwise about the beam."""
    transform: Annotated[_Transform | None, Custom(), _OF_DATA] = None
    """A rigid 4 x 4 matrix that moves the volume in LPS, as a registration gives it."""
    mirrored: Annotated[bool, _POSE, _BY_PATIENT] = False
    """Shows the picture from behind the detector, as a PA view is hung."""
    translation: Annotated[
        tuple[Millimetres, Millimetres, Millimetres], _MM, Slider(-200, 200), _POSE, _GANTRY, _OF_DATA
    ] = (0, 0, 0)
    """Moves the patient to their left, back and head."""
    isocentre: Annotated[
        tuple[Millimetres, Millimetres, Millimetres] | None, _MM, _POSE, _GANTRY, _OF_DATA
    ] = None
    """The point that the gantry turns about, in LPS. Automatic: the volume's centre."""

    beam: Annotated[Literal["cone", "parallel"], _MACHINE, _GANTRY] = "cone"
    """Rays from one point, or all in one direction."""
    source_to_axis: Annotated[
        _Distance | None, _MM, Slider(100, 4000, log=True), _MACHINE, _GANTRY, _OF_DATA
    ] = None
    """From the source to the isocentre. Automatic: 1000 mm, or more for a large volume."""
    source_to_detector: Annotated[
        _Distance | None, _MM, Slider(100, 6000, log=True), _MACHINE, _GANTRY, _OF_DATA
    ] = None
    """From the source to the detector. Automatic: 1.5 times the distance to the axis."""
    size: Annotated[tuple[Pixels, Pixels], Unit("px"), Slider(64, 4096), _MACHINE, _GANTRY] = (1024, 1024)
    """The detector's width and height in pixels."""
    pixel_pitch: Annotated[Pitch | None, _MM, Slider(0.02, 5, log=True), _MACHINE, _GANTRY, _OF_DATA] = None
    """The side of a detector pixel. Automatic: the volume stays in view at every gantry angle."""
    detector_offset: Annotated[
        tuple[Millimetres, Millimetres], _MM, Slider(-200, 200), _MACHINE, _GANTRY, _OF_DATA
    ] = (
        0,
        0,
    )
    """Moves the detector in its plane, towards the picture's right and bottom."""
    field_size: Annotated[
        tuple[_Distance, _Distance] | None, _MM, Slider(10, 500), _MACHINE, _XRAY, _OF_DATA
    ] = None
    """The collimated beam's width and height at the detector. Outside it the picture is 0. Automatic: the
    whole detector, or a preset's anatomy."""
    geometry: Annotated[Geometry | None, Custom(), _OF_DATA] = None
    """A source and a detector placed freely, in place of the gantry."""

    values: Annotated[Literal["auto", "hu", "raw"], _VALUES, _OF_DATA] = "auto"
    """Read voxels as Hounsfield units, or as density. Automatic: what the file says, or its values show."""
    threshold: Annotated[float | None, Field(ge=-1e30, le=1e30), Slider(-1000, 1000), _VALUES, _OF_DATA] = (
        None
    )
    """Voxels below this value count as air."""
    bone_gain: Annotated[float, Field(ge=0, le=100), Slider(0, 5), _VALUES, _HOUNSFIELD_XRAY] = 1
    """Multiplies the slope of attenuation above 0 HU."""
    raw_scale: Annotated[
        float | None,
        Field(ge=1e-20, le=1e20),
        Unit("/mm"),
        Slider(1e-6, 1, log=True),
        _VALUES,
        _RAW_XRAY,
        _OF_DATA,
    ] = None
    """The attenuation of a raw value of 1. Automatic: integrals are of the stored values, and for intensity
    and noise a thick path lets 2% through."""

    kvp: Annotated[float | None, Field(ge=40, le=150, title="Tube voltage"), Unit("kV"), _BEAM, _NO_FILE] = (
        None
    )
    """Gives the beam the spectrum of a tungsten tube."""
    filtration: Annotated[Filtration, Custom(), _TUBE] = Filtration(Al=2.5)
    """The tube's filters."""
    spectrum: Annotated[Spectrum | None, _FromFile, Custom(), _HOUNSFIELD_XRAY] = None
    """Any spectrum, in place of the tube's."""
    energy: Annotated[
        float | None, Field(ge=10, le=10_000), Unit("keV"), Slider(20, 150), _BEAM, _ONE_ENERGY
    ] = None
    """Gives the beam one photon energy. Automatic: 64 keV, at which water attenuates by 0.02 per mm."""
    split_bone: Annotated[bool, Field(title="Bone apart from water"), _BEAM, _ANY_ENERGY] = True
    """Take what is denser than soft tissue for a blend with bone. Without it, all is water."""
    detector: Annotated[Detector, _BEAM, _SPECTRAL] = "energy"
    """energy: adds up the photons' energy. counting: counts them. csi: the energy that 0.6 mm of caesium
    iodide stops."""

    scatter: Annotated[bool, _SIGNAL, _HOUNSFIELD_XRAY] = False
    """Add the radiation that the patient scatters."""
    grid_ratio: Annotated[float | None, Field(ge=0, le=16), Slider(4, 16), _SIGNAL, _SCATTERED] = None
    """Puts an anti-scatter grid of this ratio, from 4 to 16, before the detector. 0 is none."""
    mas: Annotated[
        float | None,
        Field(ge=1e-6, le=1e4, title="Exposure"),
        Unit("mAs"),
        Slider(0.01, 100, log=True),
        _SIGNAL,
        _SPECTRAL,
    ] = None
    """The tube's current times the exposure's length, for quantum noise."""
    photons: Annotated[
        float | None, Field(ge=1, le=1e12), Slider(100, 1e6, log=True), _SIGNAL, _BY_PHOTONS
    ] = None
    """Photons aimed at each pixel, for quantum noise. Without it or mas there is no noise."""
    electronic_noise: Annotated[float, Field(ge=0, le=1e9), Slider(0, 50), _SIGNAL, _NOISY] = 0
    """The standard deviation that reading a pixel adds, in photons of the open beam."""
    seed: Annotated[Annotated[int, Field(ge=0, lt=SEEDS)] | None, _SIGNAL, _NOISY, _OF_DATA] = None
    """Repeats the noise, on the same back end. Without it the noise is fresh, and its seed is recorded."""
    focal_spot: Annotated[_Blur, _MM, Slider(0, 2), _SIGNAL, _XRAY] = 0
    """The source's full width at half maximum. It blurs what is magnified."""
    detector_blur: Annotated[_Blur, _MM, Slider(0, 1), _SIGNAL, _XRAY] = 0
    """The standard deviation of the detector's point spread."""

    processed: Annotated[bool, _PROCESSING, _XRAY] = False
    """Apply multi-scale contrast and a tone curve, as a real machine does. Files of floats never get them."""
    detail: Annotated[float, Field(ge=0, le=10), Slider(0, 4), _PROCESSING, _PROCESSED] = 1.5
    """How much faint, fine structure is raised."""
    equalisation: Annotated[_Share, _PROCESSING, _PROCESSED] = 0.5
    """How far thick and thin parts are brought to one brightness."""
    marker: Annotated[bool, Field(title="Side marker"), _PROCESSING, _PROCESSED] = True
    """An L or an R on that side of the patient. A lateral view names the side at the detector."""

    remove_couch: Annotated[bool, _REGION, _OF_DATA] = False
    """Leave out all that lies around the patient in a CT."""
    crop_x: Annotated[tuple[_Share, _Share], _REGION, _OF_DATA] = (0, 1)
    """The part of the volume's x axis to keep, from 0 to 1."""
    crop_y: Annotated[tuple[_Share, _Share], _REGION, _OF_DATA] = (0, 1)
    """The part of the volume's y axis to keep, from 0 to 1."""
    crop_z: Annotated[tuple[_Share, _Share], _REGION, _OF_DATA] = (0, 1)
    """The part of the volume's z axis to keep, from 0 to 1."""
    label_file: Annotated[str | None, _LABELS, _STRUCTURES, _OF_DATA] = None
    """A label volume, a segmentation or an RT Structure Set."""
    label_options: Annotated[LabelOptions, Custom(), _OF_DATA] = LabelOptions()
    """How that file is read."""
    structures: Annotated[tuple[_Structure, ...] | None, Custom(), _OF_DATA] = None
    """The labels to project, outline or make masks of, by number or by name. Automatic: all but 0."""
    isolate: Annotated[bool, Field(title="Project these alone"), _STRUCTURES, _OF_DATA] = True
    """Project only the chosen structures. Masks, outlines, materials and a plan switch it off."""
    outlines: Annotated[bool, ViewOnly(), _STRUCTURES, _OF_DATA] = False
    """Draw each chosen structure's outline and name."""
    materials: Annotated[
        tuple[tuple[_Structure, Substance], ...], _Pairs, Custom(), _HOUNSFIELD_XRAY, _OF_DATA
    ] = ()
    """Structures with what they hold. A metal replaces the tissue, and iodine is added to it."""
    iodine: Annotated[float, Field(ge=0, le=5000), Unit("mg/ml"), Slider(0, 400), _STRUCTURES, _IODINE] = 100
    """Its concentration."""

    gantry_angle: Annotated[float | None, _DEGREES, Slider(0, 360), _THERAPY, _GANTRY, _OF_DATA] = None
    """As in IEC 61217: at 0 the source is above the couch. Automatic: the plan's."""
    couch_angle: Annotated[float | None, _DEGREES, Slider(-90, 90), _THERAPY, _GANTRY, _OF_DATA] = None
    """Turns the couch anticlockwise, seen from above. Automatic: the plan's."""
    collimator_angle: Annotated[float | None, _DEGREES, Slider(0, 360), _THERAPY, _GANTRY, _OF_DATA] = None
    """Turns the field anticlockwise, seen from the source. Automatic: the plan's."""
    jaws: Annotated[tuple[_Jaw, _Jaw, _Jaw, _Jaw] | None, _MM, _THERAPY, _GANTRY, _OF_DATA] = None
    """X1, X2, Y1 and Y2 of the field that is drawn, at the isocentre. Automatic: the plan's."""
    patient_position: Annotated[PatientPosition | None, _THERAPY, _OF_DATA] = None
    """How the patient lies, as DICOM writes it. Automatic: as the plan or the CT says, or else HFS."""
    join_study: Annotated[bool, Field(title="Join the CT's study"), _THERAPY, _OF_DATA] = False
    """Give an RT Image the CT's patient, study and frame of reference."""
    plan_file: Annotated[str | None, Input("plan", "drr.treatment"), _THERAPY, _OF_DATA] = None
    """An RT Plan, whose beam gives the isocentre, the angles and the field."""
    plan_beam: Annotated[str | None, _AsText, _THERAPY, _OF_DATA] = None
    """The plan's beam, by number or by name. Automatic: the first."""
    control_point: Annotated[int, Field(ge=0), Slider(0, 180), _THERAPY, _OF_DATA] = 0
    """The beam's control point, from 0."""

    xray_file: Annotated[str | None, Input("xray", "drr.registration"), _ALIGNMENT, _OF_DATA] = None
    """An X-ray to compare the view with. It has the view's geometry if one is given, and else its own."""
    second_xray_file: Annotated[
        str | None, Input("second_xray", "drr.registration"), _ALIGNMENT, _OF_DATA
    ] = None
    """Another, from another side, which the window shows beside it."""
    second_geometry: Annotated[Geometry | None, Custom(), ViewOnly(), _OF_DATA] = None
    compare: Annotated[Literal[Comparison, "off"], ViewOnly(), _ALIGNMENT, _COMPARED] = "edges"
    """How the CT's radiograph is laid over the X-ray."""
    left_out: Annotated[tuple[tuple[Literal[0, 1], _Outline], ...], Custom(), ViewOnly(), _OF_DATA] = ()
    """Parts of the first or the second X-ray that are not compared, with corners as shares of its sides."""

    method: Annotated[Method, _METHOD] = "joseph"
    """joseph: one bilinear sample per voxel plane. siddon: exact lengths through box voxels. march: a
    trilinear sample every voxel. linear: the nearest voxel, read from plain memory."""
    skip_empty: Annotated[bool, Field(title="Skip empty space"), _METHOD] = True
    """Leap over the air around the object. The picture is the same."""

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        values = implied(values) | values
        # Once, so that the noise holds still in the window, and a saved or copied state repeats it.
        if values.get("seed") is None and not (values.get("photons") is values.get("mas") is None):
            values["seed"] = fresh_seed()
        return values

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if 0 < (self.grid_ratio or 0) < 4:
            raise ValueError("grid_ratio is from 4 to 16, or 0 for no grid")
        ranges = [(name, getattr(self, name)) for name in ("crop_x", "crop_y", "crop_z")]
        ranges += [("jaws' X", self.jaws[:2]), ("jaws' Y", self.jaws[2:])] if self.jaws else []
        for name, (start, end) in ranges:
            if start > end:
                raise ValueError(f"{name} starts at {start:g}, after its end at {end:g}")
        return self

    def replace(self, **changes: Any) -> Self:
        new = {
            name: one for name, one in changes.items() if name == "preset" or not getattr(self, name, None)
        }
        following = consequences(new)
        if self.xray_file:  # whose geometry it is
            following.pop("geometry", None)
        return super().replace(**following | changes)

    def changed(self, *, view: bool = False) -> dict[str, Any]:
        changed = super().changed(view=view)
        for name, usual in implied(changed | {"angle": self.angle}).items():
            only = specs(DrrParams)[name].only
            changed.pop(name, None)
            if getattr(self, name) != usual and (only is None or only.test(self)):
                changed[name] = getattr(self, name)
        return changed

    @property
    def in_room(self) -> bool:
        """Whether the view is given by a treatment room's angles, and not by the patient's sides."""
        return any(
            one is not None
            for one in (self.plan_file, self.gantry_angle, self.couch_angle, self.collimator_angle, self.jaws)
        )

    @property
    def has_spectrum(self) -> bool:
        return self.kvp is not None or self.spectrum is not None

    @property
    def noise(self) -> dict[str, float]:
        """What repeats the picture's noise. It is empty if there is none."""
        if self.projection != "xray" or self.seed is None:
            return {}
        if self.mas and _SPECTRAL.test(self):
            return {"mas": self.mas, "seed": self.seed}
        return {"photons": self.photons, "seed": self.seed} if self.photons else {}


def implied(given: Mapping[str, Any]) -> dict[str, Any]:
    """The values that take the place of defaults, with these options."""
    name = given.get("preset")
    values = dict(PRESETS[name].values) if isinstance(name, str) and name in PRESETS else {}  # type: ignore[index]
    if values and isinstance(given.get("angle"), int | float):
        values["mirrored"] = is_hung_mirrored(given["angle"])
    if values and given.get("energy") is not None:
        values["kvp"] = None
    if any(given.get(name) for name in ("outlines", "materials", "plan_file")):
        values["isolate"] = False
    return values


def consequences(changes: Mapping[str, Any]) -> dict[str, Any]:
    """What else changes with these. To choose a preset, or none, undoes the last one."""
    undone = {name: specs(DrrParams)[name].default for name in _OF_EXAMINATION} if "preset" in changes else {}
    return undone | implied(changes)
