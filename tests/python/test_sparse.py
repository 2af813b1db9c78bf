"""Sparse and quantised fields and the profiler, as a host that outlives a fault meets them."""

import json

import numpy as np
import pytest
import tinct as ti

BACKENDS = pytest.mark.parametrize("arch", ["cpu", "interp"])


def blocks_by_node():
    return [row.blocks for row in ti.profiler.memory_use() if row.blocks is not None]


@BACKENDS
def test_a_full_list_keeps_its_items(arch):
    ti.init(arch)
    x = ti.field(ti.i32)
    ti.root.dynamic(ti.i, 6, 4).place(x)

    @ti.kernel
    def push():
        for _ in range(100):
            x[None].append(1)

    @ti.kernel
    def length() -> ti.i32:
        return x[None].length()

    with pytest.raises(AssertionError, match="list that is full"):
        push()
    assert length() == 6


@pytest.mark.parametrize("arch", ["cpu", "cc"])
@pytest.mark.parametrize(
    ("capacity", "chunk", "words"),
    [(30000, 16, "list that is full"), (1 << 18, 16, "limit_mb"), (1 << 18, 1, "limit_mb")],
)
def test_a_failed_append_leaves_the_other_iterations_items_whole(arch, capacity, chunk, words):
    threads = {"cpu": {"threads": 8, "always_use_threads": True}, "cc": {"threads": 8}}
    ti.init(arch, config={"sparse": {"limit_mb": 1}} | threads)
    x = ti.field(ti.i32)
    lists = ti.root.pointer(ti.i, 3)
    lists.dynamic(ti.j, capacity, chunk).place(x)

    @ti.kernel
    def push() -> ti.i32:
        for k in range(400_000):
            x[k % 5 % 3].append(7)
        return 1

    @ti.kernel
    def survey() -> tuple[ti.i32, ti.i32, ti.i32]:
        visited, stored = 0, 0
        for i, j in x:
            visited += x[i, j] == 7
        for i, j in ti.ndrange(3, capacity):
            stored += x[i, j] != 0
        return visited, stored, x[0].length() + x[1].length() + x[2].length()

    for _ in range(10):
        with pytest.raises((AssertionError, MemoryError), match=words):
            push()
        visited, stored, length = survey()
        assert visited == stored == length > 10000
        lists.deactivate_all()


@BACKENDS
def test_a_failed_append_ends_only_its_own_iteration(arch):
    ti.init(arch)
    x, reached = ti.field(ti.i32), ti.field(ti.i32, 3)
    ti.root.dynamic(ti.i, 6, 4).place(x)

    @ti.kernel
    def push():
        for _ in range(100):
            reached[0] += 1
            while True:
                x.append(1)
                reached[1] += 1
        reached[2] = 1

    with pytest.raises(AssertionError, match=r"list that is full, with 6 items"):
        push()
    assert reached.to_numpy().tolist() == [100, 6, 0]


@BACKENDS
def test_a_list_that_could_not_be_made_long_enough_gives_its_blocks_back(arch):
    ti.init(arch, config={"sparse": {"limit_mb": 1}})
    x = ti.field(ti.i32)
    lists = ti.root.dense(ti.i, 2).dynamic(ti.j, 1 << 20, 1 << 14)
    lists.place(x)
    with pytest.raises(MemoryError, match="limit_mb"):
        x[0, 1_000_000] = 1
    lists.deactivate_all()
    assert blocks_by_node() == [0]
    x[1, 200_000] = 2
    assert x[1, 200_000] == 2


@BACKENDS
def test_running_out_of_memory_leaves_the_data_whole(arch):
    ti.init(arch, config={"sparse": {"limit_mb": 1}})
    x = ti.field(ti.i32)
    blocks = ti.root.pointer(ti.i, 64).pointer(ti.i, 64)
    blocks.dense(ti.i, 1024).place(x)

    @ti.kernel
    def fill(count: ti.i32):
        for k in range(count):
            x[k * 1024 + 7] = k + 1

    @ti.kernel
    def survey() -> tuple[ti.i32, ti.i32]:
        kept, wrong = 0, 0
        for i in x:
            kept += i < 100 * 1024 and x[i] != 0
            wrong += x[i] != 0 and x[i] * 1024 != i + 1017
        return kept, wrong

    fill(100)
    for _ in range(2):
        with pytest.raises(MemoryError, match="limit_mb"):
            fill(4096)
        assert survey() == (100, 0)
    blocks.deactivate_all()
    fill(128)
    assert survey() == (100, 0)


