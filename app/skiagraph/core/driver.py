"""Finding the NVIDIA driver. run.py uses this before anything is installed: standard library only."""

import ctypes
import sys


def driver_version() -> tuple[int, int] | None:
    """The newest CUDA that the installed driver runs, or None without one."""
    try:
        library = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    version = ctypes.c_int()
    library.cuDriverGetVersion(ctypes.byref(version))
    return version.value // 1000, version.value % 1000 // 10
