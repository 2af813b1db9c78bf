"""The wheel of scripts/wheel, in a new environment outside the checkout.

Its tools come from PyPI, so .ci/run runs this, and CTest does not.
"""

import re
import sys

import pytest
from commands import ROOT, outside_libraries, run, run_main_example

EVERYWHERE = re.compile(r"(libc|libm|libdl|libpthread|librt|libgcc_s|libstdc\+\+|libz)\.so\.\d")
PROGRAM = """
import numpy as np
import taichi as ti

ti.init(arch=ti.cpu)

@ti.kernel
def scale(a: ti.types.ndarray()):
    for i in a:
        a[i] *= 3

a = np.arange(100, dtype=np.float32)
scale(a)
assert a.sum() == 14850
print(open("/proc/self/maps").read())
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Where it is installed. Optimising would only make the test slower."""
    folder = tmp_path_factory.mktemp("wheel")
    run(ROOT / "scripts/wheel", folder, "--config-settings", "cmake.build-type=None", PYTHON=sys.executable)
    (wheel,) = folder.glob("tinct-*-manylinux*.whl")
    run(sys.executable, "-m", "venv", "--system-site-packages", folder / "venv")
    run(folder / "venv/bin/pip", "install", "--no-index", "--no-compile", "--force-reinstall", "--no-deps", wheel)
    (package,) = folder.glob("venv/lib/*/site-packages/tinct")
    return package.parent


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TINCT_CACHE_DIR", str(tmp_path / "cache"))
    for name in "PYTHONPATH", "TINCT_BACKEND", "TINCT_CONFIG", "TINCT_PLUGIN_PATH":
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize("backend", ["cpu", "cc"])
def test_main_example(site, backend):
    run_main_example(site.parents[2] / "bin/tinct", TINCT_BACKEND=backend)


def test_compiles_with_its_own_llvm(site, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    maps = run(site.parents[2] / "bin/python", "-m", "tinct", "program.py")
    assert f"{site}/tinct/lib/tinct/codegen/libtinct-cpu.so" in maps
    assert "libLLVM" not in maps


def test_needs_only_what_every_system_has(site):
    needed = outside_libraries(site)
    assert "libc.so.6" in needed
    assert [name for name in needed if not EVERYWHERE.fullmatch(name)] == []


def test_has_the_terms_of_what_it_holds(site):
    (licences,) = site.glob("tinct-*.dist-info/licenses")
    notice = (licences / "NOTICE").read_text().lower()
    copied = [re.match(r"lib([a-z0-9]*[a-z])", each.name)[1] for each in site.glob("tinct.libs/*")]
    assert copied
    for name in "llvm", "xxhash", "dlpack", *copied:
        assert name in notice and any(licences.glob(f"*{name}*.txt")), name
