"""Filtered volumes, their slices and 3D views, and the tables and meshes of their objects."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from skiagraph.core.errors import ParameterError, collecting_notes, note
from skiagraph.core.params import Custom, Group, ViewOnly
from skiagraph.device import DeviceArray, free_memory
from skiagraph.files.sheets import write_numbers
from skiagraph.filters.params import Comparison, FilterParams
from skiagraph.filters.running import findings
from skiagraph.filters.running.choices import Choices
from skiagraph.filters.running.dispatch import filtered, plan_to_run, run, run_on
from skiagraph.filters.running.plans import Plan
from skiagraph.filters.running.ranks import needs_ranks
from skiagraph.filters.running.result_types import note_overlaps, working_type
from skiagraph.filters.running.sources import form_of
from skiagraph.filters.steps.objects import Threshold
from skiagraph.jobs.exporter import Exporter, Rendered, View
from skiagraph.volume.model import Volume, with_voxels
from skiagraph.volume.writing import VOLUMES, compression, save_volume

_MOST_VOXELS_KEPT = 2**28
_ROOM_FOR_STEPS = 8  # float volumes: the input, the result and the steps' scratch

TABLES = {".csv": "Table of the objects"}
MESHES = {".stl": "STL mesh", ".ply": "PLY mesh", ".glb": "glTF mesh", ".gltf": "glTF mesh, as text"}

_Index = Annotated[Annotated[int, Field(ge=0)] | None, ViewOnly()]


class FilterSettings(FilterParams):
    compare: Annotated[Comparison, ViewOnly()] = "after"
    """A wipe has the original on its left. The difference is filtered less original."""
    z: _Index = None  # type: ignore[assignment]
    """The slice's index along z. Default: the middle."""
    y: _Index = None  # type: ignore[assignment]
    """The slice's index along y. Default: the middle."""
    x: _Index = None  # type: ignore[assignment]
    """The slice's index along x. Default: the middle."""
    memory_bytes: Annotated[Annotated[int, Field(gt=0)] | None, Custom()] = None
    compress: bool = False
    """Compress a NRRD, MetaImage or OME-TIFF file. A .nii.gz and a Zarr store always are."""
    ome_version: Literal["0.4", "0.5"] = "0.5"
    """Of an OME-Zarr store. Older programs read only 0.4."""
    measure_channels: Annotated[tuple[str, ...], Custom()] = ()
    smooth_mesh: Annotated[bool, Group("Objects")] = True
    """Fit the mesh to the voxels around it. Without this it shows their steps."""


