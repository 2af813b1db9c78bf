"""Textures and meshes. The prelude has their logic, and this adds NumPy and PIL."""

from __future__ import annotations

from functools import cached_property

from tinct._terms import Opaque, Term, public
from tinct.lib import _native
from tinct.lib._native import evaluate, evaluate_and_keep

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Object(Opaque, _native.Handle):
    """An object of one of the prelude's classes."""

    def __getattr__(self, name: str) -> Any:
        found = evaluate("attribute", self, public(name, self))
        if isinstance(found, _native.Handle) and not found._serial:
            vars(self)[name] = found  # so that it is the same template each time
        return found


def _as_field(array: Any, element: Any, axes: int) -> Any:
    field = evaluate("call", Term(("name", "ti.", "field")), (element, array.shape[:axes]))
    field.from_numpy(array)
    return field


class Texture(Object):
    """An image of one to three dimensions, which kernels load, store and sample."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        return evaluate("call", Term(("name", "ti.", "Texture")), args, kwargs)

    def __init__(self, fmt: str, arr_shape: Any, mip_levels: int | None = 1, wrap: str = "repeat") -> None:
        pass

    def from_ndarray(self, ndarray: Any) -> None:
        with self._runtime:
            self.from_field(_as_field(ndarray.to_numpy(), ndarray.element_type, len(ndarray.shape)))

    def _check_image(self) -> None:
        if self.fmt != "rgba8" or self.num_dims != 2:
            raise ValueError("an image goes with a texture of two dimensions and the format rgba8")

    def from_image(self, image: Any) -> None:
        import numpy as np

        self._check_image()
        if image.size != self.shape:
            raise ValueError(f"this texture takes an image of size {self.shape}, not {image.size}")
        texels = self.texels.to_numpy()
        texels[: image.width] = np.asarray(image.convert("RGBA"))[::-1].swapaxes(0, 1)
        self.texels.from_numpy(texels)

    def to_image(self) -> Any:
        from PIL import Image

        self._check_image()
        return Image.fromarray(self.texels.to_numpy()[: self.shape[0], ::-1, :3].swapaxes(0, 1))


class Mesh(Object):
    """Triangles or tetrahedra, from the indices of their vertices."""

    def __new__(cls, indices: Any, *args: Any, **kwargs: Any) -> Any:
        import numpy as np

        indices = np.asarray(indices.to_numpy() if hasattr(indices, "to_numpy") else indices)
        if indices.ndim != 2 or not indices.size or indices.dtype.kind not in "iu":
            raise ValueError("a mesh's indices are one or more rows of integers")
        field = _as_field(indices, Term(("name", "ti.", "i64")), 2)
        return evaluate_and_keep("call", Term(("name", "ti.", "Mesh")), (field, *args), kwargs)

    def __init__(
        self,
        indices: Any,
        vertex_count: int | None = None,
        relations: list[str] | None = None,
        reorder: bool = False,
        patch_size: int = 512,
    ) -> None:
        pass


class Elements(Object):
    """A mesh's vertices, edges, faces or cells."""

    def __len__(self) -> int:
        return int(evaluate("call", len, (self,)))


class Element(Object):
    """One of those. Its attributes change, so none is remembered."""

    __getattr__ = Opaque.__getattr__

    def __setattr__(self, name: str, value: Any) -> None:
        evaluate("attribute", self, name, value)


class Reordered(Object):
    """An attribute of a mesh that is stored patch by patch. Here it is in the order of ids."""

    @cached_property
    def _indices(self) -> Any:
        return self.indices.to_numpy()

    def _index_of(self, id: int) -> int:
        if not 0 <= id < len(self._indices):
            raise IndexError(f"id {id} is out of range for {len(self._indices)} elements")
        return int(self._indices[id])

    def __getitem__(self, id: Any) -> Any:
        return super().__getitem__(id) if self._runtime._in_kernel else self.stored[self._index_of(id)]

    def __setitem__(self, id: Any, value: Any) -> None:
        if self._runtime._in_kernel:
            super().__setitem__(id, value)
        else:
            self.stored[self._index_of(id)] = value

    def to_numpy(self) -> Any:
        return _take(self.stored.to_numpy(), self._indices)

    def from_numpy(self, arr: Any) -> None:
        self.stored.from_numpy(_take(arr, self._indices.argsort()))


def _take(contents: Any, order: Any) -> Any:
    if isinstance(contents, dict):
        return {name: _take(member, order) for name, member in contents.items()}
    if len(contents) != len(order):
        raise ValueError(f"this attribute has {len(order)} elements, not {len(contents)}")
    return contents[order]


CLASSES: dict[str, type] = {
    "Texture": Texture,
    "_Level": Object,
    "Mesh": Mesh,
    "_Elements": Elements,
    "_Element": Element,
    "_Relation": Elements,
    "_Reordered": Reordered,
}
