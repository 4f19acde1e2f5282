"""How the streaming kernels divide a volume among blocks and threads."""

import itertools
import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from skiagraph.device import Card, blocks

MAX_RADIUS = 12
"""The fused kernel's reach. Beyond it, the partial sums along z no longer fit in registers."""
TENSOR_RADIUS = 8
"""The reach of the kernel for bytes on the tensor cores."""
_ENOUGH_THREADS = 512  # on a multiprocessor, which leaves each 128 registers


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
    depth: int = 2048
    """The most planes for a block. Over a long run neighbours drift apart, and halos miss the cache."""
    unroll: int = 2
    fetching: int = 1
    """One thread in so many fetches the planes. They are the last, which have no rows to filter."""

    @cached_property
    def threads(self) -> int:
        return self.width // self.columns * (self.height // self.lines)

    @cached_property
    def fetchers(self) -> int:
        return self.threads // self.fetching

    @cached_property
    def defines(self) -> dict[str, int]:
        names = ("width", "height", "columns", "lines", "run", "stages", "blocks", "threads", "unroll")
        return {name.upper(): getattr(self, name) for name in (*names, "fetchers")}

    def ring_bytes(self, itemsize: int, ry: int, rx: int) -> int:
        """The size of `Planes::Shared`."""
        rows, chunks = self.height + 2 * ry, self.width * itemsize // 16 + 2 * blocks(rx * itemsize, 16)
        turns = blocks(rows * chunks, self.fetchers) + blocks(rows * max(2 * rx, 1), self.fetchers)
        return self.stages * rows * (chunks | 1) * 16 + 8 * (
            turns * self.fetchers if self.fetching > 1 else 2
        )

    def fused_bytes(self, itemsize: int, ry: int, rx: int) -> int:
        return self.ring_bytes(itemsize, ry, rx) + 2 * (self.height + 2 * ry) * (self.width + 4) * 4


STENCIL = Tiling(128, 16, 4, 2, 4, 3, 2, depth=32)
TENSOR = Tiling(64, 16, 4, 2, 8, 4, 2)
MEDIANS = {3: Tiling(64, 4, 1, 2, 1, 3, 4), 5: Tiling(32, 4, 1, 1, 1, 3, 2, unroll=1)}

# By the largest radius that each serves. Registers decide them, of which every card from 7.5 up has as many.
# `fused_tiling` fits them to the card's shared memory, and `stream_depth` to its multiprocessors.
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
    if table is _FLOATS and tiling == _FLOATS[8]:
        relieved = replace(tiling, fetching=4)
        tiling = relieved if relieved.fused_bytes(itemsize, *radii[1:]) <= shared_limit else tiling
    return _fitted(tiling, radii, itemsize, shared_limit)


def _fitted(tiling: Tiling, radii: tuple[int, ...], itemsize: int, shared_limit: int) -> Tiling:
    while tiling.fused_bytes(itemsize, *radii[1:]) > shared_limit:
        tiling = replace(tiling, height=tiling.height // 8 * 4)
    return tiling


def resident_threads(tiling: Tiling, radii: tuple[int, ...], itemsize: int, card: Card) -> int:
    """On one multiprocessor, as far as its shared memory decides."""
    share = card.occupancy(tiling.threads, 1, tiling.fused_bytes(itemsize, *radii[1:]))
    return min(round(share * card.threads_per_multiprocessor), tiling.threads * tiling.blocks)


@lru_cache(maxsize=256)
def fused_tilings(
    radii: tuple[int, ...], itemsize: int, aligned: bool, blends: bool, card: Card
) -> tuple[Tiling, ...]:
    """To be raced: the usual one and, if the card's shared memory starves it, two with more threads."""
    usual = fused_tiling(radii, itemsize, aligned, blends, card.shared_bytes_per_block)
    roomy = next(tiling for reach, tiling in _ROOMY.items() if max(radii) <= reach)
    others = {}
    for start, lines, halved in itertools.product((usual, roomy), (4, 2), (1, 2)):
        shaped = replace(start, lines=min(lines, start.lines), width=start.width // halved, fetching=1)
        other = _fitted(shaped, radii, itemsize, card.shared_bytes_per_block)
        if other.width // other.columns % 32 == 0 and other.threads <= _ENOUGH_THREADS:
            other = replace(other, blocks=_ENOUGH_THREADS // other.threads)
            others[other] = resident_threads(other, radii, itemsize, card), other.width * other.height
    fuller = [one for one in others if others[one][0] > resident_threads(usual, radii, itemsize, card)]
    return usual, *sorted(fuller, key=others.__getitem__, reverse=True)[:2]


def bytes_tiling(columns: int) -> Tiling:
    """As wide as the rows allow: a tile's sides cost a whole sector of memory for one voxel."""
    width = next((width for width in (128, 256) if columns <= width), 512)
    return Tiling(width, 8192 // width, 16, 2, 16, 4, 2, depth=48)


def median_tiling(size: int, itemsize: int, capability: tuple[int, int]) -> Tiling:
    """With two columns to a thread where one instruction compares two such voxels."""
    tiling = MEDIANS[size]
    paired = capability >= {1: (8, 0), 2: (9, 0)}.get(itemsize, (math.inf,))
    return replace(tiling, width=2 * tiling.width, columns=2) if paired else tiling


@lru_cache(maxsize=256)
def stream_depth(planes: int, tiles: int, resident: int, lead_in: int, most: int) -> int:
    """Planes to a block: short runs fill the card evenly, but each begins with `lead_in` spare ones."""

    def duration(depth: int) -> int:
        return blocks(tiles * blocks(planes, depth), resident) * (depth + lead_in)

    fewest = blocks(planes, most)
    return min(
        (blocks(planes, runs) for runs in range(fewest, min(fewest + resident, planes) + 1)), key=duration
    )
