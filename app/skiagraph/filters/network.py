"""Medians as straight-line programs of minima and maxima, which both back ends run.

Each plane of the window is sorted once. Two voxels that are neighbours along z merge the planes that they
share, and each picks its median from that list and its own last plane. Whatever no median needs is dropped.
"""

from collections.abc import Sequence
from functools import cache, reduce
from typing import Literal, NamedTuple


class Instruction(NamedTuple):
    """Its result is known by its position in the program.

    read: the voxel at offset (z, y, x). lesser, greater: of two results. write: (z, result).
    """

    name: Literal["read", "lesser", "greater", "write"]
    operands: tuple[int, ...]

    @property
    def inputs(self) -> tuple[int, ...]:
        return {"read": (), "write": self.operands[1:]}.get(self.name, self.operands)


class _Builder:
    def __init__(self) -> None:
        self.positions: dict[Instruction, int] = {}

    def emit(self, name: Literal["read", "lesser", "greater", "write"], *operands: int) -> int:
        """An instruction that is there already is not repeated, which is how neighbours share work."""
        return self.positions.setdefault(Instruction(name, operands), len(self.positions))

    def merge(self, a: Sequence[int], b: Sequence[int]) -> list[int]:
        """Batcher's odd-even merge of two sorted lists."""
        if not a or not b:
            return [*a, *b]
        if len(a) == len(b) == 1:
            return [self.emit("lesser", *a, *b), self.emit("greater", *a, *b)]
        even, odd = self.merge(a[::2], b[::2]), self.merge(a[1::2], b[1::2])
        merged = even[:1]
        for i in range(max(len(odd), len(even) - 1)):
            merged += self.merge(odd[i : i + 1], even[i + 1 : i + 2])
        return merged

    def merge_all(self, lists: Sequence[Sequence[int]]) -> Sequence[int]:
        half = len(lists) // 2
        return self.merge(self.merge_all(lists[:half]), self.merge_all(lists[half:])) if half else lists[0]

    def sorted_plane(self, z: int, size: int) -> Sequence[int]:
        rows = [[[self.emit("read", z, y, x)] for x in range(size)] for y in range(size)]
        return self.merge_all([self.merge_all(row) for row in rows])

    def median(self, long: Sequence[int], short: Sequence[int]) -> int:
        """However the lower half is drawn from two sorted lists, its top is at least their median."""
        middle = (len(long) + len(short)) // 2
        tops = [self.emit("greater", long[middle - 1 - i], value) for i, value in enumerate(short)]
        return reduce(lambda a, b: self.emit("lesser", a, b), tops, long[middle])


@cache
def median_network(size: int, depth: int) -> dict[int, Instruction]:
    """The program, by position, for `depth` (an even number of) voxels along z."""
    builder = _Builder()
    for z in range(0, depth, 2):
        shared = builder.merge_all([builder.sorted_plane(z + k, size) for k in range(1, size)])
        builder.emit("write", z, builder.median(shared, builder.sorted_plane(z, size)))
        builder.emit("write", z + 1, builder.median(shared, builder.sorted_plane(z + size, size)))
    needed: set[int] = set()
    for instruction, position in reversed(builder.positions.items()):
        if instruction.name == "write" or position in needed:
            needed.update((position, *instruction.inputs))
    return {
        position: instruction for instruction, position in builder.positions.items() if position in needed
    }


@cache
def cuda_source(size: int, depth: int) -> str:
    lines = []
    for position, instruction in median_network(size, depth).items():
        numbers = instruction.operands[: len(instruction.operands) - len(instruction.inputs)]
        arguments = ", ".join([*map(str, numbers), *(f"v{value}" for value in instruction.inputs)])
        result = "" if instruction.name == "write" else f"const auto v{position} = "
        lines.append(f"{result}{instruction.name}({arguments});")
    return "\n".join(lines)
