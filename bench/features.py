"""Times each feature from Python beside Taichi, and from the command line, and prints tables in Markdown."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path
from unittest.mock import patch

import numpy as np
import tinct
from harness import HERE, WORKLOADS, measure, print_gains, print_heading, print_row, require_agreement

GROUPS = ["copies", "elements", "sparse_loops", "gradients", "meshes", "textures", "processes", "cc"]
STEPS = 15
SIDE = 1024
MODULE = f"""import tinct as ti
x = ti.Vector.field(3, ti.f32, ({SIDE}, {SIDE}))
@ti.kernel
def first() -> ti.f32:
    return x[0, 0].x
"""


def microseconds(seconds: float | None) -> str:
    return f"{float(f'{seconds * 1e6:.3g}'):,g}" if seconds else ""


def run_cases(contender: str, group: str) -> dict[str, dict[str, float]]:
    command = [sys.executable, "-B", str(HERE / "feature_cases.py"), contender, group]
    output = subprocess.check_output(command, env=os.environ | {"TI_SKIP_VERSION_CHECK": "ON"}, text=True)
    return {case["title"]: case for case in (json.loads(line) for line in output.splitlines() if line.startswith("{"))}


def compare(group: str) -> None:
    ours, theirs = run_cases("tinct", group), run_cases("taichi", group)
    print_heading(group.replace("_", " ").capitalize(), "Tinct, µs", "Taichi, µs", "x Taichi", "NumPy, µs")
    for title, own in ours.items():
        other = theirs.get(title, {})
        if other:
            require_agreement(title, "Taichi", other["answer"], own["answer"])
        gain = f"{other['seconds'] / own['seconds']:.1f}" if other else ""
        times = own["seconds"], other.get("seconds")
        print_row(title, *map(microseconds, times), gain, microseconds(own["bound"]))


def time_processes(folder: Path) -> None:
    def run(*arguments: object) -> None:
        command = [Path(tinct.__file__).parent / "bin" / "tinct", *map(str, arguments)]
        subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)

    contents = np.random.default_rng(0).random((SIDE, SIDE, 3))
    np.save(folder / "f64.npy", contents)
    np.save(folder / "f32.npy", contents.astype(np.float32))
    np.save(folder / "columns.npy", np.asfortranarray(contents, np.float32))
    (folder / "x.py").write_text(MODULE)
    mpm = HERE / "workloads" / "mpm.py"
    run("export", "-o", "mpm.bundle", mpm)
    cases = {
        "A module with a field of 12 MB": ["x.py", "first"],
        "The same, with `--load`": ["--load", "x=f32.npy", "x.py", "first"],
        "`--load` from f64": ["--load", "x=f64.npy", "x.py", "first"],
        "`--load` from column-major": ["--load", "x=columns.npy", "x.py", "first"],
        "`--load` and `--save`": ["--load", "x=f32.npy", "--save", "x=out.npy", "x.py", "first"],
        "`--load`, and `--save` as PNG": ["--load", "x=f32.npy", "--save", "x=out.png", "x.py", "first"],
        "A step of `mpm`, with a warm cache": [mpm, "setup", "scatter", "solve", "gather"],
        "The same, from a bundle": ["mpm.bundle", "setup", "scatter", "solve", "gather"],
    }
    print_heading("A whole process of `tinct run`", "µs")
    for title, arguments in cases.items():
        print_row(title, microseconds(min(timeit.repeat(lambda a=arguments: run("run", *a), number=1, repeat=6))))


def compare_c_backend(workloads: list[Path]) -> None:
    print_heading("Workload", "`cc`, ms", "`cpu`, ms", "Taichi, ms", "x Taichi", "First step on `cc`, ms")
    gains = []
    for path in workloads:
        with patch.dict(os.environ, TI_ARCH="cc"):
            own = measure("tinct", path, STEPS)
        cpu, taichi = measure("tinct", path, STEPS), measure("taichi", path, STEPS)
        require_agreement(path.stem, "Taichi", taichi.checksum, own.checksum)
        gains.append(taichi.step / own.step)
        steps = [f"{result.step * 1e3:.3g}" for result in (own, cpu, taichi)]
        print_row(path.stem, *steps, f"{gains[-1]:.1f}", f"{own.first * 1e3:.0f}")
    print()
    print_gains("Taichi", gains)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=GROUPS, metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--workload", action="append", type=Path, help="for the group cc; by default, all")
    options = parser.parse_args()
    for unknown in set(options.groups) - set(GROUPS):
        parser.error(f"there is no group '{unknown}'")
    for group in options.groups:
        with tempfile.TemporaryDirectory() as folder:
            os.environ.update(TINCT_CACHE_DIR=folder, TI_OFFLINE_CACHE_FILE_PATH=folder)
            if group == "cc":
                compare_c_backend(options.workload or WORKLOADS)
            elif group == "processes":
                time_processes(Path(folder))
            else:
                compare(group)
        print()


if __name__ == "__main__":
    main()
