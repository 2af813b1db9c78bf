"""Gradients through `tinct run`, of a module and of its bundle. TINCT_PROGRAM is the program."""

import os
import subprocess

import numpy as np
import pytest

MODULE = """import tinct as ti
ti.init(default_fp=ti.f64)
x, y = [ti.field(float, 4, needs_grad=True, needs_dual=True) for _ in range(2)]
loss = ti.field(float, (), needs_grad=True, needs_dual=True)
a, b = [ti.ndarray(float, 4, needs_grad=True) for _ in range(2)]
for i in range(4):
    x[i] = a[i] = i + 1
b.grad.fill(1)

@ti.kernel
def square():
    for i in x:
        y[i] = x[i] ** 2

@ti.kernel
def total(scale: float = 1):
    for i in y:
        loss[None] += scale * y[i]

@ti.kernel
def descend():
    for i in x:
        x[i] -= 0.25 * x.grad[i]

@ti.kernel
def cube(source: ti.types.ndarray(float, 1), target: ti.types.ndarray(float, 1)):
    for i in source:
        target[i] = source[i] ** 3

@ti.ad.grad_replaced
@ti.kernel
def rounded():
    for i in x:
        y[i] = ti.round(x[i])

@ti.ad.grad_for(rounded)
@ti.kernel
def straight_through():
    for i in x:
        x.grad[i] += y.grad[i]

@ti.ad.no_grad
@ti.kernel
def monitor():
    loss[None] += x[0]

@ti.kernel
def reset():
    for i in x:
        x[i] = 0
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("command_line")
    (made / "module.py").write_text(MODULE)
    return made


@pytest.fixture(scope="module")
def tinct(request, folder):
    def run(command, *arguments):
        line = [os.environ["TINCT_PROGRAM"], command, "--backend", request.config.getoption("--backend"), *arguments]
        return subprocess.run(line, cwd=folder, capture_output=True, text=True, timeout=300)

    return run


@pytest.fixture(scope="module")
def bundle(tinct):
    done = tinct("export", "-o", "module.bundle", "module.py")
    assert done.returncode == 0, done.stderr
    return "module.bundle"


@pytest.mark.parametrize("bundled", [False, True])
@pytest.mark.parametrize(
    ("calls", "name", "expected"),
    [
        ("@tape=loss square total(3) monitor @end", "x.grad", [6, 12, 18, 24]),
        ("@tape=loss square total:5 @end", "x.grad", [10, 20, 30, 40]),
        ("@tape=loss,square,total,@end,descend:2", "x", [0.25, 0.5, 0.75, 1]),
        ("@tape=loss rounded total @end", "x.grad", [1, 1, 1, 1]),
        ("@forward=x square total @end", "loss.dual", 20),
        ("--check-gradient x @tape=loss square total @end", "x.grad", [2, 4, 6, 8]),
        ("@tape=loss total(scale=2) @end square.grad", "x.grad", [4, 8, 12, 16]),
    ],
)
def test_calls(tinct, folder, bundle, bundled, calls, name, expected):
    done = tinct("run", "--save", f"{name}=found.npy", bundle if bundled else "module.py", *calls.split())
    assert done.returncode == 0, done.stderr
    assert np.load(folder / "found.npy").tolist() == expected


def test_ndarrays_of_a_module(tinct, folder):
    done = tinct("run", "--save", "a.grad=found.npy", "module.py", "cube(a,b)", "cube.grad(a,b)")
    assert done.returncode == 0, done.stderr
    assert np.load(folder / "found.npy").tolist() == [3, 12, 27, 48]


def test_a_recorded_tape_replays(tinct):
    assert tinct("run", "--record", "run.trace", "module.py", "@tape=loss,square,total,@end").returncode == 0
    done = tinct("replay", "run.trace")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("calls", "words"),
    [
        ("@tape=loss square", "needs its @end"),
        ("@end", "no tape to end"),
        ("@tape=loss @forward=x @end", "within another"),
        ("@tape=loss:2 @end", "repeat"),
        ("@tap", "none of"),
        ("@tape=x @end", "single float"),
        ("@forward=a @end", "a has no dual"),
        ("square.grad.grad", "no attribute 'grad'"),
        ("@tape=loss square total reset @end", "module.py:13: x was overwritten"),
        ("@tape=loss square total reset @end", "x is written at module.py:50"),
        ("--check-gradient x @tape=loss rounded total @end", "finite differences"),
    ],
)
def test_errors(tinct, calls, words):
    done = tinct("run", "module.py", *calls.split())
    assert done.returncode == 1
    assert words in done.stderr
