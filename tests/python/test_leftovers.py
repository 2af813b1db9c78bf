"""What stays of a field or a kernel that has died is as little as the manual says, and goes with its runtime."""

import ctypes
import gc
import os

import pytest
import tinct as ti

COUNT = 1000


class Heap(ctypes.Structure):
    _fields_ = (("before", ctypes.c_size_t * 4), ("mapped", ctypes.c_size_t), ("unused", ctypes.c_size_t * 2),
                ("taken", ctypes.c_size_t), ("after", ctypes.c_size_t * 2))


def heap_bytes():
    gc.collect()
    measure = ctypes.CDLL(None).mallinfo2
    measure.restype = Heap
    return measure().mapped + measure().taken


def use_field():
    ti.Vector.field(3, float, 1000)[0] = [1, 2, 3]


def use_kernel():
    @ti.kernel
    def step(a: int) -> int:
        return a + 1

    assert step(1) == 2


def use_ndarray():
    ti.ndarray(float, 1000)[0] = 1


@pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="the sanitizer has a heap of its own")
@pytest.mark.parametrize(("use", "most"), [(use_field, 14_000), (use_kernel, 14_000), (use_ndarray, 200)])
def test_only_a_description_stays(use, most):
    def use_many():
        with ti.Runtime("interp") as runtime:
            use()
            before = heap_bytes()
            for _ in range(COUNT):
                use()
            assert heap_bytes() - before < COUNT * most
        runtime.close()

    use_many()
    before = heap_bytes()
    use_many()
    assert heap_bytes() - before < COUNT * 200
