"""Each operation on sparse nodes, and each way to misuse one."""

import numpy as np
import pytest


def test_loops_visit_the_active_cells_of_each_level(tinct):
    source = """
    x, y = ti.field(ti.i32), ti.Vector.field(2, ti.f32)
    top = ti.root.pointer(ti.i, 4)
    rows = top.bitmasked(ti.j, 6)
    rows.place(x, offset=(-2, 10))
    top.dense(ti.ik, (2, 3)).place(y)
    x[-1, 15] = 8
    x[1, 12] = 9
    y[5, 1] = [1.5, 2]

    @ti.kernel
    def walk(cells: ti.template()) -> (ti.i32, ti.i32):
        count, total = 0, 0
        for index in ti.grouped(cells):
            count += 1
            total += index.sum()
        return count, total

    @ti.kernel
    def first_in_turn() -> ti.i32:
        count = 0
        ti.loop_config(serialize=True)
        for i, k in y:
            if k == 0:
                continue
            count += 1
            if count == 5:
                break
        return count

    print(x[1, 12], x[0, 12], y[5, 1].x, walk(top), walk(rows), walk(x), walk(y), first_in_turn())
    rows.deactivate_all()
    print(x[1, 12], walk(top), walk(x))
    ti.root.deactivate_all()
    print(y[5, 1].x, walk(top))
    """
    assert tinct.output(source) == ["9 0 1.5 (3, 6) (2, 11) (2, 27) (18, 99) 5", "0 (3, 6) (0, 0)", "0.0 (0, 0)"]


def test_a_deactivated_bitmasked_cell_reads_zero(tinct):
    source = """
    x, y = ti.field(ti.i32), ti.field(ti.f64)
    cells = ti.root.bitmasked(ti.i, 5)
    cells.place(x, y)

    @ti.kernel
    def run():
        for i in range(4):
            x[i], y[i] = i + 1, i + 2
        ti.deactivate(cells, 1)
        ti.deactivate(cells, 2)
        ti.activate(cells, 2)
    """
    tinct.check(source, "run", expect={"x": [1, 0, 0, 4, 0], "y": [2, 0, 0, 5, 0]})


@pytest.mark.parametrize("layout", ["pointer(ti.i, 2).dense(ti.i, 3)", "bitmasked(ti.i, 6)", "dynamic(ti.i, 6, 4)"])
def test_no_activate_drops_writes_to_inactive_cells(tinct, layout):
    source = f"""
    x = ti.field(ti.i32)
    ti.root.{layout}.place(x)

    @ti.kernel
    def run():
        for i in range(3):
            x[i] = 1
        ti.no_activate(x.parent())
        for i in range(6):
            x[i] += 10
    """
    tinct.check(source, "run", expect={"x": [11, 11, 11, 0, 0, 0]})


def test_a_dropped_atomic_gives_zero(tinct):
    source = """
    x, old = ti.field(ti.i32), ti.field(ti.i32, 6)
    ti.root.pointer(ti.i, 2).dense(ti.i, 3).place(x)
    x[0] = 1

    @ti.kernel
    def run():
        ti.no_activate(x.parent())
        for i in old:
            x[i] = 7
            old[i] = ti.atomic_add(x[i], 1)
    """
    tinct.check(source, "run", expect={"old": [7, 7, 7, 0, 0, 0]})


def test_an_iteration_sees_its_own_deactivation(tinct):
    source = """
    x = ti.field(ti.i32)
    cells = ti.root.pointer(ti.i, 40)
    cells.place(x)

    @ti.kernel
    def run():
        for i in x:
            old = x[i]
            ti.deactivate(cells, i)
            if i % 2:
                x[i] += old + 1
    """
    given = np.arange(40, dtype=np.int32)
    tinct.check(source, "run", given={"x": given}, expect={"x": (given + 1) * (given % 2)})


@pytest.mark.parametrize("kind", ["pointer", "bitmasked"])
@pytest.mark.parametrize("decorator", ["func", "real_func"])
def test_a_deactivation_is_seen_by_earlier_lines_and_later_calls(tinct, kind, decorator):
    source = f"""
    x, seen = ti.field(ti.i32), ti.field(ti.i32, 40)
    cells = ti.root.{kind}(ti.i, 40)
    cells.place(x)

    @ti.{decorator}
    def remove(i: ti.i32):
        ti.deactivate(cells, i)

    @ti.kernel
    def in_an_inner_loop():
        for i in x:
            for k in range(2):
                x[i] += 5
                if k == 0:
                    remove(i)

    @ti.kernel
    def in_two_loops():
        for _ in ti.static(range(2)):
            for i in x:
                seen[i] += x[i]
                remove(i)
                x[i] += 7
        for i in x:
            seen[i] += 100 * x[i]
    """
    given = {"x": np.arange(40, dtype=np.int32)}
    tinct.check(source, "in_an_inner_loop", "in_two_loops", given=given, expect={"seen": [712] * 40})


