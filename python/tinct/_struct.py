"""Structs in Python scope."""

from __future__ import annotations

from types import MethodType

from tinct._errors import TaichiSyntaxError
from tinct._matrix import Matrix, Namespace
from tinct._terms import Arithmetic, Described, public
from tinct._types import StructType, as_type
from tinct.lib._native import evaluate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Struct(Arithmetic, Described, metaclass=Namespace):
    _type: StructType
    _members: dict[str, Any]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        vars(self).update(vars(evaluate("call", Struct, args, kwargs)))

    def _term(self) -> tuple[object, ...]:
        return "struct", self._type, list(self._members.values())

    def __getitem__(self, name: str) -> Any:
        return self._members[name]

    def _converted(self, name: str, value: Any) -> Any:
        return StructType({name: self._type.members[name]})(value)[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self._members[name] = self._converted(name, value)

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("__") and "_type" in vars(self) and name in self._type.members:
            return self[name]
        if public(name, self) in self._type.methods:
            return MethodType(self._type.methods[name], self)
        raise AttributeError(f"{self._type} has no member '{name}'")

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self._type.members:
            raise AttributeError(f"{self._type} has no member '{name}'")
        self[name] = value

    def __len__(self) -> int:
        return len(self._type.members)

    def __iter__(self) -> Any:
        return iter(self.entries.values())

    @property
    def keys(self) -> list[str]:
        return list(self._type.members)

    @property
    def entries(self) -> dict[str, Any]:
        return {name: self[name] for name in self._type.members}

    @property
    def items(self) -> Any:
        return self.entries.items()

    @property
    def methods(self) -> dict[str, Any]:
        return self._type.methods

    def to_dict(self) -> dict[str, Any]:
        return {name: _plain(member) for name, member in self._members.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        return make_struct, (self._type, list(self._members.values()))

    def __repr__(self) -> str:
        return str(self.to_dict())


def _plain(member: Any) -> Any:
    if isinstance(member, Struct):
        return member.to_dict()
    return member.to_list() if isinstance(member, Matrix) else member


def make_struct(dtype: StructType, members: list[Any]) -> Struct:
    made = object.__new__(Struct)
    vars(made).update(_type=dtype, _members=dict(zip(dtype.members, members, strict=True)))
    return made


def dataclass(cls: type) -> Any:
    """Makes a struct type from a class: its annotations are the members, and its functions the methods."""
    import inspect

    members = {name: as_type(wanted) for name, wanted in inspect.get_annotations(cls, eval_str=True).items()}
    for name in members:
        if name in vars(cls):
            raise TaichiSyntaxError(f"the member '{name}' of the ti.dataclass {cls.__name__} cannot have a default")
    functions = {name: getattr(cls, name) for name in dir(cls) if not hasattr(object, name)}
    return StructType(members, {name: each for name, each in functions.items() if callable(each)})
