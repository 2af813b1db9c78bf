"""Modules exported as C, built with nothing but libm. TINCT_PROGRAM is the program under test."""

import os
import subprocess

import pytest

STRICT = ["-std=c11", "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsanitize=undefined"]
STRICT += ["-fsanitize-undefined-trap-on-error"]
HOST = """
#include <assert.h>
#include <stdio.h>
#include <string.h>
#include "sim.h"
int main(void) { sim_module *m = sim_create(); assert(m); %s sim_destroy(m); }
"""


class Workshop:
    def __init__(self, folder):
        self.folder = folder

    def call(self, *command, status=0):
        environment = {"PATH": os.environ["PATH"], "TINCT_CACHE_DIR": str(self.folder / "cache")}
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=120)
        assert done.returncode == status, done.stderr
        return done

    def tinct(self, *arguments, status=0):
        return self.call(os.environ["TINCT_PROGRAM"], *arguments, status=status)

    def export(self, source, *calls, name="m.py"):
        (self.folder / name).write_text("import taichi as ti\n" + source)
        return self.tinct("export", "--backend", "cc", "-o", "sim.c", name, *calls).stderr

    def host(self, statements):
        (self.folder / "host.c").write_text(HOST % statements)
        self.call("cc", *STRICT, "host.c", "sim.c", "-lm", "-o", "host")
        return self.call("./host").stdout


@pytest.fixture
def shop(tmp_path):
    return Workshop(tmp_path)


def test_kernels_and_fields_are_typed_functions(shop):
    shop.export("""
Ball = ti.types.struct(mass=ti.f64, pos=ti.math.vec3, hits=ti.u8)
balls = Ball.field(shape=3)
grid = ti.field(ti.i32)
ti.root.dense(ti.ij, 2).dense(ti.ij, (2, 3)).place(grid, offset=(-1, 0))
grid[2, 5] = 1000

@ti.kernel
def number(step: ti.i32) -> ti.i64:
    total = ti.i64(0)
    for i, j in grid:
        grid[i, j] += step * i + j
        total += grid[i, j]
    return total

@ti.kernel
def push(k: ti.i32, by: ti.math.vec3) -> Ball:
    balls[k].pos += by
    return balls[k]
""")
    shop.host("""
    int64_t total;
    int32_t cells[4][6], cell;
    assert(!sim_number(m, 10, &total) && total == 1180);
    assert(!sim_read_grid(m, cells[0], 24) && sim_read_grid(m, cells[0], 23));
    for (int k = 0; k < 24; k++)
        assert(cells[k / 6][k % 6] == 10 * (k / 6 - 1) + k % 6 + (k == 23 ? 1000 : 0));
    assert(!sim_set_grid(m, -1, 4, 7) && !sim_get_grid(m, -1, 4, &cell) && cell == 7);
    assert(sim_get_grid(m, 3, 0, &cell) && strstr(sim_error(m), "grid"));
    sim_struct1 ball = {2.5, {{1, 2, 3}}, 200};
    assert(!sim_set_balls(m, 1, ball) && !sim_push(m, 1, (sim_f32x3){{1, 1, -1}}, &ball));
    assert(ball.mass == 2.5 && ball.pos.v[1] == 3 && ball.pos.v[2] == 2 && ball.hits == 200);
    assert(sim_push(m, 3, ball.pos, NULL) && strstr(sim_error(m), "m.py:19:"));
    assert(!sim_push(m, 0, ball.pos, NULL));
    """)


def test_arrays_may_overlap_and_templates_can_be_chosen(shop):
    source = """
x = ti.field(ti.i32, shape=())

@ti.kernel
def twice(a: ti.types.ndarray(ti.math.vec2, 2), b: ti.types.ndarray(ti.math.vec2, 2)):
    for i, j in a:
        b[i, j] += a[i, j]
        b[i, j] += a[i, j]

@ti.kernel
def add(f: ti.template(), n: ti.i32):
    f[None] += n
"""
    assert "left out" in shop.export(source)
    shop.host("""
    sim_f32x2 a[6] = {[5] = {{1, 2}}}, b[6] = {0};
    assert(!sim_twice(m, a, 2, 3, b, 2, 3) && b[5].v[1] == 4);
    assert(!sim_twice(m, a, 2, 3, a, 2, 3) && a[5].v[1] == 8);
    assert(sim_twice(m, a, 2, 3, b, 2, 2) && sim_twice(m, a, (size_t)1 << 31, 0, b, 0, 0));
    """)
    shop.export(source, "add(x, 0)")
    shop.host("int32_t x; assert(!sim_add(m, 4) && !sim_get_x(m, &x) && x == 4);")


def test_prints_and_random_numbers_are_those_of_a_run(shop):
    shop.export("""
ti.init(random_seed=5)

@ti.kernel
def show(i: ti.i32, f: ti.f32):
    print(i, f, ti.f64(f), ti.u8(i), ti.i64(i) << 40, ti.f16(f), f / 0, ti.Vector([i, 0]))
    print(f"{i:6d}|{i:<+8}|{i:08,}|{i:#x}|{i:*^9X}|{i:b}|{i:o}|{f:.2e}|{f:10.3f}|{f:g}|{f:.1%}|{{}}")

@ti.kernel
def draw():
    print(ti.random(ti.u32))
""")
    calls = ["draw", "show(-1234, -2.5)", "draw", "show(0, 1e10)", "show(1234567, 0.1)"]
    statements = "".join(f"sim_{call.replace('(', '(m, ') if '(' in call else call + '(m)'};" for call in calls)
    assert shop.host(statements) == shop.tinct("run", "--backend", "interp", "m.py", *calls).stdout


def test_names_and_strings_stay_data(shop):
    text = '*/ " \\ %s %n ??/ é\t1 #error'
    name = 'a"*{b}%s.py'
    source = f"""
größe = ti.field(ti.types.struct(char=ti.i32, NULL=ti.i32), shape=1)

@ti.kernel
def create(double: ti.i32, self_: ti.i32, result: ti.i32, int32_t: ti.i32, tk_call: ti.i32) -> ti.i32:
    print({text!r})
    assert double > 0, "bad */ one"
    return result
"""
    shop.export(source, name=name)
    output = shop.host("assert(sim_create_(m, 0, 0, 0, 0, 0, NULL)); puts(sim_error(m));")
    assert output == text + "\n" + output.splitlines()[1] + "\n"
    assert output.splitlines()[1].startswith(name + ":8:")
    assert output.endswith("bad */ one\n")


def test_refusals_name_the_cause_and_write_nothing(shop):
    (shop.folder / "m.py").write_text("import taichi as ti\n")
    assert "interp" in shop.tinct("export", "--backend", "interp", "-o", "a.c", "m.py", status=1).stderr
    assert "include" in shop.tinct("export", "--backend", "cc", "-o", 'a".c', "m.py", status=1).stderr
    assert "absent" in shop.tinct("export", "--backend", "cc", "-o", "absent/a.c", "m.py", status=1).stderr
    assert "-o" in shop.tinct("export", "m.py", status=2).stderr
    assert not list(shop.folder.glob("*.[ch]"))
