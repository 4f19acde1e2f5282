"""From X-rays and a start to a fit, with the verdict on it."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from skiagraph.core.progress import share
from skiagraph.drr.params import DrrParams
from skiagraph.drr.registration.fit import Fit
from skiagraph.drr.registration.noise import score_without_noise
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
from skiagraph.drr.registration.xrays import Xray
from skiagraph.drr.renderer import DrrRenderer
from skiagraph.xray.geometry import Geometry

LEAST_SCORE = 0.66

_OF_THIS_BODY = 0.4  # the score of a CT whose parts have moved against one another
_LOOSEST_MM = 2
_NEAR = 0.3  # of the body's radius
_SEARCHES = 3  # at most
_UNMIRRORED, _BETTER = 0.9, 0.03  # scores: that a mirrored X-ray does not reach, and that chance does not add
# Noise would lower the score of finer pictures, and chance raise that of coarser ones.
_JUDGED = Round(128, 4, 1, 0)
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
    """Unless `wide`, only near the start."""
    fitted = partial(_fit, renderer, params, xrays, regions, start, least_score)
    fit, worst = fitted(geometries, wide, _SEARCHES)
    # A mirrored X-ray is much like one from behind, and a frontal one much like itself.
    turned_round = np.trace(fit.transform[:3, :3].T @ start[:3, :3]) < 1  # by over 90°
    if fit.good and wide and (turned_round or fit.score < _UNMIRRORED):
        views = range(len(xrays)) if turned_round else [worst]
        mirrored = [
            one.replace(u_increasing_column=[-x for x in one.u_increasing_column]) if view in views else one
            for view, one in enumerate(geometries)
        ]
        if fitted(mirrored, True, 1)[0].score > fit.score + _BETTER:
            names = " and ".join(xrays[view].name for view in views)
            message = (
                f"The CT was not aligned: it fits better with {names} mirrored from left to right. The "
                "picture may be as seen from the detector and its geometry from the source, or the reverse."
            )
            return replace(fit, transform=start, good=False, message=message)
    return fit


def _fit(
    renderer: DrrRenderer,
    params: DrrParams,
    xrays: Sequence[Xray],
    regions: Sequence[np.ndarray | None],
    start: np.ndarray,
    least_score: float,
    geometries: Sequence[Geometry],
    wide: bool,
    searches: int,
) -> tuple[Fit, int]:
    """With the view that matches worst.

    Structures are aligned after the whole CT, and then in front of the radiograph of the rest.
    """
    whole, rest, found = params.model_copy(update={"isolate": False}), None, None
    if renderer.isolates(params):
        body = body_of(renderer, whole)
        targets = targets_of(body, xrays, geometries, regions, start)
        with share(0, 0.5):
            found = search(renderer.stages, _in_view(body, targets, start), targets, start, wide, searches)
        rest = found.transform if scores(found.terms).min() > _OF_THIS_BODY else None
    body = body_of(renderer, params)
    targets = targets_of(body, xrays, geometries, regions, start if rest is None else rest)
    if rest is not None:
        own = Matcher(renderer.stages, body, targets, ROUNDS[-1]).radiographs(rest)
        entire = body_of(renderer, whole)
        drawn = Matcher(renderer.stages, entire, targets, ROUNDS[-1]).radiographs(rest)
        backgrounds = drawn - own * (entire.gain / body.gain)
        targets = [replace(one, background=behind) for one, behind in zip(targets, backgrounds, strict=True)]
        # Made again, since the renderer holds only the densities of the last body.
        body = replace(body_of(renderer, params), gain=entire.gain)
    history = found.history if found and rest is not None else []
    with share(0.5 if found else 0, 1):
        body = _in_view(body, targets, start)
        found = search(renderer.stages, body, targets, start if rest is None else rest, wide, searches)
    (each,) = _scores(renderer, body, targets, found.transform[None])
    score = float(each.min())
    only_noisy = score < least_score <= LEAST_SCORE and _is_only_noisy(renderer, body, targets, start, found)
    message = _doubt(found, body, score, 0 if only_noisy else least_score)
    pairs = [(one.values, drawn, one.size_mm) for one, drawn in zip(targets, found.radiographs, strict=True)]
    transform = start if message else found.transform
    fit = Fit(transform, score, not message, message, found.transform, history + found.history, pairs)
    return fit, int(each.argmin())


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
    return _scores(renderer, body, targets, np.array([transform, *others])).min(axis=1).tolist()


def _scores(renderer: DrrRenderer, body: Body, targets: list[Target], transforms: np.ndarray) -> np.ndarray:
    """(transforms, views)"""
    return abs(scores(Matcher(renderer.stages, body, targets, _JUDGED)(transforms)))


def _is_only_noisy(
    renderer: DrrRenderer, body: Body, targets: list[Target], start: np.ndarray, found: Found
) -> bool:
    """Whether noise explains a low score. That is believed only near the start, far from look-alikes."""
    points = np.column_stack([body.centre + body.radius / 2 * _CUBE, np.ones(len(_CUBE))])
    if np.linalg.norm(points @ (found.transform - start).T, axis=1).mean() > _NEAR * body.radius:
        return False
    matcher = Matcher(renderer.stages, body, targets, _JUDGED)
    pairs = zip(matcher.radiographs(found.transform), matcher.targets, strict=True)
    return min(score_without_noise(*pair, _JUDGED.patch) for pair in pairs) >= LEAST_SCORE


def _doubt(found: Found, body: Body, score: float, least_score: float) -> str:
    """Why the pose is not to be trusted, if it is not."""
    if not score >= least_score:
        return (
            f"The CT was not aligned: its best score is {np.floor(100 * score) / 100:.2f}, under "
            f"{least_score:g}. The X-rays may be of another body, their geometry wrong or mirrored, or the "
            "start too far off."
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
