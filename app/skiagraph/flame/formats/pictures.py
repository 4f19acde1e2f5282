"""Rendered flames as files. A PNG carries its flame under the key that flam3 and Fractorium use."""

import struct
import zlib
from pathlib import Path

import numpy as np

from skiagraph.core.files import PathLike, output_suffix, replacing
from skiagraph.core.pictures import write_npy, write_png
from skiagraph.files.text import decode
from skiagraph.flame.formats.writing import flame_xml, without_file_names
from skiagraph.flame.model import Flame
from skiagraph.flame.motion.curves import rekeyed

PICTURE_SUFFIXES = (".png", ".ppm", ".npy")
PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"

_MAX_TEXT = 16 * 2**20


def save_picture(path: PathLike, pixels: np.ndarray, flame: Flame) -> None:
    """Write RGBA pixels of uint8 or uint16. A PPM has no alpha, and so wants an opaque picture."""
    path = Path(path)
    suffix = output_suffix(path, PICTURE_SUFFIXES)
    if suffix == ".png":
        write_png(path, pixels, {"flam3_genome": flame_xml(without_file_names(rekeyed(flame)))})
    elif suffix == ".npy":
        write_npy(path, pixels)
    else:
        rows, columns = pixels.shape[:2]
        with replacing(path) as scratch, scratch.open("wb") as file:
            file.write(f"P6\n{columns} {rows}\n{np.iinfo(pixels.dtype).max}\n".encode())
            file.write(np.ascontiguousarray(pixels[..., :3], pixels.dtype.newbyteorder(">")).data)


def embedded_text(path: Path) -> str:
    """The first of a PNG's texts that holds a flame, or nothing. The pixels are not read."""
    with path.open("rb") as file:
        file.seek(len(PNG_SIGNATURE))
        while len(header := file.read(8)) == 8:
            length, kind = struct.unpack(">I4s", header)
            following = file.tell() + length + 4
            if kind in (b"tEXt", b"zTXt", b"iTXt") and length <= _MAX_TEXT:
                text = _chunk_text(kind, file.read(length))
                if b"<flame" in text:
                    return decode(text)
            file.seek(following)
    return ""


def _chunk_text(kind: bytes, body: bytes) -> bytes:
    key, _, rest = body.partition(b"\0")
    if b"flam" not in key.lower() and b"genome" not in key.lower():
        return b""
    if kind == b"tEXt":
        return rest
    if kind == b"zTXt":
        return _inflate(rest[1:])
    text = rest[2:].split(b"\0", 2)[-1]
    return _inflate(text) if rest.startswith(b"\1") else text


def _inflate(packed: bytes) -> bytes:
    inflater = zlib.decompressobj()
    text = inflater.decompress(packed, _MAX_TEXT)
    if inflater.unconsumed_tail:
        raise ValueError(f"its text inflates to more than {_MAX_TEXT >> 20} MiB, the limit")
    return text
