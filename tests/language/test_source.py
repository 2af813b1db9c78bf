"""Printing, files as editors save them, and the messages for bad source."""

import pytest


def test_print_and_results(tinct):
    source = """
        @ti.kernel
        def show(k: ti.i32, x: ti.f32):
            print("100% {plain}", k, ti.u64(18446744073709551615), ti.Vector([k, 2]))
            print(k, k, sep="-", end="|")
            print(f"{x:.2f} {k:d}", "{} and {}".format(k, 1))
            for i in range(70):
                if i == 66:
                    print("lane", i)

        @ti.kernel
        def third(x: ti.f64) -> ti.f64:
            return x / 3
    """
    lines = tinct.output(source, "show(-7, 0.5)", "third(1)")
    assert lines[:3] == ["100% {plain} -7 18446744073709551615 [-7, 2]", "-7--7|0.50 -7 -7 and 1", "lane 66"]
    assert float(lines[3]) == 1 / 3


CLEAN = '''import taichi as ti
@ti.kernel
def run(size: ti.i32) -> ti.i32:
    """Two
lines."""
    total = 0
    for i in range(size):
        total += i * \\
            2
    assert size < 9
    return total
'''

SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "bom": "\ufeff" + CLEAN,
    "tabs": CLEAN.replace("    ", "\t"),
    "no last newline": CLEAN.rstrip(),
    "trailing space": CLEAN.replace(":\n", ":  \n").replace("@", "\f@"),
    "names": CLEAN.replace("total", "合計").replace("size", "gr\u00f6\u00dfe").replace("\u00f6", "o\u0308", 1),
}


@pytest.mark.parametrize("form", SAVED)
def test_files_as_saved(tinct, form):
    done = tinct.execute(SAVED[form].encode(), "module.py", "run(5)", "run(9)")
    assert (done.returncode, done.stdout) == (1, "20\n")
    assert "module.py:10" in done.stderr


@pytest.mark.parametrize(("encoding", "cause"), [("utf-16", "UTF-16"), ("latin-1", "UTF-8")])
def test_other_encodings_are_named(tinct, encoding, cause):
    assert cause in tinct.error(("# caf\u00e9\n" + CLEAN).encode(encoding), "run(1)")


def in_kernel(statement):
    """A module with the statement on line 7."""
    return f"""
x = ti.field(ti.f32, shape=(4, 4))
@ti.kernel
def run():
    v = ti.Vector([1.0, 2.0, 3.0])
    for i, j in x:
        {statement}
"""


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("x[i, j] = 1 +", "expected an expression"),
        ("x[i, j] = (1", "never closed"),
        ("x[i, j] = missing", "missing"),
        ("x[i, j] = ti.sine(1)", "sine"),
        ("x[i, j] = ti._cas(x, 0, 1)", "_cas"),
        ("x[i] = 1", "2"),
        ("x[i, 0.5] = 1", "integer"),
        ("x[i, j] = v", "vector"),
        ("x[i, j] = v[3]", "3"),
        ("x[i, j] = ti.Vector([])[i]", "empty"),
        ("t = ti.types.vector(2, ti.Vector([]))", "one for each"),
        ("x[i, j] = v.w", "w"),
        ("x[i, j] = (v + v.xy).x", "shape"),
        ("x[i, j] = v.dot(v.xy)", "dot"),
        ("x[i, j] = v.determinant()", "square"),
        ("x[i, j] = v.x << 1", "integer"),
        ("x[i, j] = ti.static(i)", "compile"),
        ("ti.static_assert(v.n == 2, 'flat only')", "flat only"),
        ("break", "break"),
        ("return", "return"),
        ("yield i", "yield"),
        ("with x: pass", "not allowed"),
    ],
)
def test_errors_give_the_line_and_a_caret(tinct, statement, cause):
    first, quoted, caret = tinct.error(in_kernel(statement), "run").splitlines()[:3]
    assert cause in first.split("module.py:7")[1]
    assert quoted.strip() == statement
    assert caret.strip() == "^" and quoted.index(statement) <= caret.index("^") <= len(quoted)


PAST_A_LIMIT = {
    "brackets": in_kernel("x[i, j] = " + "(" * 5000 + "1" + ")" * 5000),
    "operators": in_kernel("x[i, j] = i" + " + i" * 50000),
    "blocks": "\n" + "".join(" " * depth + "if True:\n" for depth in range(300)) + " " * 300 + "pass",
    "unrolling": in_kernel("for k in ti.static(range(10**9)): x[i, j] += k"),
    "inlining": in_kernel("x[i, j] = f(i)") + "@ti.func\ndef f(k):\n    return f(k + 1)",
    "recursion": "\ndef f(k):\n    return f(k + 1)\nf(0)",
    "instances": "\n@ti.kernel\ndef k(n: ti.template()): pass\nfor n in range(10**9): k(n)",
    "size": "\n" + "#" * (5 << 20),
    "scalars": "\nm = ti.Matrix.field(1000, 1000, ti.f32, shape=1)",
    "structs": "\ns = ti.f32\nfor k in range(100): s = ti.types.struct(inner=s)",
    "shared lists": "\na = [[[[None] * 1000] * 1000] * 1000] * 1000",
}


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_limits(tinct, limit):
    message = tinct.error(PAST_A_LIMIT[limit], "run")
    assert "module.py" in message and any(word in message for word in ("limit", "more than")), message


def test_long_code_within_the_limits(tinct):
    branches = "".join(f"        elif i == {k}: x[i, j] = {k}\n" for k in range(100, 0, -1))
    source = in_kernel("if j == 0: x[i, j] = i" + " + i" * 499) + branches
    tinct.check(source, "run", expect={"x": [[500 * i, i, i, i] for i in range(4)]})
