"""External functions from Python, which needs no leave for them."""

import ctypes
import math

import numpy as np
import pytest
import tinct as ti


def test_a_library_a_callback_and_llvm():
    @ti.external(library="libm.so.6")
    def erf(x: ti.f64) -> ti.f64: ...

    @ti.external
    def cube(x: ti.f64) -> ti.f64: ...

    @ti.external(llvm="define double @f(double %x) { %y = fneg double %x ret double %y }", name="f")
    def negate(x: ti.f64) -> ti.f64: ...

    @ti.kernel
    def apply(a: ti.types.ndarray()):
        for i in a:
            a[i] = negate(cube(erf(a[i])))

    a = np.linspace(0, 2, 5000)
    wanted = [-(math.erf(x) ** 3) for x in a]
    with pytest.raises(ti.TaichiRuntimeError, match="has not defined the function cube"):
        apply(a)
    ti.define_function("cube(f64) -> f64", ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(lambda x: x**3))
    apply(a)
    assert np.allclose(a, wanted, rtol=1e-14, atol=0)


def test_an_array_must_have_no_gaps():
    @ti.external(library="libc.so.6")
    def explicit_bzero(a: ti.types.ndarray(ti.u8), size: ti.u64): ...

    @ti.kernel
    def clear(a: ti.types.ndarray()):
        explicit_bzero(a, a.shape[0] - 1)

    a = np.ones(8, np.uint8)
    with pytest.raises(ti.TaichiTypeError, match="no gaps"):
        clear(a[::2])
    clear(a[2:6])
    assert list(a) == [1, 1, 0, 0, 0, 1, 1, 1]


def test_the_gradient_of_an_array_is_passed_and_not_the_array():
    @ti.external(library="libc.so.6")
    def explicit_bzero(a: ti.types.ndarray(ti.f32), size: ti.u64): ...

    @ti.kernel
    def clear(a: ti.types.ndarray()):
        explicit_bzero(a.grad, 4)

    a = ti.ndarray(ti.f32, 2, needs_grad=True)
    a.fill(1)
    a.grad.fill(2)
    clear(a)
    assert (list(a.to_numpy()), list(a.grad.to_numpy())) == ([1, 1], [0, 2])
