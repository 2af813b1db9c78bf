"""Traces, as a user records and replays them. The backend `flawed` miscompiles as FLAW says."""

import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from archives import FIXTURES, TINCT, read_records, refusal, tinct, write_records

TRACE = FIXTURES / "format1.trace"
OUTPUT = "speed [0.500000, 3.000000]\n14\n10\n"
MODULE = """\
import tinct as ti
x = ti.Vector.field(2, ti.f32, (3, 2))
n = ti.field(ti.i32, 2)
@ti.kernel
def fill():
    for i, j in x:
        x[i, j] = [1, i]
@ti.kernel
def scale(by: ti.f32):
    for i, j in x:
        x[i, j].y *= by
@ti.kernel
def nudge(by: ti.f32):
    x[1, 1].x = x[1, 1].x - by
@ti.kernel
def count(by: ti.i32):
    n[1] = (n[0] + 100000000) ^ by
@ti.kernel
def at(i: int) -> ti.f32:
    return x[i, 0].y + ti.random()
loose = [[[[[ti.field(ti.f32, 2)]]]]]
"""


def record(*words, **settings):
    Path("m.py").write_text(MODULE)
    return tinct("run", "--record", "t", *words, **settings)


@pytest.mark.parametrize("backend", ["cpu", "cc", "interp"])
def test_format_1_opens(backend):
    done = tinct("replay", "-b", backend, TRACE)
    assert (done.stdout, done.stderr) == (OUTPUT, "")


def test_it_holds_each_action_and_needs_no_other_file():
    np.save("x.npy", np.arange(12.0).reshape(3, 2, 2))
    printed = record("--load", "x=x.npy", "m.py", "scale(2)", "at(2)", "at(2)").stdout
    one, two = map(float, printed.split())
    assert int(one) == int(two) == 18 and one != two
    kinds = {event["event"] for event, _ in read_records("t")}
    assert kinds == {"start", "allocate", "layout", "compile", "write", "launch", "outcome"}
    Path("m.py").unlink()
    Path("x.npy").unlink()
    assert tinct("replay", "-b", "interp", "t").stdout == printed


def test_a_forgotten_name_does_not_cost_the_module():
    Path("m.py").write_text(MODULE)
    tinct("run", "--record", "m.py", "fill", "at(0)", status=2)
    assert Path("m.py").read_text() == MODULE


def test_a_bundle_can_be_recorded_unless_it_is_stripped():
    assert tinct("run", "--record", "t", FIXTURES / "format1.bundle", "total(ramp)").stdout == "10\n"
    assert tinct("replay", "t").stdout == "10\n"
    tinct("export", "--strip", "-o", "b", FIXTURES / "sample.py")
    done = tinct("run", "--record", "t", "b", "total(ramp)", status=1)
    assert done.stdout == "10\n" and "stripped" in done.stderr


def test_a_fault_is_repeated_with_its_line():
    message = record("m.py", "fill", "at(3)", status=1).stderr
    assert "m.py:20" in message and f"launch 2, of at, failed: {message}" in refusal("replay", "t")
    assert "it fails on cpu, but not so on flawed" in refusal("replay", "--compare", "flawed", "t", FLAW="hides-errors")


@pytest.mark.parametrize(
    "flaw, verdict",
    [
        ("mul f32=>add f32", "launch 2, of scale: x[0, 0][1] is 0.0 on cpu, but 3.0 on flawed"),
        ("xor i32=>or i32", "launch 3, of count: n[1] is 99999744 on cpu, but 100000000 on flawed"),
    ],
)
def test_the_first_launch_where_two_part_is_named(flaw, verdict):
    record("m.py", "fill", "scale(3)", "count(256)", "scale(3)")
    assert "agree on 4 launches" in tinct("replay", "--compare", "flawed", "t").stderr
    assert f"cpu and flawed part at {verdict}" in refusal("replay", "--compare", "flawed", "t", FLAW=flaw)


def test_memory_of_no_known_layout_is_compared_too():
    Path("m.py").write_text(MODULE + "@ti.kernel\ndef hidden(by: ti.f32): loose[0][0][0][0][0][1] = by * by")
    tinct("run", "--record", "t", "m.py", "hidden(2.00001)", "hidden(3)")
    message = refusal("replay", "--compare", "flawed", "t", FLAW="mul f32=>add f32")
    assert "launch 2, of hidden: the f32 at byte 4 of a tree is 9.0 on cpu, but 6.0" in message


def test_a_sparse_field_is_compared_as_memory():
    sparse = "s = ti.field(ti.f32)\nti.root.pointer(ti.ij, 256).pointer(ti.ij, 32).dense(ti.ij, 8).place(s)\n"
    Path("m.py").write_text(MODULE + sparse + "@ti.kernel\ndef poke(by: ti.f32): s[5, 5] = by * by")
    tinct("run", "--record", "t", "m.py", "poke(2.00001)", "poke(3)")
    assert "part at launch 2, of poke" in refusal("replay", "--compare", "flawed", "t", FLAW="mul f32=>add f32")


