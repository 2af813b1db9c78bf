"""Bundles made here give the same answers under qemu. scripts/aarch64 runs this, with both builds."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
NATIVE = [os.environ["TINCT_PROGRAM"]]
ARM = os.environ["TINCT_ARM_PROGRAM"]
OLD, NEW = ["qemu-aarch64", "-cpu", "cortex-a53", ARM], ["qemu-aarch64", "-cpu", "neoverse-n1", ARM]
EXACT = ["vectors", "atomics", "f16", "edges(0)", "rounding", "sparse", "calls(15)"]


def tinct(program, command, *arguments, backend="cpu", **settings):
    Path("config.json").write_text(json.dumps({"allow_code": True, "cpu": {"always_use_threads": True, **settings}}))
    words = [*program, command, "--backend", backend, "--config", "config.json", *arguments]
    return subprocess.run(words, capture_output=True, text=True, timeout=300, check=False)


def output(*arguments, **settings):
    done = tinct(*arguments, **settings)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def numbers(text):
    return [float(word) for word in text.split()]


@pytest.fixture(scope="module", autouse=True)
def bundles(tmp_path_factory):
    """With no IR, so that only the code which was compiled here can run."""
    os.chdir(tmp_path_factory.mktemp("bundles"))
    for name, targets, lanes in [
        ("plain", ["aarch64"], 0),
        ("lse", ["aarch64-lse"], 0),
        ("wide", ["aarch64"], 16),
        ("all", ["usual", "aarch64-lse", "aarch64"], 0),
        ("native", ["usual"], 0),
    ]:
        options = [f"--target={target}" for target in targets]
        output(NATIVE, "export", "--strip", *options, "-o", name, HERE / "kernels.py", lanes=lanes)


@pytest.mark.parametrize(
    "program, bundle, threads",
    [
        (OLD, "plain", 1),
        (OLD, "wide", 3),
        (OLD, "all", 4),
        (NEW, "plain", 2),
        (NEW, "lse", 4),
        (["qemu-aarch64", "-p", "65536", ARM], "all", 2),
    ],
)
def test_the_same_answers(program, bundle, threads):
    expected = output(NATIVE, "run", "all", *EXACT)
    assert len(expected.splitlines()) == 8
    assert output(program, "run", bundle, *EXACT, threads=threads) == expected


@pytest.mark.parametrize("bundle", ["plain", "wide"])
def test_maths(bundle):
    expected, found = (numbers(output(*how, "maths(0.9)")) for how in [(NATIVE, "run", "all"), (NEW, "run", bundle)])
    assert len(expected) == 40
    assert found[0::2] == pytest.approx(expected[0::2], rel=1e-6)
    assert found[1::2] == pytest.approx(expected[1::2], rel=1e-12)


@pytest.mark.parametrize("call", ["overrun(1)", "divide(5000)", "recurse"])
def test_faults(call):
    expected, found = (tinct(program, "run", "all", call, threads=2) for program in (NATIVE, NEW))
    assert re.search(r"kernels\.py:\d+", found.stderr)
    assert (found.returncode, found.stderr) == (1, expected.stderr)


@pytest.mark.parametrize(
    "program, bundle, message",
    [
        (OLD, "lse", "needs an aarch64-lse processor, and this one is aarch64"),
        (NEW, "native", "needs an x86-64-v2 processor, and this one is aarch64-lse"),
        (NATIVE, "plain", "needs an aarch64 processor, and this one is x86-64"),
    ],
)
def test_other_code_is_refused(program, bundle, message):
    done = tinct(program, "run", bundle, "vectors")
    assert done.returncode == 1
    assert message in done.stderr


def test_the_front_end_and_the_interpreter():
    """The compiler's own arithmetic and text must not depend on the machine, or on the sign of a char."""
    source = HERE / "kernels.py"
    assert output(NEW, "compile", "--emit=ir", source, backend="interp") == output(
        NATIVE, "compile", "--emit=ir", source, backend="interp"
    )
    calls = ["vectors", "f16", "edges(0)", "sparse"]
    assert output(NEW, "run", source, *calls, backend="interp") == output(NATIVE, "run", "all", *calls)


@pytest.mark.parametrize(
    "name, size", [("mpm", 2048), ("raymarch", 40), ("life", 100), ("neighbours", 3000), ("springs_grad", 20)]
)
def test_workloads(name, size):
    source = HERE.parents[1] / "bench/workloads" / f"{name}.py"
    steps = re.search(r'(?m)^STEP = "(.*)"', source.read_text())[1].split()
    calls = ["setup", *steps, *steps, "checksum"]
    output(NATIVE, "export", "--strip", "--target=aarch64-lse", f"-DN={size}", "-o", name, source, *set(calls))
    expected = numbers(output(NATIVE, "run", f"-DN={size}", source, *calls))
    assert all(expected)
    assert numbers(output(NEW, "run", name, *calls)) == pytest.approx(expected, rel=1e-4)
