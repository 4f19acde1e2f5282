"""The calls that scripts make."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from skiagraph.core.errors import ParameterError, note
from skiagraph.core.files import PathLike
from skiagraph.core.progress import report
from skiagraph.core.render import BackendChoice
from skiagraph.device import DeviceArray, choose_backend, synchronize
from skiagraph.drr.advice import advise
from skiagraph.drr.aiming import Aiming
from skiagraph.drr.attenuation import OF_DENSITIES
from skiagraph.drr.engine import renderer
from skiagraph.drr.gradients import differentiate
from skiagraph.drr.masks import Masks, host_zeros
from skiagraph.drr.params import DrrParams
from skiagraph.drr.poses import Run, one_pose, runs_of
from skiagraph.drr.registration.aligning import LEAST_SCORE
from skiagraph.drr.registration.fit import Fit
from skiagraph.drr.registration.frames import follow
from skiagraph.drr.treatment.plan import Plan, load_plan
from skiagraph.volume.model import Volume
from skiagraph.xray.geometry import Geometry

Pixels = np.ndarray | DeviceArray


class Projector:
    """Keeps a volume ready for many views. Use it in a `with` block, or `close` it to free its memory.

    `volume`, `labels` and `plan` are those of `project`. A volume or labels on the GPU are not copied, so
    leave their voxels as they are until then.
    """

    def __init__(
        self,
        volume: Volume | ArrayLike,
        *,
        labels: Volume | ArrayLike | None = None,
        plan: Plan | PathLike | None = None,
        backend: BackendChoice = "auto",
    ) -> None:
        volume = _as_volume(volume)
        if not (labels is None or isinstance(labels, Volume)):
            labels = Volume(labels, affine=volume.affine)
        self._renderer = renderer(volume, choose_backend(backend), labels, _as_plan(plan))
        self._lock, self._closed = threading.Lock(), False

    @overload
    def project(
        self, *, on_device: Literal[False] = False, masks: Literal[False] = False, **options: Any
    ) -> np.ndarray: ...
    @overload
    def project(
        self, *, on_device: Literal[True], masks: Literal[False] = False, **options: Any
    ) -> DeviceArray: ...
    @overload
    def project(
        self, *, on_device: bool = False, masks: Literal[True], **options: Any
    ) -> tuple[Any, Masks]: ...
    def project(self, *, on_device: bool = False, masks: bool = False, **options: Any) -> Any:
        """One radiograph as float32 (rows, columns), with the options of `skiagraph.drr.project`."""
        runs = [one_pose(self._renderer.aiming, _with_masks(options) if masks else options)]
        with self._using(on_device):
            picture = _without_axis(self._pictures(runs, on_device), 0)
            return (picture, self._masks(runs, on_device, many=False)) if masks else picture

    @overload
    def project_many(
        self, *, on_device: Literal[False] = False, masks: Literal[False] = False, **options: Any
    ) -> np.ndarray: ...
    @overload
    def project_many(
        self, *, on_device: Literal[True], masks: Literal[False] = False, **options: Any
    ) -> DeviceArray: ...
    @overload
    def project_many(
        self, *, on_device: bool = False, masks: Literal[True], **options: Any
    ) -> tuple[Any, Masks]: ...
    def project_many(self, *, on_device: bool = False, masks: bool = False, **options: Any) -> Any:
        """Radiographs as float32 (poses, rows, columns), and with `masks` theirs, each of that shape.

        Any option but `size` takes one value, or a list with one for each pose. Poses that differ only in
        `angle`, `tilt`, `roll` and `translation`, or in `geometry`, are made together, far faster than one by
        one. Each picture has its own noise.
        """
        runs = runs_of(self._renderer.aiming, _with_masks(options) if masks else options)
        with self._using(on_device):
            pictures = self._pictures(runs, on_device)
            return (pictures, self._masks(runs, on_device, many=True)) if masks else pictures

    def masks(self, *, on_device: bool = False, **options: Any) -> Masks:
        """The length in mm of each pixel's ray in each of the `structures`, as float32 (rows, columns).

        The result is a dict by label, which also takes names. The options are those of `project`.
        """
        runs = [one_pose(self._renderer.aiming, options)]
        with self._using(on_device):
            return self._masks(runs, on_device, many=False)

    def views(self, **options: Any) -> list[Geometry]:
        """The geometry of each picture that `project_many` makes with these options."""
        return [one for run in runs_of(self._renderer.aiming, options) for one in run.views.geometries()]

    def water_per_mm(self, **options: Any) -> float | None:
        """What attenuation is 0 HU in the beam of these options, if the volume is in Hounsfield units."""
        params, views, _ = one_pose(self._renderer.aiming, options)
        with self._using(False):
            return self._renderer.water_per_mm(params, views)

    def derivatives(self, *, on_device: bool = False, **options: Any) -> Any:
        """The plain radiograph and its derivatives by the volume's pose, as float32 (7, rows, columns).

        They are by a turn about x, y and z through the volume's centre, per degree, and by a shift along
        those, per mm. The axes are the volume's own, so they turn with a `transform`.
        """
        params, views, _ = one_pose(self._renderer.aiming, options)
        with self._using(on_device):
            advise(self._renderer, params)
            pictures = _zeros((7, 1, views.rows, views.columns), on_device) if on_device else None
            return _without_axis(differentiate(self._renderer, params, views, pictures), 1)

    def register(
        self, xrays: Any, geometries: Any = None, start: ArrayLike | None = None, **options: Any
    ) -> Fit:
        """As `skiagraph.drr.register`."""
        return next(self.register_frames([xrays], geometries, start, **options))

    def register_frames(
        self,
        frames: Iterable[Any],
        geometries: Any = None,
        start: ArrayLike | None = None,
        *,
        regions: Any = None,
        least_score: float = LEAST_SCORE,
        **options: Any,
    ) -> Iterator[Fit]:
        """A fit for each frame, which is like `xrays` of `register`. Each starts from the last good one."""
        if unfit := options.keys() - OF_DENSITIES:
            raise ParameterError(
                f"{min(unfit)} is no option of a registration. They are {', '.join(OF_DENSITIES)}."
            )
        params = one_pose(self._renderer.aiming, options).params
        fits = follow(self._renderer, params, frames, geometries, regions, start, least_score)
        while True:
            with self._using(False):
                advise(self._renderer, params)
                if (fit := next(fits, None)) is None:
                    return
            if not fit.good:
                note(fit.message)
            yield fit

    @contextmanager
    def _using(self, on_device: bool) -> Iterator[None]:
        choose_backend(self._renderer.backend, on_device=on_device)
        with self._lock:
            if self._closed:
                raise ParameterError("This Projector has been closed.")
            yield

    def _pictures(self, runs: list[Run], on_device: bool) -> Pixels:
        pictures: Any = None
        for params, views, first in runs:
            advise(self._renderer, params)
            part: Any = self._renderer.expose(params, views, on_device)
            if len(runs) == 1:
                return part
            pictures = _zeros(_shape(runs), on_device) if pictures is None else pictures
            report(first / pictures.shape[0])
            if on_device:
                pictures[first : first + len(views)].copy_from(part)
                part.free()  # which waits for the copy
            else:
                pictures[first : first + len(views)] = part
        return pictures

    def _masks(self, runs: list[Run], on_device: bool, many: bool) -> Masks:
        if len({run.params.structures for run in runs}) > 1:
            raise ParameterError("With masks, the structures must be the same in every pose.")
        names = self._renderer.labels.names_of(runs[0].params.structures)
        stack = _zeros((len(names), *_shape(runs)), on_device)
        for params, views, first in runs:
            self._renderer.measure(params, views, stack, first)
        masks = Masks(names, stack if many else _without_axis(stack, 1))
        if on_device:
            synchronize()
        return masks

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._renderer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@overload
def project(
    volume: Volume | ArrayLike,
    *,
    on_device: Literal[False] = False,
    masks: Literal[False] = False,
    **options: Any,
) -> np.ndarray: ...
@overload
def project(
    volume: Volume | ArrayLike, *, on_device: Literal[True], masks: Literal[False] = False, **options: Any
) -> DeviceArray: ...
@overload
def project(
    volume: Volume | ArrayLike, *, on_device: bool = False, masks: Literal[True], **options: Any
) -> tuple[Any, Masks]: ...
def project(
    volume: Volume | ArrayLike,
    *,
    labels: Volume | ArrayLike | None = None,
    plan: Plan | PathLike | None = None,
    backend: BackendChoice = "auto",
    on_device: Any = False,
    masks: Any = False,
    **options: Any,
) -> Any:
    """A radiograph as float32 (rows, columns): by default the line integrals of a 1024 x 1024 AP view.

    `volume` is indexed (z, y, x); a bare array has voxels of 1 mm. A line integral has no unit: a CT voxel
    attenuates by water's coefficient times (1 + HU / 1000). Raw values give value times mm.

    Examination: `preset`, such as "chest-pa", sets many of the others.
    View: `angle`, `tilt` and `roll` in degrees; `mirrored`; `translation`, `isocentre`, `source_to_axis`,
        `source_to_detector`, `pixel_pitch`, `detector_offset` and `field_size` in mm, with points in LPS;
        `beam`; and `size` as (columns, rows). Or else one `geometry`. A `transform` moves the volume.
    Values: `values`, `threshold` (in the volume's units), `bone_gain`, `raw_scale` (per mm), `projection`
        and `quantity`.
    Beam: `energy` in keV, or `kvp` with `filtration` such as {"Al": 2.5, "Cu": 0.1} in mm, or a `spectrum`
        or its file; `detector` ("energy", "counting" or "csi"); `split_bone`. Without any, water attenuates
        by 0.02 per mm.
    Scatter, noise and blur: `scatter` and `grid_ratio`; `mas`, or `photons` for each pixel;
        `electronic_noise`; `seed`; `focal_spot` and `detector_blur` in mm.
    Processing: `processed` gives brightness from 0 to 1, with `detail`, `equalisation` and `marker`. A call
        processes only when it is given this, whatever the preset.
    Region: `crop_x`, `crop_y` and `crop_z` as shares of an axis, and `remove_couch`.
    Structures: `labels` with `structures` (numbers or names) and `isolate`; `materials` such as
        {"aorta": "iodine"}, and `iodine` in mg/ml. With `masks`, the result is the picture and its masks.
    Radiotherapy: `gantry_angle`, `couch_angle` and `collimator_angle` as in IEC 61217, and
        `patient_position`; or a `plan` or its file, with `plan_beam` and `control_point`.
    Tracing: `method`, such as "joseph" (Joseph 1982) or "siddon" (Siddon 1985), and `skip_empty`.

    `on_device` leaves the result on the GPU, where `cupy.asarray` or `torch.from_dlpack` takes it without a
    copy.
    """
    DrrParams.create(**options)  # before a large volume is uploaded
    backend = choose_backend(backend, on_device=on_device)
    with Projector(volume, labels=labels, plan=plan, backend=backend) as projector:
        return projector.project(on_device=on_device, masks=masks, **options)


def view(volume: Volume | ArrayLike, *, plan: Plan | PathLike | None = None, **options: Any) -> Geometry:
    """Where `project` puts the source and the detector with these options, in LPS millimetres."""
    aiming = Aiming(_as_volume(volume), _as_plan(plan))
    return aiming.gantry.place(one_pose(aiming, options).params)


def register(
    volume: Volume | ArrayLike,
    xrays: Any,
    geometries: Any = None,
    start: ArrayLike | None = None,
    *,
    labels: Volume | ArrayLike | None = None,
    backend: BackendChoice = "auto",
    **options: Any,
) -> Fit:
    """Find the rigid transform that moves a CT to where it was when some X-rays were taken.

    `xrays` is one picture or a list of views: arrays, files or what `load_xray` gives. `geometries` has a
    `Geometry` for each, unless their files do. `start` is a 4 x 4 guess, which may be some 60 mm off.
    `regions` has, for each view, None or an array that is true where the picture is to be compared.
    `labels` with `structures` aligns those alone; `threshold`, `crop_x` and the like also choose what counts.

    A fit that scores under `least_score`, or leaves the pose open, is not `good`. It keeps the start as its
    `transform`, and gives a warning.
    """
    with Projector(volume, labels=labels, backend=backend) as projector:
        return projector.register(xrays, geometries, start, **options)


def _with_masks(options: dict[str, Any]) -> dict[str, Any]:
    return {"isolate": False} | options


def _shape(runs: list[Run]) -> tuple[int, int, int]:
    _, views, first = runs[-1]
    return first + len(views), views.rows, views.columns


def _zeros(shape: tuple[int, ...], on_device: bool) -> Pixels:
    return DeviceArray(shape, np.float32).zero() if on_device else host_zeros(shape)


def _without_axis(pixels: Pixels, axis: int) -> Pixels:
    shape = (*pixels.shape[:axis], *pixels.shape[axis + 1 :])
    return pixels.reshape(shape) if isinstance(pixels, np.ndarray) else pixels.view(shape)


def _as_volume(volume: Volume | ArrayLike) -> Volume:
    return volume if isinstance(volume, Volume) else Volume(volume)


def _as_plan(plan: Plan | PathLike | None) -> Plan | None:
    return plan if plan is None or isinstance(plan, Plan) else load_plan(plan)
