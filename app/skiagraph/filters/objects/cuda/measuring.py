"""Each object's records, and renumbering, on the GPU. `kernels/measuring.cu` has the method."""

import math
from functools import cache
from pathlib import Path

import numpy as np

from skiagraph.core.timing import Work
from skiagraph.device import DeviceArray, Program, blocks, kernel
from skiagraph.device.structs import C_TYPES, pointer, struct
from skiagraph.filters.objects.records import SHAPE, SIZE, VALUES, Block

_TILE = 8, 32, 32  # the sum of its voxels' areas must fit 32 bits
_SLOTS = 512  # more are faster for noise, but leave room for one block on the oldest cards
_THREADS = 256
_BLOCK = struct("Block", shape=("u4", 3), start=("u4", 3), stop=("u4", 3), origin=("u4", 3))
_ROWS = struct("Rows", known=pointer("const unsigned"), count="u4")
_FLOAT = np.dtype(np.float32)


@cache
def program(labels: np.dtype, values: np.dtype = _FLOAT) -> Program:
    types = {"LABEL": C_TYPES[labels.name], "VALUE": C_TYPES[values.name]}
    return Program(
        Path(__file__).with_name("kernels") / "measuring.cu",
        {**types, "DEPTH": _TILE[0], "HEIGHT": _TILE[1], "SLOTS": _SLOTS},
        structs=(SHAPE, VALUES, SIZE, _BLOCK, _ROWS),
    )


class _Rows:
    """`struct Rows`, with the memory that it points to."""

    def __init__(self, known: np.ndarray | None, count: int) -> None:
        self._known = None if known is None else DeviceArray.of(known.astype(np.uint32, copy=False))
        self.argument = np.array((self._known.argument if self._known else 0, count), _ROWS)


def _gather(
    name: str,
    kind: np.dtype,
    labels: DeviceArray,
    known: np.ndarray | None,
    rows: int,
    block: Block,
    more: tuple[np.ndarray, ...] = (),
    channel: DeviceArray | None = None,
) -> DeviceArray:
    # A few sizes serve all counts, so that a dragged threshold finds its memory among the spare blocks.
    step = 1 << max(rows.bit_length() - 3, 10)
    records = DeviceArray(blocks(rows + 1, step) * step, kind)[: rows + 1].zero()
    lengths = [len(range(*ends)) for ends in zip(block.start, block.stop, strict=True)]
    if tiles := math.prod(map(blocks, lengths, _TILE)):
        arrays = [labels, channel] if channel else [labels]
        kernel(program(*(array.dtype for array in arrays)), name)(
            tiles,
            _TILE[0] * _TILE[2],
            *(
                labels,
                np.array((labels.shape, *block), _BLOCK),
                _Rows(known, rows),
                records,
                *more,
                *arrays[1:],
            ),
            work=Work(sum(array.nbytes for array in arrays) + records.nbytes, "bytes"),
        )
    return records


def shapes(
    labels: DeviceArray, known: np.ndarray | None, rows: int, block: Block, weights: np.ndarray
) -> DeviceArray:
    return _gather("measure_shapes", SHAPE, labels, known, rows, block, (weights,))


def values(
    labels: DeviceArray, known: np.ndarray | None, rows: int, block: Block, channel: DeviceArray
) -> DeviceArray:
    return _gather("measure_values", VALUES, labels, known, rows, block, channel=channel)


def sizes(labels: DeviceArray, known: np.ndarray | None, rows: int, block: Block) -> DeviceArray:
    return _gather("measure_sizes", SIZE, labels, known, rows, block)


def corner_labels(labels: DeviceArray) -> np.ndarray:
    """Every label at least once."""
    (_, ny, nx), total = labels.shape, DeviceArray(1, np.uint32)

    def find(found: DeviceArray | None) -> None:
        kernel(program(labels.dtype), "find_labels")(
            blocks(labels.size, _THREADS),
            _THREADS,
            *(labels, np.array([labels.size, nx, ny * nx], np.uint32), total.zero(), found),
            work=Work(labels.nbytes, "bytes"),
        )

    find(None)
    find(found := DeviceArray(total.download()[0], np.uint32))
    return found.download()


def relabel(labels: DeviceArray, known: np.ndarray | None, table: np.ndarray, out: DeviceArray) -> None:
    kernel(program(labels.dtype, out.dtype), "relabel")(
        blocks(labels.size, 4 * _THREADS),
        _THREADS,
        *(labels, np.uint32(labels.size), _Rows(known, len(table) - 1), DeviceArray.of(table), out),
        work=Work(labels.nbytes + out.nbytes, "bytes"),
    )
