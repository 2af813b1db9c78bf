"""External functions."""

from __future__ import annotations

import os

from tinct._kernel import Func
from tinct._terms import Term
from tinct.lib import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class External(Func):
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function, "external")
        self._options = {key: os.fspath(v) if isinstance(v, os.PathLike) else v for key, v in options.items()}

    def _term(self) -> tuple[object, ...]:
        *parts, decorator = super()._term()
        return *parts, Term(("call", decorator, (), self._options))


def external(fn: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Declares a function whose body is C, LLVM or assembly. The options are name, library, llvm, llvm_file and asm."""
    return (lambda fn: External(fn, options)) if fn is None else External(fn, options)


def define_function(declaration: str, function: Any) -> None:
    """Lets the runtime's kernels call a ctypes function, a Numba cfunc or an address, as "noise(f32) -> f32" say."""
    import ctypes

    runtime = _native.current()
    runtime._define(declaration, ctypes.cast(getattr(function, "address", function), ctypes.c_void_p).value or 0)
    vars(runtime).setdefault("_functions", []).append(function)  # its code goes when it does
