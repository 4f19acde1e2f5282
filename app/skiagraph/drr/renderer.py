"""What both back ends share: deciding what to trace, and the exposure."""

import itertools
import math
from abc import abstractmethod
from dataclasses import replace
from typing import get_args

import numpy as np

from skiagraph.core.errors import ParameterError, note
from skiagraph.core.lengths import length_text
from skiagraph.core.progress import report
from skiagraph.core.render import MAIN, Frame, Picture, Renderer, Request
from skiagraph.device import DeviceArray, blocks
from skiagraph.drr.acquisition import Acquisition
from skiagraph.drr.aiming import Aiming
from skiagraph.drr.attenuation import AIR_HU, Material, crop_box, crop_of
from skiagraph.drr.densities import Bins, Densities
from skiagraph.drr.exposure import SURVEY, Exposure, scales
from skiagraph.drr.facts import PROCESSED, Facts
from skiagraph.drr.imaging.chain import Imaging, develop
from skiagraph.drr.imaging.settings import imaging_of, inset_of, needs_chain
from skiagraph.drr.imaging.stages import Array, Developed, Stages
from skiagraph.drr.labels import Labels
from skiagraph.drr.masks import Outlines
from skiagraph.drr.params import DrrParams
from skiagraph.drr.physics.materials import CT_WATER_PER_MM, Substance, per_mm
from skiagraph.drr.treatment.plan import Plan
from skiagraph.volume.model import Volume
from skiagraph.xray.geometry import Geometry, magnification
from skiagraph.xray.rays import Projection, Rays, Views

_THICK_PATH = 4.0  # the line integral given to a thick path through raw values
_OUTLINE_PIXELS = 640**2
_MASK_PIXELS_AT_ONCE = 2**26  # of those that go to the host


