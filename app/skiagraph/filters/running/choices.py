"""The options that every call takes, and the back end that they lead to."""

from contextlib import suppress
from typing import Annotated, Any, get_args

import numpy as np
from pydantic import Field, field_validator

from skiagraph.core.params import Params
from skiagraph.core.render import Backend, BackendChoice
from skiagraph.device import free_memory
from skiagraph.files import limits
from skiagraph.filters.forms import KindChoice
from skiagraph.filters.operations import Method, Operations
from skiagraph.filters.running.result_types import ResultType
from skiagraph.filters.taps import Mode


class Choices(Params):
    dtype: ResultType = "auto"
    kind: KindChoice = "auto"
    mode: Mode = "reflect"
    method: Method = "auto"
    backend: BackendChoice = "auto"
    on_device: bool = False
    memory_bytes: Annotated[int, Field(gt=0)] | None = None

    @field_validator("dtype", mode="before")
    @classmethod
    def _named(cls, dtype: Any) -> Any:
        if dtype is None or (isinstance(dtype, str) and dtype in get_args(ResultType)):
            return dtype or "auto"
        with suppress(TypeError):
            return np.dtype(dtype).name
        return dtype

    def budget(self, backend: Backend) -> int:
        """The bytes that steps on objects may use at a time."""
        allowed = self.memory_bytes or limits.memory_bytes() // 2
        return min(allowed, free_memory() * 3 // 4) if backend == "cuda" else allowed


def operations(backend: Backend, mode: Mode = "reflect", method: Method = "auto") -> Operations:
    if backend == "cuda":
        from skiagraph.filters.cuda.operations import CudaOperations

        return CudaOperations(mode, method)
    from skiagraph.filters.cpu.operations import CpuOperations

    return CpuOperations(mode, method)
