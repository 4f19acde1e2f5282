"""MRC and CCP4 maps, from electron microscopy. mrcfile knows the header, and the voxels are streamed."""

import struct
from typing import Any

import numpy as np
from mrcfile.dtypes import HEADER_DTYPE
from mrcfile.utils import data_dtype_from_header

from skiagraph.core.errors import FileError
from skiagraph.files import limits
from skiagraph.files.source import FileBytes
from skiagraph.volume.storage import stored
from skiagraph.volume.storage.stored import Options, Stored

_MM_PER_ANGSTROM = 1e-7
_IMOD_STAMP, _IMOD_STAMP_AT = 1146047817, 152
_VOLUME_STACKS = range(401, 631)


def read(source: FileBytes, options: Options) -> Stored:
    name, head = source.path.name, source.head(HEADER_DTYPE.itemsize)
    if len(head) < HEADER_DTYPE.itemsize:
        raise FileError(f"{name} is truncated: it ends inside its header.")
    # Many programs leave the machine stamp empty, but these are small numbers.
    order = min("<>", key=lambda order: sum(struct.unpack_from(f"{order}4I48x3I", head)))
    header: Any = np.frombuffer(head, HEADER_DTYPE.newbyteorder(order)).view(np.recarray).reshape(())
    dtype = data_dtype_from_header(header)
    if dtype.kind not in "iuf":
        raise FileError(f"{name} holds a Fourier transform, not real numbers.")
    stamp, flags = struct.unpack_from(f"{order}2i", head, _IMOD_STAMP_AT)
    if dtype == np.int8 and stamp == _IMOD_STAMP and not flags & 1:
        dtype = np.dtype(np.uint8)
    shape, frames = [int(header.nz), int(header.ny), int(header.nx)], 1
    if int(header.ispg) in _VOLUME_STACKS and header.mz > 0:
        frames, shape[0] = shape[0] // int(header.mz), int(header.mz)
    size = limits.check_size(name, shape, dtype, in_memory=False)
    offset = len(head) + int(header.nsymbt) + size * stored.chosen_frame(name, max(frames, 1), options)
    data = source.array(shape, dtype, offset, mmap=options.mmap)
    affine = _affine(header, name)
    return Stored(data, np.eye(4) if affine is None else affine, "raw", spaced=affine is not None)


def _affine(header: Any, name: str) -> np.ndarray | None:
    along = [int(header[field]) - 1 for field in ("mapc", "mapr", "maps")]
    along = [0, 1, 2] if along == [-1] * 3 else along
    if sorted(along) != [0, 1, 2]:
        raise FileError(
            f"{name} gives its axes as {[one + 1 for one in along]}, but they must be 1, 2 and 3."
        )
    spacing = np.array(header.cella.tolist()) / [header.mx, header.my, header.mz]
    if not (np.isfinite(spacing) & (spacing > 0)).all():
        return None
    cosines = [0 if angle in (0, 90) else np.cos(np.radians(angle)) for angle in header.cellb.tolist()]
    alpha, beta, gamma = cosines
    # The cell's first edge lies along x, and its second in the plane of x and y.
    edges = np.linalg.cholesky(np.array([[1, gamma, beta], [gamma, 1, alpha], [beta, alpha, 1]], float))
    affine = stored.place(spacing[along], header.origin.tolist(), edges[along])
    if not affine[:3, 3].any():
        affine[:3, 3] = affine[:3, :3] @ [header.nxstart, header.nystart, header.nzstart]
    affine[:3] *= _MM_PER_ANGSTROM
    return affine
