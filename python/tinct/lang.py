"""ti.lang: Taichi defines its public names in private modules, and programs reach them there too.

Each of those modules is this one, so `ti.lang.matrix.MatrixField` is `ti.MatrixField`.
"""

from __future__ import annotations

import sys

import tinct
from tinct._types import MatrixType, StructType
from tinct.lib._native import current

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__all__ = ["MatrixType", "StructType", "current_cfg", "get_runtime"]

current_cfg = get_runtime = current

_MODULES = "_ndarray exception field impl kernel_impl matrix misc ops runtime_ops snode struct".split()
sys.modules |= {f"{__name__}.{name}": sys.modules[__name__] for name in _MODULES}


def __getattr__(name: str) -> Any:
    if name in _MODULES and name != "field":
        return sys.modules[__name__]
    if name.startswith("_") or not hasattr(tinct, name):
        raise AttributeError(f"ti.lang has only the public names of ti, and '{name}' is not one")
    return getattr(tinct, name)
