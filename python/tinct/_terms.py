"""The evaluator's values as Python objects.

A *term* is a tuple: the name of an operation of compiler/eval/host.c, then its operands. An object enters the
evaluator as a term. A value that has no class here comes out as a Term, which remembers the operation that gave it
and repeats that when it is used. So whatever the evaluator has, Python has.
"""

from __future__ import annotations

from functools import reduce

from tinct.lib._native import Handle, evaluate, evaluate_briefly

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any


class Described:
    """An object that the evaluator has a value for."""

    def _term(self) -> tuple[object, ...]:
        raise NotImplementedError


def public(name: str, owner: object) -> str:
    """Python and NumPy probe for many special names, none of which the evaluator has."""
    if name.startswith("_"):
        raise AttributeError(f"'{type(owner).__name__}' object has no attribute '{name}'")
    return name


def _binary(spelling: str) -> Callable[[Any, Any], Any]:
    return lambda self, other: self._combine(spelling, self, other)


def _reflected(spelling: str) -> Callable[[Any, Any], Any]:
    return lambda self, other: self._combine(spelling, other, self)


def _unary(spelling: str) -> Callable[[Any], Any]:
    return lambda self: evaluate("unary", spelling, self)


class Arithmetic:
    __array_priority__ = 1000  # so that a NumPy operand leaves the work to these

    __add__, __radd__ = _binary("+"), _reflected("+")
    __sub__, __rsub__ = _binary("-"), _reflected("-")
    __mul__, __rmul__ = _binary("*"), _reflected("*")
    __matmul__, __rmatmul__ = _binary("@"), _reflected("@")
    __truediv__, __rtruediv__ = _binary("/"), _reflected("/")
    __floordiv__, __rfloordiv__ = _binary("//"), _reflected("//")
    __mod__, __rmod__ = _binary("%"), _reflected("%")
    __pow__, __rpow__ = _binary("**"), _reflected("**")
    __lshift__, __rlshift__ = _binary("<<"), _reflected("<<")
    __rshift__, __rrshift__ = _binary(">>"), _reflected(">>")
    __and__, __rand__ = _binary("&"), _reflected("&")
    __or__, __ror__ = _binary("|"), _reflected("|")
    __xor__, __rxor__ = _binary("^"), _reflected("^")
    __lt__, __le__, __gt__, __ge__ = _binary("<"), _binary("<="), _binary(">"), _binary(">=")
    __neg__, __pos__, __invert__ = _unary("-"), _unary("+"), _unary("~")

    @staticmethod
    def _combine(spelling: str, a: Any, b: Any) -> Any:
        return evaluate("binary", spelling, a, b)

    def __eq__(self, other: object) -> Any:
        return self._combine("==", self, other)

    def __ne__(self, other: object) -> Any:
        return self._combine("!=", self, other)

    def __hash__(self) -> int:
        return id(self)

    def __abs__(self) -> Any:
        return evaluate("call", abs, (self,))


class Opaque:
    """Leaves attributes, calls, subscripts and iteration to the evaluator."""

    def __getattr__(self, name: str) -> Any:
        return evaluate("attribute", self, public(name, self))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return evaluate("call", self, args, kwargs)

    def __getitem__(self, key: Any) -> Any:
        return evaluate("item", self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        evaluate("item", self, key, value)

    def __iter__(self) -> Iterator[Any]:
        items: list[Any] = evaluate("list", self)
        return iter(items)


ROOT = "name", "ti.", "root"

# Programs call these again and again, so they must leave nothing behind.
_EVERY_STEP = "deactivate_all", "deactivate_all_snodes"

# As in Taichi, these functions of `ti` are NumPy's when they are given its arrays.
_UFUNCS = {name: name for name in "abs ceil cos exp floor log sin sqrt tan tanh".split()}
_UFUNCS |= {"acos": "arccos", "asin": "arcsin", "atan2": "arctan2", "max": "maximum", "min": "minimum"}
_UFUNCS |= {"pow": "power", "round": "rint"}


def _are_arrays(args: tuple[object, ...]) -> bool:
    """Or any other library's numbers."""
    foreign = not all(isinstance(each, int | float | list | tuple) for each in args)
    return foreign and not any(isinstance(each, Arithmetic) for each in args)


def _apply_ufunc(name: str, args: tuple[Any, ...]) -> Any:
    import numpy as np

    ufunc = getattr(np, name)
    return reduce(ufunc, args) if ufunc.nin == 2 else ufunc(*args)


class Term(Opaque, Described):
    """A function, a constant or an annotation of the language, such as ti.sqrt, ti.ij or ti.template()."""

    def __init__(self, parts: tuple[Any, ...]) -> None:
        self._parts = parts

    def _term(self) -> tuple[object, ...]:
        return self._parts

    def __getattr__(self, name: str) -> Any:
        found = super().__getattr__(name)
        if isinstance(found, Term):
            vars(self)[name] = found
        return found

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        name = self._parts[-1] if self._parts[0] in ("attribute", "name") else None
        run = evaluate_briefly if name in _EVERY_STEP else evaluate
        if self._parts[0] == "attribute":
            return run("call_method", *self._parts[1:], args, kwargs)
        if name in _UFUNCS and _are_arrays(args):
            return _apply_ufunc(_UFUNCS[name], args)
        return run("call", self, args, kwargs)

    def __repr__(self) -> str:
        operation, *operands = self._parts
        if operation == "name":
            return "".join(operands)
        if operation == "attribute":
            return "{!r}.{}".format(*operands)
        return f"{operands[0]!r}(...)" if operation == "call" else f"<{operation}>"


class Expr(Arithmetic, Opaque, Handle):
    """A value of a kernel that is being compiled, as a plain Python function gets it."""

    def __bool__(self) -> bool:
        return bool(evaluate("truth", self))

    def _constant(self) -> Any:
        known = evaluate("literal", self)
        if isinstance(known, Expr):
            raise TypeError("this value is known only when the kernel runs; use the functions of ti, such as ti.sqrt")
        return known

    def __index__(self) -> int:
        return self._constant().__index__()  # type: ignore[no-any-return]

    def __float__(self) -> float:
        return float(self._constant())

    def __repr__(self) -> str:
        return "<a value of a kernel>"


def find_name(namespace: str, name: str, cache: dict[str, Any]) -> Any:
    """The `__getattr__` of a module."""
    if name.startswith("_"):
        raise AttributeError(f"{namespace[:-1]} has no attribute '{name}'")
    found = evaluate("name", namespace, name)
    if isinstance(found, Term):
        cache[name] = found
    return found
