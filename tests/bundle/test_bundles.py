"""Bundles, as a user exports and runs them."""

import json
import shutil
from pathlib import Path

import pytest
from archives import FIXTURES, TINCT, places, read_records, refusal, tinct, write_records

CALLS = "step(3)", "weigh(cells.mass, 2)", "weigh(times=N - 1, f=cells.mass)", "total(ramp)"
OUTPUT = "speed [0.500000, 3.000000]\n14\n21\n10\n"


def export(*options):
    shutil.copy(FIXTURES / "sample.py", ".")
    tinct("export", *options, "--all", "-o", "b", "sample.py", "weigh(cells.mass, 2)", "weigh(cells.mass, 3)")
    Path("sample.py").unlink()
    return read_records("b")[0]


def both(source, *calls):
    """What the calls print, which must be the same from the module and from its bundle."""
    Path("m.py").write_text("import tinct as ti\n" + source)
    tinct("export", "--strip", "-o", "b", "m.py", *calls)
    expected = tinct("run", "m.py", *calls).stdout
    assert tinct("run", "b", *calls).stdout == expected
    return expected.splitlines()


@pytest.fixture
def bare():
    """The environment of a machine with the cpu backend, and no code generator."""
    Path("bare").mkdir()
    shutil.copy(TINCT.parents[1] / "lib/tinct/libtinct-cpu.so", "bare")
    return {"TINCT_PLUGIN_PATH": str(Path("bare").resolve()), "TINCT_CACHE_DIR": str(Path("cache").resolve())}


@pytest.mark.parametrize("backend", ["cpu", "cc", "interp"])
def test_format_1_opens(backend):
    assert tinct("run", "-b", backend, FIXTURES / "format1.bundle", *CALLS).stdout == OUTPUT
    assert "sample.py:17: " in refusal("run", "-b", backend, FIXTURES / "format1.bundle", "step(4)")


def test_it_runs_where_there_is_no_code_generator(bare):
    manifest, _ = export("--strip")
    assert [each["target"] for each in manifest["targets"]] == ["x86-64-v4", "x86-64-v3", "x86-64-v2"]
    assert "code generator" in refusal("run", FIXTURES / "sample.py", *CALLS, **bare)
    assert tinct("run", "b", *CALLS, **bare).stdout == OUTPUT


def test_neither_a_bundle_nor_a_cache_hit_loads_llvm():
    export()
    watched = {"LD_DEBUG": "files", "TINCT_CACHE_DIR": str(Path("cache").resolve())}
    assert "codegen/" not in tinct("run", "b", *CALLS, **watched).stderr
    assert "codegen/" in tinct("run", FIXTURES / "sample.py", *CALLS, **watched).stderr
    loaded = tinct("run", FIXTURES / "sample.py", *CALLS, **watched).stderr
    assert "codegen/" not in loaded and "LLVM" not in loaded


def test_the_best_code_that_runs_is_taken(bare):
    manifest, data = export("--strip", "--target", "x86-64-v2", "--target", "x86-64-v4", "--target", "cc/x86-64")
    assert [each["target"] for each in manifest["targets"]] == ["x86-64-v4", "x86-64-v2", "x86-64"]
    assert tinct("run", "-b", "cc", "b", *CALLS).stdout == OUTPUT
    for program in manifest["programs"]:  # as if the processor lacked the first target
        program["code"][0] = program["code"][2]
    write_records("b", b"B", [(manifest, data)])
    assert tinct("run", "b", *CALLS, **bare).stdout == OUTPUT


def test_one_that_cannot_run_here_says_why(bare):
    export("-b", "interp")
    assert tinct("run", "b", *CALLS).stdout == OUTPUT
    message = refusal("run", "b", "step", **bare)
    assert "interp/ir: the backend in use is cpu" in message and "code generator" in message
    tinct("export", "--strip", "-o", "again", "b", "step")
    assert "stripped" in refusal("run", "-b", "interp", "again", "step")
    assert "stripped" in refusal("compile", "--emit", "ir", "again")
    assert tinct("run", "again", "step(2)", **bare).stdout == "speed [0.500000, 2.000000]\n"


@pytest.mark.parametrize("backend, target", [("cuda", "sm_90"), ("amdgpu", "gfx90a")])
def test_a_gpu_is_compiled_for_without_one(backend, target):
    if not (TINCT.parents[1] / f"lib/tinct/libtinct-{backend}.so").exists():
        pytest.skip(f"{backend} was not built")
    manifest, data = export("--strip", "-b", backend, "--target", target, "--target", "cpu/x86-64-v2")
    assert manifest["targets"][0] == {"backend": backend, "target": target}
    code = manifest["programs"][0]["code"][0]
    assert target.encode() in data[code["at"] : code["at"] + code["size"]]
    assert tinct("run", "b", *CALLS).stdout == OUTPUT


