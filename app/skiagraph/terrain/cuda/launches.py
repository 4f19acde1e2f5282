"""What the terrain's launches share."""

from pathlib import Path

from skiagraph.device import blocks

KERNELS = Path(__file__).parent / "kernels"
CELL_BLOCK = (32, 8)


def over(rows: int, columns: int) -> tuple[tuple[int, int], tuple[int, int]]:
    """The grid and the block of a launch with a thread for each element."""
    return (blocks(columns, CELL_BLOCK[0]), blocks(rows, CELL_BLOCK[1])), CELL_BLOCK