@BACKENDS
def test_a_fault_leaves_no_deactivated_block_in_later_loops(arch):
    ti.init(arch)
    x = ti.field(ti.i32)
    blocks = ti.root.pointer(ti.i, 4)
    blocks.pointer(ti.i, 2).place(x)

    @ti.kernel
    def spoil():
        ti.deactivate(blocks, 1)
        assert x[0] == 0

    x[0] = x[2] = x[3] = 1
    with pytest.raises(AssertionError):
        spoil()
    x[3] = 5
    assert ti.sparse.usage(x) == 2 / 8
    assert x.to_numpy().tolist() == [1, 0, 0, 5, 0, 0, 0, 0]


def test_blocks_are_reused_and_go_with_their_tree():
    builder = ti.FieldsBuilder()
    x = ti.Vector.field(2, ti.f64)
    blocks = builder.pointer(ti.ij, 1000)
    blocks.dense(ti.ij, 4).place(x)
    tree = builder.finalize()
    sizes = set()
    for turn in range(20):
        for k in range(10):
            x[400 * k, 100 * turn] = [k, turn]
        assert blocks_by_node() == [10, 10]
        assert x[400, 100 * turn + 1].y == 0
        x.fill(3)
        blocks.deactivate_all()
        sizes.add(ti.profiler.memory_use()[0].size)
    assert blocks_by_node() == [0, 0]
    assert len(sizes) == 1
    with pytest.raises(BufferError):
        np.from_dlpack(x)
    tree.destroy()
    assert ti.profiler.memory_use() == []


def test_quantised_types_keep_their_format_inside_others():
    small = ti.types.quant.int(3)
    x = ti.types.struct(a=small, v=ti.types.vector(2, ti.types.quant.fixed(6, scale=0.5))).field()
    pack = ti.BitpackedFields(16)
    pack.place(x)
    ti.root.dense(ti.i, 2).place(pack)
    x[1].a = 5
    x[1].v = [1.3, -100]
    assert x.a.dtype == small != ti.i32
    with pytest.raises(ti.TaichiRuntimeError, match="only a field"):
        ti.ndarray(small, 2)
    assert x.a.to_numpy().tolist() == [0, -3]
    assert x.v.to_numpy().tolist() == [[0, 0], [1.5, -16]]


def test_the_kernel_profiler(tmp_path, capsys):
    with pytest.raises(RuntimeError, match="kernel_profiler=True"):
        ti.profiler.print_kernel_profiler_info()
    ti.init(ti.cpu, kernel_profiler=True)
    x = ti.field(ti.f32, 8)

    @ti.kernel
    def twice():
        for i in x:
            x[i] += 1
        for i in x:
            x[i] *= 2

    twice()
    ti.profiler.clear_kernel_profiler_info()
    twice()
    twice()
    assert x[0] == 14
    assert [(row.task and row.task.split()[:2], row.launches) for row in ti.profiler.kernel_times()] == [
        (None, 2),
        (["0", "parallel"], 2),
        (["1", "parallel"], 2),
    ]
    found = ti.profiler.query_kernel_profiler_info("twice")
    assert found.counter == 2
    assert 0 < found.min <= found.avg <= found.max
    assert ti.profiler.get_kernel_profiler_total_time() == pytest.approx(found.avg / 500)
    ti.profiler.print_kernel_profiler_info()
    assert "twice" in capsys.readouterr().out
    ti.profiler.save_timeline(tmp_path / "run.json")
    assert len(json.loads((tmp_path / "run.json").read_text())["traceEvents"]) == 6


def test_a_tape_checks_gradients_through_blocks_that_it_activates():
    ti.init(ti.cpu, default_fp=ti.f64)
    x, loss = ti.field(float, 6, needs_grad=True), ti.field(float, (), needs_grad=True)
    grid = ti.field(float)
    ti.root.pointer(ti.i, 8).dense(ti.i, 4).place(grid)
    ti.root.lazy_grad()
    x.from_numpy(np.arange(1.0, 7))

    @ti.kernel
    def scatter():
        for p in x:
            grid[p // 2 * 9] += x[p]

    @ti.kernel
    def total():
        for i in grid:
            loss[None] += grid[i] ** 2

    with ti.ad.Tape(loss, grad_check=[x]):
        scatter()
        total()
    assert x.grad.to_numpy().tolist() == [6, 6, 14, 14, 22, 22]
