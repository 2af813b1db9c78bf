"""The whole compiler against Python, which shares nothing with it. Set PROGRAMS for a longer run."""

import os
from collections import defaultdict
from itertools import product
from types import SimpleNamespace

import pytest
from programs import Writer


class Vector(list):
    def __getattr__(self, letters):
        items = [self["xyz".index(letter)] for letter in letters]
        return Vector(items) if len(items) > 1 else items[0]

    def __setattr__(self, letters, given):
        for letter, item in zip(letters, given[:] if len(letters) > 1 else [given], strict=True):
            self["xyz".index(letter)] = item

    def __add__(self, number):
        return Vector(item + number for item in self)

    def __mod__(self, number):
        return Vector(item % number for item in self)

    def sum(self):
        return sum(self)


def unchanged(given=None, **_):
    return given


def run_in_python(functions, size, calls):
    lines = []
    ti = SimpleNamespace(func=unchanged, kernel=unchanged, static=unchanged, loop_config=unchanged, Vector=Vector)
    ti.ndrange = lambda rows, columns: product(range(*rows), range(columns))
    names = {name: defaultdict(int) for name in ["x", "sums", "table", "grid"]}
    names["points"] = defaultdict(lambda: Vector([0, 0, 0]))
    names["records"] = defaultdict(lambda: SimpleNamespace(a=0))
    names |= {"ti": ti, "N": size, "print": lambda *numbers: lines.append(" ".join(map(str, numbers)))}
    exec("\n".join([functions, *calls]), names)
    return lines


@pytest.mark.parametrize("seed", range(int(os.environ.get("PROGRAMS", 15))))
def test_a_random_program_gives_what_python_does(tinct, seed):
    writer, calls = Writer(seed), ["setup()", "run(4)", "run(2)", "show()"]
    header, functions = writer.module()
    assert tinct.output(header + functions, *calls) == run_in_python(functions, writer.size, calls), header + functions
