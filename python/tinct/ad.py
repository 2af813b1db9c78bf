"""Automatic differentiation: tapes, forward mode, and gradients of your own."""

from __future__ import annotations

from functools import partial, update_wrapper
from math import prod
from types import MethodType

from tinct._bridge import gradient_of
from tinct._errors import TaichiRuntimeError
from tinct._storage import Ndarray, Storage
from tinct.lib import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

__all__ = ["FwdMode", "Tape", "clear_all_gradients", "grad_for", "grad_replaced", "no_grad"]


def _require(storage: Any, name: str) -> None:
    """The runtime would give an ndarray its derivative unasked, and Python would not know of it."""
    if isinstance(storage, Ndarray) and getattr(storage, name) is None:
        raise TaichiRuntimeError(f"this ndarray has no {name}; make it with needs_{name}=True")


class Tape:
    """Records the kernels that run within `with`, and at its end runs their gradients, the last first.

    `loss` is a single float, which starts at zero. With none, set the adjoints yourself and then call `grad()`.
    `grad_check` lists fields of f64 whose gradients are then compared with finite differences. An overwritten value
    is always an error, so `validation` changes nothing.
    """

    def __init__(
        self,
        loss: Any = None,
        clear_gradients: bool = True,
        validation: bool = False,
        grad_check: Sequence[Storage] | None = None,
    ) -> None:
        self.loss = loss
        self._keeps = not clear_gradients
        self._checked = tuple(grad_check or ())
        self._held: list[object] | None = None  # all that the gradients will use
        self._open = False

    def _is_tensor(self) -> bool:
        return self.loss is not None and not isinstance(self.loss, Storage)

    def __enter__(self) -> Tape:
        if self._held is not None:
            raise TaichiRuntimeError("a tape can be entered only once")
        for storage in self.loss, *self._checked:
            _require(storage, "grad")
        if self._is_tensor():
            if not getattr(self.loss, "requires_grad", False) or prod(self.loss.shape) != 1:
                raise TaichiRuntimeError("a loss is a single float, in a field, an ndarray or a tensor that has a grad")
            self.loss.detach().fill_(0)
        self._runtime, self._held = _native.current(), [self.loss, self._checked]
        _close_waiting_tape(self._runtime)
        loss = None if self._is_tensor() else self.loss
        _native.tape_begin(self._runtime, False, self._keeps, loss, self._checked, None, self._held)
        self._open = True
        return self

    def __exit__(self, kind: object, *details: object) -> None:
        if kind is not None:
            self._end(rewinds=False)
        elif self.loss is not None and self._open:
            self.grad()
        elif self._open:
            _native.tape_pause(self._runtime, None)
            vars(self._runtime)["_waiting_tape"] = self

    def grad(self) -> None:
        """Runs the gradients, once."""
        if not self._open:
            raise TaichiRuntimeError("this tape has not been entered, or it has ended, or another has begun since")
        if self._is_tensor():
            gradient_of(self.loss, True).fill_(1)
        self._end(rewinds=True)

    def _end(self, rewinds: bool) -> None:
        was_open, self._open = self._open, False
        try:
            if was_open and (rewinds or not self._runtime.closed):
                _native.tape_end(self._runtime, rewinds)
        finally:
            self._held = []


def _close_waiting_tape(runtime: object) -> None:
    waiting = vars(runtime).pop("_waiting_tape", None)
    if waiting is not None:
        waiting._end(rewinds=False)


class FwdMode:
    """Within `with`, kernels also compute tangents: the `dual` of each field, along `seed` of `param`.

    `seed` has a number for each of `param`'s, and may be left out if that is one.
    """

    def __init__(self, loss: Any, param: Storage, seed: Any = None, clear_gradients: bool = True) -> None:
        self.loss, self.param, self.seed = loss, param, seed
        self._keeps = not clear_gradients

    def _seed_bytes(self) -> bytes | None:
        count = prod(self.param.shape + self.param.element_shape)
        if self.seed is None and count == 1:
            return None
        import numpy as np

        if self.seed is None or np.size(self.seed) != count:
            raise TaichiRuntimeError(f"FwdMode needs a seed of {count} numbers, one for each of its parameter's")
        return np.asarray(self.seed, self.param.dtype._code).tobytes()

    def __enter__(self) -> FwdMode:
        losses = self.loss if isinstance(self.loss, list | tuple) else [self.loss]
        for storage in self.param, *losses:
            if not isinstance(storage, Storage):
                raise TypeError(f"FwdMode takes fields or ndarrays, not {type(storage).__name__}")
            _require(storage, "dual")
        self._runtime = _native.current()
        _close_waiting_tape(self._runtime)
        _native.tape_begin(self._runtime, True, self._keeps, self.param, (), self._seed_bytes(), [])
        return self

    def __exit__(self, *details: object) -> None:
        if not self._runtime.closed:
            _native.tape_end(self._runtime, True)


def clear_all_gradients() -> None:
    """Of every field and ndarray of the current runtime."""
    _native.clear_derivatives(_native.current(), False)


class _Replaced:
    """A function whose launches a tape does not record. It calls `grad` in their place."""

    def __init__(self, function: Callable[..., Any], grad: Callable[..., Any] | None) -> None:
        update_wrapper(self, function, updated=())
        self._function, self.grad = function, grad

    def __get__(self, instance: object, owner: type | None = None) -> _Replaced:
        if instance is None:
            return self
        return _Replaced(MethodType(self._function, instance), self.grad and MethodType(self.grad, instance))

    def _backward(self, /, *args: Any, **kwargs: Any) -> None:
        if self.grad is None:
            raise TaichiRuntimeError(f"{self._function.__name__} is marked grad_replaced, but nothing is its grad_for")
        self.grad(*args, **kwargs)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        runtime = _native.current()
        constant = getattr(self.grad, "__func__", self.grad) is _nothing
        _native.tape_pause(runtime, None if constant else partial(self._backward, *args, **kwargs))
        try:
            return self._function(*args, **kwargs)
        finally:
            _native.tape_resume(runtime)


def _nothing(*args: object, **kwargs: object) -> None:
    pass


def grad_replaced(func: Callable[..., Any]) -> _Replaced:
    """Gives a function the gradient that `grad_for` marks, in place of those of its kernels."""
    return _Replaced(func, None)


def grad_for(primal: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Marks the gradient of `primal`, which takes the same arguments."""

    def mark(func: Callable[..., Any]) -> Callable[..., Any]:
        if not isinstance(primal, _Replaced) or primal.grad is not None:
            raise TaichiRuntimeError("grad_for takes a function that is marked grad_replaced and has no gradient yet")
        primal.grad = func
        return func

    return mark


def no_grad(func: Callable[..., Any]) -> _Replaced:
    """Leaves a function's kernels out of every derivative."""
    return _Replaced(func, _nothing)
