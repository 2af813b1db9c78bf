"""ti.simt. What needs a GPU runs on the stand-in drivers of tests/gpu."""

import numpy as np
import pytest


@pytest.fixture
def gpu(tinct):
    if tinct.backend in ("cpu", "cc", "interp"):
        pytest.skip("this backend has no blocks")
    return tinct


def test_threads_are_numbered_on_any_backend(tinct):
    source = """
        x = ti.Vector.field(2, ti.i32, (5, 9), offset=(-2, 3))

        @ti.kernel
        def run():
            ti.loop_config(block_dim=8)
            ti.loop_config(parallelize=2)
            for i, j in ti.ndrange((-2, 3), (3, 12)):
                x[i, j] = [ti.global_thread_idx(), ti.simt.block.thread_idx()]
    """
    numbers = np.arange(45).reshape(5, 9)
    tinct.check(source, "run", expect={"x": np.stack([numbers, numbers % 8], axis=-1)})


def test_tiles_of_a_matrix_product(gpu, rng):
    source = """
        a, b, c = [ti.field(ti.i32, (24, 24)) for _ in range(3)]

        @ti.kernel
        def run():
            ti.loop_config(block_dim=64)
            for row, column, i, j in ti.ndrange(3, 3, 8, 8):
                tiles = ti.simt.block.SharedArray((8, 8), ti.math.ivec2)
                total = 0
                for step in range(3):
                    tiles[i, j] = [a[8 * row + i, 8 * step + j], b[8 * step + i, 8 * column + j]]
                    ti.simt.block.sync()
                    for k in range(8):
                        total += tiles[i, k].x * tiles[k, j].y
                    ti.simt.block.sync()
                c[8 * row + i, 8 * column + j] = total
    """
    a, b = rng.integers(-99, 99, (2, 24, 24), dtype=np.int32)
    gpu.check(source, "run", given={"a": a, "b": b}, expect={"c": a @ b})


