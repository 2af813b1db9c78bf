"""Kernels and functions, and the Python that they reach."""

import collections
import enum
import linecache
import math

import numpy as np
import pytest
import tinct as ti

vec3 = ti.types.vector(3, ti.f32)


def test_keywords_and_defaults():
    @ti.func
    def affine(x, scale=2, shift=0):
        return x * scale + shift

    @ti.kernel
    def apply(x: int, y: int = 10, z: int = 100) -> int:
        return affine(x, shift=y) + z

    assert [apply(1), apply(1, 2), apply(1, z=5), apply(z=0, y=0, x=4)] == [112, 104, 17, 8]
    for args, kwargs in [((), {}), ((1, 2, 3, 4), {}), ((1,), {"x": 1}), ((1,), {"w": 1})]:
        with pytest.raises(ti.TaichiSyntaxError):
            apply(*args, **kwargs)


def test_many_arguments():
    @ti.kernel
    def digits(a: int, b: int, c: int, d: int, e: int, f: int, g: int, h: int, out: ti.types.ndarray()):
        for k, digit in ti.static(enumerate([a, b, c, d, e, f, g, h])):
            out[k] = digit

    out = np.zeros(8, np.int32)
    digits(*range(8), out)
    assert out.tolist() == list(range(8))


@pytest.mark.parametrize(
    "dtype, value",
    [(ti.u1, True), (ti.i8, -128), (ti.i64, -(2**63)), (ti.u64, 2**64 - 1), (ti.f16, 0.5), (ti.f64, 0.1)],
)
def test_numbers_pass_both_ways(dtype, value):
    @ti.kernel
    def same(x: dtype) -> dtype:
        return x

    x = ti.field(dtype, shape=())
    x[None] = value
    assert same(value) == same(x.to_numpy()[()]) == x[None] == value


def test_compound_arguments_and_results():
    @ti.dataclass
    class Ray:
        start: vec3
        length: ti.f32

        @ti.func
        def end(self, heading):
            return self.start + self.length * heading

        def doubled(self):
            return self.length * 2

    @ti.kernel
    def follow(ray: Ray, heading: vec3) -> tuple[vec3, Ray]:
        return ray.end(heading), Ray(ray.start, ray.doubled())

    headings = vec3.field(shape=1)
    headings[0] = [0, 1, 2]
    for heading in [0, 1, 2], vec3(0, 1, 2), np.arange(3.0), headings[0]:
        end, ray = follow(Ray(vec3(1), 2), heading)
        assert end.to_list() == [1, 3, 5]
        assert isinstance(ray, Ray) and ray.doubled() == 8


def test_globals_freeze_at_the_first_call():
    @ti.kernel
    def read() -> int:
        return setting

    setting = 1
    assert read() == 1
    setting = 2
    assert read() == 1
    ti.init(arch=ti.cpu)
    assert read() == 2


def test_templates_are_told_apart():
    @ti.kernel
    def show(value: ti.template()) -> ti.f32:
        return ti.static(len(repr(value)))

    values = [1, True, 1.0, 0.0, -0.0, (1, 2), [1, 2, 3], "abc", None, {"a": 1}]
    assert [show(value) for value in values * 2] == [len(repr(value)) for value in values * 2]


def test_a_list_that_has_changed_is_another_template():
    @ti.kernel
    def total(items: ti.template()) -> int:
        return sum(items)

    items = [1, 2]
    assert total(items) == 3
    items.append(4)
    assert total(items) == 7


def test_an_object_is_not_mistaken_for_a_dead_one():
    class Setting:
        def __init__(self, value):
            self.value = value

    @ti.kernel
    def read(setting: ti.template()) -> int:
        return setting.value

    assert [read(Setting(k)) for k in range(5)] == list(range(5))


def test_functions_and_types_as_templates():
    @ti.func
    def third(x):
        return x / 3

    @ti.kernel
    def apply(function: ti.template(), dtype: ti.template()) -> ti.f64:
        return function(ti.cast(1, dtype))

    assert apply(third, ti.f64) == 1 / 3
    assert apply(third, ti.f32) == np.float32(1 / 3)
    assert apply(lambda x: ti.sqrt(x * 4), ti.f32) == 2


