"""Each dense workload gives one answer from its source, a bundle, the C backend and a replay.

With TINCT_FULL_SIZE set they run at their own sizes.
"""

import os
import re
from pathlib import Path

import pytest
from archives import tinct

WORKLOADS = Path(__file__).parents[2] / "bench/workloads"
SIZES = {
    "advect": 37,
    "histogram": 5003,
    "life": 67,
    "mandelbrot": 41,
    "mpm": 301,
    "nbody": 67,
    "options": 1003,
    "raymarch": 21,
    "reduce": 5003,
    "saxpy": 5003,
    "stencil": 67,
}


@pytest.mark.parametrize("name", SIZES)
def test_the_answer_is_the_same(name):
    module = WORKLOADS / f"{name}.py"
    size = () if os.environ.get("TINCT_FULL_SIZE") else ("-D", f"N={SIZES[name]}")
    calls = "setup", *re.search(r'^STEP = "(.*)"', module.read_text(), re.MULTILINE)[1].split() * 2, "checksum"

    def answer(*words):
        return float(tinct(*words).stdout.split()[-1])

    expected = answer("run", *size, "--record", "trace", module, *calls)
    tinct("export", *size, "--strip", "-o", "bundle", module)
    assert expected != 0
    # Threads add in any order, and cc has maths functions of its own.
    assert answer("run", "bundle", *calls) == pytest.approx(expected, rel=1e-6)
    assert answer("replay", "trace") == pytest.approx(expected, rel=1e-6)
    assert answer("run", "-b", "cc", *size, module, *calls) == pytest.approx(expected, rel=1e-4)
    assert answer("replay", "-b", "cc", "trace") == pytest.approx(expected, rel=1e-4)
