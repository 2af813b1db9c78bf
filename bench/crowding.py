"""Times workloads with more threads than free cores, measures the CPU that an idle runtime uses, and prints a table.

A time is the mean of the steps in a stretch of time, so that stalls count. Each is from a fresh process.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import HERE, print_heading, print_row
from measure import in_taichi_language

CORES = sorted(os.sched_getaffinity(0))
MANY = 8 * len(CORES)
PERIOD = 100_000  # of a quota, in microseconds


@dataclass
class Condition:
    title: str
    threads: int = 0  # the default
    one_core: bool = False
    neighbours: int = 0
    quota: float = 0  # in cores


CONDITIONS = [
    Condition("Default"),
    Condition("One thread", threads=1),
    Condition(f"{MANY} threads", threads=MANY),
    Condition(f"{MANY} threads, held to one core", threads=MANY, one_core=True),
    Condition("One busy neighbour", neighbours=1),
    Condition("A busy neighbour for each core", neighbours=len(CORES)),
    Condition(f"The same, {MANY} threads", threads=MANY, neighbours=len(CORES)),
    Condition("A quota of half a core", quota=0.5),
    Condition(f"The same, {MANY} threads", threads=MANY, quota=0.5),
]


def time_steps(workload: str, seconds: str) -> None:
    """Runs in the child. It prints the seconds of a step, and the share of a core that it uses afterwards."""
    step, _ = in_taichi_language("tinct")(Path(workload))
    step()
    start, steps = time.perf_counter(), 0
    while (taken := time.perf_counter() - start) < float(seconds):
        step()
        steps += 1
    time.sleep(0.01)
    used = time.process_time()
    time.sleep(0.1)
    print(taken / steps, (time.process_time() - used) / 0.1)


@contextmanager
def group_with_quota(parent: Path, cores: float) -> Iterator[Path]:
    group = Path(tempfile.mkdtemp(prefix="tinct-bench-", dir=parent))
    try:
        if (group / "cpu.max").exists():
            (group / "cpu.max").write_text(f"{cores * PERIOD:.0f} {PERIOD}")
        else:
            (group / "cpu.cfs_period_us").write_text(str(PERIOD))
            (group / "cpu.cfs_quota_us").write_text(f"{cores * PERIOD:.0f}")
        yield group
    finally:
        group.rmdir()


def measure(condition: Condition, workload: Path, options: argparse.Namespace) -> tuple[float, float]:
    def confine() -> None:
        if condition.one_core:
            os.sched_setaffinity(0, CORES[:1])
        if group:
            (group / "cgroup.procs").write_text(str(os.getpid()))

    with ExitStack() as stack:
        config = Path(stack.enter_context(tempfile.TemporaryDirectory()), "config.json")
        config.write_text(json.dumps({options.backend: {"threads": condition.threads}}))
        group = stack.enter_context(group_with_quota(options.cgroup, condition.quota)) if condition.quota else None
        for _ in range(condition.neighbours):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        command = [sys.executable, "-B", __file__, "--child", str(workload), str(options.seconds)]
        environment = os.environ | {"TINCT_CONFIG": str(config), "TI_ARCH": options.backend}
        step, idle = subprocess.check_output(command, env=environment, preexec_fn=confine).split()[-2:]
    return float(step), float(idle)


def main() -> None:
    usual = [HERE / "workloads" / f"{name}.py" for name in ("cloth", "stencil", "histogram", "mpm")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", type=Path, default=usual)
    parser.add_argument("--backend", default="cpu", choices=["cpu", "cc"])
    parser.add_argument("--seconds", type=float, default=1, help="how long each measurement runs")
    parser.add_argument("--cgroup", type=Path, help="also try quotas, in groups that it makes in this control group")
    options = parser.parse_args()
    print_heading("", *(f"{path.stem}, ms" for path in options.workloads), "Idle, % of a core")
    for condition in CONDITIONS:
        if options.cgroup or not condition.quota:
            steps, idles = zip(*(measure(condition, path, options) for path in options.workloads), strict=True)
            print_row(condition.title, *(f"{step * 1e3:.3g}" for step in steps), f"{max(idles) * 100:.2f}")


if __name__ == "__main__":
    time_steps(*sys.argv[2:]) if sys.argv[1:2] == ["--child"] else main()
