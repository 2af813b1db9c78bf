"""Runs one workload on one contender, and prints its checksum and times as JSON.

measure.py tinct|taichi|quadrants|numba WORKLOAD.py STEPS
"""

import importlib
import json
import runpy
import statistics
import sys
import time
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace

from harness import SIZE

WARM_UP_STEPS = 3
Program = tuple[Callable[[], object], Callable[[], float]]


def in_taichi_language(package: str) -> Callable[[Path], Program]:
    ti = importlib.import_module(package)
    sys.modules["taichi"], sys.modules["taichi.math"] = ti, ti.math
    ti.init(arch=ti.cpu, enable_fallback=False)

    def load(path: Path) -> Program:
        module = SimpleNamespace(**runpy.run_path(str(path)))
        calls = [attrgetter(name)(module) for name in module.STEP.split()]
        module.setup()
        return lambda: ([call() for call in calls], ti.sync()), module.checksum

    return load


def in_numba(path: Path) -> Program:
    sys.path.insert(0, str(Path(__file__).parent / "numba_peers"))
    size = SIZE.findall(path.read_text())[0]
    program: Program = importlib.import_module(path.stem).make(int(size))
    return program


def main(contender: str, workload: str, steps: str) -> None:
    load = in_numba if contender == "numba" else in_taichi_language(contender)
    start = time.perf_counter()
    step, checksum = load(Path(workload))
    seconds = []
    for _ in range(WARM_UP_STEPS + int(steps)):
        step()
        seconds.append(time.perf_counter() - start)
        start = time.perf_counter()
    found = {"first": seconds[0], "step": statistics.median(seconds[WARM_UP_STEPS:]), "checksum": checksum()}
    print(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
