"""Branches, loops, functions and what runs at compile time."""

from textwrap import dedent, indent

import numpy as np

# Each is valid Python too, which gives the expected values.
BODIES = {
    "chain": """
        if x % 3 == 0:
            r = 1
        elif x % 3 == 1 and i % 2 == 0 or x > 80:
            r = x
            if not 20 < x <= 60:
                r = -x
        else:
            r = i
    """,
    "collatz": """
        while x != 1:
            x = x // 2 if x % 2 == 0 else 3 * x + 1
            r += 1
    """,
    "jumps": """
        for k in range(x % 13):
            if k % 3 == 1:
                r += 100
                continue
            if k * i % 7 == 5:
                r = -r
                break
            r += k
    """,
    "nested": """
        for a in range(i % 4, 5):
            b = 0
            while True:
                b += 1
                if (a + b + x) % 3 == 0:
                    continue
                if b > a:
                    break
                r += a * b
            if r > x:
                break
    """,
    "swaps": """
        a, b = 0, 1
        for _ in range(x % 9):
            a, b = b, a + b
        r = a * 100 + b
    """,
    "restored": """
        for k in range(6):
            kept = r
            if k != i % 6:
                r += x
                if r > 150:
                    break
                r = kept
            r += 30
    """,
    "uniform": """
        for k in range(4):
            step = 1
            if k > 1:
                step = 5
            if x & (1 << k):
                r += step
    """,
}


def test_divergent_control_flow(tinct, rng, n):
    start = rng.integers(1, 100, n, np.int32)
    source, expect = "\nN = 1\nstart = ti.field(ti.i32, shape=N)\n", {}
    for name, text in BODIES.items():
        body = f"x = start[i]\nr = 0{dedent(text)}{name}[i] = r\n"
        source += (
            f"{name} = ti.field(ti.i32, shape=N)\n@ti.kernel\ndef run_{name}():\n for i in start:\n{indent(body, '  ')}"
        )
        expect[name] = [0] * n
        for i in range(n):
            exec(body, {"start": start.tolist(), "i": i} | expect)
    tinct.check(source, *[f"run_{name}" for name in BODIES], given={"start": start}, expect=expect, N=n)


def test_kinds_of_parallel_loop(tinct, n):
    source = """
        N = 1
        line = ti.field(ti.i32, shape=N)
        box = ti.field(ti.i32, shape=(2, 3, N))
        point = ti.field(ti.i32, shape=())

        @ti.func
        def mark(f: ti.template(), by):
            for cell in ti.grouped(f):
                f[cell] += by

        @ti.kernel
        def run(low: ti.i32, high: ti.i32):
            for i in range(low, high):
                line[i] += i
            for i in range(high, low):
                line[0] = -1
            for _a, _b in ti.ndrange((high, low), (high, low)):
                line[0] = -1
            for i in line:
                if i % 2:
                    continue
                line[i] += 1000
            for i, j, k in box:
                box[i, j, k] = i + 2 * j + 6 * k
            for j, k in ti.ndrange((1, 3), (low, high)):
                box[1, j, k] *= -1
            for cell in ti.grouped(ti.ndrange(2, 2, N)):
                box[cell] += cell.sum()
            for by in ti.static((10000, 20000)):
                mark(box, by)
            mark(point, 4)
    """
    i, j, k = np.indices((2, 3, n))
    box = i + 2 * j + 6 * k
    box[1, 1:, 1:-1] *= -1
    box += (i + j + k) * (j < 2) + 30000
    line = [cell * (0 < cell < n - 1) + 1000 * (cell % 2 == 0) for cell in range(n)]
    tinct.check(source, f"run(1, {n - 1})", expect={"line": line, "box": box, "point": 4}, N=n)


