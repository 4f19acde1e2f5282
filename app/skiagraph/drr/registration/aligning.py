"""From X-rays and a start to a fit, with the verdict on it."""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skiagraph.core.errors import ParameterError, note
from skiagraph.core.progress import share
from skiagraph.device.exchange import borrow, is_on_gpu
from skiagraph.drr.params import DrrParams
from skiagraph.drr.registration.fit import Fit
from skiagraph.drr.registration.search import (
    REACH,
    ROUNDS,
    Body,
    Found,
    Matcher,
    Round,
    curvatures,
    scores,
    search,
)
from skiagraph.drr.registration.targets import Target
from skiagraph.drr.registration.xrays import Xray, load_xray
from skiagraph.drr.renderer import DrrRenderer
from skiagraph.xray.geometry import Geometry
from skiagraph.xray.rigid import checked

LEAST_SCORE = 0.66

_OF_THIS_BODY = 0.4  # the score of a CT whose parts have moved against one another
_LOOSEST_MM = 2
_JUDGED = Round(
    128, 4, 1, 0
)  # noise would lower the score of finer pictures, and chance raise that of coarser
_CUBE = np.array([*itertools.product((-1, 1), repeat=3)])


def body_of(renderer: DrrRenderer, params: DrrParams) -> Body:
    corners, white = renderer.extent(params)
    centre, spacing = corners.mean(axis=0), np.array(renderer.volume.spacing[::-1])
    radius = float(np.linalg.norm(corners - centre, axis=1).max())
    return Body(centre, radius, corners, spacing, renderer.densities, 1 / white)


def targets_of(
    body: Body,
    xrays: Sequence[Xray],
    geometries: Sequence[Geometry],
    regions: Sequence[np.ndarray | None],
    start: np.ndarray,
) -> list[Target]:
    around = (body.corners[:, None] + 1.5 * REACH * body.radius * _CUBE).reshape(-1, 3) @ start[
        :3, :3
    ].T + start[:3, 3]
    return [
        Target.of(xray.name, xray.pixels, geometry, region, around)
        for xray, geometry, region in zip(xrays, geometries, regions, strict=True)
    ]


def _in_view(body: Body, targets: list[Target], start: np.ndarray) -> Body:
    """The part of a large body that small pictures show: it is turned about that, and moved less far."""
    centre, places, radii = start[:3, :3] @ body.centre + start[:3, 3], [], []
    for target in targets:
        *_, detector, source = target.vectors
        along = (centre - source) @ (detector - source) / ((detector - source) ** 2).sum()
        places.append(source + along * (detector - source))
        radii.append(np.hypot(*target.size_mm) / 2 * (1 if target.parallel else abs(along)))
    if 1.5 * max(radii) > body.radius:
        return body
    return replace(
        body, centre=(np.mean(places, axis=0) - start[:3, 3]) @ start[:3, :3], radius=1.5 * max(radii)
    )


def align(
    renderer: DrrRenderer,
    params: DrrParams,
    xrays: Sequence[Xray],
    geometries: Sequence[Geometry],
    regions: Sequence[np.ndarray | None],
    start: np.ndarray,
    wide: bool = True,
    least_score: float = LEAST_SCORE,
) -> Fit:
    """Unless `wide`, only near the start.

    Structures are aligned after the whole CT, and then in front of the radiograph of the rest.
    """
    whole, rest, found = params.model_copy(update={"isolate": False}), None, None
    if renderer.isolates(params):
        body = body_of(renderer, whole)
        targets = targets_of(body, xrays, geometries, regions, start)
        with share(0, 0.5):
            found = search(renderer.stages, _in_view(body, targets, start), targets, start, wide)
        rest = found.transform if scores(found.terms).min() > _OF_THIS_BODY else None
    body = body_of(renderer, params)
    targets = targets_of(body, xrays, geometries, regions, start if rest is None else rest)
    if rest is not None:
        own = Matcher(renderer.stages, body, targets, ROUNDS[-1]).radiographs(rest)
        entire = body_of(renderer, whole)
        drawn = Matcher(renderer.stages, entire, targets, ROUNDS[-1]).radiographs(rest)
        backgrounds = drawn - own * (entire.gain / body.gain)
        targets = [replace(one, background=behind) for one, behind in zip(targets, backgrounds, strict=True)]
        body = replace(body_of(renderer, params), gain=entire.gain)
    history = found.history if found and rest is not None else []
    with share(0.5 if found else 0, 1):
        body = _in_view(body, targets, start)
        found = search(renderer.stages, body, targets, start if rest is None else rest, wide)
    (score,) = _scores(renderer, body, targets, found.transform[None])
    message = _doubt(found, body, score, least_score)
    pairs = [(one.values, drawn, one.size_mm) for one, drawn in zip(targets, found.radiographs, strict=True)]
    transform = start if message else found.transform
    return Fit(transform, score, not message, message, found.transform, history + found.history, pairs)


def scores_at(
    renderer: DrrRenderer,
    params: DrrParams,
    xrays: Sequence[Xray],
    geometries: Sequence[Geometry],
    regions: Sequence[np.ndarray | None],
    transform: np.ndarray,
    *others: np.ndarray,
) -> list[float]:
    body = body_of(renderer, params)
    targets = targets_of(body, xrays, geometries, regions, transform)
    return _scores(renderer, body, targets, np.array([transform, *others]))


def _scores(renderer: DrrRenderer, body: Body, targets: list[Target], transforms: np.ndarray) -> list[float]:
    return abs(scores(Matcher(renderer.stages, body, targets, _JUDGED)(transforms))).min(axis=1).tolist()


def _doubt(found: Found, body: Body, score: float, least_score: float) -> str:
    """Why the pose is not to be trusted, if it is not."""
    if not score >= least_score:
        return (
            f"The CT was not aligned: its best score is {score:.2f}, under {least_score:g}. The X-rays may "
            "be of another body, their geometry wrong, or the start too far off."
        )
    # The curvature's inverse is the pose's covariance, up to a factor that is about 1.
    mm = np.repeat([np.radians(min(body.radius / 2, 50)), 1], 3)
    curvature = curvatures(found.terms.sum(axis=0)) / np.outer(mm, mm)
    if not np.linalg.eigvalsh(curvature)[0] > _LOOSEST_MM**-2:
        return (
            "The CT was not aligned: it fits as well in other poses, as at any depth in one parallel view. "
            "Add an X-ray from another side."
        )
    if not found.settled:
        return "The CT was not aligned: the search did not come to rest. Start it from nearer."
    return ""


def follow(
    renderer: DrrRenderer,
    params: DrrParams,
    frames: Iterable[Any],
    geometries: Any,
    regions: Any,
    start: ArrayLike | None,
    least_score: float,
) -> Iterator[Fit]:
    """As scripts give them. After a good fit, the next is first looked for near it."""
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
