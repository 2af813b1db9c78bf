"""What the manual's samples need around them."""

# Modules that samples name. SAMPLE<words> stands for the sample that has those words.
FILES = {
    "ramp.py": "SAMPLE<def ramp(>",
    "heat.py": "SAMPLE<def light(>",
    "scale.py": "SAMPLE<def scale(by: ti.f32)>",
    "sim.py": """
x = ti.field(ti.f32, 8)
@ti.kernel
def setup():
    for i in x:
        x[i] = i
@ti.kernel
def step(dt: ti.f32 = 1, times: ti.i32 = 1) -> (ti.f32, ti.i32):
    x[0] += dt
    return 2 * dt, times + 1
@ti.kernel
def checksum() -> ti.f32:
    return sum([x[i] for i in ti.static(range(8))])
@ti.kernel
def square(a: ti.f64) -> ti.f64:
    return a * a
""",
    "waves.py": "N = 0\nfrom sim import step\n",
    "model.py": """
x, y, loss = (ti.field(ti.f32, shape, needs_grad=True) for shape in (4, 4, ()))
@ti.kernel
def setup():
    x.fill(1)
@ti.kernel
def simulate():
    for i in x:
        y[i] = x[i] - 3
@ti.kernel
def measure():
    for i in x:
        loss[None] += y[i] ** 2
@ti.kernel
def descend():
    for i in x:
        x[i] -= 0.1 * x.grad[i]
""",
}

C_START = """
#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <tinct/bundle.h>
#include <tinct/cache.h>
#include <tinct/ir.h>
"""


def host(body, functions=""):
    return f"""{C_START}{functions}
int main(void) {{
    tinct_runtime *runtime;
    tinct_module *module;
    assert(!tinct_runtime_create(NULL, &runtime) && !tinct_module_load(runtime, "sim.py", NULL, &module));
    {body}
}}"""


def last_float(path, digits):
    return f"tail -c 4 {path} | od -An -t f4 | grep -E ' {digits}'"