def test_templates_of_every_kind_choose_their_instances():
    source = """
x, grids = ti.field(ti.i32, 2), [ti.field(ti.i32, 2), ti.field(ti.i32, 2)]
same = x
x[0], grids[1][0] = 5, 7
@ti.func
def square(v): return v * v
@ti.func
def cube(v): return v * v * v
@ti.kernel
def apply(f: ti.template(), v: int) -> int: return f(v)
@ti.kernel
def echo(t: ti.template()): print(t)
@ti.kernel
def first(fields: ti.template()) -> int: return fields[0][0] + 10 * fields[1][0]
@ti.kernel
def cast(t: ti.template(), v: float = 2.5) -> float: return t(v)
"""
    echoes = "1", "1.0", "True", "-0.1", "1e999", "ti.u8(3)", "'it\\'s é'", "(1, [2.5])", "ti.Matrix([[1], [2]])"
    others = (
        "apply(square, 3)",
        "apply(cube, 3)",
        "first((x, grids[1]))",
        "first(grids)",
        "cast(ti.i32)",
        "cast(ti.f64)",
    )
    assert both(source, *(f"echo({each})" for each in echoes), *others)[-6:] == ["9", "27", "75", "70", "2.0", "2.5"]
    assert tinct("run", "b", "first((same, grids[1]))").stdout == "75\n"
    assert "apply(f=cube, v)" in refusal("run", "b", "apply(x, 3)")
    assert "v of apply is missing" in refusal("run", "b", "apply(cube)")
    assert "given twice" in refusal("run", "b", "apply(cube, f=cube)")
    assert "no parameter w" in refusal("run", "b", "apply(cube, w=1)")
    assert "takes 2 arguments" in refusal("run", "b", "apply(cube, 1, 2)")
    tinct("export", "-o", "b", "m.py", "cubed=apply(cube, 0)")
    assert tinct("run", "b", "cubed(v=2)").stdout == "8\n"


def test_methods_structs_and_random_numbers_carry_over():
    source = """
ti.init(random_seed=7)
Pair = ti.types.struct(a=ti.i8, b=ti.types.vector(2, ti.f64))
@ti.data_oriented
class Dice:
    @ti.kernel
    def roll(self, sides: int = 1000000) -> int: return ti.random(ti.u32) % sides
@ti.kernel
def swap(p: Pair = Pair(1, [2, 3])) -> Pair: return Pair(-p.a, p.b.yx)
dice = Dice()
dice.roll()
"""
    one, two, pair = both(source, "dice.roll", "dice.roll(999999)", "swap()")
    assert one != two and pair == "{'a': -1, 'b': [3.0, 2.0]}"


def test_zeros_take_no_room():
    source = "x = ti.field(int, 1 << 24)\nx[5000000] = 3\n@ti.kernel\ndef at(i: int) -> int: return x[i]"
    assert both(source, "at(5000000)", "at(5000001)") == ["3", "0"]
    assert Path("b").stat().st_size < 50000


def test_foreign_files_and_later_formats_are_refused():
    manifest, data = export()
    Path("text.bundle").write_text("hello")
    Path("picture").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(50))
    Path("unix").write_bytes(Path("b").read_bytes().replace(b"\r\n", b"\n"))
    Path("longer").write_bytes(Path("b").read_bytes() + b"\n")
    write_records("later", b"B", [(manifest, data)], version=2)
    write_records("needy", b"B", [(manifest | {"requires": ["holograms"]}, data)])
    for path, reason in {
        "text.bundle": "not a Tinct bundle",
        "picture": "not a Tinct bundle",
        "unix": "copied as text",
        "longer": "follow its end",
        "later": "format 2",
        "needy": 'for "holograms"',
        FIXTURES / "format1.trace": "a trace, not a bundle",
    }.items():
        assert reason in refusal("run", path, "step")
    assert "fixed when it was exported" in refusal("run", "-D", "N=2", "b", "step")


def test_what_a_later_release_may_add_is_passed_over():
    manifest, data = export()
    for container, _ in list(places(manifest)):
        if isinstance(container, dict):
            container["later"] = [1]
    write_records("b", b"B", [(manifest, data), ({"more": True}, b"data")])
    assert tinct("run", "b", *CALLS).stdout == OUTPUT


