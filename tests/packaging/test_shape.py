"""Each folder includes only what the table in docs/architecture.md allows."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
API = ["core/include/", "abi/include/tinct/types.h"]
LLVM = "llvm-c/"
SHARED = ["abi/", "cache/include/", "plugins/common/runtime/", "plugins/common/gpu/"]

# The first folder that holds a file decides. A folder may always use itself.
ALLOWED = {
    "abi/": [],
    "cache/": ["abi/"],
    "compiler/": ["abi/"],
    "core/": ["abi/", "compiler/", "cache/include/"],
    "plugins/common/llvm/": [*SHARED, LLVM],
    "plugins/common/runtime/": SHARED,
    "plugins/common/gpu/": SHARED,
    **{
        f"plugins/{path.name}/": [*SHARED, "plugins/common/", LLVM]
        for path in ROOT.glob("plugins/*")
        if path.name != "common"
    },
    "cli/conform/": [*API, "abi/include/"],
    "cli/": API,
    "mpi/": API,
    "python/": [*API, "core/hosted.h"],
}
INCLUDE_FOLDERS = [path for folder in ALLOWED for path in (ROOT / folder).glob("**/include")]


def locate(name, source):
    """A header's path within the tree, or its name if it is another library's."""
    for folder in source.parent, *INCLUDE_FOLDERS, *source.parents, ROOT / "cli/conform":
        path = (folder / name).resolve()
        if path.is_file() and path.is_relative_to(ROOT):
            return path.relative_to(ROOT).as_posix()
    return name


def forbidden(path, text):
    own = next(folder for folder in ALLOWED if path.startswith(folder))
    for mark, name in re.findall(r'(?m)^\s*#\s*include\s*([<"])(.+?)[>"]', text):
        if mark == '"' or name.startswith(("tinct/", LLVM, *ALLOWED)):
            header = locate(name, ROOT / path)
            if not header.startswith((own, *ALLOWED[own])):
                yield f"{path} includes {header}"


def test_the_tree():
    paths = {path.relative_to(ROOT).as_posix() for folder in ALLOWED for path in (ROOT / folder).glob("**/*.[ch]")}
    assert len(paths) > 200
    assert [problem for path in sorted(paths) for problem in forbidden(path, (ROOT / path).read_text())] == []


@pytest.mark.parametrize(
    "path, header",
    [
        ("plugins/cpu/new.c", '"tinct/tinct.h"'),
        ("plugins/cpu/new.c", '"../interp/interp.h"'),
        ("plugins/common/gpu/new.c", '"tinct/lower.h"'),
        ("core/new.c", "<llvm-c/Core.h>"),
        ("compiler/eval/new.c", '"core/core.h"'),
        ("cli/new.c", "<tinct/ir.h>"),
        ("abi/new.c", '"tinct/cache.h"'),
    ],
)
def test_a_breach_is_found(path, header):
    assert list(forbidden(path, f"#include {header}\n"))
