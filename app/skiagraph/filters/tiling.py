"""How the streaming kernels divide a volume among blocks and threads."""

from dataclasses import dataclass, replace
from functools import lru_cache

from skiagraph.device import blocks

MAX_RADIUS = 12
"""The fused kernel's reach. Beyond it, the partial sums along z no longer fit in registers."""


@dataclass(frozen=True)
class Tiling:
    """A block's tile, and a thread's patch of it. The names are those of kernels/fused.cu."""

    width: int
    height: int
    columns: int
    lines: int
    run: int
    stages: int
    blocks: int
    """How many should fit on a multiprocessor, which caps their registers."""

    @property
    def threads(self) -> int:
        return self.width // self.columns * (self.height // self.lines)

    @property
    def defines(self) -> dict[str, int]:
        return {name.upper(): value for name, value in vars(self).items()} | {"THREADS": self.threads}

    def ring_bytes(self, itemsize: int, ry: int, rx: int) -> int:
        """At least the size of `Planes::Shared`."""
        rows, chunks = self.height + 2 * ry, self.width * itemsize // 16 + 2 * blocks(rx * itemsize, 16)
        return self.stages * rows * (chunks | 1) * 16 + 4 * rows + 8 * (self.width + 2 * rx) + 16

    def fused_bytes(self, itemsize: int, ry: int, rx: int) -> int:
        return self.ring_bytes(itemsize, ry, rx) + 2 * (self.height + 2 * ry) * (self.width + 4) * 4


STENCIL = Tiling(128, 16, 4, 2, 4, 4, 2)

# By the largest radius that each serves.
_FLOATS = {
    1: Tiling(128, 16, 4, 2, 4, 4, 2),
    4: Tiling(64, 32, 2, 4, 8, 3, 2),
    8: Tiling(64, 32, 1, 4, 8, 3, 1),
    MAX_RADIUS: Tiling(32, 32, 1, 4, 8, 3, 1),
}
_INTEGERS = _FLOATS | {1: Tiling(128, 32, 4, 4, 16, 3, 2)}


@lru_cache(maxsize=256)
def fused_tiling(radii: tuple[int, ...], itemsize: int, aligned: bool, shared_limit: int) -> Tiling:
    table = _FLOATS if itemsize == 4 else _INTEGERS
    tiling = next(tiling for reach, tiling in table.items() if max(radii) <= reach)
    while tiling.fused_bytes(itemsize, *radii[1:]) > shared_limit:
        tiling = replace(tiling, height=tiling.height // 2)
    return tiling


@lru_cache(maxsize=256)
def stream_depth(planes: int, tiles: int, resident: int, lead_in: int) -> int:
    """How many planes a block takes: short runs fill the card evenly, but each begins with `lead_in` spare."""

    def duration(depth: int) -> int:
        return blocks(tiles * blocks(planes, depth), resident) * (depth + lead_in)

    return min((blocks(planes, runs) for runs in range(1, min(planes, resident) + 1)), key=duration)
