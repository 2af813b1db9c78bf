"""ti.types: vector, matrix, struct, ndarray and the scalar types."""

from __future__ import annotations

from types import SimpleNamespace as _Namespace

from tinct._terms import find_name as _find_name
from tinct._types import SCALARS as _SCALARS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

primitive_types = _Namespace(
    **{each._name: each for each in _SCALARS.values()},
    all_types=list(_SCALARS.values()),
    integer_types=[each for each in _SCALARS.values() if each._name[0] != "f"],
    real_types=[each for each in _SCALARS.values() if each._name[0] == "f"],
)


def __getattr__(name: str) -> Any:
    return _find_name("ti.types.", name, globals())
