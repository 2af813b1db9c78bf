"""ti.init, several runtimes, memory, threads and processes."""

import gc
import importlib.util
import json
import os
import sys
import threading
import time

import numpy as np
import pytest
import tinct as ti


@ti.kernel
def squares(n: int) -> int:
    total = 0
    for k in range(n):
        total += k * k
    return total


@ti.kernel
def wait_for(flags: ti.types.ndarray(ti.i32, 1)):
    ti.atomic_or(flags[0], 1)
    while ti.atomic_or(flags[1], 0) == 0:
        pass


def test_options():
    assert ti.init(arch=ti.cpu, default_fp=ti.f64, cpu_max_num_threads=1, offline_cache=False, debug=True).arch == "cpu"
    x = ti.field(float, ())
    with pytest.raises(KeyError, match="defualt_fp"):
        ti.init(defualt_fp=ti.f32)
    assert x.dtype == ti.f64 == ti.math.vec2.dtype and x[None] == 0


def test_an_absent_backend():
    with pytest.warns(RuntimeWarning, match="vulkan"):
        assert ti.init(arch=ti.vulkan).arch == "cpu"
    with pytest.raises(ti.TaichiRuntimeError, match="vulkan"):
        ti.init(arch=ti.vulkan, enable_fallback=False)
    assert ti.init(arch=[ti.metal, "interp"]).arch == "interp"


def test_a_wrong_setting_is_no_reason_to_fall_back():
    with pytest.raises(ti.TaichiRuntimeError, match='no setting "speed"'):
        ti.init("interp", config={"interp": {"speed": 11}})


def test_use_after_reset():
    x, a = ti.Vector.field(2, int, 3), ti.ndarray(int, 3)
    element = x[0]

    @ti.kernel
    def read() -> int:
        return x[0][0]

    read()
    ti.reset()
    for use in lambda: ti.field(int, 3), lambda: ti.ndarray(int, 3), read, x.to_numpy, lambda: a[0], element.to_list:
        with pytest.raises(ti.TaichiRuntimeError):
            use()


def test_runtimes_side_by_side():
    @ti.kernel
    def third(x: ti.template()):
        x[None] = 1 / ti.cast(3, float)

    other = ti.Runtime("interp", default_fp=ti.f64)
    here = ti.field(ti.f64, ())
    with other:
        there = ti.field(ti.f64, ())
        third(there)
    third(here)
    assert (here[None], there[None]) == (np.float32(1 / 3), 1 / 3)
    with pytest.raises(ti.TaichiRuntimeError, match="another runtime"):
        third(there)
    here.copy_from(there)
    other.close()
    assert here[None] == 1 / 3


def resident_bytes():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@ti.kernel
def touch(x: ti.template()):
    x.fill(1)


@ti.data_oriented
class Holder:
    def __init__(self, n):
        self.x = ti.field(ti.u8, n)

    @ti.kernel
    def touch(self):
        self.x.fill(1)


def touch_in_closure(n):
    x = ti.field(ti.u8, n)

    @ti.kernel
    def run():
        x.fill(1)

    run()


