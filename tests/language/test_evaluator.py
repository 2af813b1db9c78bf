"""Scopes, mixed types in updates, the top level, and the statistics of ti.random."""

import numpy as np
import pytest


def test_an_integer_times_a_fraction_is_truncated_afterwards(tinct):
    source = """
        x = ti.field(ti.i32, shape=2)

        @ti.kernel
        def run() -> ti.i32:
            x[0], x[1] = 3, 1
            for _ in range(9):
                x[0] *= 1.5
                x[1] *= 2.0
            a = 7
            a *= 0.5
            return a
    """
    expected = 3
    for _ in range(9):
        expected = int(expected * 1.5)
    tinct.check(source, "run", expect={"x": [expected, 512]})
    assert tinct.output(source, "run") == ["3"]


def test_scopes(tinct):
    source = """
        x = ti.field(ti.i32, shape=4)

        @ti.kernel
        def run(n: ti.i32, flag: ti.template()) -> ti.f32:
            flag = ti.static(not flag)
            total = 0.0
            if ti.static(flag):
                part = 1
                total += part
            if ti.static(flag):
                part = 0.5
                total += part
            if n < 4 and (bumped := x[n] + 10) > 5:
                total += bumped
            return total
    """
    assert tinct.output(source, "run(2, False)", "run(9, False)") == ["11.5", "1.5"]


def test_operators_on_two_vectors(tinct):
    source = """
        @ti.kernel
        def run(n: ti.i32):
            a, b = ti.Vector([n, n, 0, 0]), ti.Vector([1, 0, 1, 0])
            print(a or b, a and b, a @ b, 1.5, True)
    """
    assert tinct.output(source, "run(2)") == ["[1, 1, 1, 0] [1, 0, 0, 0] 2 1.500000 1"]


