"""CUDA C++ to machine code, through a disk cache. Compiling needs no GPU."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import ModuleType

import numpy as np

from skiagraph.core.files import read_cache, write_cache
from skiagraph.core.folders import cache_folder
from skiagraph.device.context import driver
from skiagraph.device.formulas import header as formulas_header
from skiagraph.device.structs import TARGET, header

_SHARED_HEADERS = Path(__file__).parent / "kernels"


class Program:
    """A `.cu` file with the choices that it is compiled for. Equal programs are compiled once.

    It can include the `.cuh` files beside it, those of `device/kernels/` and the `generated` ones.
    "structs.cuh" has the fields of its `structs`, and "formulas.cuh" the functions of its `formulas`.
    """

    def __init__(
        self,
        path: Path,
        defines: Mapping[str, float | str] | None = None,
        *,
        structs: Iterable[np.dtype] = (),
        formulas: ModuleType | None = None,
        generated: Mapping[str, str] | None = None,
        fast_math: bool = False,
    ) -> None:
        self.path = path
        made = header([TARGET, *structs]) | ({"formulas.cuh": formulas_header(formulas)} if formulas else {})
        self.generated = tuple(sorted({**made, **(generated or {})}.items()))
        self.options = (
            "-std=c++17",
            "-default-device",  # up to NVRTC 13.0, a generic lambda is otherwise taken for host code
            *(["--use_fast_math"] if fast_math else []),
            *(
                f"-D{key}={int(v) if isinstance(v, bool) else v}"
                for key, v in sorted((defines or {}).items())
            ),
        )
        self._key = (path, self.generated, self.options)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        return " ".join([self.path.name, *self.options[1:]])

    def cubin(self, capability: tuple[int, int]) -> bytes:
        """Machine code, not PTX, which a driver older than NVRTC would reject."""
        source = self.path.read_text("utf-8")
        files = sorted([*_SHARED_HEADERS.glob("*.cuh"), *self.path.parent.glob("*.cuh")])
        headers = {file.name: file.read_text("utf-8") for file in files} | dict(self.generated)
        options = (*self.options, "-arch=sm_{}{}".format(*capability))
        key = repr((source, headers, options, driver().compiler_version()))
        cached = cache_folder(
            "kernels", f"{self.path.stem}-{hashlib.sha256(key.encode()).hexdigest()[:32]}.bin"
        )
        if not (cubin := read_cache(cached)):
            write_cache(cached, cubin := driver().compile(self.path.name, source, headers, options))
        return cubin
