"""ti.aot: saves live kernels and fields as a bundle, which a C host or `tinct run` loads without Python."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from tinct._storage import Field, Ndarray
from tinct.lib import _native


class Module:
    """Each of `targets` is a backend or "backend:target", such as "cuda:sm_90"; by default, the current backend."""

    def __init__(self, targets: str | Iterable[str] = ()) -> None:
        self._runtime = _native.current()
        parts = [each.partition(":") for each in ([targets] if isinstance(targets, str) else targets)]
        self._targets = tuple((backend, target or None) for backend, _, target in parts)
        self._kernels: list[tuple[str, _native.Kernel, list[object]]] = []
        self._fields: dict[str, Field] = {}

    def add_field(self, name: str, field: Field) -> None:
        """Lets the host find a field by name. Fields that the kernels use are saved whether or not they have one."""
        if not isinstance(field, Field):
            raise TypeError(f"add_field takes a field, not {type(field).__name__}")
        self._fields[name] = field

    def add_kernel(
        self, kernel_fn: _native.Kernel, template_args: dict[str, Any] | None = None, name: str | None = None
    ) -> None:
        """Adds a kernel or a bound method.

        `template_args` gives, by name, each template, and an example of each ndarray whose annotation lacks a dtype
        or an ndim. Add a kernel again for each further instance.
        """
        if not isinstance(kernel_fn, _native.Kernel):
            raise TypeError(f"add_kernel takes a kernel, not {type(kernel_fn).__name__}")
        definition = kernel_fn._definition
        given = dict(template_args or {})
        for unknown in given.keys() - set(definition._parameters):
            raise TypeError(f"{kernel_fn.__name__} has no parameter '{unknown}'")
        if kernel_fn.__self__ is not None:
            given[definition._parameters[0]] = kernel_fn.__self__
        given = {each: value for each, value in definition._defaults.items() if definition.is_template(each)} | given
        for each in given:
            if not definition.is_template(each) and not isinstance(given[each], Ndarray):
                raise TypeError(f"'{each}' is not a template, so it takes only a ti.ndarray as an example")
        self._kernels.append(
            (name or kernel_fn.__name__, kernel_fn, [given.get(p, ...) for p in definition._parameters])
        )

    def _example(self, value: object) -> object:
        if value is ...:
            return None
        return value if isinstance(value, Ndarray) else self._runtime._constant(value)

    def save(self, path: str | os.PathLike[str], strip: bool = False) -> None:
        """Writes one file, with what the fields hold now. `strip` leaves out the IR."""
        with self._runtime as runtime:
            kernels = tuple(
                (name, kernel._definition.kernel_in(runtime), tuple(map(self._example, values)))
                for name, kernel, values in self._kernels
            )
            fields = tuple(self._fields.items())
            _native.export_bundle(runtime, os.fsencode(path), kernels, fields, self._targets, strip)

    archive = save
