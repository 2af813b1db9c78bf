"""Quantised types, against the same rounding done by NumPy."""

import numpy as np
import pytest


def wrapped(numbers, bits, signed):
    low = np.asarray(numbers).astype(object) % (1 << bits)
    return np.where(signed & (low >= 1 << bits - 1), low - (1 << bits), low).astype(np.int64)


def rounded(numbers, exponent_bits, size):
    """To `size` bits after the leading 1, halves away from zero."""
    fraction, power = np.frexp(np.abs(numbers).astype(np.float64))
    near = np.ldexp(np.floor(np.ldexp(fraction, size + 1) + 0.5), power - size - 1)
    bias = (1 << exponent_bits - 1) - 1
    near = np.minimum(near, np.ldexp(2 - 2.0**-size, bias + 1))
    return np.where(near < 2.0 ** (1 - bias), 0, near) * np.sign(numbers)


@pytest.mark.parametrize(("word", "widths"), [(8, (3, 1, 4)), (32, (13, 14, 5)), (64, (31, 2, 31))])
def test_integers_wrap_and_leave_their_neighbours(tinct, rng, word, widths):
    source = f"""
    a, b, c = (ti.field(ti.types.quant.int(bits, k != 1)) for k, bits in enumerate({widths}))
    pack = ti.BitpackedFields(max_num_bits={word})
    pack.place(a, b, c)
    ti.root.dense(ti.i, 37).place(pack)
    given, echo = ti.field(ti.i32, 37), ti.field(ti.i32, 37)

    @ti.kernel
    def run():
        for i in a:
            a[i] = given[i]
            b[i] = given[i] >> 3
            echo[i] = a[i]
        for k in range(37 * 5):
            c[k // 5] += given[k // 5] >> 7
            b[k % 37] ^= 1
    """
    given = rng.integers(-(1 << 31), 1 << 31, 37).astype(np.int32)
    a = wrapped(given, widths[0], True)
    b, c = wrapped(given >> 3 ^ 1, widths[1], False), wrapped((given >> 7) * 5, widths[2], True)
    tinct.check(source, "run", given={"given": given}, expect={"a": a, "b": b, "c": c, "echo": a})


def test_fixed_point_rounds_and_saturates(tinct, rng):
    source = """
    x = ti.Vector.field(2, [ti.types.quant.fixed(9, max_value=4), ti.types.quant.fixed(7, False, scale=0.25)])
    pack = ti.BitpackedFields(16)
    pack.place(x)
    ti.root.pointer(ti.i, 5).dense(ti.i, 10).place(pack)

    @ti.kernel
    def run():
        for k in range(50 * 3):
            x[k % 50] += [1 / 64, 0.5]
    """
    given = rng.uniform([-5, -3], [5, 35], (50, 2)).astype(np.float32)
    scale, low, high = np.array([1 / 64, 0.25]), [-256, 0], [255, 127]
    steps = np.clip(np.round(given / scale), low, high)
    tinct.check(source, "run", given={"x": given}, expect={"x": np.clip(steps + [3, 6], low, high) * scale})


@pytest.mark.parametrize(("exponent", "digits", "signed"), [(5, 11, True), (4, 3, False), (8, 24, True)])
def test_floats(tinct, rng, exponent, digits, signed):
    source = f"""
    x = ti.field(ti.types.quant.float(exp={exponent}, frac={digits}, signed={signed}))
    pack = ti.BitpackedFields(32)
    pack.place(x)
    ti.root.dense(ti.i, 200).place(pack)
    """
    given = (rng.normal(size=200) * 2.0 ** rng.integers(-20, 20, 200)).astype(np.float32)
    given[0] = 0
    wanted = rounded(given if signed else np.maximum(given, 0), exponent, digits - signed)
    tinct.check(source, given={"x": given}, expect={"x": wanted})


def test_a_shared_exponent_follows_the_largest(tinct, rng):
    source = """
    x = ti.Vector.field(3, ti.types.quant.float(exp=7, frac=12))
    pack = ti.BitpackedFields(64)
    pack.place(x, shared_exponent=True)
    ti.root.dense(ti.i, 50).place(pack)
    given = ti.Vector.field(3, ti.f32, 50)

    @ti.kernel
    def run():
        for i in x:
            x[i] = 1e9
        for i in x:
            x[i] = given[i]
    """
    given = (rng.normal(size=(50, 3)) * 2.0 ** rng.integers(-9, 9, (50, 1))).astype(np.float32)
    unit = 2.0 ** (np.frexp(np.abs(given).max(axis=1, keepdims=True))[1] - 11)
    wanted = np.minimum(np.floor(np.abs(given) / unit + 0.5), 2047) * unit * np.sign(given)
    tinct.check(source, "run", given={"given": given}, expect={"x": wanted})


