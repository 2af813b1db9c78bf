"""What the benchmarks share: the workloads, measuring one in a fresh process, and tables in Markdown."""

import json
import math
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

HERE = Path(__file__).resolve().parent
WORKLOADS = sorted((HERE / "workloads").glob("*.py"))
SIZE = re.compile(r"^N = (\d+)$", re.MULTILINE)
TOLERANCE = 1e-3


@dataclass
class Result:
    checksum: float
    first: float
    step: float


def measure(contender: str, workload: Path, steps: int) -> Result:
    with tempfile.TemporaryDirectory() as cache:
        caches = dict.fromkeys(["TINCT_CACHE_DIR", "TI_OFFLINE_CACHE_FILE_PATH", "QD_OFFLINE_CACHE_FILE_PATH"], cache)
        environment = os.environ | caches | {"TI_SKIP_VERSION_CHECK": "ON"}
        command = [sys.executable, "-B", str(HERE / "measure.py"), contender, str(workload), str(steps)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{contender} failed on {workload.stem}:\n{done.stderr}")
    return Result(**json.loads(done.stdout.splitlines()[-1]))


def require_agreement(subject: str, peer: str, theirs: float, ours: float) -> None:
    if not math.isclose(theirs, ours, rel_tol=TOLERANCE):
        sys.exit(f"{subject}: {peer} gives {theirs}, and Tinct {ours}")


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(*titles: str) -> None:
    print_row(*titles)
    print("|---|" + "--:|" * (len(titles) - 1))


def print_gains(peer: str, gains: list[float]) -> None:
    print(f"Against {peer}: {geometric_mean(gains):.1f}x by geometric mean, and at worst {min(gains):.1f}x.")