def test_serial_loops_run_in_order(tinct, n):
    source = """
        N = 1
        sums = ti.field(ti.i32, shape=N)
        order = ti.field(ti.i32, shape=(2, N))

        @ti.kernel
        def run(stop: ti.i32):
            ti.loop_config(serialize=True)
            for i in range(1, N):
                if i == stop:
                    break
                sums[i] = sums[i - 1] + i
            count = 0
            if stop > 0:
                for i, j in ti.ndrange(2, N):
                    order[i, j] = count
                    count += 1
            ti.loop_config(block_dim=16, parallelize=2)
            for i in range(N):
                order[0, i] += count
    """
    sums = np.append(np.arange(n - 1).cumsum(), 0)
    order = np.arange(2 * n).reshape(2, n) + [[2 * n], [0]]
    tinct.check(source, f"run({n - 1})", expect={"sums": sums, "order": order}, N=n)


def test_values_cross_parallel_loops(tinct, rng, n):
    source = """
        N = 1
        x = ti.field(ti.i32, shape=N)
        out = ti.field(ti.i32, shape=N)

        @ti.kernel
        def run(k: ti.i32):
            first = x[0]
            table = ti.Vector([k, 2 * k, 3 * k])
            table[k % 3] = first
            steps, rest = 0, k
            while rest:
                rest //= 2
                steps += 1
            total = 7
            last = -1
            for i in x:
                x[i] += table[i % 3]
                total += x[i]
                if i == N - 1:
                    last = x[i]
            total *= 2
            for i in x:
                out[i] = x[i] + first + steps + total + last
    """
    start = rng.integers(0, 100, n, np.int32)
    x = start + np.resize([10, start[0], 30], n)
    expect = {"out": x + start[0] + 4 + 2 * (7 + x.sum()) + x[-1]}
    tinct.check(source, "run(10)", given={"x": start}, expect=expect, N=n)


def test_stencils(tinct, rng, n):
    source = """
        N = 1
        a = ti.field(ti.i32, shape=(5, N))
        inner = ti.field(ti.i32, shape=(5, N))
        wrapped = ti.field(ti.i32, shape=(5, N))
        clamped = ti.field(ti.i32, shape=(5, N))
        turned = ti.field(ti.i32, shape=(N, 5))

        @ti.kernel
        def run():
            for i, j in a:
                if 0 < i < 4 and 0 < j < N - 1:
                    inner[i, j] = a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1]
                wrapped[i, j] = a[(i + 1) % 5, (j - 2) % N]
                clamped[i, j] = a[i, ti.max(j - 1, 0)] - a[i, ti.min(2 * j, N - 1)]
                turned[N - 1 - j, i] = a[i, a[i, j] % N]
    """
    a, j = rng.integers(0, 1000, (5, n), np.int32), np.arange(n)
    expect = {
        "inner": np.pad(a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:], 1),
        "wrapped": np.roll(a, (-1, 2), (0, 1)),
        "clamped": a[:, np.maximum(j - 1, 0)] - a[:, np.minimum(2 * j, n - 1)],
        "turned": np.take_along_axis(a, a % n, 1).T[::-1],
    }
    tinct.check(source, "run", given={"a": a}, expect=expect, N=n)


def test_functions(tinct):
    source = """
        out = ti.Vector.field(6, ti.f32, shape=9)

        @ti.func
        def by_value(x, v):
            x += 1
            v[0] = 9
            return x, v.sum()

        @ti.func
        def by_reference(x: ti.template()):
            x += 10

        @ti.func
        def typed(x: ti.i32, scale=2) -> ti.i32:
            return x * scale + 0.75

        @ti.func
        def power(x, n: ti.template()):
            if ti.static(n == 0):
                return 1
            else:
                return x * power(x, n - 1)

        @ti.kernel
        def run():
            for i in out:
                x, v = i, ti.Vector([1, 2])
                a, b = by_value(x, v)
                by_reference(x)
                by_reference(v[1])
                out[i] = [a + b, x, v.sum(), typed(i + 0.5), typed(scale=3, x=i), power(i, 3)]
    """
    tinct.check(source, "run", expect={"out": [[i + 12, i + 10, 13, 2 * i, 3 * i, i**3] for i in range(9)]})


