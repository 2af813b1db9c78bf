"""@ti.external. Functions of the host are in tests/core/external.c."""

import json
import math
import shutil
import subprocess

import numpy as np
import pytest

LIBRARY = """
#include <stdbool.h>
#include <stdint.h>
int16_t pick(int8_t a, uint16_t b, bool first) { return first ? a : b / 2; }
void turn(float *v, const float *angle) { float x = v[0]; v[0] = -v[1] * *angle; v[1] = x; }
int64_t sum(const int32_t *items, int32_t count) { return count ? items[count - 1] + sum(items, count - 1) : 0; }
"""

REVERSE = """
declare i32 @llvm.bitreverse.i32(i32)
@steps = constant [2 x i32] [i32 STEP, i32 100]
define i32 @reverse(i32 %x, ptr %count) noinline optnone {
  %odd = and i32 %x, 1
  %at = getelementptr i32, ptr @steps, i32 %odd
  %step = load i32, ptr %at
  %old = load i32, ptr %count
  %new = add i32 %old, %step
  store i32 %new, ptr %count
  %y = call i32 @llvm.bitreverse.i32(i32 %x)
  ret i32 %y
}
"""


def allow(tinct, **settings):
    config = tinct.folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | settings))


@pytest.fixture
def on_host(tinct):
    if tinct.backend not in ("cpu", "cc", "interp"):
        pytest.skip("only the host can call C")
    return tinct


@pytest.fixture
def with_llvm(tinct):
    if tinct.backend in ("cc", "interp"):
        pytest.skip("this backend has no LLVM")
    allow(tinct, allow_code=True)
    return tinct


def test_the_maths_library_from_a_cache_and_a_bundle(on_host):
    source = """
        x = ti.Vector.field(3, ti.f64, 37)

        @ti.external(library="libm.so.6")
        def erf(x: ti.f64) -> ti.f64: ...

        @ti.external(library="libm.so.6", name="frexpf")
        def split(x: ti.f32, power: ti.ref(ti.i32)) -> ti.f32: ...

        @ti.kernel
        def run() -> ti.f64:
            for i in x:
                power = 0
                if i % 5:
                    x[i] = [erf(i / 16), split(i, power), power]
            return erf(1)
    """
    assert "module.py:15: the host has not allowed the library libm.so.6" in on_host.error(source, "run")
    allow(on_host, allow_libraries="libm.so.6")
    x = [[math.erf(i / 16), *math.frexp(i)] if i % 5 else [0, 0, 0] for i in range(37)]
    for _ in range(2):
        on_host.check(source, "run", expect={"x": x}, tolerance=1e-15)

    assert on_host.command("export", "--backend", on_host.backend, "-o", "m.tinct", "module.py").returncode == 0
    assert float(on_host.execute(source, "m.tinct", "run").stdout) == pytest.approx(math.erf(1), rel=1e-15)
    allow(on_host, allow_libraries=[])
    assert "has not allowed the library" in on_host.execute(source, "m.tinct", "run").stderr


