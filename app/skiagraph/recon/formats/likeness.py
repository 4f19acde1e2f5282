"""What a few of the pictures tell of a scan whose files do not say it."""

from functools import cache

import numpy as np

from skiagraph.device import blocks
from skiagraph.volume.blocks import Blocks

_SIDE = 128
"""Pictures are averaged down to at most this, so that movement stands out from noise."""
_WAVES = 16


def _finite(picture: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.nan_to_num(picture.astype(np.float32), nan=0, posinf=0, neginf=0).astype(float)


def look_logged(pictures: np.ndarray | Blocks) -> bool:
    """Line integrals rise from the edges to the object, and are either small or nothing at the edges."""
    some = np.array([_finite(pictures[len(pictures) * quarter // 4]) for quarter in range(4)])
    sides = [some[:, :, 0], some[:, :, -1]] + [some[:, 0], some[:, -1]] * (8 * some.shape[1] > some.shape[2])
    edge, high = np.median(np.hstack(sides)), np.quantile(some, 0.999)
    return bool(edge <= 0 or (some.mean() > edge and (high < 20 or edge < 0.01 * high)))


class Likeness:
    """Compares the views of a turn."""

    def __init__(
        self,
        pictures: np.ndarray | Blocks,
        logged: bool,
        flat: np.ndarray | float | None,
        dark: np.ndarray | None,
    ) -> None:
        self._count = len(pictures)
        offset = 0 if dark is None else _small(dark)
        white = _small(flat) - offset if isinstance(flat, np.ndarray) else 1

        @cache
        def view(index: int) -> np.ndarray:
            small = _small(pictures[index])
            if logged:
                return small
            share = (small - offset) / np.maximum(white, 1e-30)
            return -np.log(np.maximum(share, max(1e-3 * share.max(), 1e-30)))

        self._view = view

    def _apart(self, first: int, second: int, *, mirrors: bool = False) -> float:
        """With `mirrors`, a view is like its mirror image about any axis: spectra keep no phase."""
        pair = np.array([self._view(index % self._count) for index in (first, second)])
        if mirrors:
            profiles = pair.mean(axis=1), pair.mean(axis=2)
            pair = np.hstack([abs(np.fft.rfft(one, norm="forward"))[:, 1:_WAVES] for one in profiles])
        return float(((pair[0] - pair[1]) ** 2).sum())

    def _step(self, size: int = 1, *, mirrors: bool = False) -> float:
        """How far the views at the two ends move in so many steps."""
        return (self._apart(0, size, mirrors=mirrors) + self._apart(-1, -1 - size, mirrors=mirrors)) / 2

    def ends_repeat(self, *, mirrors: bool) -> bool | None:
        """Whether the last view is the first again, and not a step short of it. None if they do not tell."""
        gap, step = self._apart(0, -1, mirrors=mirrors), self._step(mirrors=mirrors)
        # The lesser, since a shadow slows down where it turns back.
        least = min(self._apart(0, 1, mirrors=mirrors), self._apart(-1, -2, mirrors=mirrors))
        if gap < 0.3 * least:
            return True
        moving = self._step(2, mirrors=mirrors) > 2 * step
        return False if moving and 0.6 * step < gap < 1.6 * step else None

    def parallel_arc(self) -> float | None:
        """Half a turn ends on the first view's mirror image, and a whole one on the view itself."""
        if self._count < 16:
            return None
        eighths = [self._count * eighth // 8 for eighth in range(4)]

        def across(share: int, *, mirrors: bool) -> float:
            return np.mean(
                [self._apart(at, at + self._count // share, mirrors=mirrors) for at in eighths]
            ).item()

        closed = self._apart(0, -1) <= 3 * self._step()
        if closed:
            mirrored = 10 * across(2, mirrors=True) < across(4, mirrors=True)
            return 360 if mirrored and across(2, mirrors=False) > 3 * self._step() else None
        gap = self._apart(0, -1, mirrors=True)
        return 180 if gap <= 3 * self._step(mirrors=True) and 10 * gap < across(2, mirrors=True) else None


def _small(picture: np.ndarray) -> np.ndarray:
    down, across = (blocks(side, _SIDE) for side in picture.shape)
    rows, columns = picture.shape[0] // down, picture.shape[1] // across
    return (
        _finite(picture[: rows * down, : columns * across]).reshape(rows, down, columns, across).mean((1, 3))
    )
