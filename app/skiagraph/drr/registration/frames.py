"""X-rays as scripts give them, aligned frame after frame."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skiagraph.core.errors import ParameterError, note
from skiagraph.device.exchange import borrow, is_on_gpu
from skiagraph.drr.params import DrrParams
from skiagraph.drr.registration.aligning import align
from skiagraph.drr.registration.fit import Fit
from skiagraph.drr.registration.xrays import Xray, load_xray
from skiagraph.drr.renderer import DrrRenderer
from skiagraph.xray.geometry import Geometry
from skiagraph.xray.rigid import checked


def follow(
    renderer: DrrRenderer,
    params: DrrParams,
    frames: Iterable[Any],
    geometries: Any,
    regions: Any,
    start: ArrayLike | None,
    least_score: float,
) -> Iterator[Fit]:
    """After a good fit, the next is first looked for near it."""
    transform = np.eye(4) if start is None else checked(start, "start")
    if transform.ndim > 2:
        raise ParameterError("start must be one 4 x 4 matrix.")
    tracking = False
    for frame in frames:
        xrays = [_as_xray(one, number) for number, one in enumerate(_listed(frame), 1)]
        placed, masks = (
            _for_each(given, len(xrays), name)
            for given, name in ((geometries, "geometries"), (regions, "regions"))
        )
        if not all(isinstance(one, Geometry | None) for one in placed):
            raise ParameterError("geometries must be Geometry objects, one for each X-ray.")
        placed = [
            one or xray.geometry(renderer.gantry.centre) for one, xray in zip(placed, xrays, strict=True)
        ]
        job = (
            renderer,
            params,
            xrays,
            placed,
            [one if one is None else np.asarray(one, bool) for one in masks],
            transform,
        )
        fit = align(*job, not tracking, least_score)
        if tracking and not fit.good:
            fit = align(*job, True, least_score)
        transform, tracking = fit.transform, fit.good
        yield fit


def _listed(given: Any) -> list[Any]:
    several = getattr(given, "ndim", 0) == 3 or (
        isinstance(given, list | tuple) and not (given and isinstance(given[0], list | tuple))
    )
    return [*given] if several else [given]


def _for_each(given: Any, count: int, name: str) -> list[Any]:
    listed = [None] * count if given is None else _listed(given)
    if len(listed) != count or not count:
        raise ParameterError(f"Give as many {name} as X-rays: {count}, and not {len(listed)}.")
    return listed


def _as_xray(given: Any, number: int) -> Xray:
    if isinstance(given, Xray | str | os.PathLike):
        xray = given if isinstance(given, Xray) else load_xray(given)
        if len(xray.frames) > 1:
            note(f"{xray.name} has {len(xray.frames)} frames, of which the first is aligned.")
        return xray
    pixels = borrow(given).download() if is_on_gpu(given) else np.asarray(given)
    if pixels.ndim != 2 or pixels.dtype.kind not in "biuf":
        raise ParameterError(
            f"An X-ray is an array of rows and columns, not {pixels.dtype} of shape {pixels.shape}."
        )
    return Xray(pixels[None], f"X-ray {number}")
