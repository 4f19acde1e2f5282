"""What is made of a mask or of labels besides a volume: their table, and their mesh."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.device import choose_backend
from skiagraph.filters.forms import LABELS, MASK, Form, as_type
from skiagraph.filters.objects import measuring, meshing
from skiagraph.filters.running.blockwise import Worker, tally_blockwise
from skiagraph.filters.running.choices import Choices
from skiagraph.filters.running.chunks import Chunks, is_chunked
from skiagraph.filters.running.dispatch import as_volume, fits, placed
from skiagraph.filters.running.pieces import Slabs
from skiagraph.filters.running.plans import Plan
from skiagraph.filters.running.result_types import working_type
from skiagraph.filters.running.sources import is_grainy, plan_for
from skiagraph.filters.steps import Step
from skiagraph.filters.steps.objects import ObjectStep
from skiagraph.volume.blocks import Blocks
from skiagraph.volume.model import Volume, resident

_STATISTICS = ("mean", "minimum", "maximum")


class _Use(ObjectStep):
    filter: str


def plan_for_objects(volume: Volume, steps: Sequence[Step], choices: Choices, use: str) -> Plan:
    """One that ends in a mask or labels. `use` names what needs them, in the refusal of one that does not."""
    plan = plan_for(
        volume, [*steps, _Use(filter=use)], "input" if choices.dtype == "input" else "auto", choices.kind
    )
    return plan.part(0, len(plan.steps) - 1)


def table(labels: Any, channels: Mapping[str, Any], choices: Choices) -> dict[str, np.ndarray]:
    """A channel's name ends those of its columns, unless it is empty."""
    objects, volumes = _objects(labels, "measure"), {name: as_volume(one) for name, one in channels.items()}
    affine = _common_affine([labels, *channels.values()], objects, volumes)
    forms: dict[Any, Form] = {None: Form("labels", objects.shape, LABELS, affine)}
    forms |= {
        name: Form("values", one.shape, working_type(one.dtype), affine) for name, one in volumes.items()
    }
    workers = {name: Worker(choices, form) for name, form in forms.items()}
    given, backend = [labels, *channels.values()], choose_backend(choices.backend)
    if chunked := next(([one] for one in given if is_chunked(one)), None):
        import dask.array as da

        arrays = [
            one if is_chunked(one) else da.from_array(volume.blocks, chunked[0].chunks, name=False)
            for one, volume in zip(given, [objects, *volumes.values()], strict=True)
        ]
        tally = tally_blockwise(Chunks.within(choices), workers, *arrays)
    elif fits([forms[None]], choices, backend):
        values = {name: placed(one, forms[name], backend) for name, one in volumes.items()}
        tally = measuring.tally(placed(objects, forms[None], backend), values, forms[None].spacing)
    else:
        arrays = [one.blocks for one in (objects, *volumes.values())]
        tally = tally_blockwise(Slabs(choices.budget(backend)), workers, *arrays)
    first = next(iter(channels), "")
    names = {name: f"{name}_{first}" for name in _STATISTICS if first}
    return {names.get(name, name): column for name, column in tally.table(affine).items()}


def _objects(data: Any, use: str) -> Volume:
    volume = as_volume(data)
    if volume.units == "HU":
        raise ParameterError(f"{use} takes a mask or labels, not Hounsfield units. threshold makes a mask.")
    in_doubt = volume.dtype.kind in "iu" and volume.dtype != LABELS and resident(volume) is None
    if in_doubt and not (volume.labels or volume.mask) and is_grainy(volume):
        raise ParameterError(
            f"{use} takes a mask or labels first, and these look like grey values. threshold makes a mask; "
            "if they are labels, give them as a Volume with labels=True."
        )
    return volume


def _common_affine(given: Sequence[Any], objects: Volume, volumes: Mapping[str, Volume]) -> np.ndarray:
    """That of whichever are Volumes."""
    for name, volume in volumes.items():
        if volume.shape != objects.shape:
            raise ParameterError(
                f"The labels have the shape {objects.shape}, and {name or 'the values'} {volume.shape}. "
                "Crop or resample both alike."
            )
    first, *others = [one for one in given if isinstance(one, Volume)] or [objects]
    corners = np.array(
        [[x, y, z, 1] for z in (0, first.shape[0]) for y in (0, first.shape[1]) for x in (0, first.shape[2])]
    )
    if any(np.abs(corners @ (one.affine - first.affine).T).max() > min(first.spacing) / 2 for one in others):
        raise ParameterError(
            "The labels and the values lie in different places. If their voxels match all the same, "
            "give one of them as its array, `.data`."
        )
    return first.affine


class _AsLabels:
    def __init__(self, voxels: Any) -> None:
        self._voxels, self.shape, self.dtype = voxels, voxels.shape, LABELS

    def __getitem__(self, box: Any) -> np.ndarray:
        return as_type(self._voxels[box], LABELS, "labels")


def surface(data: Any, choices: Choices, *, smooth: bool = True) -> meshing.Mesh:
    volume, backend = _objects(data, "mesh"), choose_backend(choices.backend)
    dtype = MASK if volume.dtype == MASK and not volume.labels and volume.mask else LABELS
    source: Any = resident(volume)
    if source is None or source.dtype != dtype or backend == "cpu":
        source = volume.blocks if volume.dtype == dtype else Blocks(_AsLabels(volume.blocks))
    return meshing.mesh(
        source, volume.affine, smooth=smooth, backend=backend, memory_bytes=choices.memory_bytes
    )
