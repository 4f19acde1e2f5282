"""Edits of a tone curve. Points lie on the 256 levels, so that a curve never has more than a file may."""

from skiagraph.flame.model import Curve

TOP = 255
STRAIGHT: Curve = ((0.0, 0.0), (1.0, 1.0))


def points_of(curve: Curve) -> Curve:
    """In order, and two at least."""
    points = tuple(sorted(dict(curve).items()))
    return points if len(points) > 1 else STRAIGHT


def _level(share: float) -> float:
    return round(min(max(share, 0), 1) * TOP) / TOP


def with_point(curve: Curve, x: float, y: float) -> tuple[Curve, int]:
    """And the point's index. It replaces any at the same level."""
    point = _level(x), _level(y)
    points = sorted([point, *(other for other in points_of(curve) if _level(other[0]) != point[0])])
    return tuple(points), points.index(point)


def moved(curve: Curve, index: int, x: float, y: float) -> Curve:
    """It stays between its neighbours."""
    points = list(points_of(curve))
    low = points[index - 1][0] + 1 / TOP if index else 0
    high = points[index + 1][0] - 1 / TOP if index + 1 < len(points) else 1
    points[index] = _level(min(max(x, low), high)) if low <= high else points[index][0], _level(y)
    return () if tuple(points) == STRAIGHT else tuple(points)


def without(curve: Curve, index: int) -> Curve:
    """Two points stay."""
    points = points_of(curve)
    rest = points[:index] + points[index + 1 :] if len(points) > 2 else points
    return () if rest == STRAIGHT else rest
