"""ti.types: vector, matrix, struct, ndarray and the scalar types."""

from __future__ import annotations

from tinct._terms import find_name as _find_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def __getattr__(name: str) -> Any:
    return _find_name("ti.types.", name, globals())
