"""From a script's options to views. Any option may have a value for each pose."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from skiagraph.core.errors import ParameterError
from skiagraph.core.params import specs
from skiagraph.drr.aiming import Aiming
from skiagraph.drr.gantry import POSE
from skiagraph.drr.imaging.settings import needs_chain
from skiagraph.drr.params import DrrParams
from skiagraph.xray.geometry import Geometry
from skiagraph.xray.rays import Views
from skiagraph.xray.seeds import picture_seed

_OF_FILES = {"label_file": "labels", "label_options": "labels", "plan_file": "plan"}
_LISTS = {"structures": 1, "materials": 2, "transform": 2}  # how deep one value is, besides vectors


class Run(NamedTuple):
    """Poses that follow one another, and differ in their view alone."""

    params: DrrParams
    views: Views
    first: int


def one_pose(aiming: Aiming, options: dict[str, Any], first: int = 0) -> Run:
    params = aiming.aim(_params(aiming, options)).params
    return Run(params, aiming.gantry.view(params), first)


def runs_of(aiming: Aiming, options: dict[str, Any]) -> list[Run]:
    given = options.get("geometry")
    if given is not None and not (
        isinstance(given, Sequence) and all(isinstance(one, Geometry) for one in given)
    ):
        raise ParameterError("geometry must be a list of Geometry objects, one for each picture.")
    varying = {name: _listed(value) for name, value in options.items() if _varies(name, value)}
    if "size" in varying:
        raise ParameterError("size cannot differ between poses, since their pictures share an array.")
    if len(counts := {len(values) for values in varying.values()}) > 1:
        lengths = " and ".join(f"{len(values)} for {name}" for name, values in varying.items())
        raise ParameterError(f"The numbers of poses differ: {lengths}.")
    poses = {name: options[name] for name in POSE if name in options}
    others = {name: value for name, value in options.items() if name not in poses}
    if given is not None:
        if poses:
            raise ParameterError(f"A geometry fixes the whole view, so {min(poses)} cannot be given with it.")
        views = Views.of(given)
        if [*varying] == ["geometry"]:
            params = _params(aiming, options | {"geometry": given[0]})
            if not needs_chain(params, True):  # which depends on the distances and the pixels
                return [
                    Run(params, views.moved(np.array(params.transform)) if params.transform else views, 0)
                ]
    elif varying.keys() <= poses.keys():
        params = _params(aiming, others)
        if not (params.preset or params.in_room or aiming.plan):  # which are aimed anew for each pose
            return [Run(aiming.aim(params).params, aiming.gantry.views(params, poses), 0)]
    if 0 in counts:
        raise ParameterError(f"{min(varying)} is empty, so there are no poses.")
    runs: list[Run] = []
    for index in range(max(counts, default=1)):
        own = options | {name: values[index] for name, values in varying.items()}
        if own.get("seed") is not None and "seed" not in varying:
            own["seed"] = picture_seed(runs[0].params.seed or 0, index) if runs else own["seed"]
        runs.append(one_pose(aiming, own, index))
    return runs


def _varies(name: str, value: Any) -> bool:
    if name not in specs(DrrParams):
        return False
    if isinstance(value, list | tuple) and any(isinstance(one, dict) for one in value):
        return True
    return _depth(value) > _LISTS.get(name, specs(DrrParams)[name].kind == "vector")


def _depth(value: Any) -> int:
    if hasattr(value, "ndim"):
        return value.ndim
    if isinstance(value, str) or not isinstance(value, Sequence):
        return 0
    return 1 + _depth(next((one for one in value if one is not None), None))


def _listed(values: Any) -> Any:
    return values if isinstance(values, Sequence) else np.asarray(values)


def _params(aiming: Aiming, options: dict[str, Any]) -> DrrParams:
    plain = {name: one.tolist() if isinstance(one, np.generic) else one for name, one in options.items()}
    params = DrrParams.create(**{"processed": False, **plain} if "preset" in options else plain)
    for name in options:
        if specs(DrrParams)[name].view_only or name == "join_study":
            raise ParameterError(
                f"{name} only changes the display or a file, and is no option of a projection."
            )
        if name.endswith("xray_file"):
            raise ParameterError(f"There is no parameter {name!r}. `register` takes X-rays.")
        if name in _OF_FILES:
            raise ParameterError(
                f"There is no parameter {name!r}. Give what was loaded as {_OF_FILES[name]}."
            )
    if aiming.plan:
        params = params.model_copy(
            update={"plan_file": aiming.plan.name, "isolate": options.get("isolate", False)}
        )
    params.check_effect(options)
    return params
