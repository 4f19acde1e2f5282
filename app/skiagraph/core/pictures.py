"""Writing pictures and arrays."""

import struct
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from skiagraph.core.files import replacing

_PNG_COLOUR_TYPES = {1: 0, 3: 2, 4: 6}


def write_png(path: Path, pixels: np.ndarray, text: Mapping[str, str] | None = None) -> None:
    """Write grey, RGB or RGBA pixels of uint8 or uint16, with text chunks. Pillow has no 16-bit colour."""
    rows, columns = pixels.shape[:2]
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    lines = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">")).view(np.uint8).reshape(rows, -1)
    filtered = np.empty((rows, lines.shape[1] + 1), np.uint8)
    filtered[:, 0] = 2  # each byte as its difference from the one above
    filtered[0, 1:] = lines[0]
    np.subtract(lines[1:], lines[:-1], out=filtered[1:, 1:])
    header = struct.pack(">IIBBBBB", columns, rows, 8 * pixels.itemsize, _PNG_COLOUR_TYPES[channels], 0, 0, 0)
    chunks = [(b"IHDR", header)]
    chunks += [
        (b"iTXt", key.encode("latin-1") + bytes(5) + value.encode()) for key, value in (text or {}).items()
    ]
    packed = zlib.compress(filtered.data, 4)
    chunks += [(b"IDAT", packed[start : start + 2**30]) for start in range(0, len(packed), 2**30)]
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        for name, body in [*chunks, (b"IEND", b"")]:
            file.writelines([struct.pack(">I", len(body)), name, body])
            file.write(struct.pack(">I", zlib.crc32(body, zlib.crc32(name))))


def write_npy(path: Path, array: np.ndarray) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.save(file, array, allow_pickle=False)
