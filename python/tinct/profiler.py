"""ti.profiler: time by kernel and task, and memory by tree and node, of the current runtime."""

from __future__ import annotations

import os
from typing import NamedTuple

from tinct._errors import Absent, TaichiRuntimeError
from tinct.lib import _native

print_scoped_profiler_info = clear_scoped_profiler_info = Absent(
    "profiler's scoped profiler", "it times only kernels; see print_kernel_profiler_info"
)
CuptiMetric = get_predefined_cupti_metrics = collect_kernel_profiler_metrics = Absent(
    "profiler's CUPTI", "it reads no counters of a GPU; use the vendor's profiler"
)
set_kernel_profiler_metrics = set_kernel_profiler_toolkit = CuptiMetric


class KernelTime(NamedTuple):
    """In seconds. `task` is None for the whole kernel."""

    kernel: str
    task: str | None
    launches: int
    total: float
    least: float
    most: float


class MemoryUse(NamedTuple):
    """A tree has the depth 0. `blocks` is None unless the node has any."""

    name: str
    depth: int
    blocks: int | None
    size: int


class QueryResult(NamedTuple):
    """In milliseconds."""

    counter: int
    min: float
    max: float
    avg: float


def _need_timing() -> None:
    if not getattr(_native.current(), "options", {}).get("kernel_profiler"):
        raise TaichiRuntimeError("kernels are timed only after ti.init(kernel_profiler=True)")


def kernel_times() -> list[KernelTime]:
    """The costliest kernel first, each followed by its tasks."""
    _need_timing()
    return [KernelTime(*row) for row in _native.profile()[0]]


def memory_use() -> list[MemoryUse]:
    """Each tree followed by its nodes."""
    return [MemoryUse(*row) for row in _native.profile()[1]]


def print_kernel_profiler_info(mode: str = "count") -> None:
    """Either mode prints the totals; save_timeline gives each launch."""
    if mode not in ("count", "trace"):
        raise ValueError(f"mode is 'count' or 'trace', not {mode!r}")
    _need_timing()
    print(_native.profile()[2], end="")


def print_memory_profiler_info() -> None:
    print(_native.profile()[3], end="")


def query_kernel_profiler_info(name: str) -> QueryResult:
    for row in kernel_times():
        if row.kernel == name and row.task is None:
            return QueryResult(row.launches, 1e3 * row.least, 1e3 * row.most, 1e3 * row.total / row.launches)
    return QueryResult(0, 0.0, 0.0, 0.0)


def get_kernel_profiler_total_time() -> float:
    """In seconds."""
    return sum(row.total for row in kernel_times() if row.task is None)


def clear_kernel_profiler_info() -> None:
    _native.clear_profile()


def save_timeline(path: str | os.PathLike[str]) -> None:
    """Writes each launch in the Trace Event format, which Perfetto opens."""
    _need_timing()
    _native.save_timeline(os.fsencode(path))
