"""Rendered flames as files. They carry their flame under the key that flam3 and Fractorium use."""

import struct
import zlib
from pathlib import Path

import numpy as np

from skiagraph.core.files import PathLike, output_suffix, replacing
from skiagraph.core.pictures import SOFTWARE, write_npy, write_png
from skiagraph.files.text import decode
from skiagraph.flame.formats.writing import flame_xml, without_file_names
from skiagraph.flame.model import Flame
from skiagraph.flame.motion.curves import rekeyed

JPEG_SUFFIXES = (".jpg", ".jpeg")
PICTURE_SUFFIXES = (".png", *JPEG_SUFFIXES, ".exr", ".ppm", ".npy")

_PNG, _JPEG, _EXR = b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff", b"v/1\x01"
_KEY = "flam3_genome"
_COMMENT = f"{_KEY}: ".encode()
_COMMENT_BYTES = 65_000
_MAX_TEXT = 16 * 2**20


def save_picture(path: PathLike, pixels: np.ndarray, flame: Flame, dpi: float | None = None) -> None:
    """Write RGBA pixels with straight alpha: linear floats to an EXR, and whole numbers to the others.

    A JPEG takes bytes. It and a PPM have no alpha, and so want an opaque picture.
    """
    path = Path(path)
    suffix = output_suffix(path, PICTURE_SUFFIXES)
    if suffix == ".npy":
        write_npy(path, pixels)
    elif suffix == ".ppm":
        rows, columns = pixels.shape[:2]
        with replacing(path) as scratch, scratch.open("wb") as file:
            file.write(f"P6\n{columns} {rows}\n{np.iinfo(pixels.dtype).max}\n".encode())
            file.write(np.ascontiguousarray(pixels[..., :3], pixels.dtype.newbyteorder(">")).data)
    else:
        write = {".png": write_png, ".exr": _write_exr, **dict.fromkeys(JPEG_SUFFIXES, _write_jpeg)}[suffix]
        write(path, pixels, {_KEY: flame_xml(without_file_names(rekeyed(flame)))}, dpi)


def _write_jpeg(path: Path, pixels: np.ndarray, text: dict[str, str], dpi: float | None) -> None:
    from PIL import Image

    genome = text[_KEY].encode()  # it may need more than one comment
    pieces = (_COMMENT + genome[at : at + _COMMENT_BYTES] for at in range(0, len(genome), _COMMENT_BYTES))
    comments = b"".join(b"\xff\xfe" + (len(piece) + 2).to_bytes(2) + piece for piece in pieces)
    with replacing(path) as scratch:
        # Threads of colour are a pixel wide, so colour is not subsampled.
        Image.fromarray(pixels).convert("RGB").save(
            scratch, "JPEG", quality=95, subsampling=0, dpi=(dpi or 0, dpi or 0), extra=comments
        )


def _write_exr(path: Path, pixels: np.ndarray, text: dict[str, str], dpi: float | None) -> None:
    import OpenEXR

    premultiplied = pixels.copy()
    premultiplied[..., :3] *= pixels[..., 3:]
    header = {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage, "software": SOFTWARE}
    header |= text | ({"xDensity": float(dpi)} if dpi else {})
    with replacing(path) as scratch, scratch.open("wb") as file:
        OpenEXR.File(header, {"RGBA": premultiplied}).write(file)


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(_PNG))


def is_picture(path: Path) -> bool:
    return _start_of(path).startswith((_PNG, _JPEG, _EXR))


def embedded_text(path: Path) -> str:
    """The flame in a picture, or nothing. The pixels are not read."""
    start = _start_of(path)
    return _png_text(path) if start == _PNG else _jpeg_text(path) if start[:3] == _JPEG else _exr_text(path)


def _jpeg_text(path: Path) -> str:
    from PIL.JpegImagePlugin import JpegImageFile

    try:
        with JpegImageFile(path) as picture:  # `Image.open` refuses a large print
            comments = [body for kind, body in picture.applist if kind == "COM" and body.startswith(_COMMENT)]
    except SyntaxError as error:
        raise ValueError(str(error)) from None
    return decode(b"".join(body.removeprefix(_COMMENT) for body in comments))


def _exr_text(path: Path) -> str:
    import OpenEXR

    try:
        with path.open("rb") as file:
            return str(OpenEXR.File(file, header_only=True).header().get(_KEY, ""))
    except RuntimeError:
        raise ValueError("its EXR header is damaged") from None


def _png_text(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(len(_PNG))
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
