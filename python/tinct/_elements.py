"""A vector, matrix or struct that is an element of a field: reading it reads the field, and changing it writes."""

from __future__ import annotations

from tinct._matrix import Matrix, Vector, make_matrix
from tinct._struct import Struct
from tinct._types import MatrixType, StructType
from tinct.lib._native import decode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tinct._storage import Storage


class Place:
    """An element of a field or an ndarray, or the member within it that `path` names."""

    def __init__(self, storage: Storage, key: object, path: tuple[str, ...] = ()) -> None:
        self.storage, self.key, self.path = storage, key, path

    def _whole(self) -> Any:
        storage = self.storage
        return decode(storage._runtime, storage._element, storage._load(self.key))

    def read(self) -> Any:
        if not isinstance(self.storage._element, MatrixType | StructType):
            return self.storage[self.key]
        value = self._whole()
        for name in self.path:
            value = value[name]
        return value

    def write(self, value: Any) -> None:
        if self.path:
            whole = holder = self._whole()
            for name in self.path[:-1]:
                holder = holder[name]
            holder[self.path[-1]] = value
            value = whole
        self.storage._put(self.key, value)

    def member(self, name: str) -> Place:
        field = None if self.path else self.storage._member(name)
        return Place(self.storage, self.key, (*self.path, name)) if field is None else Place(field, self.key)


class MatrixElement(Matrix):
    _place: Place

    @property
    def _items(self) -> list[Any]:  # type: ignore[override]
        place = self._place
        items: list[Any] = (
            place.read()._items if place.path else place.storage._element._unpack(place.storage._load(place.key))
        )
        return items

    def _replace(self, items: list[Any]) -> None:
        place = self._place
        packed = None if place.path else place.storage._element._pack(items)
        if packed is None:
            place.write(make_matrix(items, self.ndim, self.m, None))
        else:
            place.storage._store(place.key, packed)


class VectorElement(MatrixElement, Vector):
    pass


class StructElement(Struct):
    _place: Place

    @property
    def _members(self) -> dict[str, Any]:  # type: ignore[override]
        members: dict[str, Any] = self._place.read()._members
        return members

    def __getitem__(self, name: str) -> Any:
        return element_at(self._place.member(name), self._type.members[name])

    def __setitem__(self, name: str, value: Any) -> None:
        self._place.member(name).write(value)


def element_at(place: Place, dtype: object) -> Any:
    made: object
    if isinstance(dtype, MatrixType):
        made = object.__new__(VectorElement if dtype.ndim == 1 else MatrixElement)
        vars(made).update(_place=place, ndim=dtype.ndim, n=dtype.n, m=dtype.m, _dtype=dtype.dtype)
    elif isinstance(dtype, StructType):
        made = object.__new__(StructElement)
        vars(made).update(_place=place, _type=dtype)
    else:
        made = place.read()
    return made
