"""Fields, ndarrays and layout nodes."""

from __future__ import annotations

from tinct._elements import Place, element_at
from tinct._errors import TaichiRuntimeError
from tinct._matrix import Matrix
from tinct._objects import CLASSES
from tinct._terms import ROOT, Expr, Term, public
from tinct._types import DataType, MatrixType, QuantMatrixType, QuantType, StructType, as_type
from tinct.lib import _native
from tinct.lib._native import encode, evaluate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from numpy.typing import NDArray


class Storage(_native.Storage):
    """What fields and ndarrays share."""

    _element: Any
    shape: tuple[int, ...]

    @property
    def dtype(self) -> Any:
        return self._element.dtype if isinstance(self._element, MatrixType) else self._element

    @property
    def element_shape(self) -> tuple[int, ...]:
        return self._element.get_shape() if isinstance(self._element, MatrixType) else ()

    def fill(self, val: Any) -> None:
        if self._runtime._in_kernel:
            evaluate("call_method", self, "fill", (val,))
        else:
            self._fill(encode(self._runtime, self._element, val))

    def _put(self, key: object, value: Any) -> None:
        element = self._element
        packed = element._pack(value) if type(value) is list and len(self.element_shape) == 1 else None
        self._store(key, encode(self._runtime, element, value) if packed is None else packed)

    def _member(self, name: str) -> Storage | None:
        """A member of its structs, if that is storage of its own."""
        return None

    def _contents(self) -> Any:
        import numpy as np

        contents = np.empty(self.shape + self.element_shape, _numpy_type(self._element))
        self._read(contents)
        return contents

    def to_numpy(self, dtype: Any = None) -> Any:
        """A copy. np.asarray and np.from_dlpack share the memory instead."""
        contents = self._contents()
        return contents if dtype is None else contents.astype(getattr(dtype, "_code", dtype), copy=False)

    def from_numpy(self, arr: NDArray[Any]) -> None:
        import numpy as np

        wanted = self.shape + self.element_shape
        if not isinstance(arr, np.ndarray | np.generic):
            raise TypeError(f"from_numpy takes a NumPy array, not {type(arr).__name__}")
        outer, inner = arr.shape[: len(self.shape)], arr.shape[len(self.shape) :]
        if outer != self.shape or (inner != self.element_shape and not _same_vector(inner, self.element_shape)):
            raise ValueError(f"from_numpy needs an array of shape {wanted}, not {arr.shape}")
        self._write(np.ascontiguousarray(arr, _numpy_type(self._element)))

    def to_torch(self, device: Any = None, **options: Any) -> Any:
        import torch

        return _map_leaves(lambda contents: torch.from_numpy(contents).to(device), self.to_numpy(**options))

    def from_torch(self, arr: Any) -> None:
        self.from_numpy(_map_leaves(lambda tensor: tensor.detach().cpu().numpy(), arr))

    def copy_from(self, other: Storage) -> None:
        if not isinstance(other, Storage):
            raise TypeError(f"copy_from takes a field or an ndarray, not {type(other).__name__}")
        if self.shape + self.element_shape != other.shape + other.element_shape:
            raise ValueError(
                f"copy_from needs the shape {self.shape} of {self._element}, not {other.shape} of {other._element}"
            )
        if self._runtime is other._runtime and self._element == other._element:
            self._copy(other)
        elif self._runtime is other._runtime and self._is_differentiated() and other._is_differentiated():
            raise TaichiRuntimeError(f"a copy from {other._element} to {self._element} has no derivative; use a kernel")
        else:
            self.from_numpy(other.to_numpy())

    def __dlpack__(
        self, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: bool | None = None
    ) -> object:
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("DLPack shares this memory where it is; to_numpy() makes a copy")
        return self._dlpack(max_version is not None and max_version[0] >= 1)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """NumPy comes here only if the memory cannot be shared."""
        if copy is False:
            raise ValueError("this layout cannot be shared with NumPy; to_numpy() makes a copy")
        return self._contents() if dtype is None else self._contents().astype(dtype)

    def __iter__(self) -> NoReturn:
        raise NotImplementedError("only a kernel can loop over a field or an ndarray; in Python, use to_numpy()")


def _same_vector(a: tuple[int, ...], b: tuple[int, ...]) -> bool:
    """A vector may come as a row or as a column."""
    return bool(a and b) and [extent for extent in a if extent != 1] == [extent for extent in b if extent != 1]


def _map_leaves(convert: Any, contents: Any) -> Any:
    if isinstance(contents, dict):
        return {name: _map_leaves(convert, member) for name, member in contents.items()}
    return convert(contents)


def _numpy_type(element: Any) -> Any:
    import numpy as np

    if not isinstance(element, StructType):
        return (element.dtype if isinstance(element, MatrixType) else element)._code
    members = [
        (name, _numpy_type(each), each.get_shape() if isinstance(each, MatrixType) else ())
        for name, each in element.members.items()
    ]
    return np.dtype(members, align=True)


def _scalars_of(dtype: Any, start: int = 0) -> list[tuple[int, Any]]:
    """The offset and the type of each scalar in a dtype of NumPy's."""
    if dtype.names is not None:
        members = (dtype.fields[name] for name in dtype.names)
        return [scalar for inner, offset, *_ in members for scalar in _scalars_of(inner, start + offset)]
    if dtype.subdtype:
        offsets = range(start, start + dtype.itemsize, dtype.base.itemsize)
        return [scalar for offset in offsets for scalar in _scalars_of(dtype.base, offset)]
    return [(start, dtype)]


def holds_structs(array: Any, wanted: StructType) -> bool:
    """For another library's array, only the types and the places of the scalars count."""
    if isinstance(array, Ndarray):
        return isinstance(array._element, StructType) and array._element.members == wanted.members
    import numpy as np

    return _scalars_of(np.asarray(array).dtype) == _scalars_of(_numpy_type(wanted))


