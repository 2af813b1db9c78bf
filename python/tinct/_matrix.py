"""Vectors and matrices in Python scope. The evaluator does their arithmetic and has their methods."""

from __future__ import annotations

from tinct._errors import TaichiRuntimeTypeError, TaichiTypeError
from tinct._terms import Arithmetic, Described, Term, public
from tinct._types import SCALARS, DataType, make_type
from tinct.lib._native import current, evaluate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from numpy.typing import NDArray

    from tinct._storage import Ndarray


class Namespace(type):
    """The type of a class that is also a function of the language, with names under it: ti.Vector.field."""

    def __getattr__(cls, name: str) -> Any:
        return evaluate("attribute", Term(("name", "ti.", cls.__name__)), public(name, cls))


class Matrix(Arithmetic, Described, metaclass=Namespace):
    n: int
    m: int
    ndim: int
    _items: list[Any]  # row by row
    _dtype: DataType | None  # None if they are plain Python numbers

    def __init__(self, arr: Any, dt: Any = None) -> None:
        vars(self).update(vars(evaluate("call", Matrix, (arr, dt))))

    def _term(self) -> tuple[object, ...]:
        return "tensor", self._items, self.ndim, self.m, self._dtype

    @staticmethod
    def _combine(spelling: str, a: Any, b: Any) -> Any:
        """As in Taichi, shapes that differ are an error in a kernel, and outside one are broadcast as by NumPy."""
        try:
            return evaluate("binary", spelling, a, b)
        except TaichiTypeError:
            alike = None if spelling == "@" or current()._in_kernel else _broadcast(a, b)
            if alike is None:
                raise
        return evaluate("binary", spelling, *alike)

    def __getattr__(self, name: str) -> Any:
        at = self._component(name)
        return evaluate("attribute", self, public(name, self)) if at is None else self._items[at]

    def _position(self, key: Any) -> int | None:
        """Of the one item that a plain key names. Any other key is the evaluator's to read."""
        if type(key) is int and self.ndim == 1:
            return key if 0 <= key < self.n else None
        if type(key) is tuple and len(key) == self.ndim == 2 and type(key[0]) is type(key[1]) is int:
            return key[0] * self.m + key[1] if 0 <= key[0] < self.n and 0 <= key[1] < self.m else None
        return None

    def _component(self, name: str) -> int | None:
        return self._position("xyzw".index(name)) if name in ("x", "y", "z", "w") and self.n <= 4 else None

    def __getitem__(self, key: Any) -> Any:
        at = self._position(key)
        return evaluate("item", self, key) if at is None else self._items[at]

    def _scalar(self) -> str | None:
        return self._dtype._name if self._dtype else None

    def _positions(self) -> Matrix:
        return make_matrix(list(range(self.n * self.m)), self.ndim, self.m, None)

    def _assign(self, positions: Any, value: Any) -> None:
        items = list(self._items)
        if isinstance(positions, Matrix):
            if isinstance(value, list | tuple | Matrix) and len(value) != len(positions):
                raise TaichiRuntimeTypeError(f"cannot assign {len(value)} items to {len(positions)}")
            values = evaluate("call", Term(("name", "ti.", "select")), (True, value, positions))._items
            for position, each in zip(positions._items, values, strict=True):
                items[position] = each
        elif hasattr(type(value), "__len__") and getattr(value, "shape", None) != ():
            raise TypeError(f"an element of a vector or matrix is a number, not {type(value).__name__}")
        else:
            items[positions] = value
        self._replace(items)

    def _replace(self, items: list[Any]) -> None:
        changed = make_matrix(items, self.ndim, self.m, self._scalar())
        vars(self)["_items"] = evaluate("same", changed)._items

    def __setitem__(self, key: Any, value: Any) -> None:
        at = self._position(key)
        self._assign(self._positions()[key] if at is None else at, value)

    def __setattr__(self, name: str, value: Any) -> None:
        at = self._component(name)
        self._assign(getattr(self._positions(), name) if at is None else at, value)

    def fill(self, val: Any) -> None:
        self._assign(self._positions(), val)

    def __len__(self) -> int:
        return self.n

    def __iter__(self) -> Iterator[Any]:
        return iter(self.to_list())

    def get_shape(self) -> tuple[int, ...]:
        return (self.n, self.m)[: self.ndim]

    def to_list(self) -> list[Any]:
        items = self._items
        return list(items) if self.ndim == 1 else [items[k * self.m : (k + 1) * self.m] for k in range(self.n)]

    def to_numpy(self) -> NDArray[Any]:
        import numpy as np

        return np.array(self.to_list(), self._dtype and self._dtype._code)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return self.to_numpy() if dtype is None else self.to_numpy().astype(dtype)

    @property
    def entries(self) -> NDArray[Any]:
        return self.to_numpy()

    def __reduce__(self) -> tuple[Any, ...]:
        return make_matrix, (list(self._items), self.ndim, self.m, self._scalar())

    def __repr__(self) -> str:
        return str(self.to_numpy())

    @staticmethod
    def ndarray(n: int, m: int, dtype: Any, shape: Any, needs_grad: bool = False, needs_dual: bool = False) -> Ndarray:
        return make_type(evaluate("type", dtype)._name, 2, n, m).ndarray(shape, needs_grad, needs_dual)


class Vector(Matrix):
    @staticmethod
    def ndarray(n: int, dtype: Any, shape: Any, needs_grad: bool = False, needs_dual: bool = False) -> Ndarray:  # type: ignore[override]
        return make_type(evaluate("type", dtype)._name, 1, n, 1).ndarray(shape, needs_grad, needs_dual)


def _broadcast(*operands: Any) -> list[Matrix] | None:
    """None unless they are vectors or matrices that can have one shape."""
    import numpy as np

    try:
        given = [each if isinstance(each, Matrix) else Matrix(each) for each in operands]
        positions = np.broadcast_arrays(*(each._positions().to_numpy() for each in given))
    except (TypeError, ValueError):
        return None
    ndim, columns = positions[0].ndim, positions[0].shape[1] if positions[0].ndim == 2 else 1
    return [
        make_matrix([each._items[k] for k in where.flat], ndim, columns, each._scalar())
        for each, where in zip(given, positions, strict=True)
    ]


def make_matrix(items: list[Any], ndim: int, m: int, scalar: str | None) -> Matrix:
    made: Matrix = object.__new__(Vector if ndim == 1 else Matrix)
    vars(made).update(_items=items, ndim=ndim, n=len(items) // (m or 1), m=m, _dtype=SCALARS.get(scalar))
    return made