def test_a_library_beside_the_config(on_host):
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-O2", "-xc", "-", "-o", on_host.folder / "libmine.so"],
        input=LIBRARY,
        text=True,
        check=True,
    )
    allow(on_host, allow_libraries=["./libmine.so"])
    source = """
        x = ti.Vector.field(2, ti.f32, 19)
        items = ti.ndarray(ti.i32, 19)
        mine = ti.external(library="libmine.so")

        @mine
        def pick(a: ti.i8, b: ti.u16, first: ti.u1) -> ti.i16: ...
        @mine
        def turn(v: ti.ref(ti.math.vec2), angle: ti.ref(float)): ...
        @mine
        def sum(items: ti.types.ndarray(ti.i32), count: int) -> ti.i64: ...

        @ti.real_func
        def twice(v: ti.ref(ti.math.vec2)):
            angle = 2.0 + ti.floor(ti.random())
            turn(v, angle)

        @ti.kernel
        def run(a: ti.types.ndarray()) -> ti.i64:
            for i in x:
                a[i] = pick(-i, -i, i % 2)
                x[i] = [a[i], i]
                twice(x[i])
            return sum(a, a.shape[0])
    """
    picked = [-i if i % 2 else -i % 65536 // 2 for i in range(19)]
    on_host.check(source, "run(items)", expect={"x": [[-2 * i, picked[i]] for i in range(19)]})
    assert on_host.output(source, "run(items)") == [str(sum(picked))]


def test_an_ndarray_with_checks_off(on_host):
    allow(on_host, allow_libraries=["libc.so.6"])
    source = """
        ti.init(check_out_of_bound=False)
        letters = ti.ndarray(ti.u8, 9)
        letters[0] = letters[1] = 65

        @ti.external(library="libc.so.6")
        def strlen(text: ti.types.ndarray(ti.u8)) -> ti.u64: ...

        @ti.kernel
        def run() -> int:
            return strlen(letters)
    """
    assert on_host.output(source, "run") == ["2"]


@pytest.mark.parametrize("form", ["ll", "bc"])
def test_llvm_is_keyed_by_its_content(with_llvm, form):
    assembler = shutil.which("llvm-as-19") or shutil.which("llvm-as")
    if form == "bc" and not assembler:
        pytest.skip("there is no llvm-as")
    source = f"""
        x = ti.Vector.field(2, ti.u32, 35)

        @ti.external(llvm_file="code.{form}")
        def reverse(x: ti.u32, count: ti.ref(ti.i32)) -> ti.u32: ...

        @ti.external(llvm="define i32 @reverse(i32 %x) {{ %y = xor i32 %x, -1 ret i32 %y }}", name="reverse")
        def invert(x: ti.u32) -> ti.u32: ...

        @ti.kernel
        def run():
            for i in x:
                count = i
                x[i] = [invert(reverse(i, count)), count]
    """
    for step, start, newline in [(1, "", "\n"), (2, "\ufeff" if form == "ll" else "", "\r\n")]:
        (with_llvm.folder / "code.ll").write_text(start + REVERSE.replace("STEP", str(step)), "utf-8", newline=newline)
        if form == "bc":
            subprocess.run([assembler, "code.ll"], cwd=with_llvm.folder, check=True)
        x = [[int(f"{i:032b}"[::-1], 2) ^ 0xFFFFFFFF, i + (100 if i % 2 else step)] for i in range(35)]
        with_llvm.check(source, "run", expect={"x": x})


SWAP = """
    x = ti.field(ti.u32, 41)

    @ti.external(asm={
        "x86_64": ("bswap $0", "=r,0,r"),
        "nvptx64": ("prmt.b32 $0, $1, 0, 0x0123;", "=r,r,r"),
        "amdgcn": ("v_perm_b32 $0, 0, $1, $2", "=v,v,v"),
    })
    def swap(x: ti.u32, order: ti.u32) -> ti.u32: ...

    @ti.kernel
    def run():
        for i in x:
            x[i] = swap(i * 1001, 0x00010203)
"""


def test_assembly(with_llvm):
    with_llvm.check(SWAP, "run", expect={"x": (np.arange(41, dtype=np.uint32) * 1001).byteswap()})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("asm={'x86_64': ('nonsense $0', '=r,r')}", "invalid instruction mnemonic 'nonsense'"),
        ("asm={'x86_64': ('nop $7', '=r,r')}", "cannot compile run"),
        ("asm={'x86_64': ('nop', 'r,r,r')}", "cannot compile run"),
        ("asm={'amdgcn': ('', '=v,0')}", "no assembly for x86_64"),
        ("asm='nop'", "asm is a dict"),
        ("llvm='define i32 @f('", "the LLVM of f is wrong"),
        ("llvm='define i32 @g(i32 %x) { ret i32 %x }'", "defines no function f"),
        ("llvm='define i64 @f(i64 %x) { ret i64 %x }'", "f is `i64 (i64)` in its LLVM, but is declared as `i32 (i32)`"),
        ("llvm='@n = global i32 0 define i32 @f(i32 %x) { ret i32 %x }'", "has the variable n"),
        ("llvm_file='absent.bc'", "cannot read absent.bc"),
    ],
)
def test_bad_code_is_an_error(with_llvm, options, message):
    source = f"\n@ti.external({options})\ndef f(x: int) -> int: ...\n@ti.kernel\ndef run(): print(f(1))"
    assert message in with_llvm.error(source, "run")


def test_code_needs_leave_and_a_backend_that_has_it(tinct):
    assert '"allow_code": true' in tinct.error(SWAP, "run")
    allow(tinct, allow_code=True)
    tinct.backend = "interp"
    assert "needs the feature foreign_asm, which the backend interp lacks" in tinct.error(SWAP, "run")


@pytest.mark.parametrize(
    ("options", "signature", "message"),
    [
        ("", "getpid(x: int)", "the host has not defined the function getpid(i32)"),
        ("library='libm.so.6'", "getpid(x: int)", "the library libm.so.6 has no function getpid"),
        ("library='libabsent.so'", "getpid(x: int)", "libabsent.so: cannot open"),
        ("library='libm.so.6'", "getpid(x: ti.f16)", "f16 to or from C is not supported"),
        ("library='libm.so.6'", "getpid(x: ti.template())", "an external function takes numbers"),
        ("library='libm.so.6', llvm=''", "getpid(x: int)", "only one of"),
    ],
)
def test_bad_declarations(on_host, options, signature, message):
    allow(on_host, allow_libraries=["libm.so.6", "libabsent.so"])
    source = f"\n@ti.external({options})\ndef {signature}: ...\n@ti.kernel\ndef run(): getpid(1)"
    assert message in on_host.error(source, "run")


@pytest.mark.parametrize(
    ("use", "message"),
    [
        ("y[i] = erff(x[i])", "module.py:10: a derivative cannot pass through this call"),
        ("y[i] = modff(0.5, x[i])", "gives an external function a ti.ref is not supported"),
        ("y[i] = x[i] * erff(i)", "module.py:10: the gradient needs the result of this line"),
    ],
)
def test_a_gradient_is_refused(on_host, use, message):
    allow(on_host, allow_libraries="libm.so.6")
    source = f"""
        x, y = ti.field(float, 5, needs_grad=True), ti.field(float, 5, needs_grad=True)
        # What a call does is unknown, so it has no derivative and is not repeated.
        @ti.external(library="libm.so.6")
        def erff(x: float) -> float: ...
        @ti.external(library="libm.so.6")
        def modff(x: float, whole: ti.ref(float)) -> float: ...
        @ti.kernel
        def run():
            for i in x: {use}
    """
    assert message in on_host.error(source, "run.grad")
