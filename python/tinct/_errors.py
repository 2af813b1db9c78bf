"""Taichi's exception classes. Each error is also the built-in exception that Python would raise."""

from __future__ import annotations


class TaichiCompilationError(Exception):
    """The source of a kernel is wrong."""

    _located = False  # its message starts with a file and a line


class TaichiSyntaxError(TaichiCompilationError, SyntaxError):
    pass


class TaichiNameError(TaichiCompilationError, NameError):
    pass


class TaichiIndexError(TaichiCompilationError, IndexError):
    pass


class TaichiTypeError(TaichiCompilationError, TypeError):
    pass


class TaichiKeyError(TaichiCompilationError, KeyError):
    __str__ = Exception.__str__  # KeyError's would quote the message


class TaichiValueError(TaichiCompilationError, ValueError):
    pass


class TaichiAttributeError(TaichiCompilationError, AttributeError):
    pass


class StaticAssertionError(TaichiCompilationError, AssertionError):
    pass


class UnsupportedError(TaichiCompilationError, NotImplementedError, AttributeError):
    """Taichi has this and Tinct does not. As an AttributeError it lets hasattr answer."""


class TaichiRuntimeError(RuntimeError):
    """A launch, a field or a runtime failed."""


class TaichiAssertionError(TaichiRuntimeError, AssertionError):
    """A check failed in a running kernel."""


class TaichiRuntimeTypeError(TaichiRuntimeError, TypeError):
    pass


class ArgumentError(TaichiRuntimeTypeError, ValueError):
    """An argument does not suit its parameter."""


class StateError(TaichiCompilationError, TaichiRuntimeError):
    """A field or a layout cannot be used as it stands."""


class BoundsError(TaichiAssertionError, IndexError):
    pass


class DivisionError(TaichiAssertionError, ZeroDivisionError):
    pass


class UnavailableError(TaichiRuntimeError):
    """A backend, a device or a runtime is absent."""


class OutOfMemoryError(TaichiRuntimeError, MemoryError):
    pass


# From tinct_status.
_ARGUMENT, _MEMORY, _UNAVAILABLE, _UNSUPPORTED, _COMPILE, _LIMIT, _FAULT = 1, 2, 5, 6, 7, 8, 9

_IN_SOURCE: dict[str | None, type[TaichiCompilationError]] = {
    "SyntaxError": TaichiSyntaxError,
    "NameError": TaichiNameError,
    "TypeError": TaichiTypeError,
    "IndexError": TaichiIndexError,
    "KeyError": TaichiKeyError,
    "ValueError": TaichiValueError,
    "AttributeError": TaichiAttributeError,
    "AssertionError": StaticAssertionError,
    "RuntimeError": StateError,
    "NotImplementedError": UnsupportedError,
}

_AT_RUN_TIME: dict[tuple[int, str | None], type[Exception]] = {
    (_FAULT, "AssertionError"): TaichiAssertionError,
    (_FAULT, "IndexError"): BoundsError,
    (_FAULT, "ZeroDivisionError"): DivisionError,
    (_ARGUMENT, "IndexError"): BoundsError,
    (_ARGUMENT, "TypeError"): ArgumentError,
}

_BY_STATUS: dict[int, type[Exception]] = {_MEMORY: OutOfMemoryError, _UNAVAILABLE: UnavailableError}


def _class_for_cause(cause: Exception) -> type[TaichiCompilationError]:
    if isinstance(cause, TaichiCompilationError):
        return type(cause)
    return _IN_SOURCE.get(type(cause).__name__, TaichiCompilationError)


def make_error(status: int, name: str | None, message: str, line: int, cause: BaseException | None) -> BaseException:
    """For a tinct_diagnostic. `cause` is what Python raised, if the evaluator had called it."""
    if status not in (_UNSUPPORTED, _COMPILE, _LIMIT):
        return _AT_RUN_TIME.get((status, name), _BY_STATUS.get(status, TaichiRuntimeError))(message)
    if cause is None or name:
        error = _IN_SOURCE.get(name, TaichiCompilationError)(message)
    elif not line or not isinstance(cause, Exception) or getattr(cause, "_located", False):
        return cause
    else:
        error = _class_for_cause(cause)(message)
        error.__cause__ = cause
    error._located = line != 0
    return error


class Absent:
    """Stands for a part of Taichi that Tinct lacks, so that only using it is an error."""

    def __init__(self, name: str, advice: str) -> None:
        self._message = f"ti.{name} is not part of Tinct: {advice}"

    def __call__(self, *args: object, **kwargs: object) -> None:
        raise UnsupportedError(self._message)

    def __getattr__(self, name: str) -> None:
        raise UnsupportedError(self._message)