@pytest.mark.parametrize("key", ["at", "offset", "tree", "stride", "extent", "source", "program", "type"])
def test_a_manifest_that_points_astray_is_refused(key):
    manifest, data = export("-b", "interp")
    for container in [container for container, name in places(manifest) if name == key][:3]:
        old, container[key] = container[key], 1 << 40
        write_records("b", b"B", [(manifest, data)])
        assert "malformed" in refusal("run", "-b", "interp", "b", "step")
        container[key] = old


def test_a_failed_export_leaves_the_old_file():
    Path("b").write_text("old")
    Path("m.py").write_text("import tinct as ti\n@ti.kernel\ndef k(): missing()\n")
    assert refusal("export", "-o", "b", "m.py").startswith("m.py:3")
    assert "x86-64-v9" in refusal("export", "--target", "x86-64-v9", "-o", "b", FIXTURES / "sample.py")
    assert "absent/b" in refusal("export", "-o", "absent/b", FIXTURES / "sample.py")
    tinct("export", "-o", "m.py", "m.py", status=2)
    assert sorted(path.name for path in Path().iterdir()) == ["b", "m.py"] and Path("b").read_text() == "old"


def test_a_timed_run_compiles_nothing_beside_repeated_calls():
    kernels = "".join(
        f"@ti.kernel\ndef {name}(): print('run {name}', ti.static_print('compile {name}'))\n" for name in "abc"
    )
    Path("m.py").write_text("import tinct as ti\n" + kernels)

    def order(*options):
        lines = tinct("run", *options, "m.py", "a", "b:2", "c").stdout.splitlines()
        return ", ".join(" ".join(line.split()[:2]) for line in lines)

    assert order() == "compile a, compile b, compile c, run a, run b, run b, run c"
    assert order("--timings", "t") == "compile a, compile b, run a, run b, run b, compile c, run c"
    assert [json.loads(line)["call"] for line in Path("t").read_text().splitlines()] == list("abbc")


def test_an_instance_is_chosen_by_its_sparse_or_quantised_field():
    source = """
a, b = ti.field(ti.i32), ti.field(ti.i32)
ti.root.pointer(ti.i, 4).dense(ti.i, 4).place(a, b)
c, d = ti.field(ti.types.quant.int(8)), ti.field(ti.types.quant.int(8))
packed = ti.BitpackedFields(32)
packed.place(c, d)
ti.root.dense(ti.i, 4).place(packed)
s = ti.Struct.field({"u": ti.i32, "v": ti.i32})
ti.root.bitmasked(ti.i, 4).place(s)
also_b, also_s = b, s
a[0], b[0], c[0], d[0], s.u[0], s.v[0] = 1, 2, 3, 4, 5, 6

@ti.kernel
def first(x: ti.template()) -> int:
    return x[0]
"""
    assert both(source, *(f"first({name})" for name in ("a", "b", "c", "d", "s.u", "s.v"))) == list("123456")
    assert tinct("run", "b", "first(also_b)", "first(also_s.v)").stdout == "2\n6\n"


def test_each_of_many_fields_and_kernels_keeps_its_own_gradient():
    one = """
x# = ti.field(ti.f32, shape=(), needs_grad=True)
@ti.kernel
def k#():
    loss[None] += x#[None] * #
"""
    Path("m.py").write_text(
        "import tinct as ti\nloss = ti.field(ti.f32, shape=(), needs_grad=True)\n"
        + "".join(one.replace("#", str(k)) for k in range(100))
        + "loss.grad[None] = 1\n@ti.kernel\ndef read() -> int:\n    return int(x7.grad[None] + x99.grad[None])\n"
    )
    tinct("export", "-b", "interp", "-o", "b", "m.py")
    assert tinct("run", "-b", "interp", "b", "k7.grad", "read", "k99.grad", "read").stdout == "7\n106\n"


def test_a_bundle_gives_the_c_functions_that_its_source_would():
    source = """
x, y = ti.field(ti.f32, 4, needs_grad=True), ti.field(ti.f32)
ti.root.pointer(ti.i, 4).place(y)
@ti.kernel
def square():
    for i in range(3):
        x[i + 1] = x[0] ** 2 + y[i]
"""
    both(source, "square")
    tinct("export", "-o", "b", "m.py", "twice = square")
    tinct("run", "b", "twice")
    tinct("export", "-o", "b", "m.py")
    headers = []
    for module in "m.py", "b":
        tinct("export", "-b", "cc", "-o", "out.c", module)
        headers.append(Path("out.h").read_text())
    assert "out_square(" in headers[0] and headers[0] == headers[1]
