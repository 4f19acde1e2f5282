"""CUDA C++ to a shared library of the host, with g++."""

import atexit
import ctypes
import os
import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from skiagraph.core.errors import DeviceError

HOST = {path.name: path.read_text("utf-8") for path in sorted(Path(__file__).with_name("host").iterdir())}
_KERNEL = re.compile(r'extern "C" __global__ void\s+(?:__launch_bounds__\(.*?\)\s+)?(?P<name>\w+)\([^{]*')

# What no macro can turn into plain C++. Any other assembly fails to compile.
_REWRITES = {
    r'asm volatile\("" :.*\);': "",
    r'asm\("rcp\.approx.*"=f"\((\w+)\) : "f"\((\w+)\)\);': r"\1 = 1 / \2;",
    r'asm volatile\("min\.f32.*"\+f"\((\w+)\) : "f"\((.+)\)\);': r"\1 = fminf(\1, \2);",
    r'asm\("mma.*m8n8k16.*\((\w+)\), "\+r"\((\w+)\) : "r"(.+), "r"(.+)\);': r"mma_m8n8k16(\1, \2, \3, \4);",
    r"extern __shared__ (\w+) (\w+)\[\];": r"\1* const \2 = (\1*)emulator::dynamic_shared;",
    _KERNEL: lambda found: f"{' '.join(found[0].split())}; ENTRY({found['name']}) {found[0]}",
}
_FLAGS = [
    *("-shared", "-fPIC", "-pipe", "-w", "-Wno-narrowing"),
    *("-fwrapv", "-fno-strict-aliasing", "-fno-math-errno"),  # as on a card
    "-ffp-contract=off",  # so that results do not depend on the processor
    "-march=native",  # or rounding and `fmaf` are calls
]
# Variants of one file have the same names inside, and must not share them.
_OWN = ["-O1", "-std=c++17", "-fvisibility=hidden", "-fno-gnu-unique"]


@cache
def version():
    # These macros name the compiler's version and the processor's instructions.
    macros = subprocess.check_output(["g++", *_FLAGS, "-E", "-dM", "-xc++", os.devnull])
    return macros, HOST, Path(__file__).read_text("utf-8")


def _build(files, arguments):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in (HOST | files).items():
            Path(folder, name).write_text(text, "utf-8")
        done = subprocess.run(
            ["g++", *_FLAGS, *arguments, "-o", "built"], cwd=folder, capture_output=True, text=True
        )
        if done.returncode:
            raise DeviceError(f"g++ failed: {done.stderr[:4000]}")
        return Path(folder, "built").read_bytes()


def _plain(text):
    for pattern, replacement in _REWRITES.items():
        text = re.sub(pattern, replacement, text)
    return text


@cache
def _prelude():
    """The headers that precede every program, compiled once, since parsing them takes g++ 0.2 s."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    text = '#include "cuda.h"\n#include "entry.h"\n'
    compiled = _build({"prelude.h": text}, [*_OWN, "-c", "-xc++-header", "prelude.h"])
    Path(folder, "prelude.h.gch").write_bytes(compiled)
    return Path(folder, "prelude.h")


def compile_program(name, source, headers, options):
    files = {file: _plain(text) for file, text in {**headers, name: source}.items()}
    # In a file, since g++ refuses the prelude if a macro that precedes it is one of its words.
    macros = [option[2:].split("=", 1) for option in options if option.startswith("-D")]
    files["choices.h"] = "".join(f"#define {macro} {value}\n" for macro, value in macros)
    return _build(files, [*_OWN, "-include", _prelude(), "-include", "choices.h", "-xc++", name])


def compile_runtime(headers):
    # A guarded `longjmp` cannot change stacks.
    options = ["-O3", "-std=c++17", "-fno-semantic-interposition", "-fcf-protection=none"]
    return _build(headers, [*options, "threads.cpp", "textures.cpp"])


@cache
def load(code, mode=ctypes.RTLD_LOCAL):
    with tempfile.NamedTemporaryFile(suffix=".so") as file:
        file.write(code)
        file.flush()
        return ctypes.CDLL(file.name, mode)
