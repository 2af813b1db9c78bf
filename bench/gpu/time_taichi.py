"""time_taichi.py ARCH MODULE N: prints the seconds that one step of a workload takes in Taichi."""

import re
import runpy
import sys
import tempfile
import time
from pathlib import Path

import taichi as ti

ROUNDS, STEPS = 5, 10


def main(arch: str, module: str, size: str) -> None:
    ti.init(arch=getattr(ti, arch), enable_fallback=False, offline_cache=False, device_memory_fraction=0.5)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "module.py")
        path.write_text(re.sub(r"^N = \d+$", f"N = {size}", Path(module).read_text(), flags=re.MULTILINE))
        scope = runpy.run_path(str(path))
        scope["setup"]()
        kernels = [scope[name] for name in scope["STEP"].split()]
        times = []
        for _ in range(1 + ROUNDS):
            ti.sync()
            start = time.perf_counter()
            for kernel in kernels * STEPS:
                kernel()
            ti.sync()
            times.append((time.perf_counter() - start) / STEPS)
    print(min(times[1:]))


if __name__ == "__main__":
    main(*sys.argv[1:])