def test_rounding_is_allowed_and_does_not_build_up():
    record("m.py", "fill", "nudge(1e-6):200")
    flaw = {"FLAW": "sub f32=>add f32"}
    assert "agree on 201 launches" in tinct("replay", "--compare", "flawed", "t", **flaw).stderr
    assert "launch 2," in refusal("replay", "--compare", "flawed", "--tolerance", "0", "t", **flaw)


def test_a_result_that_is_not_the_recorded_one_is_pointed_out():
    record("m.py", "fill", "scale(3)", "at(2)")
    message = tinct("replay", "-b", "flawed", "t", FLAW="mul f32=>add f32").stderr
    assert "launch 3, of at, is not as recorded" in message


def test_a_crash_leaves_a_trace_that_repeats_it_and_spares_an_older_one():
    crash = {"status": -signal.SIGTRAP, "FLAW": "crashes"}
    record("-b", "flawed", "m.py", "at(1)", **crash)
    assert f"is in {Path('t.unfinished').resolve()}" in refusal("replay", "t")
    older = record("m.py", "fill", "at(2)").stdout
    assert not Path("t.unfinished").exists()

    record("-b", "flawed", "m.py", "at(1)", **crash)
    done = tinct("replay", "t")
    assert done.stdout == older and "t.unfinished" in done.stderr
    assert "cut short" in refusal("replay", "t.unfinished")
    assert 0 <= float(tinct("replay", "--unfinished", "t.unfinished").stdout) < 1
    tinct("replay", "-b", "flawed", "--unfinished", "t.unfinished", **crash)


@pytest.mark.parametrize("words", [("absent.py", "fill"), ("m.py", "flil"), ("--load", "x=absent.npy", "m.py", "fill")])
def test_a_run_that_does_not_begin_spares_an_older_trace(words):
    older = record("m.py", "fill", "at(2)").stdout
    record(*words, status=1)
    assert tinct("replay", "t").stdout == older and not Path("t.unfinished").exists()


def test_a_fault_at_the_top_level_is_recorded():
    Path("m.py").write_text(MODULE + "at(3)")
    tinct("run", "--record", "t", "m.py", "fill", status=1)
    assert "launch 1, of at, failed" in refusal("replay", "t")


def test_ctrl_c_ends_the_trace_of_a_kernel_that_hangs():
    Path("m.py").write_text(MODULE + "@ti.kernel\ndef hang():\n    while True: print('running')")
    with subprocess.Popen([TINCT, "run", "--record", "t", "m.py", "at(0)", "hang"], stdout=subprocess.PIPE) as run:
        printed = run.stdout.readline().decode()
        assert run.stdout.readline() == b"running\n" and Path("t.unfinished").exists()
        run.send_signal(signal.SIGINT)
        run.communicate(timeout=60)
    assert run.returncode == 130 and not Path("t.unfinished").exists()
    assert tinct("replay", "t").stdout == printed


def test_a_link_is_followed_and_a_pipe_is_written_in_place():
    Path("in").mkdir()
    Path("t").symlink_to("in/real")
    record("-b", "flawed", "m.py", "fill", status=-signal.SIGTRAP, FLAW="crashes")
    assert "in/real.unfinished" in refusal("replay", "t")
    record("m.py", "fill")
    assert Path("t").is_symlink() and [*Path("in").iterdir()] == [Path("in/real")]

    command = [TINCT, "run", "--record", "/dev/stdout", "m.py", "fill"]
    assert subprocess.check_output(command) == Path("t").read_bytes()
    with Path("redirected").open("wb+") as file:
        subprocess.run(command, stdout=file, check=True)
        assert file.read() == Path("t").read_bytes()


def test_damage_is_refused_before_anything_runs():
    whole = TRACE.read_bytes()
    for at in [*range(6, len(whole), len(whole) // 25), len(whole) - 32, len(whole) - 1]:
        Path("cut").write_bytes(whole[:at])
        Path("flipped").write_bytes(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :])
        for path, reason in ("cut", "cut short"), ("flipped", "damaged"):
            done = tinct("replay", path, status=1)
            assert reason in done.stderr and not done.stdout


def test_foreign_files_and_later_formats_are_refused():
    records = read_records(TRACE)
    write_records("later", b"T", records, version=2)
    write_records("needy", b"T", [*records, ({"event": "teleport", "requires": ["holograms"]}, b"")])
    write_records("astray", b"T", [*records, ({"event": "write", "buffer": 0, "offset": 1 << 20, "size": 1}, b"x")])
    for path, reason in {
        FIXTURES / "sample.py": "not a Tinct trace",
        FIXTURES / "format1.bundle": "a bundle, not a trace",
        "absent": "No such file",
        "later": "format 2",
        "needy": 'for "holograms"',
        "astray": "malformed",
    }.items():
        assert reason in refusal("replay", path)
    write_records("richer", b"T", [({"event": "remark"}, b""), *records])
    assert tinct("replay", "richer").stdout == OUTPUT


def test_a_buffer_can_grow():
    records = read_records(TRACE)
    grown = []
    for event, data in records:
        if event["event"] == "allocate":
            grown += [(event | {"size": 0}, b""), (event | {"event": "grow"}, b"")]
        elif event["event"] != "layout":
            grown.append((event, data))
    write_records("t", b"T", grown)
    assert tinct("replay", "--compare", "interp", "t").stdout == OUTPUT
