"""ti.algorithms: sorting and prefix sums, as kernels that run on any backend."""

from typing import TYPE_CHECKING, Any

import tinct as ti
from tinct._terms import Term

if TYPE_CHECKING:
    Template = Any
    Array = Any
else:
    Template, Array = ti.template(), ti.types.ndarray()

_origin = Term(("name", "ti.", "_origin"))
_BLOCK = 1024  # the items that one iteration of a prefix sum adds up


@ti.func
def _swap(field: Template, low: int, high: int) -> None:
    first = ti.static(_origin(field)[0])
    field[first + low], field[first + high] = field[first + high], field[first + low]


@ti.kernel
def _merge(keys: Template, values: Template, mask: int) -> None:
    """One round of a bitonic network whose comparisons all point one way, so that it takes any length."""
    first = ti.static(_origin(keys)[0])
    for low in range(keys.shape[0]):
        high = low ^ mask
        if low < high < keys.shape[0] and keys[first + high] < keys[first + low]:
            _swap(keys, low, high)
            if ti.static(values is not None):
                _swap(values, low, high)


def _length(field: Any) -> int:
    if not isinstance(field, ti.Field) or len(field.shape) != 1:
        raise ValueError(f"expected a field of one dimension, not {field!r}")
    return field.shape[0]


def parallel_sort(keys: ti.Field, values: ti.Field | None = None) -> None:
    """Sorts a field in place, and moves the elements of `values` alike. Equal keys may change places."""
    length = _length(keys)
    if values is not None and _length(values) != length:
        raise ValueError(f"there are {length} keys, but {values.shape[0]} values")
    for level in range((length - 1).bit_length()):
        _merge(keys, values, (2 << level) - 1)
        for bit in reversed(range(level)):
            _merge(keys, values, 1 << bit)


@ti.kernel
def _scan(items: Template, totals: Array, length: int) -> None:
    first = ti.static(_origin(items)[0])
    for block in totals:
        total = ti.cast(0, items.dtype)
        for k in range(block * _BLOCK, min((block + 1) * _BLOCK, length)):
            total += items[first + k]
            items[first + k] = total
        totals[block] = total
    ti.loop_config(serialize=True)
    for block in range(1, totals.shape[0]):
        totals[block] += totals[block - 1]
    for k in range(_BLOCK, length):
        items[first + k] += totals[k // _BLOCK - 1]


class PrefixSumExecutor:
    """Replaces each of the first `length` elements of a field with the sum of those up to it, itself included."""

    def __init__(self, length: int) -> None:
        self.length = length

    def run(self, input_arr: ti.Field) -> None:
        if _length(input_arr) < self.length:
            raise ValueError(f"the field has {input_arr.shape[0]} elements, not {self.length}")
        _scan(input_arr, ti.ndarray(input_arr.dtype, -(-self.length // _BLOCK)), self.length)