def test_an_index_that_changes_is_not_taken_for_the_loops_own(tinct):
    source = """
    x, y = ti.field(ti.i32), ti.field(ti.i32)
    ti.root.pointer(ti.i, 4).dense(ti.i, 8).place(x, y)

    @ti.kernel
    def run():
        for i in x:
            k = i
            for _ in range(3):
                y[i] += x[k]
                k = (k + 5) % 32
            y[i] += x[k]
    """
    x = np.arange(32, dtype=np.int32) ** 2
    tinct.check(source, "run", given={"x": x}, expect={"y": sum(np.roll(x, -5 * k) for k in range(4))})


def test_random_numbers_do_not_depend_on_the_order_of_activation(tinct):
    source = """
    ORDER = 1
    x, y = ti.field(ti.f32), ti.field(ti.f32)
    ti.root.pointer(ti.i, 8).dense(ti.i, 4).place(x)
    ti.root.pointer(ti.i, 32).place(y)

    @ti.kernel
    def activate():
        ti.loop_config(serialize=True)
        for k in range(8):
            x[k * ORDER % 8 * 4] = 0
            if ORDER == 3:
                y[k] = 0

    @ti.kernel
    def draw():
        for i in x:
            y[i] = ti.random()
            x[i] = ti.random()
    """
    first, second = (tinct.fields(source, "activate", "draw", wanted=["x"], ORDER=order)["x"] for order in (1, 3))
    assert len(set(first)) == 32
    assert (first == second).all()


def test_lists_of_structs_and_axes_past_32_bits(tinct):
    source = """
    ti.init(default_ip=ti.i64)
    item = ti.types.struct(a=ti.u8, v=ti.math.vec2)
    items, other, far = item.field(), ti.field(ti.i16), ti.field(ti.i32)
    ti.root.dense(ti.i, 2).dynamic(ti.j, 9, 2).place(other, items)
    ti.root.hash(ti.i, 1 << 36).dense(ti.i, 4).place(far)

    @ti.kernel
    def run() -> (ti.i64, ti.u64):
        for k in ti.static(range(3)):
            items[1].append(item(k, [k, 0.5]))
        far[(1 << 37) + 1] = 2
        total = 0
        for i in far:
            total += i * far[i]
        return total, ti.get_addr(far, (1 << 37) + 3) - ti.get_addr(far, 1 << 37)

    print(run(), items[1, 2].a, items[1, 2].v[0], other[1, 2])
    """
    assert tinct.output(source) == [f"({(1 << 38) + 2}, 12) 2 2.0 0"]


def test_appending_past_the_capacity_is_an_error(tinct):
    source = """
    x = ti.field(ti.i32)
    ti.root.dynamic(ti.i, 6, 4).place(x)

    @ti.kernel
    def push(count: ti.i32):
        for k in range(count):
            ti.append(x.parent(), [], 1)
    """
    tinct.check(source, "push(6)", expect={"x": [1] * 6})
    assert "module.py:8: cannot append to a list that is full, with 6" in tinct.error(source, "push(7)")


@pytest.mark.parametrize("layout", ["pointer(ti.i, 4).dense(ti.i, 4)", "bitmasked(ti.i, 16)"])
def test_gradients(tinct, layout):
    source = f"""
    x, y, loss = ti.field(ti.f32), ti.field(ti.f32), ti.field(ti.f32, (), needs_grad=True)
    ti.root.{layout}.place(x)
    ti.root.{layout}.place(y)
    ti.root.lazy_grad()

    @ti.kernel
    def start():
        for i in range(4, 12):
            x[i] = i
        loss.grad[None] = 1

    @ti.kernel
    def spread():
        for i in x:
            y[i + 2] = x[i] * x[i - 1]

    @ti.kernel
    def total():
        for i in range(16):
            loss[None] += 3 * y[i]
    """
    x = np.pad(np.arange(4.0, 12), 4)
    expect = {"x.grad": 3 * (np.roll(x, 1) + np.roll(x, -1)) * (x != 0), "x": x}
    tinct.check(source, "start", "spread", "total", "total.grad", "spread.grad", expect=expect)


HUGE = """
x = ti.field(ti.f32)
blocks = LAYOUT
blocks.dense(ti.ij, 8).place(x)

@ti.kernel
def churn() -> ti.i32:
    for i, j in blocks:
        ti.deactivate(blocks, [i, j])
    for k in range(1000):
        x[(k * 61 + ti.random(ti.u32) % 53) * 8 % 65536, k * 64] = 1.0
    count = 0
    for i, j in blocks:
        count += 1
    return count
"""