def _fixed(key: Any) -> Any:
    """The same index, with no list, vector or array in it that could change afterwards."""
    if type(key) is not tuple:
        is_several = isinstance(key, list | Matrix) or getattr(key, "ndim", 0) != 0
        return tuple(key) if is_several else key
    for part in key:
        if type(part) is not int:
            return tuple(map(_fixed, key))
    return key


class Compound(Storage):
    """Storage whose elements are vectors, matrices or structs."""

    def __getitem__(self, key: Any) -> Any:
        if self._runtime._in_kernel:
            return super().__getitem__(key)
        self._load(key)  # a wrong index is an error here, and not where the element is used
        return element_at(Place(self, key if type(key) is int else _fixed(key)), self._element)

    def __setitem__(self, key: Any, value: Any) -> None:
        if self._runtime._in_kernel:
            super().__setitem__(key, value)
        else:
            self._put(key, value)


class Field(Storage):
    def __getattr__(self, name: str) -> Any:
        found = evaluate("attribute", self, public(name, self))
        if name in ("shape", "n", "m", "ndim") or (isinstance(found, Field) and not found._serial and name != "snode"):
            vars(self)[name] = found
        return found

    def __str__(self) -> str:
        return repr(self) if self._runtime._in_kernel else str(self.to_numpy())

    def __repr__(self) -> str:
        return f"<ti.field of {self._element}>"


class ScalarField(Field):
    pass


class MatrixField(Field, Compound):
    def to_numpy(self, keep_dims: bool = False, dtype: Any = None) -> Any:  # type: ignore[override]
        contents = super().to_numpy(dtype)
        n, m = self._element.n, self._element.m
        return contents.reshape(self.shape + ((n, m) if keep_dims or m > 1 else (n,)))


class StructField(Field, Compound):
    @property
    def keys(self) -> list[str]:
        return list(self._element.members)

    def get_member_field(self, key: str) -> Field:
        member: Field = vars(self).get(key) or self.__getattr__(key)
        return member

    def _member(self, name: str) -> Storage | None:
        return self.get_member_field(name)

    def to_numpy(self) -> dict[str, Any]:  # type: ignore[override]
        return {name: self.get_member_field(name).to_numpy() for name in self._element.members}

    def from_numpy(self, array_dict: Any) -> None:
        for name in self._element.members:
            self.get_member_field(name).from_numpy(array_dict[name])


class Ndarray(Storage):
    grad: Ndarray | None = None
    dual: Ndarray | None = None

    def __deepcopy__(self, memo: object) -> Ndarray:
        with self._runtime:
            copy = ndarray(self._element, self.shape)
        copy.copy_from(self)
        return copy

    @property
    def element_type(self) -> Any:
        return self._element

    def __repr__(self) -> str:
        return f"<ti.ndarray of {self._element}, shape {self.shape}>"


class ScalarNdarray(Ndarray):
    pass


class StructNdarray(Ndarray, Compound):
    pass


class MatrixNdarray(Ndarray, Compound):
    n: int
    m: int


class VectorNdarray(Ndarray, Compound):
    n: int


def ndarray(dtype: Any, shape: Any, needs_grad: bool = False, needs_dual: bool = False) -> Ndarray:
    """An array of zeros that kernels take as an argument. Its memory goes when it does."""
    element = as_type(dtype)
    extents = tuple(shape) if hasattr(type(shape), "__len__") else (shape,)
    if not all(hasattr(extent, "__index__") and extent >= 0 for extent in extents):
        raise TaichiRuntimeError(f"the shape of an ndarray is whole numbers, none negative, not {shape}")
    extents = tuple(map(int, extents))
    if isinstance(element, QuantType | QuantMatrixType):
        raise TaichiRuntimeError(f"only a field can hold the quantised type {element}")
    runtime = _native.current()
    made: Ndarray
    if isinstance(element, DataType):
        made = ScalarNdarray._allocate(runtime, element._name, extents, 0, 0)
    elif isinstance(element, MatrixType):
        kind = VectorNdarray if element.ndim == 1 else MatrixNdarray
        made = kind._allocate(runtime, element.dtype._name, extents + element.get_shape(), element.ndim, 0)
        vars(made).update(n=element.n, m=element.m)
    else:
        made = StructNdarray._allocate(runtime, None, extents, 0, len(encode(runtime, element, 0)))
    made._element, made.shape = element, extents
    described = dict(vars(made))
    for name, wanted in ("grad", needs_grad), ("dual", needs_dual):
        if wanted:
            vars(made)[name] = _native.ndarray_derivative(made, name == "dual")
            vars(vars(made)[name]).update(described)
    return made


class SNode(_native.Handle):
    """A level of a layout, or a FieldsBuilder."""

    def __getattr__(self, name: str) -> Any:
        return evaluate("attribute", self, public(name, self))

    def deactivate_all(self) -> None:
        Term(("attribute", self, "deactivate_all"))()

    def destroy(self) -> None:
        if self._runtime._shared_exports:
            raise BufferError("no tree can be destroyed while another library shares the memory of a placed field")
        evaluate("call_method", self, "destroy", ())

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Term) and other._parts == ROOT:
            return self.parent() is None
        return isinstance(other, SNode) and bool(evaluate("binary", "==", self, other))

    def __hash__(self) -> int:
        return hash(self._runtime)


def handle_class(kind: str, element: object) -> type:
    if kind != "field":
        return SNode if kind == "node" else CLASSES.get(kind, Expr)
    if isinstance(element, MatrixType):
        return MatrixField
    return StructField if isinstance(element, StructType) else ScalarField
