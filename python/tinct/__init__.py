"""Tinct runs programs that were written for Taichi: `import tinct as ti`.

A name that is not here, such as ti.field or ti.sqrt, comes from the evaluator when it is first used.
"""

from __future__ import annotations

from tinct import _bridge
from tinct._errors import Absent as _Absent
from tinct._errors import (
    TaichiAssertionError,
    TaichiCompilationError,
    TaichiIndexError,
    TaichiNameError,
    TaichiRuntimeError,
    TaichiRuntimeTypeError,
    TaichiSyntaxError,
    TaichiTypeError,
)
from tinct._external import define_function, external
from tinct._kernel import data_oriented, func, kernel, pyfunc, real_func
from tinct._matrix import Matrix, Vector
from tinct._objects import Mesh, Texture
from tinct._runtime import Runtime, init, reset
from tinct._storage import (
    Field,
    MatrixField,
    MatrixNdarray,
    Ndarray,
    ScalarField,
    ScalarNdarray,
    SNode,
    StructField,
    VectorNdarray,
    ndarray,
)
from tinct._struct import Struct, dataclass
from tinct._terms import find_name as _find_name
from tinct._types import f16, f32, f64, i8, i16, i32, i64, u1, u8, u16, u32, u64
from tinct.lib import _native
from tinct.lib._native import sync

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tinct import ad, algorithms, aot, math, profiler, tools, types

# fmt: off
__all__ = [
    "Field", "Matrix", "MatrixField", "MatrixNdarray", "Mesh", "Ndarray", "Runtime", "SNode", "ScalarField",
    "ScalarNdarray", "Struct", "StructField", "TaichiAssertionError", "TaichiCompilationError", "TaichiIndexError",
    "TaichiNameError", "TaichiRuntimeError", "TaichiRuntimeTypeError", "TaichiSyntaxError", "TaichiTypeError",
    "Texture", "Vector", "VectorNdarray", "data_oriented", "dataclass", "f16", "f32", "f64", "func", "i16", "i32",
    "i64", "i8", "init", "kernel", "ndarray", "pyfunc", "real_func", "reset", "sync", "u1", "u16", "u32", "u64", "u8",
    "algorithms", "aot", "math", "profiler", "tools", "types",
]
# fmt: on

__version__ = tuple(map(int, _native.version.split(".")))

# An arch is the name of a backend, whether or not there is a plugin for it.
cpu = x64 = x86_64 = arm64 = "cpu"
cuda, amdgpu, vulkan, metal, opengl, gles, dx11, dx12 = "cuda amdgpu vulkan metal opengl gles dx11 dx12".split()
gpu = [cuda, amdgpu]

_NO_WINDOWS = "it has no windows; show to_numpy() with another library, or save it with ti.tools.imwrite"
GUI, ui = _Absent("GUI", _NO_WINDOWS), _Absent("ui", _NO_WINDOWS)
linalg = _Absent("linalg", "pass NumPy arrays to scipy.sparse, which takes no copy")
graph = _Absent("graph", "launches are cheap without one, and ti.aot exports kernels")

_SUBMODULES = {"ad", "algorithms", "aot", "lang", "math", "profiler", "tools", "types"}


def rgb_to_hex(c: Any) -> Any:
    red, green, blue = (_byte(c[k]) for k in range(3))
    return red << 16 | green << 8 | blue


def _byte(level: Any) -> Any:
    import numpy as np

    return np.clip(np.asarray(level * 255).astype(np.int32), 0, 255)


def hex_to_rgb(color: int) -> tuple[float, ...]:
    return tuple((color >> shift & 0xFF) / 255 for shift in (16, 8, 0))


def set_logging_level(level: object) -> None:
    """Tinct logs nothing but warnings."""


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        __import__(f"tinct.{name}")
        return globals()[name]
    return _native.current() if name == "cfg" else _find_name("ti.", name, globals())


reset()
