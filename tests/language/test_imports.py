"""Modules and packages beside the main one."""

import pytest

FILES = {
    "plain.py": "N = 1\n_hidden = 2",
    "bare/inner/leaf.py": "from ...plain import N\nM = N + 1",
    "physics/__init__.py": "print('once', __name__)\nfrom .units import G\n__all__ = ['G', 'math']",
    "physics/units.py": "G = 9",
    "physics/math.py": "def sqrt(x): return -x",
    "physics/broken.py": "EARLY = 1\nraise ValueError('late')",
    "physics/ping.py": "from . import pong\nNAME = __name__",
    "physics/pong.py": "from . import ping\ndef name(): return ping.NAME",
    "physics/solver.py": """
import math
import taichi as ti
from . import G
from .math import sqrt
x = ti.field(ti.i32, 2)
@ti.kernel
def step(): x[1] = G + sqrt(4) + int(math.sqrt(4))
""",
}


@pytest.fixture
def project(tinct):
    for name, text in FILES.items():
        (tinct.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (tinct.folder / name).write_text(text)
    return tinct


def module(lines):
    return f"\n{lines}\n@ti.kernel\ndef run(): pass"


@pytest.mark.parametrize(
    ("lines", "shown"),
    [
        ("from . import plain; print(plain.N)", ["1"]),
        ("from plain import *; print(N)", ["1"]),
        ("import bare.inner.leaf; print(bare.inner.leaf.M)", ["2"]),
        ("import bare.inner.leaf as leaf; print(leaf.M)", ["2"]),
        ("from bare.inner import leaf; from bare.inner.leaf import M; print(leaf.M, M)", ["2 2"]),
        ("import physics, physics.units; print(physics.G, physics.units.G)", ["once physics", "9 9"]),
        ("from physics import *; print(G, math.sqrt(4))", ["once physics", "9 -4"]),
        ("from physics import ping; print(ping.pong.name())", ["once physics", "physics.ping"]),
        ("import os.path; from matplotlib import pyplot; from .. import plain", []),
    ],
)
def test_imports_follow_python(project, lines, shown):
    assert project.output(module(lines), "run") == shown


def test_a_package_holds_kernels_and_fields(project):
    project.check("\nimport physics.solver", "physics.solver.step", expect={"physics.solver.x": [0, 7]})


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("from .. import plain; plain.N", "'..plain' cannot be imported"),
        ("from physics import absent", "no attribute 'absent'"),
        ("from plain import *; _hidden", "'_hidden' is not defined"),
        ("import plain; plain.__all__ = ['/x']\nfrom plain import *", "is not a name"),
        ("try: import physics.broken\nexcept ValueError: from physics.broken import EARLY", "broken.py:2: late"),
    ],
)
def test_errors(project, lines, message):
    assert message in project.error(module(lines), "run")
