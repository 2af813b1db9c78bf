"""Runtimes, ti.init and ti.reset."""

from __future__ import annotations

import os
from contextvars import ContextVar
from types import MethodType
from weakref import WeakSet, ref

from tinct._errors import UnavailableError
from tinct._matrix import Matrix
from tinct._storage import Ndarray
from tinct._struct import Struct
from tinct._terms import Term
from tinct._types import SCALARS, Type, as_type
from tinct.lib import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contextvars import Token
    from typing import Any

FORCED_BACKEND = "TINCT_FORCED_BACKEND"  # set by `python -m tinct --backend`, and so inherited by children

_runtimes: WeakSet[Runtime] = WeakSet()
_entered: ContextVar[tuple[Token[Runtime], ...]] = ContextVar("tinct.entered", default=())


def _backend_names(arch: Any) -> list[str]:
    if isinstance(arch, list | tuple):
        return [name for each in arch for name in _backend_names(each)]
    if not isinstance(arch, str):
        raise TypeError(f'arch is a backend\'s name, such as ti.cpu or "interp", or a list of them, not {arch!r}')
    return {"gpu": ["cuda", "amdgpu"], "x64": ["cpu"], "arm64": ["cpu"]}.get(arch, [arch])


def _settings(options: dict[str, Any], config: dict[str, Any] | None) -> str | None:
    """The options of Taichi's that have a key in the config."""
    keys = {
        "cpu_max_num_threads": ("cpu", "threads"),
        "offline_cache": ("cache", "enabled"),
        "offline_cache_file_path": ("cache", "directory"),
        "offline_cache_cleaning_policy": ("cache", "policy"),
        "offline_cache_cleaning_factor": ("cache", "cleaning_factor"),
        "offline_cache_max_size_of_files": ("cache", "max_size"),
    }
    settings = dict(config or {})
    for option, (section, key) in keys.items():
        if option in options:
            value = bool(options[option]) if key == "enabled" else options[option]
            settings[section] = {key: value} | settings.get(section, {})
    if not settings:
        return None
    import json

    return json.dumps(settings, default=os.fspath)


def _template_key(value: Any, objects: list[object]) -> object:
    """Equal for arguments that compile alike. Those that count by their identity are added to `objects`."""
    if value is None or isinstance(value, int | str | range | Type):
        return type(value), value
    if isinstance(value, float):
        return value.hex()
    if isinstance(value, Ndarray):
        raise TypeError("an ndarray needs the annotation ti.types.ndarray(), not ti.template()")
    if isinstance(value, Matrix | Struct):
        value = value._term()
    elif isinstance(value, MethodType):
        value = "method", value.__func__, value.__self__
    elif type(value) is dict:
        value = "dict", *value.items()
    elif is_numpy_scalar(value):
        return _template_key(value.item(), objects)
    if isinstance(value, tuple | list):
        return type(value), *[_template_key(each, objects) for each in value]
    objects.append(value)
    return id(value)


def is_numpy_scalar(value: object) -> bool:
    return type(value).__module__ == "numpy" and getattr(value, "shape", None) == ()


class Runtime(_native.Session):
    """One open device, with its fields and compiled kernels. It takes the options of ti.init.

    Within `with runtime:` new fields and ndarrays are its own, and kernels run on it.
    """

    def __init__(
        self,
        arch: Any = None,
        default_fp: Any = None,
        default_ip: Any = None,
        *,
        enable_fallback: bool = True,
        config: dict[str, Any] | None = None,
        **options: Any,
    ) -> None:
        self._start()
        self.arch, self.device = self._open_backend(arch, enable_fallback, _settings(options, config))
        default_fp = default_fp or SCALARS.get("f" + os.environ.get("TI_DEFAULT_FP", ""))
        default_ip = default_ip or SCALARS.get("i" + os.environ.get("TI_DEFAULT_IP", ""))
        with self:
            Term(("name", "ti.", "init"))(None, default_fp, default_ip, **options)
            self.default_fp, self.default_ip = as_type(float), as_type(int)
            if options.get("kernel_profiler"):
                _native.start_profile()
        self.options = options

    def _start(self) -> None:
        self.closed = False
        self._numbers: dict[object, int] = {}
        self._held: dict[int, set[object]] = {}  # for each constant that can die, the memories that wait for that
        self._watched: dict[int, list[object]] = {}
        _runtimes.add(self)

    def _open_backend(self, arch: Any, enable_fallback: bool, settings: str | None) -> tuple[str, str]:
        forced = os.environ.get(FORCED_BACKEND)
        arch = forced or os.environ.get("TI_ARCH") or arch
        names = None if arch is None else ",".join(_backend_names(arch))
        try:
            return self._open(True, names, settings)
        except UnavailableError as error:
            if forced or not enable_fallback or names in (None, "cpu"):
                raise
            reason = error
        import warnings

        opened = self._open(True, "cpu", settings)
        warnings.warn(f"falling back to the CPU: {reason}", RuntimeWarning, stacklevel=4)
        return opened

    def close(self) -> None:
        """Frees its fields, ndarrays and code. Memory that another library shares goes when that is done with it."""
        self._close()
        self.closed = True
        for table in self._constants, self._numbers, self._held, self._watched, self._classes:
            table.clear()

    def __enter__(self) -> Runtime:
        _entered.set((*_entered.get(), _native.chosen.set(self)))
        return self

    def __exit__(self, *details: object) -> None:
        tokens = _entered.get()
        _entered.set(tokens[:-1])
        _native.chosen.reset(tokens[-1])

    def _constant(self, value: object) -> int:
        """The number by which a launch passes a template argument."""
        objects: list[object] = []
        key = _template_key(value, objects)
        if key not in self._numbers:
            number = self._numbers[key] = _native.evaluate_and_keep("constant", value)
            if objects:
                self._watch(objects, key, number)
            if isinstance(key, int):
                self._constants[key] = number
        return self._numbers[key]

    def _watch(self, objects: list[object], key: Any, number: int) -> None:
        """Forgets a constant when any of its objects dies, since another may then get that id."""
        tables: list[Any] = [self._constants, self._numbers, self._held, self._watched]

        def forget(_: object) -> None:
            for table, entry in zip(tables, (key, key, number, number), strict=True):
                table.pop(entry, None)

        self._held[number] = set()
        self._watched[number] = [ref(each, forget) if type(each).__weakrefoffset__ else each for each in objects]

    def _holder(self, constants: list[int]) -> set[object] | None:
        return next((self._held[number] for number in constants if number in self._held), None)


def _without_device() -> Runtime:
    """Types and arithmetic work before ti.init."""
    made = Runtime.__new__(Runtime)
    made._start()
    made.arch, made.device = made._open(False, None, None)
    return made


def _replace_default(runtime: Runtime) -> None:
    previous = _native.swap_default(runtime)
    if previous is not None:
        previous.close()


def init(arch: Any = None, default_fp: Any = None, default_ip: Any = None, **options: Any) -> Runtime:
    """Starts the default runtime, and ends the one before it."""
    runtime = Runtime(arch, default_fp, default_ip, **options)
    _replace_default(runtime)
    return runtime


def reset() -> None:
    """Ends the default runtime, which frees its fields and ndarrays."""
    _replace_default(_without_device())


def _after_fork() -> None:
    for runtime in _runtimes:
        runtime._after_fork()


os.register_at_fork(after_in_child=_after_fork)
