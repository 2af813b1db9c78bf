"""Data types. They belong to no runtime."""

from __future__ import annotations

import struct

from tinct._terms import Described, Term, public
from tinct.lib._native import evaluate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from tinct._storage import Ndarray


class Type(Described):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return evaluate("call", self, args, kwargs)

    def __getattr__(self, name: str) -> Any:
        return evaluate("attribute", self, public(name, self))

    def _key(self) -> object:
        return self._term()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Type) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __deepcopy__(self, memo: object) -> Type:
        return self

    def ndarray(self, shape: Any, needs_grad: bool = False, needs_dual: bool = False) -> Ndarray:
        from tinct._storage import ndarray

        return ndarray(self, shape, needs_grad, needs_dual)


class DataType(Type):
    """A scalar type, such as ti.f32."""

    def __init__(self, name: str, code: str) -> None:
        self._name = name
        self._code = code  # for the struct module and for NumPy

    def _term(self) -> tuple[object, ...]:
        return "name", "ti.", self._name

    def __repr__(self) -> str:
        return self._name

    to_string = __repr__

    def __reduce__(self) -> str:
        return self._name


u1 = DataType("u1", "?")
i8, i16, i32, i64 = DataType("i8", "b"), DataType("i16", "h"), DataType("i32", "i"), DataType("i64", "l")
u8, u16, u32, u64 = DataType("u8", "B"), DataType("u16", "H"), DataType("u32", "I"), DataType("u64", "L")
f16, f32, f64 = DataType("f16", "e"), DataType("f32", "f"), DataType("f64", "d")
SCALARS: dict[str | None, DataType] = {
    each._name: each for each in (u1, i8, i16, i32, i64, u8, u16, u32, u64, f16, f32, f64)
}


class QuantType(DataType):
    """What ti.types.quant makes. Values of it have the type `compute`."""

    def __init__(self, compute: DataType, kind: int, bits: int, exponent: int, signed: int, scale: float) -> None:
        super().__init__(compute._name, compute._code)
        self._arguments: tuple[object, ...]
        self._maker, self._arguments = (
            ("int", (bits, bool(signed), compute)),
            ("fixed", (bits, bool(signed), None, compute, scale)),
            ("float", (exponent, bits, bool(signed), compute)),
        )[kind]

    def _term(self) -> tuple[object, ...]:
        return "call", Term(("name", "ti.types.quant.", self._maker)), self._arguments

    def _key(self) -> object:
        return self._maker, self._arguments

    def __repr__(self) -> str:
        return f"quant.{self._maker}{self._arguments}"

    to_string = __repr__


_CONSTRUCTORS = {1: Term(("name", "ti.types.", "vector")), 2: Term(("name", "ti.types.", "matrix"))}


class MatrixType(Type):
    """A vector or matrix type. In an annotation its sizes and its dtype may be None."""

    def __init__(self, dtype: Any, ndim: int, n: Any, m: Any) -> None:
        self.dtype, self.ndim, self.n, self.m = dtype, ndim, n, m

    def get_shape(self) -> tuple[int, ...]:
        return (self.n, self.m)[: self.ndim]

    def _term(self) -> tuple[object, ...]:
        return "call", _CONSTRUCTORS[self.ndim], (*self.get_shape(), self.dtype)

    def shape(self) -> list[int]:
        return list(self.get_shape())

    def element_type(self) -> Any:
        return self.dtype

    def _unpack(self, element: bytes) -> list[Any]:
        return list(struct.unpack(f"{self.n * self.m}{self.dtype._code}", element))

    def _pack(self, items: list[Any]) -> bytes | None:
        """None unless they are plain numbers that need no more than rounding, which is quicker done here."""
        code = self.dtype._code
        if code == "?" or not all(type(item) is float or (type(item) is int and abs(item) < 1 << 31) for item in items):
            return None
        try:
            return struct.pack(f"{self.n * self.m}{code}", *items)
        except (struct.error, OverflowError):
            return None

    def __instancecheck__(self, value: object) -> bool:
        from tinct._matrix import Matrix

        return isinstance(value, Matrix) and value.get_shape() == self.get_shape()

    def __repr__(self) -> str:
        return f"{'vector' if self.ndim == 1 else 'matrix'}({', '.join(map(str, self.get_shape()))}, {self.dtype})"


class DefaultMatrixType(MatrixType):
    """A type of ti.math. It follows default_fp or default_ip, even if it was imported before ti.init."""

    def __init__(self, name: str, now: MatrixType) -> None:
        self._name, self.ndim, self.n, self.m = name, now.ndim, now.n, now.m

    def _term(self) -> tuple[object, ...]:
        return "name", "ti.math.", self._name

    def _key(self) -> object:
        return super()._term()


class QuantMatrixType(MatrixType):
    """Each component may be quantised in a way of its own."""

    def __init__(self, parts: tuple[QuantType, ...], ndim: int, n: int, m: int) -> None:
        super().__init__(parts[0], ndim, n, m)
        self._parts = parts

    def _term(self) -> tuple[object, ...]:
        return "call", _CONSTRUCTORS[self.ndim], (*self.get_shape(), self._parts)


class Methods:
    """Those of a dataclass, where the evaluator looks them up."""

    def __init__(self, functions: dict[str, Any], owner: StructType) -> None:
        self.functions, self.owner = functions, owner

    def find(self, name: str) -> Any:
        return self.functions.get(name, NotImplemented)


class StructType(Type):
    """What ti.types.struct and ti.dataclass give."""

    def __init__(self, members: dict[str, Type], methods: dict[str, Any] | None = None) -> None:
        self.members = members
        self.methods = methods or {}
        self._scope = Methods(methods, self) if methods else None

    def _term(self) -> tuple[object, ...]:
        return "struct_type", self.members, self._scope

    def _key(self) -> object:
        return tuple(self.members.items()), self._scope

    def __getattr__(self, name: str) -> Any:
        public(name, self)
        return self.methods.get(name) or super().__getattr__(name)

    def __instancecheck__(self, value: object) -> bool:
        from tinct._struct import Struct

        return isinstance(value, Struct) and value._type.members == self.members

    def __repr__(self) -> str:
        return f"struct({', '.join(f'{name}={member}' for name, member in self.members.items())})"


def make_type(scalar: str | None, ndim: int, n: int, m: int, formats: Sequence[tuple[Any, ...]] = ()) -> Type:
    if formats:
        parts = tuple(QuantType(SCALARS[scalar], *each) for each in formats)
        return QuantMatrixType(parts, ndim, n, m) if ndim else parts[0]
    return MatrixType(SCALARS.get(scalar), ndim, n or None, m or None) if ndim else SCALARS[scalar]


def make_struct_type(members: list[tuple[Any, Type]], methods: Methods | None) -> object:
    if members and members[0][0] is None:
        return tuple(member for _, member in members)
    return methods.owner if methods else StructType(dict(members))


def as_type(dtype: object) -> Any:
    """Also takes `float`, `int` and `bool`."""
    return evaluate("type", dtype)