class FilterExporter(Exporter[Volume, FilterParams]):
    key, settings, formats = "filters", FilterSettings, VOLUMES | TABLES | MESHES
    _uploaded: DeviceArray | None = None
    _last: tuple[object, Volume, list[str]] | None = None

    def picture(self, params: FilterParams, view: View) -> np.ndarray:
        middle = {}
        for axis, length in zip("zyx", self.data.shape, strict=True):
            if (index := getattr(params, axis)) is None:
                middle[axis] = length // 2
            elif index >= length:
                note(f"There is no slice {index} along {axis}, so the last is taken: {length - 1}.")
        return super().picture(params.replace(**middle), view)

    def _result(self, params: FilterParams, output: Path) -> Rendered:
        settings = FilterSettings.create(**dict(params))
        choices = Choices.create(**params.options, backend=self.backend, memory_bytes=settings.memory_bytes)
        if output.suffix.lower() in TABLES:
            return self._table(settings, choices, output)
        if output.suffix.lower() in MESHES:
            return self._mesh(settings, choices, output)
        compression(output, settings.compress)  # before the work
        steps = params.active_steps
        if needs_ranks(self.data, steps, choices.dtype, choices.kind):
            result = run(self.data, steps, **dict(choices))
        else:
            result = self._after(plan_to_run(self.data, steps, choices), choices, output.parent)
        on_host = with_voxels(result, result.data, same_labels=True)
        return Rendered(
            partial(
                save_volume, on_host, output, compress=settings.compress, ome_version=settings.ome_version
            ),
            on_host.data.nbytes,
        )

    def _table(self, settings: FilterSettings, choices: Choices, output: Path) -> Rendered:
        plan = findings.plan_for_objects(self.data, settings.steps, choices, "--measure")
        thresholded = any(isinstance(step, Threshold) for step in settings.active_steps)
        channels = {"": self._kept(choices)} if thresholded else {}  # or else its values are the objects
        channels |= _channels(self.data, settings.measure_channels)
        if plan.result.kind == "mask":
            note("A mask is measured as one object. The step label, or split, tells its objects apart.")
        objects = self._after(plan, choices, output.parent)
        for name, volume in channels.items():
            regridding = plan.regridding(form_of(volume, "values"))
            if regridding.steps:
                voxels = run_on(volume, regridding, choices, keep=True, folder=output.parent)
                channels[name] = filtered(volume, regridding, voxels)
        columns = findings.table(objects, channels, choices)
        if not len(columns["label"]):  # in a batch's table, nothing else shows that it was measured
            note(f"{self.data.name or 'The volume'} has no objects, so it has no rows in the table.")
        size = sum(column.nbytes for column in columns.values())
        return Rendered(partial(write_numbers, output, columns), size, {"objects": len(columns["label"])})

    def _mesh(self, settings: FilterSettings, choices: Choices, output: Path) -> Rendered:
        plan = findings.plan_for_objects(self.data, settings.steps, choices, "--mesh")
        objects = self._after(plan, choices, output.parent)
        mesh = findings.surface(objects, choices, smooth=settings.smooth_mesh)
        if not len(mesh.faces):
            note(f"There are no objects, so {output.name} has no triangles.")
        names = {segment.label: segment.name for segment in objects.segments}
        size = mesh.vertices.nbytes + mesh.faces.nbytes
        return Rendered(partial(mesh.save, output, names), size, {"triangles": len(mesh.faces)})

    def _after(self, plan: Plan, choices: Choices, folder: Path) -> Volume:
        """The last result is kept, since a volume, its table and its mesh are asked for in turn."""
        note_overlaps(self.data)
        if not plan.steps:
            return filtered(self.data, plan, self.data.blocks)
        key = plan.steps, plan.source.kind, choices.mode, choices.method
        if self._last is None or self._last[0] != key:
            self._last = None
            with collecting_notes() as notes:
                voxels = run_on(self._kept(choices), plan, choices, keep=True, folder=folder)
            self._last = key, filtered(self.data, plan, voxels), notes
        for text in self._last[2]:
            note(text)
        return self._last[1]

    def _kept(self, choices: Choices) -> Volume:
        """The volume, on the GPU if there is room to work on all of it at once."""
        volume = self.data
        if choices.memory_bytes or math.prod(volume.shape) > _MOST_VOXELS_KEPT:
            return volume
        if (
            self._uploaded is None
            and self.backend == "cuda"
            and volume.dtype == working_type(volume.dtype, quiet=True)
            and _ROOM_FOR_STEPS * 4 * math.prod(volume.shape) < free_memory()
        ):
            self._uploaded = DeviceArray.of(volume.data)
        return volume if self._uploaded is None else with_voxels(volume, self._uploaded)

    def close(self) -> None:
        if self._uploaded is not None:
            self._uploaded.free()
        self._uploaded = self._last = None
        super().close()


def _channels(volume: Volume, asked: Sequence[str]) -> dict[str, Volume]:
    """By the names that their columns get."""
    given = [name or f"c{index}" for index, name in enumerate(volume.channels)]
    names = [name if given.count(name) == 1 else f"{name}_{index}" for index, name in enumerate(given)]
    known = {str(n): n for n in range(len(names))} | {name.casefold(): n for n, name in enumerate(names)}
    if asked == ("all",):
        asked = names
    if unknown := [name for name in asked if name.casefold() not in known]:
        raise ParameterError(f"{volume.name} has no channel {unknown[0]!r}. It has {', '.join(names)}.")
    return {names[index]: volume.select(index) for index in (known[name.casefold()] for name in asked)}


EXPORTER = FilterExporter
