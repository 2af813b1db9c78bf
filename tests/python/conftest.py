"""Each test gets a new default runtime."""

import subprocess
import sys
import textwrap

import pytest
import tinct as ti


@pytest.fixture(autouse=True)
def runtime():
    yield ti.init(arch=ti.cpu)
    ti.reset()


@pytest.fixture
def script(tmp_path):
    """Runs a program in a new process, after any options for Python."""

    def run(source, *before, after=(), status=0):
        path = tmp_path / "script.py"
        path.write_bytes(source if isinstance(source, bytes) else textwrap.dedent(source).encode())
        done = subprocess.run([sys.executable, *before, path, *after], capture_output=True, text=True, timeout=120)
        assert done.returncode == status, done.stderr
        return done

    return run
