"""Errors have Taichi's classes and the user's line, and leave everything usable."""

import inspect

import numpy as np
import pytest
import tinct as ti


def line_of(marker):
    lines, first = inspect.getsourcelines(inspect.currentframe().f_back.f_code)
    return f"test_errors.py:{first + next(k for k, line in enumerate(lines) if marker in line)}:"


def test_compile_errors_name_the_line_and_the_calls():
    @ti.func
    def inner():
        return missing  # noqa: F821

    @ti.kernel
    def outer():
        inner()

    for _ in range(2):
        with pytest.raises(ti.TaichiNameError) as caught:
            outer()
        assert line_of("return missing") in str(caught.value) and "in inner" in str(caught.value)


def test_an_exception_of_plain_python_is_the_cause():
    def divide():
        return 1 // 0

    @ti.kernel
    def run() -> int:
        return divide() + 1

    with pytest.raises(ti.TaichiCompilationError) as caught:
        run()
    assert line_of("divide() + 1") in str(caught.value)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_an_interrupt_while_compiling_stays_one():
    def interrupt():
        raise KeyboardInterrupt

    @ti.kernel
    def run():
        interrupt()

    with pytest.raises(KeyboardInterrupt):
        run()


def test_faults():
    x = ti.field(int, shape=4)

    @ti.kernel
    def poke(i: int, by: int):
        assert i != 2, f"not {i}"
        x[i] = 8 // by

    with pytest.raises(IndexError, match="check_out_of_bound=False") as caught:
        poke(4, 1)
    assert isinstance(caught.value, ti.TaichiAssertionError) and line_of("x[i] =") in str(caught.value)
    assert "for x," in str(caught.value)
    with pytest.raises(ti.TaichiAssertionError, match="not 2"):
        poke(2, 1)
    with pytest.raises(ZeroDivisionError):
        poke(0, 0)
    poke(1, 2)
    assert x.to_numpy().tolist() == [0, 4, 0, 0]


@pytest.mark.parametrize(
    "n, v, a",
    [
        (1.5, [1, 2], np.zeros(2, np.float32)),
        ("1", [1, 2], np.zeros(2, np.float32)),
        (2**31, [1, 2], np.zeros(2, np.float32)),
        (2**64, [1, 2], np.zeros(2, np.float32)),
        (2**200, [1, 2], np.zeros(2, np.float32)),
        (1, [1, 2, 3], np.zeros(2, np.float32)),
        (1, [1, 2], np.zeros(2)),
        (1, [1, 2], np.zeros(2, ">f4")),
        (1, [1, 2], np.zeros((2, 2), np.float32)),
        (1, [1, 2], [1.0]),
    ],
)
def test_wrong_arguments(n, v, a):
    @ti.kernel
    def run(n: int, v: ti.math.vec2, a: ti.types.ndarray(ti.f32, 1)):
        pass

    with pytest.raises(ti.TaichiRuntimeTypeError, match="the argument [nva] of run"):
        run(n, v, a)


def test_scopes_are_kept_apart():
    @ti.func
    def inner():
        return 1

    @ti.kernel
    def leaf():
        pass

    @ti.kernel
    def outer():
        leaf()

    for wrong in inner, outer:
        with pytest.raises(ti.TaichiSyntaxError):
            wrong()


def test_a_value_cannot_outlive_its_kernel():
    stash = []

    def keep(x):
        stash.append(x)

    @ti.kernel
    def run(x: int):
        keep(x)

    run(1)
    with pytest.raises(ti.TaichiRuntimeError, match="has ended"):
        stash[0] + 1


def test_a_list_that_holds_itself():
    endless = []
    endless.append(endless)

    @ti.kernel
    def run() -> int:
        return len(endless)

    with pytest.raises(ti.TaichiCompilationError, match="limit"):
        run()


@pytest.mark.parametrize(
    "use",
    [
        lambda: ti.GUI("a"),
        lambda: ti.ui.Window,
        lambda: ti.linalg.SparseSolver,
        lambda: ti.graph.Arg,
        lambda: ti.profiler.print_scoped_profiler_info(),
        lambda: ti.profiler.set_kernel_profiler_toolkit("cupti"),
    ],
)
def test_absent_parts_say_so(use):
    with pytest.raises(NotImplementedError, match="not part of Tinct"):
        use()
