"""Meshes of triangles and of tetrahedra.

An element has an id, which users know it by, and an index, which is its place in the tables. They
differ only if the mesh is reordered.
"""

import tinct as ti

_LETTERS = {"verts": "V", "edges": "E", "faces": "F", "cells": "C"}


@ti.func
def _flatten(source: ti.template(), flat: ti.template()):
    for row, k in flat:
        if ti.static(len(source.shape) == 2):
            flat[row, k] = source[row, k]
        else:
            flat[row, k] = source[row][k]


def _read_indices(indices: object) -> tuple[object, int, int]:
    """The indices in one list or i64 field, the number of elements, and the corners of each."""
    if isinstance(indices, (list, tuple)):
        rows = [list(row) for row in indices]
        shape = (len(rows), len(rows[0]) if rows and all(len(row) == len(rows[0]) for row in rows) else 0)
    elif hasattr(indices, "element_shape") and ti.types.is_integral(indices.dtype):
        shape = indices.shape + indices.element_shape
    else:
        raise TypeError("a mesh's indices are a list, a field or an ndarray of integers")
    if len(shape) != 2 or shape[1] not in (3, 4):
        raise ValueError("a mesh needs at least one row of indices, and 3 in every row or 4 in every row")
    if isinstance(indices, (list, tuple)):
        return [index for row in rows for index in row], shape[0], shape[1]
    flat = ti.field(ti.i64, shape)
    _flatten(indices, flat)
    return flat, shape[0], shape[1]


class Mesh:
    def __init__(
        self,
        indices: object,
        vertex_count: int | None = None,
        relations: list[str] | None = None,
        reorder: bool = False,
        patch_size: int = 512,
    ) -> None:
        flat, count, corners = _read_indices(indices)
        kinds = list(_LETTERS)[:corners]
        known = [_LETTERS[a] + _LETTERS[b] for a in kinds for b in kinds]
        relations = known if relations is None else list(relations)
        for name in relations:
            if name not in known:
                raise ValueError(f"this mesh has no relation {name!r}; it has {known}")
        if vertex_count is not None and vertex_count < 0:
            raise ValueError("vertex_count cannot be negative")
        vertex_count = -1 if vertex_count is None else vertex_count
        self._tables = ti._mesh_tables(flat, count, corners, vertex_count, patch_size, reorder, relations)
        self.patch_count = self._tables["patches"]
        self._sets = {kind: _Elements(self, kind, reorder) for kind in kinds}
        for kind in kinds:
            setattr(self, kind, self._sets[kind])


class _Elements:
    """All of a mesh's vertices, edges, faces or cells. The attributes placed on them become its own."""

    def __init__(self, mesh: Mesh, kind: str, reordered: bool) -> None:
        self._related = lambda other: mesh._sets.get(other)
        self._table = lambda suffix: mesh._tables.get(_LETTERS[kind] + suffix)
        self._kind = kind
        self._reordered = reordered
        self.keys = []

    def place(self, members: dict, reorder: bool = True, needs_grad: bool = False, layout: object = None) -> None:
        for name, dtype in members.items():
            if hasattr(self, name) or name in _LETTERS or name in ("id", "index", "patch"):
                raise ValueError(f"{self._kind} have a {name!r} already")
            field = ti.field(dtype, len(self), needs_grad=needs_grad, layout=layout)
            setattr(self, name, _Reordered(field, self._table("_index")) if reorder and self._reordered else field)
            self.keys.append(name)

    def id_of(self, index: int) -> int:
        return self._table("_id")[index] if self._reordered else index

    def index_of(self, id: int) -> int:
        return self._table("_index")[id] if self._reordered else id

    def __len__(self) -> int:
        return self._table("_patch").shape[0]

    def __getitem__(self, id: int) -> object:
        return _Element(self, self.index_of(id))

    def __domain__(self) -> range:
        return range(len(self))

    def __visit__(self, index: int) -> object:
        return _Element(self, index)


class _Reordered:
    """An attribute that is stored by index, and still subscripted by id."""

    def __init__(self, stored: object, indices: object) -> None:
        self.stored, self.indices = stored, indices
        self.shape = stored.shape

    @property
    def grad(self) -> object:
        return _Reordered(self.stored.grad, self.indices)

    def fill(self, value: object) -> None:
        self.stored.fill(value)

    def __getitem__(self, id: int) -> object:
        return self.stored[self.indices[id]]

    def __setitem__(self, id: int, value: object) -> None:
        self.stored[self.indices[id]] = value

    def __domain__(self) -> object:
        return self.stored


class _Element:
    def __init__(self, elements: _Elements, index: int) -> None:
        self._elements = elements
        self.index = index

    @property
    def id(self) -> int:
        return self._elements.id_of(self.index)

    @property
    def patch(self) -> int:
        return self._elements._table("_patch")[self.id]

    def __getattr__(self, name: str) -> object:
        elements = self._elements
        if elements._related(name) is not None:
            return _Relation(elements, self.index, elements._related(name))
        if name not in elements.keys:
            raise AttributeError(f"the {elements._kind} of this mesh have no attribute {name!r}")
        attribute = getattr(elements, name)
        if isinstance(attribute, _Reordered):
            return attribute.stored[self.index]
        return attribute[self.id]


class _Relation:
    """The elements of one kind that an element meets. Downwards they are a row of a table."""

    def __init__(self, elements: _Elements, index: int, others: _Elements) -> None:
        letter = _LETTERS[others._kind]
        self._items, starts = elements._table(letter), elements._table(letter + "_start")
        if self._items is None:
            raise ValueError(f"this mesh was made without the relation '{_LETTERS[elements._kind]}{letter}'")
        self._others = others
        self._is_row = starts is None
        self._start = index if self._is_row else starts[index]
        self.size = self._items.shape[1] if self._is_row else starts[index + 1] - self._start

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, k: int) -> _Element:
        assert (k >= 0) & (k < self.size), f"{self._others._kind}[{k}] is out of range, since there are {self.size}"
        return self.__visit__(k)

    def __domain__(self) -> range:
        return range(self.size)

    def __visit__(self, k: int) -> _Element:
        return _Element(self._others, self._items[self._start, k] if self._is_row else self._items[self._start + k])
