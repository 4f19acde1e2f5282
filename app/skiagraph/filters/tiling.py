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
    depth: int = 1 << 30
    """The most planes for a block. Over a long run neighbours drift apart, and halos miss the cache."""
    unroll: int = 2

    @property
    def threads(self) -> int:
        return self.width // self.columns * (self.height // self.lines)

    @property
    def defines(self) -> dict[str, int]:
        names = ("width", "height", "columns", "lines", "run", "stages", "blocks", "threads", "unroll")
        return {name.upper(): getattr(self, name) for name in names}

    def ring_bytes(self, itemsize: int, ry: int, rx: int) -> int:
        """The size of `Planes::Shared`."""
        rows, chunks = self.height + 2 * ry, self.width * itemsize // 16 + 2 * blocks(rx * itemsize, 16)
        return self.stages * rows * (chunks | 1) * 16

    def fused_bytes(self, itemsize: int, ry: int, rx: int) -> int:
        return self.ring_bytes(itemsize, ry, rx) + 2 * (self.height + 2 * ry) * (self.width + 4) * 4


STENCIL = Tiling(128, 16, 4, 2, 4, 3, 2, depth=32)

# By the largest radius that each serves. They were the fastest of some dozens on an H100.
_FLOATS = {
    1: Tiling(128, 16, 4, 2, 8, 3, 3, depth=16),
    2: Tiling(128, 16, 4, 2, 8, 3, 2, depth=48),
    4: Tiling(128, 32, 2, 4, 8, 3, 1, depth=128),
    8: Tiling(64, 32, 1, 4, 8, 3, 1),
    10: Tiling(64, 24, 1, 4, 8, 3, 1),
    MAX_RADIUS: Tiling(64, 24, 1, 4, 8, 3, 1, unroll=1),
}
_INTEGERS = _FLOATS | {
    1: Tiling(128, 32, 4, 4, 16, 4, 3, depth=64),
    4: Tiling(128, 32, 2, 4, 16, 4, 1),
}
_ROOMY = {
    2: Tiling(128, 16, 2, 4, 8, 3, 2, depth=48),
    4: Tiling(64, 32, 1, 4, 8, 3, 1),
    8: Tiling(64, 24, 1, 4, 8, 3, 1),
    MAX_RADIUS: Tiling(32, 32, 1, 4, 8, 3, 1),
}


@lru_cache(maxsize=256)
def fused_tiling(
    radii: tuple[int, ...], itemsize: int, aligned: bool, blends: bool, shared_limit: int
) -> Tiling:
    """Rows that are not aligned need more registers for each thread, and so does blending at most radii."""
    lean = aligned and (not blends or max(radii) in (3, 4))
    table = _ROOMY if not lean else _FLOATS if itemsize == 4 else _INTEGERS
    tiling = next(tiling for reach, tiling in table.items() if max(radii) <= reach)
    if blends and lean:
        tiling = replace(tiling, unroll=1)  # or registers would spill
    while tiling.fused_bytes(itemsize, *radii[1:]) > shared_limit:
        tiling = replace(tiling, height=tiling.height // 8 * 4)
    return tiling


@lru_cache(maxsize=256)
def stream_depth(planes: int, tiles: int, resident: int, lead_in: int, most: int) -> int:
    """Planes to a block: short runs fill the card evenly, but each begins with `lead_in` spare ones."""

    def duration(depth: int) -> int:
        return blocks(tiles * blocks(planes, depth), resident) * (depth + lead_in)

    fewest = blocks(planes, most)
    return min(
        (blocks(planes, runs) for runs in range(fewest, min(fewest + resident, planes) + 1)), key=duration
    )
