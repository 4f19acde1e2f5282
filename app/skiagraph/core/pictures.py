"""Writing pictures and arrays."""

import math
import os
import shutil
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.lib.format import dtype_to_descr

from skiagraph.core.files import reading, replacing
from skiagraph.core.parallel import spread

SOFTWARE = "Skiagraph"
"""What our files give as the program that wrote them."""

# The format has no room for a tag, but a header may have any padding. No other writer picks this length.
_NPY_HEADER_BYTES = 21 * 64 - 10
_NPY_START = b"\x93NUMPY\1\0" + _NPY_HEADER_BYTES.to_bytes(2, "little")
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_HEADER_BYTES = 33  # the signature and the IHDR chunk
_LONGEST_TEXT = 64 * 2**20
_PIECE_BYTES = 2**20
_PNG_COLOUR_TYPES = {1: 0, 3: 2, 4: 6}


def write_png(
    path: Path, pixels: np.ndarray, text: Mapping[str, str] | None = None, dpi: float | None = None
) -> None:
    """Write grey, RGB or RGBA pixels of uint8 or uint16, with text chunks. Pillow has no 16-bit colour."""
    rows, columns = pixels.shape[:2]
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    lines = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">")).view(np.uint8).reshape(rows, -1)
    filtered = np.empty((rows, lines.shape[1] + 1), np.uint8)
    filtered[:, 0] = 2  # each byte as its difference from the one above
    filtered[0, 1:] = lines[0]
    np.subtract(lines[1:], lines[:-1], out=filtered[1:, 1:])
    header = struct.pack(">IIBBBBB", columns, rows, 8 * pixels.itemsize, _PNG_COLOUR_TYPES[channels], 0, 0, 0)
    packed = _deflate(filtered.reshape(-1).data)
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(_PNG_SIGNATURE + _chunk(b"IHDR", header))
        if dpi:
            file.write(_chunk(b"pHYs", struct.pack(">IIB", *[round(dpi / 0.0254)] * 2, 1)))  # pixels a metre
        file.writelines(_text_chunk(*entry) for entry in {"Software": SOFTWARE, **(text or {})}.items())
        file.writelines(
            _chunk(b"IDAT", packed[start : start + 2**26]) for start in range(0, len(packed), 2**26)
        )
        file.write(_chunk(b"IEND", b""))


def _deflate(data: memoryview) -> bytes:
    """A zlib stream, made on all cores: pieces that are flushed to a whole byte can simply be joined."""
    if len(data) <= _PIECE_BYTES:
        return zlib.compress(data, 4)

    def pack(first: int, stop: int) -> bytes:
        packer = zlib.compressobj(4, wbits=-zlib.MAX_WBITS)
        packed = packer.compress(data[first * _PIECE_BYTES : stop * _PIECE_BYTES])
        return packed + packer.flush(zlib.Z_FINISH if stop == count else zlib.Z_SYNC_FLUSH)

    count = math.ceil(len(data) / _PIECE_BYTES)
    pieces = spread(pack, count, chunks_per_thread=count)  # one each, so that any machine gives the same file
    return b"".join([b"\x78\x5e", *pieces, zlib.adler32(data).to_bytes(4)])


def _chunk(name: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(body, zlib.crc32(name)))


def _text_chunk(key: str, value: str) -> bytes:
    return _chunk(b"iTXt", key.encode("latin-1") + bytes(5) + value.encode())


def add_png_text(path: Path, key: str, value: str) -> None:
    with replacing(path) as scratch, scratch.open("wb") as new, path.open("rb") as old:
        new.write(old.read(_PNG_HEADER_BYTES) + _text_chunk(key, value))
        shutil.copyfileobj(old, new)


def png_text(path: Path) -> dict[str, str]:
    """The uncompressed international text chunks that stand before the pixels, where we write ours."""
    found = {}
    with reading(path, "a PNG picture"), path.open("rb") as file:
        if not file.read(_PNG_HEADER_BYTES).startswith(_PNG_SIGNATURE):
            return {}
        while len(start := file.read(8)) == 8 and start[4:] != b"IDAT":
            length = int.from_bytes(start[:4])
            if start[4:] == b"iTXt" and length <= _LONGEST_TEXT:
                key, _, rest = file.read(length).partition(b"\0")
                if rest.startswith(b"\0"):
                    found[key.decode("latin-1")] = rest[2:].split(b"\0", 2)[-1].decode(errors="replace")
                length = 0
            file.seek(length + 4, os.SEEK_CUR)
    return found


def write_npy(path: Path, array: np.ndarray) -> None:
    header = {"descr": dtype_to_descr(array.dtype), "fortran_order": False, "shape": array.shape}
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(_NPY_START + repr(header).encode().ljust(_NPY_HEADER_BYTES - 1) + b"\n")
        file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)


def is_own_npy(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_NPY_START)) == _NPY_START
