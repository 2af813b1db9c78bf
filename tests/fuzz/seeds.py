"""seeds.py FOLDER: writes each target's first inputs to FOLDER/TARGET/, with the program that $TINCT names.

They are made from the tree's own modules, so that they follow the language and the formats. Inputs that
once found a fault are kept in found/.
"""

import ast
import builtins
import io
import json
import re
import shutil
import sys
import tempfile
import textwrap
import zlib
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
sys.path.append(str(ROOT / "tests/bundle"))
from archives import FIXTURES, read_records, tinct  # noqa: E402

NAMES = "abcdfgijlmnpstvxyz"
MODULES = [FIXTURES / "sample.py", ROOT / "tests/stress/module.py"]


def sources():
    for path in [*MODULES, *ROOT.glob("examples/*.py"), *ROOT.glob("bench/workloads/*.py")]:
        yield path.read_bytes()
    for path in sorted(ROOT.glob("tests/language/test_*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and "@ti.kernel" in node.value:
                yield ("import tinct as ti\n" + textwrap.dedent(node.value)).encode()


def statements():
    """The short ones of the tests and the prelude, each with an attribute or a kind of syntax that is new."""
    seen = set()
    for source in [*sources(), *(path.read_bytes() for path in sorted(ROOT.glob("compiler/prelude/*.py")))]:
        try:
            nodes = ast.walk(ast.parse(source))
        except SyntaxError:
            continue
        for node in nodes:
            if isinstance(node, ast.stmt) and len(text := ast.unparse(Rename().visit(node))) < 120:
                parts = {getattr(each, "attr", type(each)) for each in ast.walk(node)}
                if not parts <= seen:
                    seen |= parts
                    yield text.encode()


class Rename(ast.NodeTransformer):
    """To the names that statement.c declares."""

    def visit_Name(self, node):
        known = node.id in ("ti", *NAMES) or hasattr(builtins, node.id)
        return node if known else ast.Name(NAMES[zlib.crc32(node.id.encode()) % len(NAMES)])


def irs():
    for module in "mpm", "raymarch", "histogram", "csr":
        text = tinct("compile", "-b", "interp", "--emit", "ir", ROOT / f"bench/workloads/{module}.py").stdout
        yield from (part.encode() for part in re.split(r"(?m)^(?=tinct \d)", text) if "task" in part)


def with_and_without_framing(path):
    yield path.read_bytes()
    yield b"\n----\n".join(json.dumps(value).encode() + b"\n" + data for value, data in read_records(path))


def bundles():
    with tempfile.TemporaryDirectory() as folder:
        for module in MODULES:
            tinct("export", "-b", "interp", "-o", f"{folder}/seed", module)
            yield from with_and_without_framing(Path(folder, "seed"))
    yield from with_and_without_framing(FIXTURES / "format1.bundle")


def traces():
    with tempfile.TemporaryDirectory() as folder:
        tinct("run", "-b", "interp", "--record", f"{folder}/seed", MODULES[1], "fill", "add(x, x)", "total(2)")
        yield from with_and_without_framing(Path(folder, "seed"))
    yield from with_and_without_framing(FIXTURES / "format1.trace")


def arrays():
    grid = np.arange(6).reshape(2, 3)
    for array in grid.astype("<f2"), grid.astype(">i4"), np.asfortranarray(grid / 2), np.array(True):
        for version in (1, 0), (3, 0):
            np.lib.format.write_array(stream := io.BytesIO(), array, version)
            yield stream.getvalue()


def configs():
    yield re.search(r"```json\n(.*?)```", (ROOT / "docs/configuration.md").read_text(), re.S)[1].encode()
    yield b'{"backend": "cuda:1,cpu", "cache": {"directory": "here", "keep": ["llvm"]}, "language": {"random_seed": 7}}'


SEEDS = {
    "source": sources,
    "statement": statements,
    "ir": irs,
    "bundle": bundles,
    "trace": traces,
    "npy": arrays,
    "config": configs,
    "cache_entry": lambda: (bytes(size) for size in (0, 100, 264, 265, 266)),
}

for target, seeds in SEEDS.items():
    folder = Path(sys.argv[1], target)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for number, seed in enumerate(seeds()):
        (folder / str(number)).write_bytes(seed)
    for path in HERE.glob(f"found/{target}-*"):
        shutil.copy(path, folder)
