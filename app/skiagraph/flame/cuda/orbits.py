"""Orbits on the GPU, and the kernel that is generated to move them."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np

from skiagraph.core.timing import Work
from skiagraph.device import Buffers, Kernel, Program, blocks, kernel
from skiagraph.flame.cuda.structs import CELLS, OUTPUT, TABLES, TALLY
from skiagraph.flame.emitter import to_cuda
from skiagraph.flame.emitter.graph import bodies
from skiagraph.flame.emitter.shapes import BAD, Shape
from skiagraph.flame.model import Flame
from skiagraph.flame.rendering import tables
from skiagraph.flame.rendering.histogram import CAMERA
from skiagraph.flame.rendering.tables import Structure, Tables

KERNELS = Path(__file__).parent / "kernels"
THREADS = 512
MOST_TILES = 512
_MOST_STEPS = 1024  # in one launch: a few milliseconds, and too few for a block's 32-bit sums to overflow
_USUAL_COST = 2048  # operations that a warp does in one step
_USUAL_TURNS = 32  # of a loop
_FEWEST_STEPS = 1024  # for an orbit of a small job: where one xform all but rules, fewer show how it began

Plotter = Literal["Atomic", "Direct", "Listed", "Tiled", "Points"]


@lru_cache(maxsize=256)
def program(structure: Structure, plotter: Plotter) -> Program:
    defines: dict[str, int | str] = {name: getattr(tables, name) for name in ("FUSE", "LIFE", "TRIES")}
    defines |= {"BAD": f"{BAD:e}f", "THREADS": THREADS, "MOST_TILES": MOST_TILES}
    defines |= {"SLOT_BITS": 9 if plotter == "Tiled" else 10}  # to stay within 48 KiB
    defines |= {"PLOTTER": "Listed" if plotter == "Points" else plotter, "POINTS": plotter == "Points"}
    defines |= {"DEEP": "depth" in structure.carried, "PAINTED": "paint" in structure.carried}
    defines |= {"LONG_PALETTE": structure.long_palette}
    generated = {"xforms.cuh": to_cuda.source(structure.shapes, structure.final_shapes)}
    structs = TALLY, CELLS, OUTPUT, TABLES, CAMERA
    return Program(KERNELS / "iterate.cu", defines, structs=structs, generated=generated, fast_math=True)


def iterator(structure: Structure, plotter: Plotter) -> Kernel:
    return kernel(program(structure, plotter), "iterate")


@lru_cache(maxsize=4096)
def _cost(shape: Shape) -> int:
    return sum(len(steps) * (_USUAL_TURNS if loop else 1) for loop, steps in bodies(shape.code).items())


class Orbits:
    """As many as the card runs at once, or fewer for a small job. They live in their owner's buffers."""

    def __init__(
        self, buffers: Buffers, flames: Sequence[Flame], plotter: Plotter, seed: int, iterations: float
    ) -> None:
        """Other plotters run as many orbits as this one, so that a seed gives them the same hits."""
        self._buffers, self._structure, self._plotter = buffers, Structure.of(flames), plotter
        resident = iterator(self._structure, plotter).resident_blocks(THREADS)
        self._blocks = int(min(resident, iterations / (_FEWEST_STEPS * THREADS) + 1))
        self._small = self._blocks < resident
        self.count = self._blocks * THREADS
        self.unit = 255 / max(1, *(tables.visibility(flame, x) for flame in flames for x in flame.xforms))
        """What a fully visible hit adds to alpha. No hit may add more than a byte."""
        self._states = buffers.get("orbits", 6 * self.count, np.uint32)  # a float4 each, then a float2
        self._seed = np.random.SeedSequence(seed).generate_state(1)[0]
        self._clock = 0

    def aim(self, flame: Flame, camera: np.ndarray, anew: bool = False) -> None:
        made = Tables.of(flame, self._structure)
        colours = made.palette[0]
        parts = [part.view(np.uint32).ravel() for part in (colours, made.records, made.choices)]
        words = np.concatenate(parts)
        palette = self._buffers.get("tables", words.size, np.uint32).upload(words).pointer
        records = palette + colours.nbytes
        choices = records + made.records.nbytes
        xaos = len(made.choices) > 1
        # Shared draws make rare xforms come in bursts, which a small job is too short to average out.
        sizes = made.records.shape[1] // 4, len(flame.xforms), xaos, 1 if xaos and self._small else 32
        shading = self.unit, flame.palette_mode == "linear", *tables.palette_index(flame), len(colours) - 1
        self._tables = np.array((records, choices, palette, *sizes, *shading), TABLES)
        self._camera = camera
        # With xaos a warp's lanes take different xforms, one after another.
        shapes = [self._structure.shapes[int(place)] for place in made.records[: len(flame.xforms), 0]]
        costs = sorted(map(_cost, shapes))[-32 if xaos else -1 :]
        costs.append(max(map(_cost, self._structure.final_shapes), default=0))
        self.most_steps = blocks(_MOST_STEPS, 1 + sum(costs) // _USUAL_COST)
        settling = min(tables.settling(flame), max(tables.SETTLE, 2 * self.most_steps))
        self._unseen = tables.FUSE if self._clock and not anew else settling

    def run(self, steps: int, output: np.ndarray, plotter: Plotter | None = None) -> None:
        clock, total = np.uint32(self._clock % 2**32), self._unseen + steps
        iterator(self._structure, plotter or self._plotter)(
            self._blocks,
            THREADS,
            *(self._states, self._tables, self._camera, output),
            *(self._seed, clock, self._clock == 0, self._unseen, steps),
            work=Work(steps * self.count, "iterations"),
        )
        self._clock += total
        self._unseen = 0