def test_data_oriented_classes():
    @ti.data_oriented
    class Base:
        def __init__(self, n):
            self.x = ti.field(int, shape=n)

        @ti.func
        def value(self, i):
            return i

        @property
        def last(self):
            return self.x.shape[0] - 1

        @staticmethod
        @ti.func
        def negated(x):
            x = -x
            return x

        @ti.kernel
        def fill(self, shift: int = 0) -> int:
            for i in self.x:
                self.x[i] = self.negated(self.value(i)) + shift
            return self.x[self.last]

    class Squares(Base):
        @ti.func
        def value(self, i):
            return i * i

    assert [Base(4).fill(), Squares(4).fill(shift=1), Base.fill(Base(3), 5)] == [-3, -8, 3]


def test_plain_python_works_on_run_time_values():
    counts = ti.field(int, shape=2)
    calls = []

    def horner(x, *coefficients):
        calls.append(coefficients)
        total = 0
        for coefficient in coefficients:
            total = total * x + coefficient
        ti.atomic_add(counts[x % 2], 1)
        return ti.Vector([total, -total]).norm_sqr()

    @ti.kernel
    def run() -> int:
        total = 0
        for x in range(5):
            total += horner(x, 1, 2, 3)
        return total

    assert run() == sum(2 * (x * x + 2 * x + 3) ** 2 for x in range(5))
    assert calls == [(1, 2, 3)] and counts.to_numpy().tolist() == [3, 2]


def test_python_constants_of_many_kinds():
    Mode = enum.IntEnum("Mode", "A B")
    Shape = enum.Enum("Shape", "BOX BALL")
    size = collections.namedtuple("Size", "w h")(3, 4)
    weights, turn, shape = np.array([1.0, 2.0]), np.array([[0, 1], [1, 0]]), Shape.BALL

    @ti.kernel
    def run(x: float) -> ti.types.vector(7, float):
        v = ti.Matrix(turn) @ (ti.Vector([x, x]) * weights)
        flags = ti.static(int(shape == Shape.BALL) + int("ab".upper().startswith("A")))
        return [Mode.B + Mode.A.value, size.w * size[1], v[0], v[1], weights[1] * x, math.hypot(*size), flags]

    assert run(3).to_list() == [3, 12, 6, 3, 6, 5, 2]


def test_pyfunc_runs_in_both_scopes():
    @ti.pyfunc
    def halve(x):
        return x / 2

    @ti.kernel
    def run(x: float) -> float:
        return halve(x)

    assert run(3) == halve(3) == 1.5


def test_annotations_as_strings():
    wide = ti.i64

    @ti.kernel
    def double(x: "wide") -> "ti.i64":
        return x * 2

    assert double(2**40) == 2**41 and wide


def test_a_notebook_cell():
    source = "@ti.kernel\ndef answer() -> int:\n    return base + 2\n"
    linecache.cache["<cell-1>"] = (len(source), None, source.splitlines(True), "<cell-1>")
    names = {"ti": ti, "base": 40}
    exec(compile(source, "<cell-1>", "exec"), names)
    assert names["answer"]() == 42
    exec(compile(source, "<nowhere>", "exec"), names)
    with pytest.raises(ti.TaichiCompilationError, match="file or a notebook"):
        names["answer"]()


def test_editing_the_file_does_not_change_a_defined_kernel(script):
    source = """
        import linecache, tinct as ti
        @ti.kernel
        def answer() -> int:
            return 4 * 10
        text = open(__file__).read()
        open(__file__, "w").write(text.replace("4 * 10", "5 * 100"))
        linecache.checkcache()
        print(answer())
    """
    assert script(source).stdout == "40\n"


def test_print_goes_to_sys_stdout(capsys):
    scale = 1.5

    @ti.kernel
    def show(x: float):
        print("é", x, ti.Vector([1, 2]), f"{x:.1f} {scale} {True}", "{:.2}".format(scale))  # noqa: UP032

    show(2)
    assert capsys.readouterr().out == "é 2.000000 [1, 2] 2.0 1.5 True 1.50\n"
