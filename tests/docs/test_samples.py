"""Runs the code in the README and the manual.

Every sample in Python, C or JSON is taken as it stands. One that needs more around it has an entry in
contexts.py, and so has each shell sample that can run here.
"""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from contexts import CONTEXTS, FILES

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["BUILD"])
SAMPLES = [
    (f"{page.name}:{text.count(chr(10), 0, found.start()) + 1}", found[1], found[2])
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for text in [page.read_text()]
    for found in re.finditer(r"(?ms)^```(\w*)\n(.*?)^```", text)
]

# So that a sample's kernels are compiled and run even if it only defines them.
CALL_KERNELS = """
import ast as _ast
for _node in _ast.parse(open(__file__).read()).body:
    if isinstance(_node, _ast.FunctionDef) and not _node.args.args:
        if "ti.kernel" in map(_ast.unparse, _node.decorator_list):
            globals()[_node.name]()
"""


def sample_with(words):
    (code,) = (code for _, _, code in SAMPLES if words in code)
    return code


def with_samples(text):
    return re.sub(r"SAMPLE<(.*)>", lambda found: sample_with(found[1]), text)


def context_of(code):
    return next((context for words, context in CONTEXTS.items() if words in code), None)


def in_context(code):
    context = with_samples(context_of(code) or "SAMPLE")
    return re.sub(r"(?m)(^ *)?SAMPLE", lambda found: textwrap.indent(code, found[1] or ""), context)


def samples(*languages, only_with_context=False):
    return [
        pytest.param(in_context(code), id=place)
        for place, language, code in SAMPLES
        if language in languages and (context_of(code) or not only_with_context)
    ]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Like the root of a checkout that has been built."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{BUILD}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONPATH", f"{BUILD}/python")
    for name, target in ("build", BUILD), ("bench", ROOT / "bench"), ("examples", ROOT / "examples"):
        Path(name).symlink_to(target)
    for name, text in FILES.items():
        Path(name).write_text("import tinct as ti\n" + with_samples(text))


def run(*words):
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("words", CONTEXTS)
def test_each_context_has_one_sample(words):
    sample_with(words)


@pytest.mark.parametrize("code", samples("python"))
def test_python(code):
    start = "import tinct as ti\n" + ("" if "ti.init(" in code else "ti.init()\n")
    Path("sample.py").write_text(start + code + CALL_KERNELS)
    run(sys.executable, "-B", "-m", "tinct", "sample.py")


@pytest.mark.parametrize("code", samples("c"))
def test_c(code):
    sources = ["sample.c"]
    if '"sim.h"' in code:
        run("tinct", "export", "--backend", "cc", "-o", "sim.c", "scale.py")
        sources.append("sim.c")
    Path("sample.c").write_text(code)
    includes = [f"-I{ROOT}/{part}/include" for part in ("abi", "cache", "core")]
    libraries = [
        BUILD / f"{path}.a" for path in ("cache/libtinct_cache", "abi/settings/libtinct_settings", "abi/libtinct_abi")
    ]
    libraries += [BUILD / "lib/libtinct.so", f"-Wl,-rpath,{BUILD}/lib", "-lcjson", "-lm"]
    run("cc", "-Wall", "-Werror", "-o", "sample", *includes, *sources, *libraries)
    run("./sample")


@pytest.mark.parametrize("code", samples("json"))
def test_config(code):
    Path("config.json").write_text(code)
    assert run("tinct", "run", "--config", "config.json", "sim.py", "setup", "checksum") == "28.0\n"


@pytest.mark.parametrize("code", samples("sh", "cmake", "", only_with_context=True))
def test_shell(code):
    run("sh", "-ec", code)


@pytest.mark.parametrize("code", samples("console"))
def test_console(code):
    """The output depends on the processor, so only its first words are compared."""
    command, first, *_ = code.splitlines()
    assert run("sh", "-c", command.removeprefix("$ ")).split()[:3] == first.split()[:3]
