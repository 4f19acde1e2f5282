"""Arrays in the GPU's linear memory."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from skiagraph.core.timing import Work
from skiagraph.device import dlpack, memory, transfers
from skiagraph.device.context import current, driver, releaser, stream, synchronize
from skiagraph.device.launch import device_span

Shape = int | Sequence[int]


def _shape(shape: Shape) -> tuple[int, ...]:
    return (int(shape),) if isinstance(shape, (int, np.integer)) else tuple(map(int, shape))


class DeviceArray:
    """A C-ordered array on the GPU, at first uninitialised. A kernel gets it as a pointer.

    Its owner frees it; one that is forgotten is freed when collected.
    """

    def __init__(self, shape: Shape, dtype: DTypeLike, *, within: tuple[int, object] | None = None) -> None:
        """`within` makes it a view of memory at an address, which the given object keeps alive."""
        self.shape = _shape(shape)
        self.dtype = np.dtype(dtype)
        self.size = math.prod(self.shape)
        self.nbytes = self.size * self.dtype.itemsize
        self._release, self._base = None, None
        if within:
            self.pointer, self._base = within
            return
        size = max(self.nbytes, 1)
        block = memory.allocate(size)
        self.pointer = int(block)
        self._release = releaser(self, lambda: memory.give_back(size, block))

    @classmethod
    def of(cls, host: np.ndarray) -> Self:
        return cls(host.shape, host.dtype).upload(host)

    @property
    def argument(self) -> np.uint64:
        if not self.pointer or (isinstance(self._base, DeviceArray) and not self._base.argument):
            raise ValueError("the device array has been freed")
        return np.uint64(self.pointer)

    def free(self) -> None:
        if self._release:
            self._release()
        self.pointer = 0

    def view(self, shape: Shape, dtype: DTypeLike | None = None, offset_bytes: int = 0) -> "DeviceArray":
        """The same memory, or part of it, as another shape or type."""
        part = DeviceArray(
            shape, self.dtype if dtype is None else dtype, within=(self.pointer + offset_bytes, self)
        )
        if offset_bytes < 0 or offset_bytes + part.nbytes > self.nbytes:
            raise ValueError(
                f"{part.shape} {part.dtype} at byte {offset_bytes} is outside {self.shape} {self.dtype}"
            )
        return part

    def __getitem__(self, rows: slice) -> "DeviceArray":
        """A view of a run along the first axis."""
        start, stop, step = rows.indices(self.shape[0])
        if step != 1:
            raise ValueError("a view of a device array cannot skip rows")
        return self.view(
            (max(stop - start, 0), *self.shape[1:]), None, start * (self.nbytes // max(self.shape[0], 1))
        )

    def _must_match(self, other: "np.ndarray | DeviceArray") -> None:
        if (other.size, other.dtype) != (self.size, self.dtype):
            raise ValueError(f"{other.shape} {other.dtype} does not match {self.shape} {self.dtype}")

    def upload(self, host: np.ndarray) -> Self:
        """`host` may be reused at once, unless it is page-locked: then the copy runs in the background."""
        self._must_match(host)
        transfers.upload(int(self.argument), host)
        return self

    def download(self, into: np.ndarray | None = None, *, wait: bool = True) -> np.ndarray:
        """The one way from the GPU to the host."""
        host = np.empty(self.shape, self.dtype) if into is None else into
        self._must_match(host)
        if not host.flags.c_contiguous:
            raise ValueError("a download needs a C-ordered array")
        with device_span("read-back", Work(self.nbytes, "bytes")):
            transfers.download(host, int(self.argument))
        if wait:
            synchronize()
        return host

    def copy_from(self, source: "DeviceArray") -> Self:
        self._must_match(source)
        with device_span("copy", Work(2 * self.nbytes, "bytes")):
            driver().copy(int(self.argument), int(source.argument), self.nbytes, stream().native)
        return self

    def zero(self) -> Self:
        with current():
            driver().zero(int(self.argument), self.nbytes, stream().native)
        return self

    # Other libraries get a finished array, so it is right on whatever stream they use.

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        synchronize()
        data = int(self.argument) if self.size else 0, False
        return {"version": 3, "shape": self.shape, "typestr": self.dtype.str, "data": data, "stream": None}

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.CUDA, 0

    def __dlpack__(
        self, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: bool | None = None
    ) -> Any:
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            raise BufferError("the array is on GPU 0; download() copies it to the host")
        given = DeviceArray(self.shape, self.dtype).copy_from(self) if copy else self
        synchronize()
        return dlpack.capsule(int(given.argument), self.shape, self.dtype, given)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        raise TypeError("The array is on the GPU. download() copies it to the host.")

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype})"


class Buffers:
    """Named device arrays that are kept from frame to frame, and freed together."""

    def __init__(self) -> None:
        self._arrays: dict[str, DeviceArray] = {}

    def get(self, name: str, shape: Shape, dtype: DTypeLike) -> DeviceArray:
        """The array of this name; a new, uninitialised one if its shape or type has changed."""
        array = self._arrays.get(name)
        if array is None or array.shape != _shape(shape) or array.dtype != dtype:
            self.drop(name)
            array = self._arrays[name] = DeviceArray(shape, dtype)
        return array

    def at_least(self, name: str, shape: Shape, dtype: DTypeLike) -> DeviceArray:
        """Like `get`, for a size that changes often: the memory only grows."""
        size = math.prod(_shape(shape)) * np.dtype(dtype).itemsize
        room = self._arrays.get(name)
        return (room if room and room.nbytes >= size else self.get(name, size, np.uint8)).view(shape, dtype)

    def drop(self, name: str) -> None:
        if name in self._arrays:
            self._arrays.pop(name).free()

    def free(self) -> None:
        for name in list(self._arrays):
            self.drop(name)