class DrrRenderer(Renderer[DrrParams]):
    """Keeps a volume's densities from one view to the next."""

    value_range: tuple[float, float]
    stages: Stages

    def __init__(self, volume: Volume, labels: Volume | None = None, plan: Plan | None = None) -> None:
        self.volume, self.aiming = volume, Aiming(volume, plan)
        self.gantry = self.aiming.gantry
        self._grid: tuple[np.ndarray, tuple[int, ...]] = volume.affine, volume.shape
        self._labels = None if labels is None else self._labels_from(labels)
        self._material: Material | None = None
        self._kept: Array | None = None
        self._masses: np.ndarray | None = None
        self._box: np.ndarray | None = None
        self._surveys: dict[object, tuple[Material, Exposure]] = {}

    @abstractmethod
    def _load(self, material: Material, mask: Array | None) -> None:
        """Take up new densities."""

    @abstractmethod
    def _aim(self, acquisition: Acquisition) -> None:
        """Get ready to `draw` this acquisition of one view."""

    @abstractmethod
    def _trace(self, acquisition: Acquisition, on_device: bool = False) -> np.ndarray | DeviceArray:
        """All pictures of an acquisition, as (views, rows, columns)."""

    @abstractmethod
    def _integrate(self, sums: Array, acquisition: Acquisition) -> None:
        """Fill (1, views, rows, columns) with what the rays give. A second gets the excess over the knee."""

    @abstractmethod
    def _add_lengths(
        self,
        layer: int,
        into: Array,
        corner: tuple[int, int, int],
        rays: Rays,
        slots: np.ndarray,
        crop: np.ndarray,
    ) -> None:
        """`xray.cpu.lengths.add_lengths`, for a layer of the labels."""

    @abstractmethod
    def densities(self, bins: Bins = (1, 1, 1)) -> Densities:
        """Those of the last `use`. Coarse ones are kept until the material changes."""

    @abstractmethod
    def transpose(self, voxels: Array, views: Views, pictures: Array) -> None:
        """Fill an array of the volume's shape with the transpose of `joseph`, applied to the pictures."""

    def _labels_from(self, labels: Volume) -> Labels:
        return Labels(labels, self.volume)

    def _draft_pixels(self, params: DrrParams) -> float:
        """How many pixels can be traced while the user drags."""
        return math.inf

    @property
    def labels(self) -> Labels:
        if self._labels is None:
            raise ParameterError("Structures are those of a label volume, and none was given.")
        return self._labels

    def update(self, request: Request[DrrParams]) -> Frame:
        aim = self.aiming.aim(request.params)
        params = aim.params
        geometry = self.gantry.place(params)
        material = self.use(params)
        isocentre = self.gantry.isocentre(params)
        # The scene is measured at the isocentre, where lengths are the patient's own.
        across, down = np.divide(geometry.pixel_size_mm, magnification(geometry, isocentre) or 1).tolist()
        coarse = coarsened(geometry, self._draft_pixels(params)) if request.draft else geometry
        if self.gantry.slips_between(across * geometry.columns / coarse.columns):
            coarse = geometry  # so thin a volume is quickly traced
        acquisition = self._acquisition(params, material, Views.of([coarse]), request.draft)
        quantity, shown, full_scale = _quantity(params, material), (0.0, 1.0), (0.0, 1.0)
        if quantity != PROCESSED:
            shown, full_scale = scales(
                acquisition, self._exposure(material, params.projection, acquisition.imaging, request.draft)
            )
        outlines = self._outlines(params, coarse) if params.outlines and self._labels else None
        self._aim(acquisition)
        facts = Facts(
            geometry,
            tuple(isocentre.tolist()),
            material.hounsfield,
            quantity,
            full_scale,
            self._labels.names if self._labels else {},
            self.value_range,
            params.noise,
            aim,
            self.aiming.plan,
            outlines,
            self._water(acquisition, material),
        )
        extent = geometry.columns * across, geometry.rows * down
        status = (
            f"{'Hounsfield units' if material.hounsfield else 'Raw values as density'} · "
            f"{geometry.columns} × {geometry.rows} pixels of "
            f"{length_text(geometry.pixel_size_mm[0], digits=3)}"
        )
        picture = Picture(coarse.rows, coarse.columns, "scalar", extent, scale=shown)
        return Frame({MAIN: picture}, status=status, facts=facts)

    def water_per_mm(self, params: DrrParams, views: Views) -> float | None:
        material = self.use(params)
        return self._water(self._acquisition(params, material, views), material)

    def _water(self, acquisition: Acquisition, material: Material) -> float | None:
        """Its attenuation along a ray of the usual length, since a beam hardens on its way."""
        if not material.hounsfield or acquisition.projection != "xray":
            return None
        if acquisition.imaging is None:
            return -AIR_HU * acquisition.gain
        mm = 0.7 * float(np.ptp(self.gantry.corners[:, :2], axis=0).min())
        return float(acquisition.imaging.beam.line_integrals(np.array([[-AIR_HU * mm]]))[0]) / mm

    def result(self, params: DrrParams) -> np.ndarray:
        params = self.aiming.aim(params).params
        return np.asarray(self.expose(params, Views.of([self.gantry.place(params)])))[0]

    def expose(self, params: DrrParams, views: Views, on_device: bool = False) -> np.ndarray | DeviceArray:
        """The pixels alone, which spares the survey. The parameters have been aimed."""
        return self._trace(self._acquisition(params, self.use(params), views), on_device)

    def measure(
        self, params: DrrParams, views: Views, masks: np.ndarray | DeviceArray, first: int = 0
    ) -> None:
        """Put path lengths into zeros of (structures, views, rows, columns), from that view on."""
        slots = {label: slot for slot, label in enumerate(self.labels.chosen(params.structures))}
        crop, inset = crop_box(crop_of(self.volume, params)), inset_of(params, views)
        if self.backend == "cpu" or isinstance(masks, DeviceArray):
            self._tally(masks, (first, *inset), views.inset(*inset), slots, crop)
            return
        step = max(_MASK_PIXELS_AT_ONCE // max(masks[:, 0].size, 1), 1)
        for start in range(0, len(views), step):
            report(start / len(views))
            some = views[start : start + step]
            part = self.stages.zeros("masks", (len(slots), len(some), views.rows, views.columns))
            self._tally(part, (0, *inset), some.inset(*inset), slots, crop)
            masks[:, first + start : first + start + len(some)] = self.stages.on_host(part)

    def _tally(
        self, into: Array, corner: tuple[int, int, int], views: Views, slots: dict[int, int], crop: np.ndarray
    ) -> None:
        if 0 in slots and len(self.labels.regions) > 1:
            raise ParameterError("Where structures overlap, label 0 has no mask and no material.")
        rays = Rays.of(views, self.volume.affine, self.volume.shape)
        for layer, regions in enumerate(self.labels.regions if slots else ()):
            own = np.array([slots.get(label, -1) for label in regions.labels.tolist()], np.int32)
            self._add_lengths(layer, into, corner, rays, own, crop)

    def _outlines(self, params: DrrParams, geometry: Geometry) -> Outlines:
        labels = [label for label in self.labels.chosen(params.structures) if label]
        views = Views.of([coarsened(geometry, _OUTLINE_PIXELS)])
        bits = self.stages.zeros(
            "bits", (blocks(len(labels) or 1, 32), 1, views.rows, views.columns), np.uint32
        )
        slots, inset = {label: slot for slot, label in enumerate(labels)}, inset_of(params, views)
        self._tally(bits, (0, *inset), views.inset(*inset), slots, crop_box(crop_of(self.volume, params)))
        return Outlines.of(self.stages.on_host(bits)[:, 0], labels)

    def use(self, params: DrrParams) -> Material:
        material = Material.of(self.volume, params)
        if material != self._material:
            self._material = self._masses = self._box = None  # in case loading fails or is cancelled
            self._kept = self._mask(material)
            self._load(material, self._kept)
            self._material = material
        self._note_short_rays(params)
        return material

    def isolates(self, params: DrrParams) -> bool:
        return params.isolate and self._labels is not None

    def extent(self, params: DrrParams) -> tuple[np.ndarray, float]:
        """The corners, in LPS, of a box around what is projected, and the sum along a thick path."""
        material = self.use(params)
        if self._box is None:
            self._box = crop_box(material.crop)
            mask = self._kept.download() if isinstance(self._kept, DeviceArray) else self._kept
            for axis in range(3 * (mask is not None)):
                kept = np.flatnonzero(np.any(mask, tuple({0, 1, 2} - {2 - axis})))  # type: ignore[arg-type]
                self._box[:, axis] = self._box[:, axis].clip(kept[0], kept[-1] + 1) if kept.size else 0
        corners = np.array([*itertools.product(*self._box.T - 0.5, [1])]) @ self.volume.affine[:3].T
        return corners, self._exposure(material, "xray", None, False).white or 1

    def _note_short_rays(self, params: DrrParams) -> None:
        if params.geometry is None and params.beam == "cone":
            to_axis, to_detector = self.gantry.distances(params)
            if to_detector < to_axis:
                note(
                    f"The rays end at the detector, {to_detector:g} mm from the source, "
                    f"before they reach the isocentre at {to_axis:g} mm."
                )

    def _mask(self, material: Material) -> Array | None:
        patient = self.aiming.anatomy(material.hounsfield).without_couch() if material.remove_couch else None
        if material.metal or (material.isolate and (self._labels or material.structures is not None)):
            return self.labels.kept(material.isolate, material.structures, material.metal, patient)
        return patient

    def _matter(self, material: Material) -> np.ndarray:
        if self._masses is None:
            self._masses = self.aiming.anatomy(True).masses(self._kept, crop_box(material.crop))
        return self._masses

    def _acquisition(
        self, params: DrrParams, material: Material, views: Views, draft: bool = False
    ) -> Acquisition:
        rays = Rays.of(views.inset(*inset_of(params, views)) if params.field_size else views, *self._grid)
        bare = Acquisition(views, rays, params.method, params.projection, params.skip_empty)
        if params.projection != "xray":
            return replace(bare, offset=material.air)
        intensity, photons = params.quantity == "intensity", params.noise.get("photons", 0.0)
        chained, gain, absorption = needs_chain(params, material.hounsfield), gain_of(params, material), 1.0
        if not (material.hounsfield or params.raw_scale) and (intensity or photons or chained):
            absorption = _THICK_PATH / (self._exposure(material, "xray", None, draft).white or 1)
        imaging = None
        if chained:
            raw = None if material.hounsfield else (gain * absorption, 1 / absorption)
            isocentre = self.gantry.isocentre(params)
            imaging = imaging_of(params, views, isocentre, self._labels, lambda: self._matter(material), raw)
        detection = {"intensity": intensity, "photons": photons, "seed": params.seed or 0}
        return replace(bare, gain=gain, absorption=absorption, imaging=imaging, **detection)  # type: ignore[arg-type]

    def _paths(self, acquisition: Acquisition) -> tuple[Array, Array | None]:
        """The sums along the rays, and their lengths in each substance."""
        imaging, rays = acquisition.imaging, acquisition.rays
        shape = len(rays), rays.rows, rays.columns
        sums = self.stages.array("sums", (2 if imaging and imaging.splits else 1, *shape))
        self._integrate(sums, acquisition.bare)
        if not (imaging and imaging.substances):
            return sums, None
        assert self._material
        lengths = self.stages.zeros("lengths", (len(get_args(Substance)), *shape))
        self._tally(
            lengths,
            (0, 0, 0),
            acquisition.views.inset(*imaging.inset),
            imaging.substances,
            crop_box(self._material.crop),
        )
        return sums, lengths

    def _develop(self, acquisition: Acquisition) -> Developed:
        assert acquisition.imaging
        field = acquisition.views.inset(*acquisition.imaging.inset)
        return develop(self.stages, acquisition.imaging, field, *self._paths(acquisition), acquisition.seed)

    def _exposure(
        self, material: Material, projection: Projection, imaging: Imaging | None, stale_will_do: bool
    ) -> Exposure:
        imaging = imaging and replace(imaging, inset=(0, 0))
        splits, substances = (imaging.splits, imaging.substances) if imaging else (False, {})
        key = material.hounsfield, projection, splits, *substances.items()
        if key not in self._surveys or not (stale_will_do or self._surveys[key][0] == material):
            views = self.gantry.views(DrrParams(beam="parallel", size=(64, 64)), SURVEY)
            survey = Acquisition(views, Rays.of(views, *self._grid), projection=projection, imaging=imaging)
            sums, *lengths = (self.stages.on_host(one) for one in self._paths(survey) if one is not None)
            unsplit = [np.zeros_like(sums)] * bool(lengths and not splits)
            self._surveys[key] = material, Exposure.of(np.concatenate([sums, *unsplit, *lengths]))
        return self._surveys[key][1]


def gain_of(params: DrrParams, material: Material) -> float:
    """The attenuation of a density of 1, if all is of one material."""
    if not material.hounsfield:
        return params.raw_scale or 1.0
    return (float(per_mm("water", params.energy)) if params.energy else CT_WATER_PER_MM) / -material.air


def _quantity(params: DrrParams, material: Material) -> str:
    if params.projection != "xray":
        return f"{params.projection} {'HU' if material.hounsfield else 'value'}"
    if params.processed:
        return PROCESSED
    if params.quantity == "intensity":
        return "transmitted share"
    return "line integral" if material.hounsfield or params.raw_scale else "value times mm"


def coarsened(geometry: Geometry, pixels: float) -> Geometry:
    """The same detector with at most so many pixels."""
    share = math.sqrt(pixels / (geometry.rows * geometry.columns))
    if share >= 1:
        return geometry
    columns, rows = (max(int(count * share), 1) for count in (geometry.columns, geometry.rows))
    across, down = geometry.pixel_size_mm
    pitch = across * geometry.columns / columns, down * geometry.rows / rows
    return geometry.replace(rows=rows, columns=columns, pixel_size_mm=pitch)


def note_gaps(count: int) -> None:
    if count:
        note(f"{count:,} voxels are NaN or infinite, and count as air.")
