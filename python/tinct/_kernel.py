"""The decorators. They hand a function's source to the evaluator when it is first needed."""

from __future__ import annotations

import sys
from functools import update_wrapper
from types import MethodType

from tinct._errors import ArgumentError, TaichiCompilationError, TaichiSyntaxError
from tinct._storage import holds_structs
from tinct._terms import Described, Term
from tinct.lib import _native
from tinct.lib._native import Kernel, evaluate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn, TypeVar

    from tinct._runtime import Runtime

    Class = TypeVar("Class", bound=type)

_TEMPLATE = Term(("name", "ti.", "template"))
_VARIADIC = 0x04 | 0x08  # CO_VARARGS and CO_VARKEYWORDS


def _lines_of(function: Any) -> list[str]:
    """Those of its file as it is now, since the file may be edited before the function is first called."""
    import linecache

    linecache.checkcache(function.__code__.co_filename)
    lines = linecache.getlines(function.__code__.co_filename, function.__globals__)
    if not lines:  # newer interactive interpreters keep the source elsewhere
        import inspect

        try:
            return inspect.findsource(function)[0]
        except OSError:
            pass
    return lines


class Names:
    """What a function's free names mean at the moment."""

    def __init__(self, function: Any) -> None:
        self.cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        self.spaces = function.__globals__, function.__builtins__

    def find(self, name: str) -> Any:
        try:
            return self[name]
        except (KeyError, ValueError):  # the second is an empty cell
            return NotImplemented

    def __getitem__(self, name: str) -> Any:
        if name in self.cells:
            return self.cells[name].cell_contents
        return self.spaces[name not in self.spaces[0]][name]


class Definition(Described):
    """A decorated function. `decorator` names what the evaluator applies to it, such as "func"."""

    def __init__(self, function: Callable[..., Any], decorator: str) -> None:
        inner: Any = function
        while hasattr(inner, "__wrapped__"):
            inner = inner.__wrapped__
        if not hasattr(inner, "__code__"):
            raise TaichiSyntaxError(f"ti.{decorator} decorates a function, not {type(function).__name__}")
        self._function = inner
        self._decorator = decorator
        self._names = Names(inner)
        self._source: str | None = None
        code = inner.__code__
        self._lines = _lines_of(inner)
        self._parameters: tuple[str, ...] = code.co_varnames[: code.co_argcount]
        defaults = inner.__defaults__ or ()
        self._defaults = dict(zip(self._parameters[::-1], defaults[::-1], strict=False))
        self._place = f"{code.co_filename}:{code.co_firstlineno}"
        if code.co_flags & _VARIADIC or code.co_kwonlyargcount or code.co_posonlyargcount:
            raise TaichiSyntaxError(f"{self._place}: a ti.{decorator} takes only plain parameters")
        for name in self._parameters[self._is_method() :]:
            if name not in inner.__annotations__ and decorator not in ("func", "pyfunc"):
                raise TaichiSyntaxError(f"{self._place}: the parameter '{name}' of a {decorator} needs an annotation")
        written = {name: self._evaluate(name, each) for name, each in inner.__annotations__.items()}
        self._written = {name: each for name, each in written.items() if each is not None}

    def _is_method(self) -> bool:
        scopes = self._function.__qualname__.split(".")
        return len(scopes) > 1 and scopes[-2] != "<locals>"

    def _evaluate(self, name: str, written: Any) -> Any:
        """An annotation that is a string means what it would have meant at the `def`."""
        if not isinstance(written, str):
            return written
        frame: Any = sys._getframe()
        while frame and frame.f_globals is not self._function.__globals__:
            frame = frame.f_back
        try:
            return eval(written, self._function.__globals__, frame.f_locals if frame else {})
        except NameError as error:
            if self._is_method() and written == self._function.__qualname__.split(".")[-2]:
                return None  # its own class, which is not defined yet
            raise TaichiSyntaxError(f"{self._place}: the annotation of '{name}' is wrong: {error}") from None

    def _annotations(self) -> dict[str, Any]:
        if self._is_method() and self._parameters and not self._is_static():
            return {self._parameters[0]: _TEMPLATE} | self._written
        return self._written

    def _is_static(self) -> bool:
        return "@staticmethod" in self._read_source().partition("def ")[0]

    def _read_source(self) -> str:
        if self._source is None:
            import inspect

            lines = self._lines[self._function.__code__.co_firstlineno - 1 :]
            if not lines:
                raise TaichiCompilationError(
                    f"{self._place}: Python has not kept the source of {self._function.__name__}; "
                    "define it in a file or a notebook"
                )
            self._source = "".join(inspect.getblock(lines))
        return self._source

    def _term(self) -> tuple[object, ...]:
        code = self._function.__code__
        source = code.co_filename, code.co_firstlineno, self._read_source()
        defaults = {} if self._decorator == "kernel" else self._defaults
        return "function", *source, self._names, self._annotations(), defaults, Term(("name", "ti.", self._decorator))


