"""The steps from sums to a picture, as each back end offers them."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from skiagraph.drr.physics.beam import Beam

Array = Any
"""The back end's. Unless more is said, it is float32 (views, rows, columns)."""

CELLS = 32
"""Along each side of the grid on which scatter is worked out."""
PROBES = 8
"""Along each side of a cell."""
MOST_VIEWS = 128
"""That go through the steps together."""
MEASURED = 64
TERMS = 45
WIDEST_BLUR = 127
"""In pixels from the middle."""


def halved(shape: tuple[int, ...]) -> tuple[int, ...]:
    return shape[0], (shape[1] + 1) // 2, (shape[2] + 1) // 2


@dataclass(frozen=True)
class Developed:
    """The field's pixels, ready to be put on the detector's."""

    pictures: Array
    inset: tuple[int, int]
    """Rows and columns around the field."""
    levels: Array | None = None
    """(views, 2): the mean and the spread that set the tone curve, if there is one."""
    markers: np.ndarray | None = None
    """For each view: 1 for L, 2 for R or 0, and negative at the picture's left."""


class Stages(Protocol):
    def array(self, name: str, shape: tuple[int, ...]) -> Array:
        """Uninitialised. It holds until the name is asked for again."""

    def zeros(self, name: str, shape: tuple[int, ...], dtype: type = np.float32) -> Array: ...

    def uploaded(self, name: str, host: np.ndarray) -> Array: ...

    def on_host(self, array: Array) -> np.ndarray: ...

    def absorb(
        self,
        beam: Beam,
        sums: Array,
        lengths: Array | None,
        signal: Array,
        quanta: Array,
        per_integral: float,
    ) -> None:
        """The share of the signal that gets through, or with `per_integral` its line integral times that.

        `quanta` gets the share's variance over its mean, if one photon is aimed at the pixel.
        """

    def scatter(
        self, amplitudes: np.ndarray, distances: np.ndarray, cell_mm: np.ndarray, sums: Array, signal: Array
    ) -> Array:
        """(views, CELLS, CELLS). `distances` are from the matter's middle to the detector."""

    def blur(self, source: Array, blurred: Array, weights: np.ndarray, down: bool) -> None:
        """`weights` run from the middle outwards. Edges go on."""

    def count(self, signal: Array, scattered: Array | None, quanta: Array, photons: float, seed: int) -> None:
        """Add scatter, and with `photons` quantum noise."""

    def read_out(self, signal: Array, noise: float, seed: int, least: float, per_integral: float) -> None:
        """Add electronic noise. With `per_integral`, turn shares, or at `least` that, into integrals."""

    def enhance(self, integrals: Array, gains: np.ndarray, boosts: np.ndarray) -> tuple[Array, Array]:
        """Raise each level of a Laplacian pyramid by `formulas.band`. Also gives `Developed.levels`.

        Each level is half the last, by weights of 1 3 3 1. The first that is at most `MEASURED` a side gives
        the mean and the spread, and the last one's contrast is from that mean.
        """

    def frame(self, developed: Developed, target: Any) -> None:
        """Fill whole pictures: an array on the CPU, and a `Target` on the GPU."""

    def match(
        self, pictures: Array, targets: Array, side: int, m_floor: float, f_floor: float, trust: float
    ) -> np.ndarray:
        """For each picture, `TERMS` sums over its patches of what `registration.formulas.patch` gives.

        They are its first three results, the gradient, and the lower half of the 6 x 6 curvature. `pictures`
        have their derivatives. They take turns among `targets`: (views, rows, columns) of a value, a
        weight, and a background that is added to the picture.
        """
