"""Each folder includes only what the table in docs/architecture.md allows, and one calls the system."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
API = ["core/include/", "abi/include/tinct/types.h"]
OS = "abi/os/include/"
LLVM = "llvm-c/"
SHARED = ["abi/", "cache/include/", "plugins/common/runtime/", "plugins/common/gpu/"]

# The first folder that holds a file decides. A folder may always use itself.
ALLOWED = {
    "abi/": [],
    "cache/": ["abi/"],
    "compiler/": ["abi/"],
    "core/": ["abi/", "compiler/", "cache/include/"],
    "plugins/common/analysis/": ["abi/"],
    "plugins/common/llvm/": [*SHARED, "plugins/common/analysis/include/", LLVM],
    "plugins/common/runtime/": SHARED,
    "plugins/common/gpu/": SHARED,
    **{
        f"plugins/{path.name}/": [*SHARED, "plugins/common/", LLVM]
        for path in ROOT.glob("plugins/*")
        if path.name != "common"
    },
    "cli/conform/": [*API, OS, "abi/include/"],
    "cli/": [*API, OS],
    "mpi/": API,
    "python/": [*API, OS, "core/hosted.h"],
}
INCLUDE_FOLDERS = [path for folder in ALLOWED for path in (ROOT / folder).glob("**/include")]

# Outside abi/os/, these are all the headers that come from elsewhere. The rest of C's own, such as
# signal.h and threads.h, are the system by another name.
ISO_C = "assert ctype errno fenv float inttypes limits locale math setjmp std[a-z]+ string tgmath time"
PURE = "elf fnmatch getopt immintrin search strings sys/queue"
LIBRARIES = r"tinct/.+ llvm(-c)?/.+ hip/.+ cJSON cuda dlpack/dlpack ffi mpi omp png Python structmember utf8proc xxhash"
PORTABLE = re.compile(rf"({'|'.join(f'{ISO_C} {PURE} {LIBRARIES}'.split())})\.h")

# What those headers, or the layer's own, declare of the system's.
SYSTEM_CALL = re.compile(
    r"(?<![\w>.])(pthread_\w+|sem_\w+|sched_\w+|clock_\w+|nanosleep|(secure_)?getenv|realpath|mk[sd]temp|fdopen|fileno"
    r"|popen|system|renameat|sigaction|signal|getpid|gettid|access|unlink|dl(open|sym|close))\("
)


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


def calls_to_the_system(text):
    headers = re.findall(r"(?m)^\s*#\s*include\s*<(.+?)>", text)
    return [name for name in headers if not PORTABLE.fullmatch(name)] + [call[0] for call in SYSTEM_CALL.finditer(text)]


@pytest.fixture(scope="module")
def sources():
    paths = {path for folder in ALLOWED for path in (ROOT / folder).glob("**/*.[ch]")}
    assert len(paths) > 200
    return {path.relative_to(ROOT).as_posix(): path.read_text() for path in sorted(paths)}


def test_the_tree(sources):
    assert [problem for path, text in sources.items() for problem in forbidden(path, text)] == []


def test_one_folder_calls_the_system(sources):
    found = {path: calls_to_the_system(text) for path, text in sources.items() if not path.startswith("abi/os/")}
    assert {path: calls for path, calls in found.items() if calls} == {}


@pytest.mark.parametrize("line", ["#include <unistd.h>", "#include <sys/mman.h>", "    pthread_join(t, NULL);"])
def test_a_call_to_the_system_is_found(line):
    assert calls_to_the_system(line)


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
