"""Arrays pass to and from other libraries without a copy."""

import array
import gc

import numpy as np
import pytest
import tinct as ti


class OnlyDLPack:
    def __init__(self, inner):
        self.__dlpack__, self.__dlpack_device__ = inner.__dlpack__, inner.__dlpack_device__


@ti.kernel
def number(a: ti.types.ndarray(ndim=2)):
    for i, j in a:
        a[i, j] = 10 * i + j + 1


@ti.kernel
def total(a: ti.types.ndarray()) -> ti.f64:
    result = ti.f64(0)
    for index in ti.grouped(a):
        result += a[index]
    return result


@pytest.mark.parametrize("wrap", [lambda a: a, memoryview, OnlyDLPack])
@pytest.mark.parametrize("part", [lambda a: a, lambda a: a.T, lambda a: a[1::2, ::-3], lambda a: a[:0]])
@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float16, np.float32])
def test_kernels_write_in_place(wrap, part, dtype):
    whole, wanted = np.zeros((2, 5, 7), dtype)
    number(wrap(part(whole)))
    part(wanted)[...] = np.fromfunction(lambda i, j: 10 * i + j + 1, part(wanted).shape)
    assert np.array_equal(whole, wanted)


def test_a_read_only_array_is_never_written():
    a = np.ones((2, 2))
    a.flags.writeable = False
    assert total(a) == 4 and total(b"\1\2") == 3 and total(array.array("f", [0.5])) == 0.5
    for given in a, OnlyDLPack(a), np.broadcast_to(np.ones(2), (2, 2)):
        with pytest.raises(ti.TaichiRuntimeTypeError, match="read-?only"):
            number(given)
    assert (a == 1).all()


def test_overlapping_arguments():
    @ti.kernel
    def chain(a: ti.types.ndarray(), b: ti.types.ndarray()) -> int:
        a[1] = 1
        b[0] = 2
        return a[1]

    a = np.zeros(3, np.int32)
    assert [chain(a, a.copy()), chain(a, a[1:])] == [1, 2]


def test_an_array_that_is_a_field_is_noticed_after_others_have_gone():
    fields = [ti.field(int, 2) for _ in range(6)]
    for k in 0, 3, 1:
        del fields[k]

    @ti.kernel
    def chain(x: ti.template(), a: ti.types.ndarray()) -> int:
        x[0] = 1
        a[0] = 2
        return x[0]

    assert [chain(x, np.asarray(x)) for x in fields] == [2, 2, 2]


@pytest.mark.parametrize("share", [np.asarray, np.from_dlpack])
@pytest.mark.parametrize("make", [ti.Vector.field, ti.Vector.ndarray])
def test_shared_memory_outlives_its_owner_and_runtime(share, make):
    x = make(3, ti.f32, (300, 400))
    shared = share(x)
    x[2, 3] = [1, 2, 3]
    assert shared.shape == (300, 400, 3) and shared[2, 3].tolist() == [1, 2, 3]
    if shared.flags.writeable:  # not from DLPack before NumPy 2.1
        shared[2, 3, 0] = 4
    first = x[2, 3].x
    del x
    gc.collect()
    ti.reset()
    assert shared.sum() == first + 5 and first == (4 if shared.flags.writeable else 1)


def test_a_shared_tree_cannot_be_destroyed():
    x, builder = ti.field(int), ti.FieldsBuilder()
    builder.dense(ti.i, 4).place(x)
    tree = builder.finalize()
    shared = np.asarray(x)
    with pytest.raises(BufferError):
        tree.destroy()
    del shared
    tree.destroy()


def test_torch():
    torch = pytest.importorskip("torch")
    t = torch.zeros(3, 4, requires_grad=True)
    number(t.T)
    assert t[2, 3] == 33 and total(torch.tensor([True, True])) == 2
    x = ti.field(ti.f32, (3, 4))
    x.from_torch(t)
    torch.from_dlpack(x)[0, 0] = -1
    assert x[0, 0] == -1 and x.to_torch()[2, 3] == 33
