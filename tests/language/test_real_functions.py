"""@ti.real_func."""

import math

import numpy as np
import pytest


def collatz(n):
    return 0 if n == 1 else 1 + collatz(3 * n + 1 if n % 2 else n // 2)


def test_recursion_from_divergent_lanes(tinct, n):
    source = """
        N = 1
        steps = ti.field(ti.i32, N)
        parity = ti.field(ti.i32, N)

        @ti.real_func
        def collatz(n: ti.i64) -> ti.i32:
            if n == 1:
                return 0
            if n % 2:
                return 1 + collatz(3 * n + 1)
            return 1 + collatz(n // 2)

        @ti.real_func
        def even(n: int) -> ti.u1:
            return True if n == 0 else odd(n - 1)

        @ti.real_func
        def odd(n: int) -> ti.u1:
            return n != 0 and even(n - 1)

        @ti.kernel
        def run():
            for i in steps:
                if i % 3:
                    steps[i] = collatz(i + 1)
                parity[i] = even(i)
    """
    steps = [collatz(i + 1) if i % 3 else 0 for i in range(n)]
    tinct.check(source, "run", expect={"steps": steps, "parity": 1 - np.arange(n) % 2}, N=n)


def test_returns_leave_loops(tinct, n):
    source = """
        N = 1
        x = ti.field(ti.i32, N)

        @ti.real_func
        def smallest_factor(n: int) -> int:
            for p in ti.static([2, 3]):
                if n % p == 0:
                    return p
            for a, b in ti.ndrange((1, 20), 6):
                if n % (6 * a + b - 1) == 0:
                    return 6 * a + b - 1
            return -1

        @ti.kernel
        def run():
            for i in x:
                x[i] = smallest_factor(i + 2)
    """
    wanted = [next((p for p in range(2, 119) if (i + 2) % p == 0), -1) for i in range(n)]
    tinct.check(source, "run", expect={"x": wanted}, N=n)


def test_compound_arguments_and_results(tinct, n):
    source = """
        N = 1
        x = ti.Vector.field(3, ti.f64, N)
        mat2 = ti.types.matrix(2, 2, ti.f64)
        Pair = ti.types.struct(odd=ti.u1, count=ti.u8)

        @ti.real_func
        def power(m: mat2, n: int) -> tuple[mat2, Pair]:
            if n == 0:
                return ti.Matrix.identity(ti.f64, 2), Pair(False, 0)
            half, info = power(m, n // 2)
            result = half @ half
            if n % 2:
                result = result @ m
            return result, Pair(n % 2, info.count + 1)

        @ti.kernel
        def run():
            for i in x:
                m, info = power([[1, 1], [1, 0]], i % 60)
                x[i] = [m[0, 1], info.odd, info.count]
    """
    fibonacci = [0, 1]
    while len(fibonacci) < 60:
        fibonacci.append(sum(fibonacci[-2:]))
    wanted = [[fibonacci[i % 60], i % 2, (i % 60).bit_length()] for i in range(n)]
    tinct.check(source, "run", expect={"x": wanted}, N=n)


def test_references(tinct, n):
    source = """
        N = 1
        x = ti.Vector.field(6, ti.i32, N)
        bins = ti.field(ti.i32, 3)

        @ti.real_func
        def add(to: ti.ref(int), n: int):
            if n:
                to += 1
                add(to, n - 1)

        @ti.real_func
        def both(a: ti.ref(int), b: ti.ref(int)) -> int:
            a = 1
            b = 2
            return a

        @ti.real_func
        def swap(v: ti.ref(ti.math.ivec2), k: int):
            v[k], v[1 - k] = v[1 - k], v[k] + 100

        @ti.kernel
        def run() -> int:
            total = 5
            add(total, 2)
            for i in x:
                own = i
                add(own, 3)
                add(total, i % 4)
                add(bins[i % 3], 2)
                small = ti.Vector([i, -i])
                swap(small, i % 2)
                add(small[i % 2], 1)
                large = ti.Vector([0] * 20)
                add(large[7], 4)
                add(large[i % 20], 1)
                same = 0
                x[i] = [own, small[0], small[1], large[7], both(same, same), 0]
                add(x[i][5], i % 5)
            add(total, 1)
            return total
    """
    i = np.arange(n)
    small = np.where(i % 2, [-i + 100, i + 1], [-i + 1, i + 100])
    x = np.stack([i + 3, *small, 4 + (i % 20 == 7), 0 * i + 2, i % 5], axis=1)
    tinct.check(source, "run", expect={"x": x, "bins": 2 * np.bincount(i % 3)}, N=n)
    assert tinct.output(source, "run", options=["-D", f"N={n}"]) == [str(8 + sum(i % 4))]


def test_templates_methods_and_shared_fields(tinct):
    source = """
        a = ti.field(ti.i32, 100)
        b = ti.ndarray(ti.f32, 10)

        @ti.real_func
        def total(f: ti.template(), scale: ti.template(), lo: int, hi: int) -> float:
            if hi - lo == 1:
                return f[lo] * scale
            return total(f, scale, lo, (lo + hi) // 2) + total(f, scale, (lo + hi) // 2, hi)

        @ti.real_func
        def fill(f: ti.types.ndarray(ndim=1)):
            for i in f:
                f[i] = i

        @ti.dataclass
        class Counter:
            count: int

            @ti.real_func
            def bump(self, by: int):
                self.count += by

        @ti.kernel
        def run(f: ti.types.ndarray()):
            for i in a:
                a[i] = i
            f[3] = 50
            fill(f)
            c = Counter(1)
            c.bump(4)
            print(f[3], total(a, 1, 0, 100), total(a, 0.5, 0, 100), total(f, c.count, 0, 10))
    """
    assert tinct.output(source, "run(b)") == ["3.000000 4950.000000 2475.000000 225.000000"]


def test_sparse_fields_and_references_to_them(tinct):
    source = """
        x = ti.field(ti.i32)
        ti.root.pointer(ti.i, 50).dense(ti.i, 4).place(x)

        @ti.real_func
        def add(to: ti.ref(int), n: int):
            to += n

        @ti.real_func
        def spread(i: int):
            if i < 200:
                add(x[i], 1)
                x[i] += 10
                spread(2 * i)

        @ti.kernel
        def run() -> ti.math.ivec2:
            for i in range(1, 4):
                spread(i)
            found = ti.math.ivec2(0)
            for i in x:
                found += [1, i * x[i]]
            return found
    """
    cells = [i << k for i in (1, 2, 3) for k in range(8) if i << k < 200]
    assert tinct.output(source, "run") == [str([4 * len({i // 4 for i in cells}), 11 * sum(cells)])]


def test_a_body_is_compiled_once(tinct):
    source = """
        @ti.real_func
        def wave(x: float) -> float:
            return ti.sin(x)

        @ti.kernel
        def run(x: float) -> float:
            return sum([wave(x + k) for k in range(8)])
    """
    assert float(tinct.output(source, "run(1)")[0]) == pytest.approx(sum(math.sin(1 + k) for k in range(8)), abs=1e-5)
    ir = tinct.command("compile", "--emit", "ir", "module.py").stdout
    assert (ir.count(" sin "), ir.count(" call "), ir.count("seed")) == (1, 8, 0)


def test_each_call_draws_its_own_random_numbers(tinct):
    source = """
        x = ti.field(ti.f64, (500, 9))

        @ti.real_func
        def draw(i: int, lo: int, hi: int):
            if hi - lo == 1:
                x[i, lo] = ti.random(ti.f64)
            else:
                draw(i, lo, (lo + hi) // 2)
                draw(i, (lo + hi) // 2, hi)

        @ti.kernel
        def run():
            for i in range(500):
                draw(i, 0, 8)
                x[i, 8] = ti.random(ti.f64)
    """
    x = tinct.fields(source, "run", wanted=["x"])["x"]
    assert len(np.unique(x)) == x.size
    assert abs(x.mean() - 0.5) < 0.02
    assert np.abs(np.corrcoef(x.T) - np.eye(9)).max() < 0.2


@pytest.mark.parametrize(
    ("definition", "call", "message"),
    [
        ("def f(n: int) -> int: return f(n + 1) + 1", "f(i)", "module.py:4: the calls of f nest past the limit"),
        ("def f(n: int) -> int: return x[n]", "f(i + 1)", "module.py:4: index (40) is out of range for x"),
        ("def f(n: int) -> int:\n if n < 9: return 1", "f(i)", "module.py:4: f ended without returning a value"),
        ("def f(n): pass", "f(i)", "the parameter 'n' needs a type"),
        ("def f(n: int): return n", "f(i)", "needs an annotation"),
        ("def f(n: ti.ref(int)): pass", "f(i + 1)", "'n' refers to a variable or an element of type i32"),
        ("def f(n: ti.ref(float)): pass", "f(i)", "'n' refers to a variable or an element of type f32"),
        ("def f(n: ti.ref(int)): pass", "f(x[i + 1])", "index (40) is out of range for x"),
        ("def f(n: ti.template()): print(n[0])", "f([i])", "a list or an object cannot carry them"),
        ("def f(n: ti.template()): f(n + 1)", "f(0)", "past the limit"),
        ("def f(): pass\nf()", "f()", "only a kernel can call"),
    ],
)
def test_errors(tinct, definition, call, message):
    source = f"\nx = ti.field(int, 40)\n@ti.real_func\n{definition}\n@ti.kernel\ndef run():\n for i in x: {call}\n"
    assert message in tinct.error(source, "run")
