"""Loops that take all the bits of a word at once, against the same statements run by Python cell by cell."""

import re
from textwrap import dedent, indent
from types import SimpleNamespace

import numpy as np
import pytest

BODIES = {
    "copy": "y[i, j] = x[i, j]",
    "logic": "y[i, j] = (x[i, j] & ~x[i, j + 1] | x[i - 1, j - 1]) ^ y[i, j]",
    "far": "y[i, j] = x[i + 1, j + BITS] + x[i, j - BITS] + x[i, j + BITS - 3] - x[i, j - 5]",
    "life": """
        count = 0
        for di in ti.static(range(-1, 2)):
            for dj in ti.static(range(-1, 2)):
                count += x[i + di, j + dj]
        y[i, j] = count == 3 or (count == 4 and x[i, j] == 1)
    """,
    "signs": """
        level = int(x[i, j]) - int(x[i, j + 1]) - int(x[i + 1, j]) + s[i, j - 2]
        y[i, j] = (level < -1) ^ (-level >= 3) ^ (ti.min(level, s[i, j]) != ti.max(level, -2) - 1)
    """,
    "branches": """
        count = x[i, j - 1] + x[i, j + 1]
        if count > 1:
            y[i, j] = 0
        elif x[i - 1, j]:
            count += 5
            if y[i, j]:
                count = 2
        else:
            y[i, j] += 1
        y[i, j] ^= 1 if count <= 2 and count else x[i + 1, j]
    """,
}

LAYOUTS = {
    "dense": "dense(ti.ij, (12, 15))",
    "blocks": "pointer(ti.ij, (3, 3)).dense(ti.ij, (4, 5))",
    "words": "pointer(ti.ij, (12, 15))",
}


def module(body, bits, layout="dense", inside="pointer(ti.ij, (3, 3)).dense(ti.ij, (4, 5))"):
    """The loop is over the middle block of `middle`, so that its neighbours are in range."""
    return f"""
BITS = {bits}
x, y, middle, s = (ti.field(ti.types.quant.int(1, k == 3)) for k in range(4))
for each in x, y, s:
    ti.root.{LAYOUTS[layout]}.quant_array(ti.j, BITS, BITS).place(each, offset=(-2, 7))
ti.root.{inside}.quant_array(ti.j, BITS, BITS).place(middle, offset=(-2, 7))
middle[3, 7 + 7 * BITS] = 1

@ti.kernel
def run():
    for i, j in middle:
{indent(dedent(body), " " * 8)}
"""


class Bits:
    def __init__(self, cells):
        self.cells = cells

    def __getitem__(self, index):
        return int(self.cells[index[0] + 2, index[1] - 7])

    def __setitem__(self, index, number):
        self.cells[index[0] + 2, index[1] - 7] = number & 1


def check(tinct, rng, body, bits, layout):
    x, y, s = (rng.integers(0, 2, (12, 15 * bits)).astype(np.uint32) for _ in range(3))
    given = {"x": x, "y": y.copy(), "s": -s.astype(np.int32)}
    names = {"x": Bits(x), "y": Bits(y), "s": Bits(given["s"]), "BITS": bits}
    names["ti"] = SimpleNamespace(static=list, min=min, max=max)
    code = compile(dedent(body), "body", "exec")
    for i, j in np.ndindex(4, 5 * bits):
        exec(code, names | {"i": i + 2, "j": j + 7 + 5 * bits})
    tinct.check(module(body, bits, layout), "run", given=given, expect={"y": y})


def depth_of_inner_loop(tinct):
    """In the IR: 0 if no loop goes through a word's cells, 1 if one always does, and 2 if it is in a branch."""
    done = tinct.command("compile", "--emit", "ir", "module.py", "run")
    assert done.returncode == 0, done.stderr
    found = re.search(r"^  ( +)%\d+ = for ", done.stdout.split("parallel")[-1], re.MULTILINE)
    return len(found[1]) // 2 if found else 0


@pytest.mark.parametrize(
    ("body", "bits", "layout"),
    [(body, 32, "blocks") for body in BODIES]
    + [("far", 8, "words"), ("far", 64, "dense"), ("life", 64, "blocks"), ("branches", 16, "words")],
)
def test_bodies(tinct, rng, body, bits, layout):
    check(tinct, rng, BODIES[body], bits, layout)
    assert depth_of_inner_loop(tinct) != 1


@pytest.mark.parametrize(
    "body",
    [
        "y[i, j] = x[i, j] + j",
        "y[i, j] = x[i, j] * 3 >> 1",
        "y[i, j] = x[i, j // 2 + 7]",
        "y[i, j] = x[i, j] + 0.5 > 1",
        "y[i, j + 1] = x[i, j]",
        "if j % 3:\n    y[i, j] = x[i, j]",
        "k = j\nif x[i, j]:\n    k += 1\ny[i, j] = x[i, k]",
    ],
)
def test_bodies_that_need_each_cell(tinct, rng, body):
    check(tinct, rng, body, 32, "dense")
    assert depth_of_inner_loop(tinct) == 1


def test_nothing_goes_cell_by_cell_if_all_is_in_range(tinct):
    body = "if x[i, j] + s[i, j] > 0:\n    y[i, j] = not y[i, j]"
    tinct.output(module(body, 32, inside=LAYOUTS["dense"]), "run")
    assert depth_of_inner_loop(tinct) == 0


@pytest.mark.parametrize(("distance", "index"), [("j + 1", "487)"), ("j - 1", "6)")])
def test_a_neighbour_out_of_range(tinct, distance, index):
    source = module(f"y[i, j] = x[i, {distance}]", 32, inside=LAYOUTS["dense"])
    assert f", {index} is out of range for x" in tinct.error(source, "run")


def test_a_neighbour_out_of_range_that_is_not_read(tinct):
    x = np.ones((12, 480), np.uint32)
    x[:, -1] = 0
    source = module("y[i, j] = x[i, j] and x[i, j + 1]", 32, inside=LAYOUTS["dense"])
    tinct.check(source, "run", given={"x": x}, expect={"y": x & np.roll(x, -1, 1)})


def test_only_a_word_that_is_written_is_activated(tinct):
    source = module("if x[i, j - 1]:\n    y[i, j] = 0", 8, "words") + dedent("""
        x[3, 7 + 6 * 8 - 1] = 1
        @ti.kernel
        def show():
            for i, j in y.parent(2):
                print(i, j)
    """)
    assert tinct.output(source, "run", "show") == ["5 6"]