class Func(Definition):
    """A function that kernels call."""

    def __init__(self, function: Callable[..., Any], decorator: str) -> None:
        update_wrapper(self, function, updated=())
        super().__init__(function, decorator)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._decorator == "pyfunc" and not _native.current()._in_kernel:
            return self._function(*args, **kwargs)
        return evaluate("call", self, args, kwargs)


class KernelDefinition(Definition):
    """All that the C type Kernel does rarely."""

    def __init__(self, function: Callable[..., Any], decorator: str = "kernel") -> None:
        super().__init__(function, decorator)
        self._kernels: dict[Runtime, object] = {}
        self._derivatives: dict[str, Kernel] = {}
        self._memories: dict[Runtime, set[object]] = {}
        self._accepted: dict[int, object] = {}  # for each array of structs, the last dtype that suited it

    def kernel_in(self, runtime: Runtime) -> object:
        if runtime not in self._kernels:
            for ended in [each for each in self._kernels if each.closed]:
                self._kernels.pop(ended, None)
                self._memories.pop(ended, None)
            self._kernels[runtime] = _native.make_kernel(runtime, self)
        return self._kernels[runtime]

    def keep(self, runtime: Runtime, constants: list[int], memories: set[object]) -> None:
        """Compiled code keeps its fields alive for as long as it can be launched."""
        holder = runtime._holder(constants)
        (self._memories.setdefault(runtime, set()) if holder is None else holder).update(memories)

    def complete(self, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        name, parameters = self._function.__name__, self._parameters
        if len(args) > len(parameters):
            raise TaichiSyntaxError(f"{name} takes {len(parameters)} arguments, not {len(args)}")
        rest = parameters[len(args) :]
        for keyword in kwargs:
            if keyword not in rest:
                problem = "is given two values for" if keyword in parameters else "has no parameter"
                raise TaichiSyntaxError(f"{name} {problem} '{keyword}'")
        given = self._defaults | kwargs
        try:
            return (*args, *[given[parameter] for parameter in rest])
        except KeyError as missing:
            raise TaichiSyntaxError(f"{name} needs the argument {missing}") from None

    def is_template(self, name: str) -> bool:
        written = self._annotations().get(name)
        called = written._parts[1] if isinstance(written, Term) and written._parts[0] == "call" else written
        return isinstance(called, Term) and called._parts[-1] == "template"

    def check_structs(self, number: int, array: Any) -> None:
        """The core knows only the size of an array's structs."""
        given, last = getattr(array, "dtype", None), self._accepted.get(number)
        if given is not None and (given is last or (type(given) is type(last) and given == last)):
            return
        *_, args, keywords = self._annotations()[self._parameters[number]]._parts
        wanted = args[0] if args else keywords["dtype"]
        if not holds_structs(array, wanted):
            raise TypeError(f"it must hold {wanted}, not {given or 'other structs'}")
        self._accepted[number] = given

    def refuse(self, number: int, cause: BaseException) -> NoReturn:
        if not isinstance(cause, Exception):
            raise cause
        argument = f"the argument {self._parameters[number]} of {self._function.__name__}"
        raise ArgumentError(f"{self._place}: {argument} is wrong: {cause}") from None

    def refuse_nesting(self) -> NoReturn:
        raise TaichiSyntaxError(f"a kernel cannot call the kernel {self._function.__name__}; make that a @ti.func")

    def attribute(self, name: str) -> Any:
        """An attribute of the kernel that Python does not know."""
        if name not in ("grad", "dual"):
            raise AttributeError(f"a kernel has no attribute '{name}'")
        if name not in self._derivatives:
            made = self._derivatives[name] = Kernel(Derivative(self, name == "dual"))
            made.__name__ = f"{self._function.__name__}.{name}"
        return self._derivatives[name]


class Derivative:
    """The definition of `kernel.grad` or `kernel.dual`."""

    def __init__(self, primal: KernelDefinition, dual: bool) -> None:
        self._primal, self._dual = primal, dual

    def kernel_in(self, runtime: Runtime) -> object:
        return _native.kernel_derivative(runtime, self._primal.kernel_in(runtime), self._dual)

    def attribute(self, name: str) -> NoReturn:
        raise AttributeError(f"the derivative of a kernel has no attribute '{name}'")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._primal, name)


def kernel(fn: Callable[..., Any]) -> Kernel:
    """Makes a function a kernel, which is compiled when it is first called."""
    made = Kernel(KernelDefinition(fn))
    update_wrapper(made, fn)
    return made


def func(fn: Callable[..., Any]) -> Func:
    """Makes a function one that kernels call, and that is inlined there."""
    return Func(fn, "func")


def real_func(fn: Callable[..., Any]) -> Func:
    """As ti.func, but it is compiled once and called, so it can recurse."""
    return Func(fn, "real_func")


def pyfunc(fn: Callable[..., Any]) -> Func:
    """As ti.func, but Python can call it too."""
    return Func(fn, "pyfunc")


def data_oriented(cls: Class) -> Class:
    """Marks a class whose methods are kernels. Tinct needs nothing of it."""
    return cls