def test_large_local_vectors_take_run_time_indices(tinct):
    source = """
        x = ti.field(ti.i32, shape=37)

        @ti.kernel
        def run():
            for i in x:
                stack = ti.Vector.one(ti.i32, 40)
                for k in range(i):
                    stack[k] += k
                stack[3] = 0
                x[i] = stack.sum() + stack[i // 2]
    """
    stacks = [[0 if k == 3 else 1 + k * (k < i) for k in range(40)] for i in range(37)]
    tinct.check(source, "run", expect={"x": [sum(stack) + stack[i // 2] for i, stack in enumerate(stacks)]})


def test_the_top_level_uses_classes_fields_and_kernels(tinct):
    source = """
        @ti.data_oriented
        class Counter:
            def __init__(self, size):
                self.cells = ti.field(int, size)

            @ti.kernel
            def add(self, amount: int) -> int:
                for i in self.cells:
                    self.cells[i] += amount
                return self.cells[0]

        class Small(Counter):
            def __init__(self):
                super().__init__(3)

        counter = Small()
        counter.cells.fill(1)
        counter.cells[0] += 4
        print(f"{counter.add(2):03d} {counter.cells[1] / 4}")
    """
    assert tinct.output(source, "counter.add(10)") == ["007 0.75", "17"]


def test_a_kernel_cannot_change_its_module(tinct):
    source = """
        seen = []

        @ti.kernel
        def run(n: ti.i32):
            seen.append(n)
    """
    assert "module.py:6: a kernel cannot change" in tinct.error(source, "run(1)")


def test_random_draws_are_uniform_and_independent(tinct):
    source = """
        x = ti.Vector.field(2, ti.f32, shape=(2, 128, 128))

        @ti.kernel
        def draw(launch: ti.i32):
            for i, j in ti.ndrange(128, 128):
                x[launch, i, j] = [ti.random(), ti.random()]
    """
    x = tinct.fields(source, "draw(0)", "draw(1)", wanted=["x"])["x"].astype(np.float64)
    counts = np.histogram(x, bins=64, range=(0, 1))[0]
    assert 0 <= x.min() and x.max() < 1
    assert 25 < np.sum((counts - x.size / 64) ** 2) / (x.size / 64) < 115
    for axis in range(4):
        assert abs(np.corrcoef(x.ravel(), np.roll(x, 1, axis).ravel())[0, 1]) < 0.025


def test_containers_of_run_time_numbers_compare_at_run_time_or_are_refused(tinct):
    source = """
        table = {2: 7}

        @ti.kernel
        def compare(n: ti.i32):
            print((n, 1) == (2, 1), [n, 1] != [2, 1])

        @ti.kernel
        def look_up(n: ti.i32) -> ti.i32:
            return table.get(n, 0)

        @ti.kernel
        def count(n: ti.i32) -> ti.i32:
            return [1, 2].count(n)
    """
    assert tinct.output(source, "compare(2)", "compare(3)") == ["1 0", "0 1"]
    assert "compile time" in tinct.error(source, "look_up(2)")
    assert "compile-time" in tinct.error(source, "count(2)")


@pytest.mark.parametrize("opening", ["if n:", "if not n: pass\n            else:", "while n:", "for i in range(n):"])
def test_a_list_cannot_carry_a_value_out_of_its_block(tinct, opening):
    source = f"""
        @ti.kernel
        def run(n: int):
            found = ti.static([])
            {opening}
                found.append(n + 4)
            print(found[0])
    """
    assert "module.py:5: a value from this branch or loop is used outside it" in tinct.error(source, "run(0)")


def test_constants_follow_python(tinct):
    source = """
        FINE = True

        @ti.kernel
        def run() -> (int, ti.f64, ti.f32, ti.f32, ti.f32):
            count = 1 if FINE else 0.5
            count += 0.5
            half = 2.5
            return 2 * count, ti.f64(1) * (0.1 if FINE else 0.2), ti.round(2.5), ti.round(-3.5), ti.round(half)
    """
    assert tinct.output(source, "run") == ["(2, 0.1, 2.0, -4.0, 3.0)"]


def test_an_element_at_the_top_level_writes_its_field(tinct):
    source = """
        points = ti.Vector.field(2, ti.i32, 3)
        records = ti.Struct.field({"mass": ti.i32, "pos": ti.math.ivec2}, shape=1)

        def move(record):
            record.pos = [3, 4]
            record.pos.y += 1

        first, second, apart = points[0], points[1], points[2] + 0
        first[0], first.y, apart.x = 5, 6.5, 9
        second.fill(2)
        record = records[0]
        record.mass = 7
        move(records[0])

        @ti.kernel
        def run():
            points[2].y = first.sum()
    """
    expect = {"points": [[5, 6], [2, 2], [0, 11]], "records.mass": [7], "records.pos": [[3, 5]]}
    tinct.check(source, "run", expect=expect)


@pytest.mark.parametrize(
    "use", ["MODE == 1", "1 != MODE", "MODE is None", "MODE in (1, 2)", "print(MODE)", "f'{MODE}'"]
)
def test_a_name_that_was_not_imported_has_no_value(tinct, use):
    assert "module.py:2: 'settings.MODE' cannot be imported" in tinct.error(
        f"; from settings import MODE\n{use}", "run"
    )


def test_an_override_may_have_spaces(tinct):
    source = "\nN = 1\n@ti.kernel\ndef run() -> int: return N"
    assert tinct.output(source, "run", options=["-D", "N = 7"]) == ["7"]
    assert "NAME=VALUE" in tinct.error(source, "run", options=["-D", "N M=7"])


def test_a_comprehension_has_one_scope(tinct):
    source = """
        i = [4, 5]
        print([f() for f in [lambda: i for i in i]], [f() for f in [lambda i=i: i for i in i]], i)

        @ti.kernel
        def run(): pass
    """
    assert tinct.output(source, "run") == ["[5, 5] [4, 5] [4, 5]"]


def test_a_plain_function_updates_elements_atomically(tinct):
    source = """
        count = ti.field(ti.i32, 1)
        sums = ti.Vector.field(2, ti.i32, ())

        def note(i):
            count[0] += 1
            sums[None].y -= i % 2

        @ti.kernel
        def run():
            for i in range(5000):
                note(i)
    """
    tinct.check(source, "run", expect={"count": [5000], "sums": [0, -2500]})


def test_a_dict_with_run_time_keys_can_only_be_listed(tinct):
    source = """
        @ti.kernel
        def total(n: int) -> int:
            table = {n * k: k for k in range(1, 4)}
            return 100 * sum(table.keys()) + sum(table.values())

        @ti.kernel
        def look_up(n: int) -> int:
            table = {n: 1}
            return table.get(2, 0)

        @ti.kernel
        def compare(n: int):
            print({"a": n} == {"a": 2}, {"a": n} != {"b": n}, {n: 1, 3: n})
    """
    assert tinct.output(source, "total(2)", "compare(2)") == ["1206", "1 1 {2: 1, 3: 2}"]
    assert "module.py:4: two keys of a dict turned out to be equal" in tinct.error(source, "total(0)")
    assert "two keys" in tinct.error(source, "compare(3)")
    assert "can only be listed" in tinct.error(source, "look_up(2)")


def test_a_wrong_shape_names_its_parameter(tinct):
    source = "\n@ti.func\ndef f(p: ti.math.vec3): pass\n@ti.kernel\ndef run(): f(ti.Vector([1, 2]))"
    assert "the parameter 'p' of f takes vector(3, f32), not vector(2, i32)" in tinct.error(source, "run")
