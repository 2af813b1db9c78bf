"""Fields give the same cells however they are laid out."""

import numpy as np
import pytest

LAYOUTS = {
    "apart": "ti.root.dense(ti.ij, (8, N)).place(a); ti.root.dense(ti.ij, (8, N)).place(b)",
    "together": "ti.root.dense(ti.ij, (8, N)).place(a, b)",
    "columns": "ti.root.dense(ti.j, N).dense(ti.i, 8).place(a, b)",
    "blocks": "ti.root.dense(ti.ij, (2, N // 3)).dense(ti.ij, (4, 3)).place(a, b)",
    "branches": "r = ti.root.dense(ti.i, 8); r.dense(ti.j, N).place(a); r.dense(ti.j, 3).dense(ti.j, N // 3).place(b)",
    "builder": "fb = ti.FieldsBuilder(); fb.dense(ti.ij, (8, N)).place(a, b); tree = fb.finalize()",
    "shaped": "a = ti.field(ti.i16, (8, N), order='ji'); b = ti.Vector.field(2, ti.f64, (8, N), layout=ti.Layout.SOA)",
}


@pytest.mark.parametrize("width", [3, 69])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(tinct, rng, layout, width):
    unplaced = "" if layout == "shaped" else "a, b = ti.field(ti.i16), ti.Vector.field(2, ti.f64)"
    source = f"""
        N = 3
        {unplaced}
        {LAYOUTS[layout]}

        @ti.kernel
        def run():
            for i, j in b:
                b[i, j] += [a[7 - i, (j + 1) % a.shape[1]], 100 * i + j]
            for cell in ti.grouped(a):
                a[cell] += ti.i16(cell.y)
    """
    a, b = rng.integers(-99, 99, (8, width), np.int16), rng.integers(0, 9, (8, width, 2)) / 4
    i, j = np.indices(a.shape)
    expect = {"a": a + j, "b": b + np.stack([np.roll(a[::-1], -1, 1), 100 * i + j], 2)}
    tinct.check(source, "run", given={"a": a, "b": b}, expect=expect, N=width)


OFFSET = """
    N = 4
    a = ti.field(ti.i32, shape=(3, N), offset=(-1, -2))
    b = ti.field(ti.i32)
    ti.root.dense(ti.i, 2).dense(ti.i, N).place(b, offset=10)

    @ti.kernel
    def run():
        for i, j in a:
            a[i, j] = 1000 * i + j
        for i in b:
            b[i] = i + a[-1, -2]

    @ti.kernel
    def read(i: ti.i32) -> ti.i32:
        return b[i]
"""


def test_offsets(tinct, n):
    i, j = np.indices((3, n))
    tinct.check(OFFSET, "run", expect={"a": 1000 * (i - 1) + j - 2, "b": np.arange(2 * n) + 10 - 1002}, N=n)


@pytest.mark.parametrize("index", [9, 18])
def test_bounds_follow_offsets(tinct, index):
    assert "module.py:16" in tinct.error(OFFSET, "read(10)", "read(17)", f"read({index})")


def test_fill_copy_and_access_from_the_top_level(tinct):
    source = """
        a = ti.Vector.field(2, ti.f32, shape=9)
        b = ti.Vector.field(2, ti.f32, shape=9)
        c = ti.field(ti.i32, shape=9)
        a.fill(1.5)
        a[3] = [4, 5]
        b.copy_from(a)
        SEEN = b[3][1]

        @ti.kernel
        def run():
            a.fill(ti.Vector([2, 3]))
            c.fill(SEEN)
    """
    b = np.full((9, 2), 1.5)
    b[3] = [4, 5]
    tinct.check(source, "run", expect={"a": [[2, 3]] * 9, "b": b, "c": [5] * 9})


def test_a_destroyed_tree_cannot_be_used(tinct):
    source = """
        x = ti.field(ti.i32)
        builder = ti.FieldsBuilder()
        builder.dense(ti.i, 4).place(x)
        builder.finalize().destroy()

        @ti.kernel
        def run():
            x[0] = 1
    """
    assert "destroyed" in tinct.error(source, "run")
