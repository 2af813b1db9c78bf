"""The cache through the command line. TINCT_PROGRAM is the program, and TINCT_BACKENDS those to try."""

import json
import os
import subprocess

import pytest

HEAD = "import taichi as ti\nx = ti.field(ti.i32, shape=4)\n"
PEEK = "@ti.kernel\ndef peek(i: ti.i32) -> ti.i32:\n    return x[i] + 7\n"
OTHER = "@ti.kernel\ndef other() -> ti.i32:\n    return 5\n"


@pytest.fixture
def tinct(tmp_path):
    def call(*arguments, status=0):
        environment = {"PATH": os.environ["PATH"], "XDG_CACHE_HOME": str(tmp_path)}
        command = [os.environ["TINCT_PROGRAM"], *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120)
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return call


@pytest.fixture(params=os.environ["TINCT_BACKENDS"].split())
def run(request, tinct, tmp_path):
    def call(source, *arguments, status=0):
        (tmp_path / "m.py").write_text(source)
        return tinct("run", "--backend", request.param, "m.py", *arguments, status=status)

    return call


def entries(tinct):
    return json.loads(tinct("cache", "info", "--json"))["entries"]


def test_a_moved_kernel_is_a_hit_and_its_error_has_the_new_line(tinct, run):
    assert "m.py:5:" in run(HEAD + PEEK, "peek(4)", status=1)
    [first] = entries(tinct)
    assert first["kernel"] == "peek"
    moved = HEAD + "# A comment.\n" + OTHER + PEEK.replace("peek", "look")
    assert "m.py:9:" in run(moved, "look(4)", status=1)
    [second] = entries(tinct)
    assert second["created"] == first["created"]
    assert second["last_used"] > first["last_used"]


def test_only_what_changed_is_compiled(tinct, run):
    assert run(HEAD + PEEK, "peek(1)") == "7\n"
    [first] = entries(tinct)
    assert run(HEAD + PEEK + OTHER, "peek(1)", "other") == "7\n5\n"
    assert run(HEAD + PEEK.replace("7", "8"), "peek(1)") == "8\n"
    assert run(HEAD.replace("4", "9") + PEEK, "peek(8)") == "7\n"
    assert len(entries(tinct)) == 4
    assert first["created"] in [entry["created"] for entry in entries(tinct)]


def test_a_second_instance_of_a_class_is_a_hit(tinct, run):
    source = """\
import tinct as ti
@ti.data_oriented
class Box:
    def __init__(self, first):
        self.x = ti.field(ti.i32, 4)
        self.x[0] = first
    @ti.kernel
    def peek(self) -> ti.i32:
        return self.x[0]
a, b = Box(1), Box(2)
"""
    assert run(source, "a.peek") == "1\n"
    assert run(source, "b.peek") == "2\n"
    assert len(entries(tinct)) == 1


def test_llvm_text_and_bitcode_can_be_kept(tinct, tmp_path):
    (tmp_path / "m.py").write_text(HEAD + PEEK)
    (tmp_path / "keep.json").write_text('{"backend": "cpu", "cache": {"keep": ["llvm", "bitcode"]}}')
    tinct("run", "--config", "keep.json", "m.py", "peek(1)")
    assert "define " in next(tmp_path.rglob("*.llvm")).read_text()
    assert next(tmp_path.rglob("*.bitcode")).read_bytes().startswith(b"BC\xc0\xde")


def test_a_damaged_entry_is_written_again(tinct, run, tmp_path):
    run(HEAD + PEEK, "peek(1)")
    [path] = tmp_path.glob("tinct/*/*.tinct")
    size = path.stat().st_size
    path.write_bytes(path.read_bytes()[: size // 2])
    assert "(damaged)" in tinct("cache", "info")
    assert run(HEAD + PEEK, "peek(1)") == "7\n"
    assert path.stat().st_size == size


def test_clean_removes_entries_and_nothing_else(tinct, run, tmp_path):
    assert entries(tinct) == []
    run(HEAD + PEEK + OTHER, "peek(1)", "other")
    assert "peek" in tinct("cache", "info")
    mine = next((tmp_path / "tinct").iterdir()) / "notes.txt"
    mine.write_text("mine")
    assert "2 entries" in tinct("cache", "clean")
    assert list(mine.parent.iterdir()) == [mine]


def test_wrong_use_is_named(tinct, tmp_path):
    (tmp_path / "c.json").write_text('{"cache": {"policy": "lfu"}}')
    assert '"lru"' in tinct("cache", "info", "--config", "c.json", status=1)
    assert "clean" in tinct("cache", "purge", status=2)
    assert "info" in tinct("cache", status=2)