@pytest.mark.parametrize("layout", ["pointer(ti.ij, 8192)", "hash(ti.ij, 8192)"])
def test_memory_follows_the_active_blocks(tinct, configure, layout):
    """In 8 MB of blocks, where every round has new ones."""
    configure(sparse={"limit_mb": 8})
    source = HUGE.replace("LAYOUT", "ti.root." + layout)
    rounds = 200 if tinct.backend in ("cpu", "cc") else 8
    assert tinct.output(source, *["churn"] * rounds) == ["1000"] * rounds


def test_headroom_is_renewed_between_launches(tinct, configure):
    """A GPU has to be given room beforehand, and so has any backend while it is recorded."""
    source = """
    x = ti.field(ti.i32)
    ti.root.pointer(ti.i, 4096).dense(ti.i, 4096).place(x)

    @ti.kernel
    def fill(count: ti.i32) -> ti.i32:
        total = 0
        for k in range(count):
            x[k * 4096] += 1
            total += x[k * 4096]
        return total
    """
    configure(sparse={"headroom_mb": 1})
    options = ["--record", "run.trace"]
    assert tinct.output(source, "fill(50)", "fill(100)", "fill(190)", "fill(370)", options=options)[-1] == "710"
    assert "module.py:9: out of memory for the blocks of a sparse field; see limit_mb and headroom_mb" in tinct.error(
        source, "fill(370)", options=options
    )


def test_bundles_and_traces_carry_sparse_fields(tinct):
    source = """
    x = ti.Vector.field(2, ti.i32)
    ti.root.pointer(ti.i, 4).dense(ti.i, 2).place(x)
    x[5] = [3, 4]

    @ti.kernel
    def step() -> ti.i32:
        total = 0
        for i in x:
            x[i % 2] += x[i]
            total += x[i].y
        return total
    """
    assert tinct.output(source, "step", options=["--record", "run.trace"]) == ["4"]
    for command in (
        ["replay", "--backend", "interp", "run.trace"],
        ["export", "--backend", "interp", "-o", "module.tinct", "module.py"],
        ["run", "--backend", "interp", "--save", "x=x.npy", "module.tinct", "step"],
    ):
        done = tinct.command(*command)
        assert done.returncode == 0, done.stderr
    assert np.load(tinct.folder / "x.npy").tolist() == [[0, 0], [3, 4]] + [[0, 0]] * 3 + [[3, 4]] + [[0, 0]] * 2


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("ti.activate(blocks, 4)", "index (4) is out of range for the node, of shape (4)"),
        ("ti.is_active(blocks, [1, 2])", "has 1 dimension, but the index has 2"),
        ("ti.deactivate(x.parent(), 0)", "a dense node cannot be deactivated"),
        ("ti.append(blocks, 0, 1)", "only a dynamic node"),
        ("ti.append(items.parent(), [], [1, 2])", "hold 1 numbers, not 2"),
        ("ti.length(3, [])", "expected a layout node"),
    ],
)
def test_misuse_in_a_kernel(tinct, statement, message):
    source = f"""
    x, items = ti.field(ti.i32), ti.field(ti.i32)
    blocks = ti.root.pointer(ti.i, 4)
    blocks.dense(ti.i, 2).place(x)
    ti.root.dynamic(ti.i, 8).place(items)

    @ti.kernel
    def run():
        {statement}
    """
    error = tinct.error(source, "run")
    assert "module.py:9" in error
    assert message in error


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("ti.root.dynamic(ti.ij, 4)", "one axis"),
        ("ti.root.dense(ti.i, 2).dynamic(ti.i, 4)", "must come after"),
        ("ti.root.dynamic(ti.i, 4, 0)", "chunk_size"),
        ("ti.root.hash(ti.ijk, 1 << 20).place(ti.field(ti.i8))", "past the limit"),
        ("ti.root.hash(ti.i, 1 << 30).hash(ti.i, 1 << 30).place(ti.field(ti.i8))", "past the limit"),
        ("ti.activate(ti.root.pointer(ti.i, 2), 0)", "only in a kernel"),
    ],
)
def test_misuse_at_the_top_level(tinct, statement, message):
    assert message in tinct.error("\n" + statement)


def test_lists_of_lists_and_of_blocks(tinct):
    source = """
    x, y = ti.field(ti.i32), ti.field(ti.i32)
    ti.root.dynamic(ti.i, 10, 2).dynamic(ti.j, 9, 4).place(x)
    ti.root.dynamic(ti.i, 10, 4).pointer(ti.j, 3).dense(ti.j, 8).place(y)

    @ti.kernel
    def fill():
        x[3].append(5)
        x[3].append(6)
        x[1, 4] = y[5, 0] = 2
        y[4, 9] = 1

    @ti.kernel
    def walk(cells: ti.template()) -> (ti.i32, ti.i32):
        count, total = 0, 0
        for i, j in cells:
            count += 1
            total += cells[i, j] + ti.select(j > 0, 100 * cells[i, j - 1], 0)
        return count, total
    """
    assert tinct.output(source, "fill", "walk(x)", "walk(y)") == ["(7, 513)", "(16, 303)"]