def test_compile_time_code(tinct):
    (tinct.folder / "shapes.py").write_text("SIDE = 4\ndef squares(n):\n    return [k * k for k in range(n)]\n")
    source = """
        import math
        import numpy
        from shapes import SIDE, squares

        WEIGHTS = {"near": 2, "far": math.floor(math.pi)}
        layers = [ti.field(ti.i32, shape=SIDE) for _ in range(3)]
        out = ti.Vector.field(3, ti.i32, shape=SIDE)
        if SIDE > 3:
            OFFSETS = tuple(squares(3))
        else:
            OFFSETS = None

        @ti.kernel
        def fill(f: ti.template(), by: ti.template()):
            for i in f:
                f[i] = i * by + f.shape[0]

        first, second, third = layers

        @ti.kernel
        def gather():
            for i in out:
                alias = ti.static(out)
                alias[i] = ti.Vector([layer[i] for layer in ti.static(layers)])
                for k, offset in ti.static(enumerate(OFFSETS)):
                    if ti.static(k == 0):
                        continue
                    out[i][k] += offset * WEIGHTS["far"]
                if ti.static(len(layers) > 3):
                    out[i] = undefined_name

        if __name__ == "__main__":
            with numpy.errstate(all="raise"):
                while True:
                    gather()
    """
    expect = [[i + 4, 2 * i + 7, 12] for i in range(4)]
    tinct.check(source, "fill(first, 1)", "fill(second, 2)", "gather", expect={"out": expect})


def test_stores_and_loads_keep_their_order(tinct, n):
    """Each loop is of a kind that hoisting or forwarding has been known to break."""
    source = """
        N = 1
        level = ti.field(ti.i32, shape=N)
        trace = ti.field(ti.i32, shape=(N, 4, 2))
        table = ti.field(ti.i32, shape=(4, N))
        seen = ti.field(ti.i32, shape=N)
        mark = ti.field(ti.i32, shape=N)
        span = ti.field(ti.i32, shape=N)

        @ti.func
        def width(p, q, rare):
            corner = p
            left = corner[0]
            if rare:
                left = left * 1
            corner = q
            return corner[0] - left

        @ti.kernel
        def run(special: ti.i32):
            for p in level:
                for step in range(4):
                    for probe in range(2):
                        trace[p, step, probe] = level[p]
                    level[p] += 5
            ti.loop_config(serialize=True)
            for column in range(N):
                table[3, column] = table[3, column] + 100
                for _ in range(1):
                    table[3, column] = table[3, column] + 7
                    for inner in range(1):
                        row = 1
                        if inner == 0:
                            row = 3
                        seen[column] = table[row, column]
            for k in mark:
                if k % 3:
                    mark[k] = 6
                    continue
                if k > 1000:
                    print("never")
            for k in span:
                span[k] = width(ti.Vector([k, 0]), ti.Vector([3 * k, 1]), k == special)
    """
    k = np.arange(n)
    expect = {"trace": 5 * np.indices((n, 4, 2))[1], "seen": [107] * n, "mark": 6 * (k % 3 > 0), "span": 2 * k}
    tinct.check(source, "run(1)", expect=expect, N=n)


def test_a_sine_and_a_cosine_in_a_serial_loop(tinct):
    """LLVM would make one call of the two, to a function that no kernel can reach."""
    source = """
    x = ti.field(ti.f64, 131)

    @ti.kernel
    def run():
        ti.loop_config(serialize=True)
        for i in x:
            x[i] = 2 * ti.sin(x[i]) + ti.cos(x[i])
    """
    x = np.arange(131.0)
    tinct.check(source, "run", given={"x": x}, expect={"x": 2 * np.sin(x) + np.cos(x)}, tolerance=1e-12)