# By words that only that sample has. SAMPLE stands for it.
CONTEXTS = {
    # Python
    "def ramp(": "SAMPLE\nramp(0.5)\nassert x[10] == 5",
    "import heat": "SAMPLE\nassert heat.total() == 1245",
    "def total(scale": "SAMPLE\nx.fill(1)\nassert total(2) == 2 * N",
    "def collatz(": "SAMPLE\nassert highest() == 250504 and steps[26] == 111",
    "def share_area(": "SAMPLE\nassert share_area() == 2",
    "def floor(tex": "SAMPLE\nfloor(checks)\nassert 0 < picture.to_numpy().mean() < 1",
    "def swap(x": "SAMPLE\n@ti.kernel\ndef both() -> ti.u32:\n    return swap(twice(21))\nassert both() == 42 << 24",
    "def sum_blocks(": """
import pytest
with pytest.raises(Exception, match="needs the feature blocks"):  # which is the last thing that can go wrong
    SAMPLE
    sum_blocks()
""",
    "scale(a[:, ::2]": "SAMPLE\nassert a.sum() == 48",
    "def scale(by: ti.f32)": "SAMPLE\nx.fill(1)\nassert scale(2) == 2000",
    "y[j, i + 1] += 1": """
x, y, z = ti.field(int, (3, 3)), ti.field(int, (3, 4)), ti.field(int, 3)
@ti.kernel
def count():
    SAMPLE
count()
assert z[0] == 3
""",
    "reference = ti.Runtime(": """
x = ti.field(ti.f64, 8)
@ti.kernel
def step(f: ti.template()):
    f[3] = 0.1
SAMPLE
assert x[3] == 0.1
""",
    "module.add_kernel(solver.step)": """
heights = ti.field(ti.f32, 8)
@ti.data_oriented
class Solver:
    @ti.kernel
    def step(self):
        heights[0] += 1
@ti.kernel
def total(x: ti.template()) -> float:
    return x[0]
solver = Solver()
SAMPLE
import subprocess
assert subprocess.check_output(["tinct", "run", "solver.bundle", "step", "total(heights)"]) == b"1.0\\n"
""",
    # C
    'tinct_module_load(runtime, "waves.py"': host(
        "tinct_kernel *step;\nSAMPLE\nassert(result.energy == 0.02f && result.count == 4);"
    ),
    "area = integrate(": host(
        """tinct_kernel *kernel;
        double area = 0;
        assert(!tinct_module_kernel(module, "square", &kernel));
        SAMPLE
        assert(area == 0.25);""",
        "static double integrate(double (*f)(double), double a, double b) { return (b - a) * f((a + b) / 2); }",
    ),
    '.name = "soften"': host("""tinct_call call;
        tinct_array *image;
        assert(!tinct_module_parse_call(module, "step", &call) && !tinct_module_field(module, "x", &image));
        SAMPLE
        assert(!tinct_module_load(runtime, "sim.bundle", NULL, &module));
        assert(!tinct_module_parse_call(module, "soften", &call));
        assert(!tinct_module_field(module, "picture", &image));"""),
    "sim_create()": '#include <stdio.h>\n#include "sim.h"\nint main(void) {\nSAMPLE\nreturn total != 3; }',
    "TINCT_HAS(": C_START
    + """
#define some_later_member counter
static uint64_t used;
static void use(uint64_t value) { used += value; }
static void take(const tinct_launch_request *request) { SAMPLE }
int main(void) {
    tinct_launch_request request = {TINCT_HEADER(tinct_launch_request), .counter = 7};
    take(&request);
    request.header.size = offsetof(tinct_launch_request, counter);
    take(&request);
    assert(used == 7);
}""",
    "const tinct_cache_job job": C_START
    + """
struct tinct_device { tinct_cache *cache; };
static tinct_status compile_afresh(tinct_device *d, const tinct_compile_request *r, const tinct_sink *s, tinct_error *e)
{ return TINCT_ERROR_LIMIT; }
static __typeof__(((tinct_cache_job *)0)->export_as) export_as;
static tinct_status compile(tinct_device *device, const tinct_compile_request *request, const char *target,
                            const tinct_sink *code, tinct_error *error) { SAMPLE }
int main(void) { assert(compile(&(tinct_device){0}, NULL, "", NULL, NULL) == TINCT_ERROR_LIMIT); }""",
    "static void translate(": C_START
    + """
typedef struct job { tinct_arena arena; const tinct_compile_request *request; int tasks; } job;
static void emit_task(job *j, const tinct_function *task) { j->tasks++; }
int main(void) {
    const char text[] = "tinct 1.0\\ntask\\ntask\\n";
    job j = {.request = &(tinct_compile_request){.ir = text, .ir_size = strlen(text)}};
    tinct_error storage, *error = &storage;
#define static /* the sample is a function and then statements, so the function is nested */
    SAMPLE
    assert(!status && j.tasks == 2);
}""",
    # The shell
    "ramp.py 'ramp(0.5)'": "SAMPLE\n" + last_float("x.npy", "2047.5"),
    "spread:200 total": "{\nSAMPLE\n} | grep -cx 1245 | grep -x 2",
    "cc host.c": "cat > host.c <<'END'\nSAMPLE<*light, *total>END\n{\nSAMPLE\n} | tail -n 1 | grep -x 1245",
    "cache info [--json]": "tr -d '[]' <<'END' | TINCT_CACHE_DIR=$PWD/c sh -e\nSAMPLEEND",
    "halo examples/halo.py": "SAMPLE",
    "project(Acme": """
cmake --install build --prefix installed
mkdir acme && cp examples/../plugins/interp/*.[ch] acme
cat > acme/CMakeLists.txt <<'END'
SAMPLEEND
cat >> acme/CMakeLists.txt <<'END'
file(GLOB others *.c)
target_sources(tinct-acme PRIVATE ${others})
target_compile_definitions(tinct-acme PRIVATE BACKEND_NAME="acme")
target_link_libraries(tinct-acme PRIVATE ffi)
END
cmake -S acme -B out -DCMAKE_PREFIX_PATH="$PWD/installed" && cmake --build out
TINCT_PLUGIN_PATH=$PWD/out/lib/tinct tinct run --backend acme sim.py setup checksum | grep -x 28.0
""",
    "tinct export -o sim.bundle": "{\nSAMPLE\n} | tail -n 1 | grep -x 128.0",
    "@tape=loss,simulate": "SAMPLE\n" + last_float("x.npy", "(3|2.9999)"),
    "--record sim.trace": "SAMPLE",
    "--timeline run.json": "SAMPLE\ngrep -q smooth run.json",
    "params memory f32 i32": "cat > scale.ir <<'END'\nSAMPLEEND\ntinct compile --emit asm scale.ir",
}
