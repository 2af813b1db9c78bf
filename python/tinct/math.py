"""ti.math: functions in the manner of GLSL. They are those of compiler/prelude/math.py."""

from __future__ import annotations

from tinct import _types
from tinct._terms import find_name as _find_name
from tinct.lib._native import evaluate as _evaluate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def __dir__() -> list[str]:
    return [name for name in _evaluate("names", "from tinct.math import *") if not name.startswith("_")]


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return __dir__()
    found = _find_name("ti.math.", name, globals())
    if isinstance(found, _types.MatrixType):
        found = globals()[name] = _types.DefaultMatrixType(name, found)
    return found
