"""Runs kernel modules through `tinct run`: pytest tests/language --tinct build/bin/tinct --backend cpu"""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest


def pytest_addoption(parser):
    parser.addoption("--tinct", default="tinct", help="the program under test")
    parser.addoption("--backend", default="cpu")
    parser.addoption("--lanes", type=int, default=0, help="the CPU's vector width; 0 for its own choice")
    parser.addoption("--check-tags", action="store_true", help="the interpreter checks alias tags")


@dataclass
class Runner:
    program: str
    backend: str
    folder: Path

    def execute(self, source, *arguments):
        """Text is dedented and gets an import on its empty first line. Bytes are the file as it is."""
        if isinstance(source, str):
            source = ("import taichi as ti" + dedent(source)).encode()
        (self.folder / "module.py").write_bytes(source)
        return self.command("run", "--backend", self.backend, *arguments)

    def command(self, *arguments):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("TINCT_")}
        environment["TINCT_CACHE_DIR"] = str(self.folder / "cache")
        environment["TINCT_PLUGIN_PATH"] = os.environ.get("TINCT_PLUGIN_PATH", "")
        environment["TINCT_CONFIG"] = "config.json"
        command = [self.program, *arguments]
        return subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=300)

    def output(self, source, *calls, options=()):
        """The lines that the calls print and return."""
        done = self.execute(source, *options, "module.py", *calls)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    def error(self, source, *calls, options=()):
        done = self.execute(source, *options, "module.py", *calls)
        assert done.returncode == 1, done.stdout + done.stderr
        return done.stderr

    def report(self, source):
        """How the CPU backend vectorises the module's kernels, with AVX-512 and lanes of its own choice."""
        if self.backend != "cpu":
            pytest.skip("only the cpu backend vectorises")
        self.execute(source, "module.py")
        command = [self.program, "compile", "--backend=cpu", "--target=x86-64-v4", "--emit=report", "module.py"]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=True).stdout.splitlines()

    def check_report(self, source, starts):
        report = self.report(source)
        assert len(report) == len(starts), report
        for line, start in zip(report, starts, strict=True):
            assert line.startswith(f"module.py:{start}"), report

    def fields(self, source, *calls, given=None, wanted=(), **constants):
        """The wanted fields by name, after loading the given ones and making the calls."""
        options = []
        for name, cells in (given or {}).items():
            np.save(self.folder / f"{name}.in.npy", cells)
            options += ["--load", f"{name}={name}.in.npy"]
        for name in wanted:
            options += ["--save", f"{name}={name}.npy"]
        for name, value in constants.items():
            options += ["-D", f"{name}={value}"]
        self.output(source, *calls, options=options)
        return {name: np.load(self.folder / f"{name}.npy") for name in wanted}

    def check(self, source, *calls, given=None, expect, tolerance=0, **constants):
        """Compares whole fields, cell by cell."""
        for name, cells in self.fields(source, *calls, given=given, wanted=expect, **constants).items():
            assert not mismatch(cells, expect[name], tolerance), f"{name}: {mismatch(cells, expect[name], tolerance)}"

    def evaluate(self, given, results, header=""):
        """Computes expressions of the given arrays' rows. `results` has an array to model each one's field on."""
        arrays = given | {f"out{k}": model for k, model in enumerate(results.values())}
        lines = ["", dedent(header)] + [f"{name}_ = {declaration(cells)}" for name, cells in arrays.items()]
        lines += ["@ti.kernel", "def compute():", "    for i in out0_:"]
        lines += [f"        {name} = {name}_[i]" for name in given]
        lines += [f"        out{k}_[i] = {expression}" for k, expression in enumerate(results)]
        found = self.fields(
            "\n".join(lines),
            "compute",
            given={f"{name}_": cells for name, cells in given.items()},
            wanted=[f"out{k}_" for k in range(len(results))],
        )
        return dict(zip(results, found.values(), strict=True))

    def check_expressions(self, given, expect, tolerance=0, header=""):
        """Integers go to 64-bit fields and floats to f64 ones, so that a result of the wrong type shows."""
        expect = {expression: widen(cells) for expression, cells in expect.items()}
        found = self.evaluate(given, expect, header)
        wrong = [f"{text}: {why}" for text in expect if (why := mismatch(found[text], expect[text], tolerance))]
        assert not wrong, "\n".join(wrong)


def widen(cells):
    return cells.astype({"f": np.float64, "u": np.uint64}.get(cells.dtype.kind, np.int64))


def declaration(cells):
    scalar = "ti.u1" if cells.dtype == bool else f"ti.{cells.dtype.kind}{8 * cells.itemsize}"
    maker = ["ti.field(", "ti.Vector.field({}, ", "ti.Matrix.field({}, {}, "][cells.ndim - 1]
    return f"{maker.format(*cells.shape[1:])}{scalar}, shape={len(cells)})"


def mismatch(found, wanted, tolerance):
    wanted = np.asarray(wanted)
    if found.shape != wanted.shape:
        return f"shape {found.shape}, not {wanted.shape}"
    same = found == wanted
    if found.dtype.kind == "f":
        same = np.isclose(found, wanted, rtol=tolerance, atol=tolerance, equal_nan=True)
    if same.all():
        return None
    first = tuple(int(k) for k in np.argwhere(~same)[0])
    return f"{np.sum(~same)} cells differ; {first} is {found[first]}, not {wanted[first]}"


@pytest.fixture
def tinct(request, tmp_path):
    program, backend = request.config.getoption("--tinct"), request.config.getoption("--backend")
    program = os.path.abspath(program) if "/" in program else program
    check_tags = request.config.getoption("--check-tags")
    settings = {"always_use_threads": True, "lanes": request.config.getoption("--lanes")}
    (tmp_path / "config.json").write_text(json.dumps({"cpu": settings, "interp": {"check_tags": check_tags}}))
    with np.errstate(all="ignore"):
        yield Runner(program, backend, tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(2718)


@pytest.fixture(params=[3, 64, 131])
def n(request):
    """Sizes below, at and off a multiple of every vector width."""
    return request.param