@pytest.mark.parametrize(
    "use",
    [
        lambda n: ti.Vector.ndarray(4, ti.u8, n // 4).fill(1),
        lambda n: touch(ti.field(ti.u8, n)),
        lambda n: Holder(n).touch(),
        touch_in_closure,
    ],
)
def test_memory_goes_with_its_object(use):
    size = 32 << 20
    use(size)
    before = resident_bytes()
    for _ in range(12):
        use(size)
    assert resident_bytes() - before < 4 * size


def test_a_kernel_keeps_the_fields_that_it_uses():
    x = ti.field(int, 1 << 20)
    part = ti.Struct.field({"a": int}, 4).a

    @ti.kernel
    def count() -> int:
        x[7] += 1
        return x[7]

    assert count() == 1
    x = None
    gc.collect()
    part[1] = 3
    assert (count(), part[1]) == (2, 3)


def test_threads_compile_and_launch_at_once():
    @ti.kernel
    def ramp(out: ti.types.ndarray(), step: ti.template()):
        for k in out:
            out[k] = k * ti.static(time.sleep(0.002) or step)

    def work(step):
        for _ in range(50):
            out = ti.ndarray(int, 4)
            ramp(out, step)
            results.append((ti.Vector([out[3]]) / step)[0] == 3)

    results = []
    threads = [threading.Thread(target=work, args=(k + 1,)) for k in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [True] * 200


def test_a_launch_keeps_to_its_runtime_while_a_thread_uses_another():
    @ti.kernel
    def third(x: int = 1) -> ti.f64:
        return x / 3

    other, results = ti.Runtime("interp", default_fp=ti.f64), set()

    def launch_there():
        with other:
            results.add(third())

    def switch_threads(*_):
        """Before each Python function that the launch calls."""
        thread = threading.Thread(target=launch_there)
        thread.start()
        thread.join()

    third()
    sys.setprofile(switch_threads)
    here = third()
    sys.setprofile(None)
    assert (here, results) == (float(np.float32(1 / 3)), {1 / 3})


@pytest.fixture
def running_kernel():
    """It ends only when Python tells it to, so Python runs meanwhile."""
    flags = np.zeros(2, np.int32)
    thread = threading.Thread(target=wait_for, args=(flags,))
    thread.start()
    while not flags[0] and thread.is_alive():
        time.sleep(0.001)
    yield thread
    flags[1] = 1
    thread.join()


def test_a_kernel_lets_go_of_the_gil(running_kernel):
    assert running_kernel.is_alive()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_fork_while_another_thread_launches(request):
    assert squares(1000) == 332833500
    request.getfixturevalue("running_kernel")
    child = os.fork()
    if not child:
        os._exit(squares(1000) != 332833500)
    assert os.waitpid(child, 0)[1] == 0


def test_import_is_light(script):
    source = """
        import sys, tinct as ti
        ti.init()
        x = ti.Vector.field(2, float, 4)
        @ti.kernel
        def run() -> ti.math.vec2:
            return x[1] + 1
        x[1] = run()
        assert x[1].y == 1 and "numpy" not in sys.modules
    """
    script(source)


PROGRAM = """\
import json, subprocess, sys
import taichi as ti
from taichi.math import *
ti.init(arch=ti.cuda)
@ti.kernel
def größe() -> float:
\treturn length(vec2(3, 4))
child = subprocess.run([sys.executable, "-c", "import taichi; print(taichi.__name__)"], capture_output=True, text=True)
print(json.dumps([größe(), ti.cfg.arch, sys.argv[1:], __name__, child.stdout.strip()]))"""


@pytest.mark.parametrize("source", [PROGRAM.encode(), PROGRAM.replace("\n", "\r\n").encode("utf-8-sig")])
def test_running_a_script_unchanged(script, source):
    done = script(source, "-m", "tinct", "--backend", "interp", after=["--backend", "x"])
    assert json.loads(done.stdout) == [5, "interp", ["--backend", "x"], "__main__", "tinct"]


def test_public_names_through_private_modules(script):
    source = """
        import taichi as ti
        from taichi.lang import impl
        from taichi.lang.matrix import MatrixField, Vector
        ti.init(arch="interp", default_fp=ti.f64)
        x = ti.lang.matrix.Vector.field(2, ti.lang.impl.get_runtime().default_fp, 3)
        assert impl.current_cfg().arch == "interp" and x.dtype == ti.f64 and type(x) is MatrixField
        assert isinstance(ti.math.vec2, ti.lang.matrix.MatrixType) and not hasattr(ti.lang.impl, "grad_mode")
        @ti.kernel
        def run(f: ti.template()) -> float:
            return ti.lang.ops.sqrt(Vector([4, 5]).sum()) + ti.static(isinstance(f, ti.lang.MatrixField))
        assert run(x) == 4
    """
    script(source, "-m", "tinct")


def test_a_forced_backend_never_falls_back(script):
    assert "nowhere" in script(PROGRAM, "-m", "tinct", "--backend", "nowhere", status=1).stderr


@pytest.mark.skipif(not importlib.util.find_spec("numba") or "LD_PRELOAD" in os.environ, reason="needs Numba")
def test_beside_another_llvm(script):
    source = """
        import numba, tinct as ti
        double = numba.njit(lambda x: 2 * x)
        double(1)
        ti.init(offline_cache=False)
        @ti.kernel
        def triple(x: int) -> int:
            return 3 * x
        assert double(float(triple(2))) == 12
    """
    script(source)


def test_types_of_ti_math_follow_the_default():
    vec2 = ti.math.vec2
    assert vec2.field(shape=1).dtype == ti.f32
    ti.init(default_fp=ti.f64)
    assert vec2.field(shape=1).dtype == ti.f64 and vec2 == ti.types.vector(2, ti.f64)


@pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="the sanitizer holds on to freed memory")
def test_steps_leave_nothing_behind():
    x = ti.Vector.field(2, float)
    blocks = ti.root.pointer(ti.i, 4)
    blocks.place(x)

    def steps(count):
        for _ in range(count):
            for clear in blocks.deactivate_all, ti.root.deactivate_all, ti.deactivate_all_snodes:
                x[1] = ti.Vector([3, x.n]).normalized()
                clear()
                assert x[1].x == 0

    steps(10)
    before = resident_bytes()
    steps(3000)
    assert resident_bytes() - before < 1 << 20


@pytest.mark.parametrize("shape", [(), (3, 3)])
def test_compiling_leaves_the_hosts_floating_point_alone(shape):
    x = ti.Matrix.field(2, 2, float, shape)

    @ti.kernel
    def run(a: ti.types.ndarray()):
        for index in ti.grouped(x):
            x[index] = x[index] @ x[index] + a[index]

    run(np.ones(shape, np.float32))
    assert np.longdouble(3) * np.longdouble(5) == 15 and np.float32(9) // np.float32(6) == 1