@pytest.mark.parametrize("above", ["dense(ti.ij, (12, 3))", "pointer(ti.ij, (2, 1)).dense(ti.ij, (6, 3))"])
def test_life_on_single_bits(tinct, rng, above):
    source = f"""
    x, y = ti.field(ti.types.quant.int(1, False)), ti.field(ti.types.quant.int(1, False))
    words = ti.root.{above}
    words.quant_array(ti.j, 16, max_num_bits=16).place(x)
    words.quant_array(ti.j, 16, max_num_bits=16).place(y)

    @ti.kernel
    def step():
        ti.loop_config(bit_vectorize=True)
        for i, j in x:
            if i == 0 or i == 11 or j == 0 or j == 47:
                continue
            count = ti.u32(0)
            for di, dj in ti.static(ti.ndrange((-1, 2), (-1, 2))):
                count += x[i + di, j + dj]
            y[i, j] = (count == 3) | (x[i, j] & (count == 4))
    """
    x = rng.integers(0, 2, (12, 48)).astype(np.uint32)
    count = sum(np.roll(x, (i, j), (0, 1)) for i in (-1, 0, 1) for j in (-1, 0, 1))
    y = np.pad(((count == 3) | (x == 1) & (count == 4))[1:-1, 1:-1], 1)
    tinct.check(source, "step", given={"x": x}, expect={"y": y})


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("ti.field(q, shape=3)", "holds quantised fields"),
        ("pack.place(ti.field(ti.i32))", "holds quantised fields"),
        ("pack.place(ti.field(q), ti.field(q))", "more than the 8 bits"),
        ("ti.root.quant_array(ti.i, 7, 32).place(ti.field(q))", "more than the 32 bits"),
        ("pack.place(ti.field(ti.types.quant.float(3, 4)), shared_exponent=True)", "two or more"),
        ("pack.place(ti.field(q), ti.field(q), shared_exponent=True)", "must be floats"),
        ("ti.root.place(pack, pack)", "placed once"),
        ("ti.BitpackedFields(24)", "8, 16, 32 or 64"),
        ("ti.types.quant.int(33)", "from 1 to 32"),
        ("ti.types.quant.fixed(8, scale=0)", "positive"),
        ("ti.Vector.field(2, [q, ti.types.quant.fixed(3)])", "one scalar type"),
    ],
)
def test_misuse(tinct, statement, message):
    assert message in tinct.error(f"\nq, pack = ti.types.quant.int(5), ti.BitpackedFields(8)\n{statement}")


def test_words_in_masked_cells_and_in_lists(tinct):
    source = """
    x, y, items = (ti.field(ti.types.quant.int(5)) for _ in range(3))
    pair, single = ti.BitpackedFields(16), ti.BitpackedFields(8)
    pair.place(x, y)
    single.place(items)
    cells = ti.root.bitmasked(ti.i, 4)
    cells.place(pair)
    ti.root.dynamic(ti.i, 3).place(single)

    @ti.kernel
    def run():
        x[1], y[2] = 3, 4
        ti.deactivate(cells, 1)
        for i in y:
            x[i] += 7
        items.append(17)
    """
    tinct.check(source, "run", expect={"x": [0, 0, 7, 0], "y": [0, 0, 4, 0], "items": [-15, 0, 0]})


@pytest.mark.parametrize("layout", ["pointer(ti.i, 4)", "hash(ti.i, 2).dense(ti.i, 2)", "dynamic(ti.i, 4, 2)"])
def test_blocks_of_words_are_deactivated(tinct, layout):
    source = f"""
    x, kept = ti.field(ti.types.quant.int(5)), ti.field(ti.types.quant.int(5))
    for field, node in (x, ti.root.{layout}), (kept, ti.root.dense(ti.i, 2)):
        pack = ti.BitpackedFields(8)
        pack.place(field)
        node.place(pack)
    x[2] = kept[1] = 3
    ti.root.deactivate_all()
    x[3] = 4
    """
    tinct.check(source, expect={"x": [0, 0, 0, 4], "kept": [0, 3]})
