"""The search: many starts on coarse pictures, and ever fewer on finer ones.

Each start climbs the local correlation by Levenberg and Marquardt's method. All take their steps together.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from skiagraph.core.progress import report
from skiagraph.drr.densities import Bins, Densities
from skiagraph.drr.imaging.stages import Array, Stages
from skiagraph.drr.registration.targets import LARGEST, Target, at_size
from skiagraph.xray.rays import Rays, grid_to_world, ray_motions
from skiagraph.xray.rigid import transforms_of


@dataclass(frozen=True)
class Round:
    side: int
    """Of the pictures, in pixels."""
    patch: int
    starts: int
    steps: int
    trust: float = 0.0
    """With none, a picture may be either way up in brightness."""


ROUNDS = (
    Round(32, 16, 256, 6),
    Round(32, 8, 64, 5),
    Round(64, 4, 8, 5),
    Round(128, 4, 2, 4, 0.5),
    Round(LARGEST, 4, 1, 3, 0.9),
    Round(LARGEST, 4, 1, 16, 0.98),
)
REACH = 0.45
"""Of the starts' shifts, as a share of the body's radius."""

_SURE = 0.8  # as a score
_AT_REST, _BACK = 1, 3  # pixels: moved in the last round's second half, and from the start
_TURN = 50  # degrees, of the starts
FLOORS = 0.003**2, 0.002**2  # variances of a flat patch in the radiograph and the X-ray, which span about 1
_BOLD = 1.5  # Gauss and Newton's curvature is too high wherever the pictures differ


@dataclass(frozen=True)
class Body:
    """What is aligned."""

    centre: np.ndarray
    radius: float
    corners: np.ndarray
    spacing: np.ndarray
    """Along x, y and z."""
    densities: Callable[[Bins], Densities]
    gain: float
    """Makes a thick path through it about 1."""


class Matcher:
    """Compares the body with the targets at one size."""

    def __init__(self, stages: Stages, body: Body, targets: list[Target], round_: Round) -> None:
        self._stages, self._body, self._round = stages, body, round_
        views, self.targets = at_size(targets, round_.side)
        self._targets = stages.uploaded("targets", self.targets)
        self.pixel_mm = float((views.pitch.mean(axis=1) / views.magnifications(body.centre)).min())
        bins = 2 ** np.floor(np.log2(np.maximum(self.pixel_mm / body.spacing, 1)) + 0.25)
        self._densities = densities = body.densities(tuple(bins.astype(int).tolist()))
        self._rays = Rays.of(views, densities.affine, densities.shape)
        self._to_world = grid_to_world(densities.affine)
        self._motions = ray_motions(densities.affine, body.centre)

    def pictures(self, transforms: np.ndarray) -> Array:
        rays = self._rays.moved(np.linalg.solve(transforms @ self._to_world, self._to_world))
        pictures = self._stages.array("derivatives", (7, len(rays), rays.rows, rays.columns))
        self._densities.differentiate(pictures, rays, self._motions, self._body.gain)
        return pictures

    def radiographs(self, transform: np.ndarray) -> np.ndarray:
        return self._stages.on_host(self.pictures(transform[None])[:1])[0] + self.targets[..., 2]

    def __call__(self, transforms: np.ndarray) -> np.ndarray:
        """(transforms, views, terms), as `Stages.match` gives them."""
        terms = self._stages.match(
            self.pictures(transforms), self._targets, self._round.patch, *FLOORS, self._round.trust
        )
        return terms.reshape(len(transforms), -1, terms.shape[1]).astype(float)


def _either_way(terms: np.ndarray, trust: float) -> np.ndarray:
    """Summed over the views. Without trust, a view that matches better inverted counts as that."""
    if not trust:
        signs = np.where(terms[..., :1] < 0, -1, 1)
        terms = np.concatenate(
            [signs * terms[..., :2], terms[..., 2:3], signs * terms[..., 3:9], terms[..., 9:]], axis=-1
        )
    return terms.sum(axis=1)


def curvatures(terms: np.ndarray) -> np.ndarray:
    lower = terms[..., 9:].reshape(*terms.shape[:-1], 6, 6)
    return lower + np.tril(lower, -1).swapaxes(-1, -2)


def scores(terms: np.ndarray) -> np.ndarray:
    return terms[..., 1] / np.maximum(terms[..., 2], 1)


@dataclass(frozen=True)
class Found:
    transform: np.ndarray
    terms: np.ndarray
    """For each view, in the last round."""
    history: list[tuple[np.ndarray, float]]
    """The leading transform and its score, after each step."""
    radiographs: np.ndarray
    settled: bool
    """It has come to rest with a high score, or a search around it has led back to it."""


def search(
    stages: Stages, body: Body, targets: list[Target], start: np.ndarray, wide: bool, most: int
) -> Found:
    """At `most` so many times. Unless `wide`, there is at first no other start.

    From the edge of the starts' reach, a body may end some degrees from the right pose, or back to front, and
    still score well. So the search is made again around a pose that has not settled, and from its twin.
    """
    around = transforms_of(
        _offsets(ROUNDS[0].starts) * np.repeat([_TURN, REACH * body.radius], 3), body.centre
    )
    rounds = ROUNDS if wide else [replace(one, starts=1) for one in ROUNDS[1:]]
    found = _through(rounds, stages, body, targets, start @ around, confirming=not wide)
    for _ in range(most - 1):
        if found.settled:
            break
        starts = found.transform @ around
        starts[-1] = _twin(found.transform, body, targets[0])
        again = _through(ROUNDS, stages, body, targets, starts, confirming=True)
        found = replace(again, history=found.history + again.history)
    return found


def _twin(transform: np.ndarray, body: Body, target: Target) -> np.ndarray:
    """Mirrored from left to right, and then along the beam. A symmetric body casts nearly the same shadow."""
    *_, detector, source = target.vectors
    beam = (detector - source) @ transform[:3, :3]
    twin = np.eye(4)
    twin[:3, :3] = (np.eye(3) - 2 * np.outer(beam, beam) / (beam @ beam)) * (-1, 1, 1)
    twin[:3, 3] = body.centre - twin[:3, :3] @ body.centre
    return transform @ twin


def _through(
    rounds: Sequence[Round],
    stages: Stages,
    body: Body,
    targets: list[Target],
    transforms: np.ndarray,
    confirming: bool,
) -> Found:
    start = transforms[0].copy()
    history: list[tuple[np.ndarray, float]] = []
    for number, round_ in enumerate(rounds):
        report(number / len(rounds))
        matcher = Matcher(stages, body, targets, round_)
        transforms = _distinct(transforms, body, round_.starts, matcher.pixel_mm if number else 0)
        before = len(history)
        transforms, terms = _climb(matcher, body, round_, transforms, history, start)
        if any(one.trust for one in rounds[number + 1 : number + 2]):
            each = zip(
                targets, matcher.radiographs(transforms[0]), matcher.targets, terms[0, :, 0] < 0, strict=True
            )
            targets = [target.like(drawn, own, inverted) for target, drawn, own, inverted in each]
    late = [one for one, _ in history[before + round_.steps // 2 :]]
    places = _places(np.array([transforms[0], start, *late]), body)
    _, from_start, *crept = np.linalg.norm(places, axis=1) / matcher.pixel_mm
    sure = max(crept, default=0) < _AT_REST and scores(terms[0]).min() > _SURE
    settled = sure or (confirming and from_start < _BACK)
    return Found(transforms[0], terms[0], history, matcher.radiographs(transforms[0]), bool(settled))


@cache
def _offsets(count: int) -> np.ndarray:
    """Poses whose turn and whose shift each fill a ball of radius 1. The first is 0."""
    random = np.random.default_rng(0)
    directions = random.normal(size=(count, 2, 3))
    offsets = (
        directions
        / np.linalg.norm(directions, axis=2, keepdims=True)
        * random.random((count, 2, 1)) ** (1 / 3)
    )
    offsets[0] = 0
    return offsets.reshape(count, 6)


def _places(transforms: np.ndarray, body: Body) -> np.ndarray:
    """Vectors as far apart as the poses' points are, in RMS mm. The first is 0."""
    points = np.column_stack([body.centre + body.radius / 2 * np.vstack([np.eye(3), -np.eye(3)]), np.ones(6)])
    places = (transforms @ points.T).reshape(len(transforms), -1)
    return (places - places[0]) / np.sqrt(len(points))


