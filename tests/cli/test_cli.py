"""The tinct program, as a user runs it."""

import json
import os
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

TINCT = os.environ["TINCT"]
MODULE = """\
import tinct as ti
N = 3
x = ti.field(ti.f32, (N, 2))
n = ti.field(ti.u8, 2)

@ti.kernel
def scale(by: ti.f32, plus: ti.i32 = 0):
    for i, j in x:
        x[i, j] = x[i, j] * by + plus

@ti.kernel
def total() -> ti.f64:
    result = ti.f64(0)
    for i, j in x:
        result += x[i, j]
    return result

@ti.kernel
def at(i: int) -> ti.f32:
    return x[i, 0]

@ti.kernel
def forever():
    while n[0] == 0:
        print("running")
"""
RAMP = np.arange(6).reshape(3, 2)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.py").write_text(MODULE)


def tinct(*args, status=0, **options):
    done = subprocess.run([TINCT, *args], capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def test_calls_repeat_and_are_timed():
    out = tinct("run", "-DN=5", "--timings", "t", "m.py", "scale(2, plus=1),total:3", "at(4)")
    assert out.split() == ["10.0", "30.0", "70.0", "7.0"]
    lines = [json.loads(line) for line in Path("t").read_text().splitlines()]
    assert [line["call"] for line in lines] == ["scale(2, plus=1)", "total"] * 3 + ["at(4)"]
    assert all(line["seconds"] > 0 for line in lines)


@pytest.mark.parametrize("option", ["--timings", "--record"])
@pytest.mark.parametrize("name, module", [("m.py", "total"), ("m.ir", "main"), ("m.bundle", "total"), ("m", "./m")])
def test_output_never_replaces_a_module(option, name, module):
    Path(name).write_text(MODULE)
    assert f"would replace {name}" in tinct("run", option, name, module, "total", status=2)
    assert Path(name).read_text() == MODULE


@pytest.mark.parametrize("option", ["--timeline=", "--timings=", "--record=", "--save=x="])
def test_a_file_that_cannot_be_written_is_found_before_the_first_call(option):
    path = "absent/out.npy" if "save" in option else "absent/out.json"
    assert path in tinct("run", option + path, "m.py", "at(3)", status=1)


def test_a_gradient_check_with_no_tape_is_refused():
    Path("m.py").write_text(MODULE.replace("(N, 2)", "(N, 2), needs_grad=True"))
    assert "needs calls between @tape" in tinct("run", "--check-gradient", "x", "m.py", "total", status=1)


def test_a_tilde_in_a_config_is_the_home():
    Path("c.json").write_text('{"cache": {"directory": "~/kernels"}, "plugin_path": "~/plugins"}')
    home = {"HOME": os.getcwd() + "/home"}
    assert f"in {home['HOME']}/kernels" in tinct("cache", "info", "-c", "c.json", env=home)
    assert f"Searched {home['HOME']}/plugins" in tinct("backends", "-c", "c.json", env=home)


@pytest.mark.parametrize("dtype", ["<f4", ">f8", "<f2", "i1", ">u8"])
@pytest.mark.parametrize("order", "CF")
def test_npy_round_trip(dtype, order):
    np.save("in.npy", RAMP.astype(dtype, order=order))
    tinct("run", "--load", "x=in.npy", "--save", "x=out.npy", "m.py", "scale(0.5)")
    np.testing.assert_array_equal(np.load("out.npy"), (RAMP / 2).astype("f4"), strict=True)


@pytest.mark.parametrize(
    "field, array, cut, words",
    [
        ("x", RAMP.T, None, "shape (2, 3), but the field x needs (3, 2)"),
        ("x", RAMP.astype("c8"), None, "<c8"),
        ("x", RAMP, -1, "5 of 6"),
        ("x", RAMP, 20, "cut short"),
        ("x", RAMP, 3, "not a .npy"),
        ("n", np.array([1, 256]), None, "256"),
        ("n", np.array([1, 0.5]), None, "0.5"),
        ("y", RAMP, None, "no field y"),
    ],
)
def test_wrong_npy(field, array, cut, words):
    np.save("in.npy", array)
    Path("in.npy").write_bytes(Path("in.npy").read_bytes()[:cut])
    assert words in tinct("run", "--load", f"{field}=in.npy", "m.py", "total", status=1)


def test_png_has_x_right_and_y_up():
    np.save("in.npy", [[0, 0.2], [0.4, 2], [-1, np.nan]])
    tinct("run", "--load", "x=in.npy", "--save", "x=x.png", "m.py")
    assert np.array(Image.open("x.png")).tolist() == [[51, 255, 0], [0, 102, 0]]
    assert "no picture" in tinct("run", "--save", "n=n.png", "m.py", status=1)


def test_a_failure_keeps_the_old_file():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    Path("x.npy").write_text("old")
    assert "m.py:20" in tinct("run", "--save", "x=x.npy", "m.py", "at(3)", status=1)
    assert "cannot write" in tinct("run", "-DN=9999", "--save", "x=x.npy", "m.py", status=1, preexec_fn=limit)
    assert Path("x.npy").read_text() == "old"
    assert sorted(os.listdir()) == ["m.py", "x.npy"]


@pytest.mark.parametrize(
    "args",
    ["", "fly", "run m.py", "run --fast m.py total", "run -D N m.py total", "run m.py total:x"]
    + ["run --save x=x.txt m.py total", "compile m.py", "backends cpu", "backends -b cpu", "cache info -DN=1"],
)
def test_wrong_usage(args):
    assert "--help" in tinct(*args.split(), status=2)


@pytest.mark.parametrize("args", ["no.py total", "m.py fly", "-b fly m.py total", "-c no.json m.py total"])
def test_wrong_input_is_named(args):
    message = tinct("run", *args.split(), status=1)
    assert "fly" in message or "cannot open no." in message


def test_emitted_ir_runs():
    Path("total.ir").write_text(tinct("compile", "--emit", "ir", "m.py", "total"))
    assert tinct("run", "total.ir", "main") == "0.0\n"
    assert "is IR" in tinct("export", "--backend", "cc", "-o", "total.c", "total.ir", status=1)
    assert "define" in tinct("compile", "--backend", "cpu", "--emit", "llvm", "m.py")


def test_ctrl_c_stops_a_kernel():
    with subprocess.Popen([TINCT, "run", "m.py", "forever"], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"running\n"
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert process.returncode == 130


def test_a_terminal_shows_progress():
    screen, terminal = os.openpty()
    with subprocess.Popen([TINCT, "run", "m.py", "scale(1):99999999999"], stderr=terminal) as process:
        os.close(terminal)
        shown = os.read(screen, 100)
        process.send_signal(signal.SIGINT)
    os.close(screen)
    assert shown.startswith(b"\r[")
    assert process.returncode == 130


def test_the_example_paints():
    example = str(Path(__file__).parents[2] / "examples/marbling.py")
    tinct("run", "-DWIDTH=64", "--save", "image=a.png", example, "setup", "stir", "trace", "paint")
    picture = np.array(Image.open("a.png"))
    assert picture.shape == (28, 64, 3)
    assert picture.std() > 40


@pytest.mark.parametrize(("dtype", "given"), [("u64", "i8"), ("f32", "i8"), ("i64", "f8")])
def test_loading_keeps_digits_that_a_double_lacks(dtype, given):
    contents = np.arange(1800).astype(given).reshape(6, 100, 3)
    contents[4, 7] = 2**60 + 2**36 + 1
    np.save("in.npy", np.asfortranarray(contents))
    Path("wide.py").write_text(f"import tinct as ti\nx = ti.Vector.field(3, ti.{dtype}, (6, 100))\n")
    tinct("run", "--load", "x=in.npy", "--save", "x=out.npy", "wide.py")
    loaded = np.load("out.npy")
    np.testing.assert_array_equal(loaded, contents.astype(loaded.dtype))
