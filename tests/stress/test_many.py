"""As many.c, from Python and from the command line. COUNT says how many, and `pytest -s` shows the times."""

import os
import resource
import subprocess

import numpy as np
import pytest
import tinct as ti

TINCT = os.environ["TINCT"]
COUNT = int(os.environ.get("COUNT", "1000"))
EACH = range(COUNT)
last = 0.0


def lap(step):
    global last
    now = sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    if step:
        print(f"{step:32} {now - last:8.3f} s")
    last = now


@pytest.fixture(autouse=True)
def runtime(request):
    print(f"\n[ {request.node.name} ]")
    ti.init()
    lap(None)
    yield
    ti.reset()
    lap("end the runtime")


def drop_oldest_first(things):
    things.reverse()
    while things:
        things.pop()
    lap("drop each")


@ti.kernel
def first(a: ti.types.ndarray(int, 1)) -> int:
    return a[0]


@ti.kernel
def first_of(x: ti.template()) -> int:
    return x[0]


def reader(x):
    @ti.kernel
    def read() -> int:
        return x[0]

    return read


def filled(make):
    made = [make(int, 1) for _ in EACH]
    for k in EACH:
        made[k][0] = k
    lap("make and fill each")
    return made


def test_ndarrays():
    arrays = filled(ti.ndarray)
    assert [first(a) for a in arrays] == [*EACH]
    lap("pass each")
    drop_oldest_first(arrays)


def test_fields():
    fields = filled(ti.field)
    assert [first_of(x) for x in fields] == [*EACH]
    lap("pass each as a template")
    assert [first(np.asarray(x)) for x in fields] == [*EACH]
    lap("pass each as an array")
    drop_oldest_first(fields)


def test_kernels(tmp_path):
    kernels = [reader(x) for x in filled(ti.field)]
    assert [read() for read in kernels] == [*EACH]
    lap("launch a kernel for each")
    module = ti.aot.Module()
    for k in EACH:
        module.add_kernel(kernels[k], name=f"read{k}")
    module.save(tmp_path / "b")
    del module
    lap("export")
    drop_oldest_first(kernels)
    assert run("run", tmp_path / "b", f"read{COUNT - 1}") == [COUNT - 1]


def test_layouts():
    fields = [ti.field(int) for _ in EACH]
    for x in fields:
        ti.root.dense(ti.i, 1).place(x)
    for k in EACH:
        fields[k][0] = k
    assert [first_of(x) for x in fields] == [*EACH]
    lap("place each under the root")
    trees = []
    for k in EACH:
        builder, x = ti.FieldsBuilder(), ti.field(int)
        builder.dense(ti.i, 1).place(x)
        trees.append(builder.finalize())
        x[0] = k
        assert first_of(x) == k
    lap("build a tree for each")
    for tree in trees:
        tree.destroy()
    lap("destroy each")


def test_gradients():
    loss = ti.field(float, (), needs_grad=True)
    fields = [ti.field(float, (), needs_grad=True) for _ in EACH]
    lap("make each")

    @ti.kernel
    def add(x: ti.template()):
        loss[None] += 2 * x[None]

    with ti.ad.Tape(loss):
        for x in fields:
            x[None] = 1
            add(x)
    assert all(x.grad[None] == 2 for x in fields)
    lap("differentiate by each")


def run(*words):
    return [*map(int, subprocess.check_output([TINCT, *words], stderr=subprocess.DEVNULL).split())]


def test_calls(tmp_path):
    module, few = tmp_path / "m.py", range(COUNT // 2)  # a command line has a limit of its own
    kernels = "".join(f"@K\ndef k{k}()->int:return {k}\n" for k in few)
    module.write_text("import tinct as ti\nK = ti.kernel\n" + kernels)
    names = [f"k{k}" for k in few]
    assert run("run", "--record", tmp_path / "t", module, *names) == [*few]
    lap("record a call of each")
    assert run("replay", tmp_path / "t") == [*few]
    lap("replay")
    assert run("run", "--timings", tmp_path / "j", module, *names) == [*few]
    lap("time each")
    run("export", "-o", tmp_path / "b", module, *names)
    assert run("run", tmp_path / "b", *names) == [*few]
    lap("export and call each")