def test_votes_and_sums_of_a_block(gpu, rng):
    source = """
        x = ti.field(ti.i32, 250)
        out = ti.Vector.field(4, ti.i32, (250, 3))
        total = ti.field(ti.i32, ())
        block = ti.simt.block

        @ti.kernel
        def run():
            ti.loop_config(block_dim=100)
            for i in x:
                own = block.SharedArray(1, ti.f32)
                own[0] += x[i]
                total[None] += x[i]
                for k in range(3):
                    holds = x[i] >= 4 * k
                    some, every = block.sync_any_nonzero(holds), block.sync_all_nonzero(holds)
                    out[i, k] = [block.sync_count_nonzero(holds), some, every, own[0]]
    """
    x = rng.integers(0, 8, 250, dtype=np.int32)
    blocks = [x[i // 100 * 100 :][:100] for i in range(250)]
    out = [[[sum(b >= 4 * k), any(b >= 4 * k), all(b >= 4 * k), sum(b)] for k in range(3)] for b in blocks]
    gpu.check(source, "run", given={"x": x}, expect={"out": out, "total": x.sum()})


def test_warps(gpu, rng):
    x = rng.integers(0, 5, 128, dtype=np.int32)
    x[32:64] = 3
    warps, lane = x.reshape(4, 32), np.arange(32)
    equal = warps[:, :, None] == warps[:, None, :]
    expect = {
        "shfl_sync_i32(ALL, v, 37)": warps[:, 0 * lane + 5],
        "shfl_up_f32(ALL, v + 0.5, 3)": warps[:, np.where(lane < 3, lane, lane - 3)] + 0.5,
        "shfl_down(ALL, ti.i64(v) << 40, 30)": warps[:, np.where(lane < 2, lane + 30, lane)] * 2.0**40,
        "shfl_xor(ALL, ti.Vector([v, -v], ti.i8), 5).y": -warps[:, lane ^ 5],
        "ballot(v == 2)": ((warps == 2) << lane).sum(1)[:, None],
        "any_nonzero(ALL, v == 0)": (warps == 0).any(1)[:, None],
        "all_nonzero(ALL, v)": warps.all(1)[:, None],
        "unique(ALL, v < 3)": np.array([[0], [1], [0], [0]]),
        "match_any(ALL, v)": (equal << lane).sum(2),
        "match_all(ALL, v)": equal.all(2) * 0xFFFFFFFF,
        "shfl_sync(0xFF00, v, 9) if 8 <= i % 32 < 16 else -1": np.where(lane // 8 == 1, warps[:, 9:10], -1),
    }
    lines = "".join(f"\n                out[{k}, i] = ti.simt.warp.{text}" for k, text in enumerate(expect))
    source = f"""
        x = ti.field(ti.i32, 128)
        out = ti.field(ti.f64, ({len(expect)}, 128))
        ALL = ti.u32(0xFFFFFFFF)

        @ti.kernel
        def run():
            ti.loop_config(block_dim=64)
            for i in x:
                v = x[i]
                ti.simt.warp.sync(ALL){lines}
    """
    out = [np.broadcast_to(cells, (4, 32)).ravel() for cells in expect.values()]
    gpu.check(source, "run", given={"x": x}, expect={"out": out})


def test_each_point_of_a_short_axis_is_a_thread(gpu):
    source = """
        x, y = ti.field(ti.i32, (32, 4)), ti.field(ti.i32, (32, 4))

        @ti.kernel
        def run():
            for i, j in x:
                x[i, j] = ti.simt.warp.shfl_xor_i32(-1, 4 * i + j, 1)
            for i, j in y:
                cells = ti.simt.block.SharedArray(128, ti.i32)
                cells[4 * i + j] = 4 * i + j
                ti.simt.block.sync()
                y[i, j] = cells[127 - 4 * i - j]
    """
    numbers = np.arange(128).reshape(32, 4)
    gpu.check(source, "run", expect={"x": numbers ^ 1, "y": 127 - numbers})


def test_a_bad_index_frees_the_barrier(gpu):
    source = """
        @ti.kernel
        def run():
            for i in range(500):
                cells = ti.simt.block.SharedArray(127, ti.i32)
                cells[i % 128] = i
                ti.simt.block.sync()
    """
    assert "module.py:6: assertion failed: index 127 is out of range" in gpu.error(source, "run")


def test_a_full_list_frees_the_barrier(gpu):
    source = """
        x = ti.field(ti.i32)
        ti.root.dynamic(ti.i, 40).place(x)

        @ti.kernel
        def run():
            ti.loop_config(block_dim=64)
            for i in range(64):
                x.append(i)
                ti.simt.block.sync()
    """
    assert "module.py:9: cannot append to a list that is full" in gpu.error(source, "run")


def test_a_backend_without_blocks_says_so(tinct):
    tinct.backend = "interp"
    message = tinct.error("\n@ti.kernel\ndef run():\n for i in range(9): ti.simt.block.sync()", "run")
    assert "needs the feature blocks, which the backend interp lacks" in message


@pytest.mark.parametrize(
    ("body", "call", "message"),
    [
        ("ti.simt.block.sync()", "run", "only in a parallel loop"),
        ("for i in x:\n  if i: continue\n  ti.simt.block.sync()", "run", "would never get here"),
        ("for i in x: ti.simt.block.SharedArray((128, 97), float)", "run", "from 1 to 49152 bytes"),
        ("for i in x: ti.simt.block.SharedArray((4, 4), float)[i] = 0", "run", "takes 2 integers"),
        ("ti.loop_config(block_dim=2048)\n for i in x: ti.simt.block.sync()", "run", "past the limit of 1024"),
        ("for i in x: x[i] = ti.simt.warp.shfl_up_f32(-1, x[i], 1)", "run.grad", "threads cooperate is not supported"),
    ],
)
def test_errors(tinct, body, call, message):
    assert message in tinct.error(f"\nx = ti.field(float, 8, needs_grad=True)\n@ti.kernel\ndef run():\n {body}", call)