def _distinct(transforms: np.ndarray, body: Body, most: int, apart_mm: float) -> np.ndarray:
    """The first so many that are not where an earlier one is."""
    if not apart_mm or len(transforms) == 1:
        return transforms[:most]
    places = _places(transforms, body)
    squares = (places * places).sum(axis=1)
    near = squares[:, None] + squares - 2 * places @ places.T < apart_mm**2
    return transforms[~np.tril(near, -1).any(axis=1)][:most]


def _climb(
    matcher: Matcher,
    body: Body,
    round_: Round,
    transforms: np.ndarray,
    history: list[tuple[np.ndarray, float]],
    start: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Where each has got to, with its terms; the best first."""
    mm = np.repeat([np.radians(body.radius / 2), 1], 3)  # that each number of a pose moves the body by
    terms, damping = matcher(transforms), np.full(len(transforms), 1e-3)
    sums = _either_way(terms, round_.trust)
    for _ in range(round_.steps):
        report()
        curvature = curvatures(sums) / np.outer(mm, mm)
        added = damping * np.trace(curvature, axis1=1, axis2=2) / 6 + 1e-12
        steps = (
            _BOLD
            * np.linalg.solve(curvature + added[:, None, None] * np.eye(6), sums[:, 3:9, None] / mm[:, None])[
                ..., 0
            ]
        )
        lengths = np.linalg.norm(steps, axis=1, keepdims=True)
        if lengths.max() < 0.02 * matcher.pixel_mm:
            break
        trials = transforms @ transforms_of(
            steps / mm * np.minimum(0.3 * body.radius / (lengths + 1e-30), 1), body.centre
        )
        tried = matcher(trials)
        new = _either_way(tried, round_.trust)
        strayed = np.linalg.norm((trials - start) @ [*body.centre, 1], axis=1) > body.radius
        better = (new[:, 0] > sums[:, 0]) & ~strayed  # or it would creep to the source, to cover more patches
        transforms[better], terms[better], sums[better] = trials[better], tried[better], new[better]
        damping = np.where(better, damping / 4, np.maximum(damping * 10, 0.02))
        best = sums[:, 0].argmax()
        history.append((transforms[best].copy(), float(scores(sums[best]))))
    order = np.argsort(-sums[:, 0])
    return transforms[order], terms[order]
