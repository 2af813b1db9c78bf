"""What the extension asks of Python: see package_state in native/native.h."""

from __future__ import annotations

import builtins
import sys
from collections.abc import Collection, MappingView
from types import GeneratorType, MethodType

from tinct._errors import UnsupportedError, make_error
from tinct._kernel import Func
from tinct._matrix import Matrix, Vector, make_matrix
from tinct._runtime import init, is_numpy_scalar
from tinct._storage import Field, handle_class
from tinct._struct import Struct, make_struct
from tinct._terms import Described, Term
from tinct._types import make_struct_type, make_type
from tinct.lib import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__all__ = ["handle_class", "make_error", "make_matrix", "make_struct", "make_struct_type", "make_type"]

make_term = Term

# These mean more in a kernel than Python's own would.
_BUILTINS = "abs all any bool divmod float int len max min pow print range sum".split()
_FUNCTIONS = {id(getattr(builtins, name)): ("name", "", name) for name in _BUILTINS}
_FUNCTIONS |= {id(each): ("name", "ti.", each.__name__) for each in (Matrix, Vector, Struct)}

_ITERABLES: Any = (
    zip,
    enumerate,
    reversed,
    type(reversed([])),
    type(iter(range(0))),
    map,
    filter,
    GeneratorType,
    MappingView,
    set,
    frozenset,
)


def term_of(value: Any) -> tuple[object, ...] | None:
    """None for an object that the evaluator can only ask about."""
    if isinstance(value, Described):
        return value._term()
    if id(value) in _FUNCTIONS:
        return _FUNCTIONS[id(value)]
    if isinstance(value, MethodType) and isinstance(value.__func__, Func):
        return "method", value.__func__, value.__self__
    if is_numpy_scalar(value):
        return "same", value.item()
    if isinstance(value, _ITERABLES):
        return "same", list(value)
    if type(value).__module__ == "itertools" and type(value).__name__ not in ("count", "cycle", "repeat"):
        return "same", list(value)
    if getattr(type(value), "__module__", "") in ("types", "typing") and getattr(value, "__origin__", None) is tuple:
        return "same", value.__args__
    return None


def look_up(names: Any, name: str) -> Any:
    return names.find(name)


def attribute(base: Any, name: str) -> Any:
    """NotImplemented if there is none."""
    if isinstance(base, Field):
        return vars(base).get(name, NotImplemented)
    if name == "value" and isinstance(base, int | float | str):  # it was a member of an IntEnum, say
        return base
    if name == "__iter__" and isinstance(base, Collection):
        return lambda: list(base)
    if name.startswith("__") and isinstance(base, type) and callable(getattr(base, name, None)):
        special = getattr(type(base), name, None)
        return NotImplemented if special is None else special.__get__(base, type(base))
    try:
        return getattr(base, name)
    except UnsupportedError:
        raise
    except AttributeError as error:
        if getattr(error, "_located", False):
            raise
        return NotImplemented


def as_number(value: Any) -> int | float:
    number = value.item() if getattr(value, "shape", None) == () and hasattr(value, "item") else None
    if isinstance(number, int | float):
        return number
    if hasattr(value, "__index__") and not hasattr(value, "__len__"):
        return int(value)
    raise TypeError(f"expected a number, not {type(value).__name__}")


def as_capsule(array: Any) -> object:
    if not hasattr(array, "__dlpack__"):
        raise TypeError(f"expected an ndarray, or an array of NumPy, PyTorch or the like, not {type(array).__name__}")
    if getattr(array, "requires_grad", False):
        array = array.detach()
    try:
        return array.__dlpack__(max_version=(1, 0))
    except TypeError:  # the keyword is new in DLPack 1.0
        return array.__dlpack__()


def gradient_of(tensor: Any, needed: bool) -> Any:
    """None unless it is a tensor of PyTorch's, or the like, that requires one."""
    if not getattr(tensor, "requires_grad", False):
        return None
    if tensor.grad is None and needed:
        tensor.grad = tensor.detach().clone().zero_()
    return tensor.grad


def write_output(text: bytes) -> None:
    print(text.decode(errors="replace"), end="", flush=True)


def start() -> None:
    """A kernel was called before ti.init."""
    init()


_native.connect(sys.modules[__name__])
