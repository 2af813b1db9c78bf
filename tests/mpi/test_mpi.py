"""The library and its examples under mpirun, on this machine alone."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples/mpi"
PLATE = os.environ["PLATE"]

# For Open MPI: shared memory and the loopback, more ranks than cores, and root as in a container.
LOCAL = {
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",  # the same, from Open MPI 5 on
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}
needs_python = pytest.mark.skipif(not os.environ.get("PACKAGE"), reason="needs the package, and no sanitizer")


@pytest.fixture(autouse=True)
def cold_cache(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TINCT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("PYTHONPATH", os.environ.get("PACKAGE", ""))


def mpirun(ranks, *words, fails=False):
    command = [os.environ["MPIEXEC"], "-n", str(ranks), *words]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | LOCAL, timeout=300)
    assert bool(done.returncode) == fails, done.stderr
    return done


def configs(backends):
    for name in backends:
        Path(f"{name}.json").write_text(json.dumps({"backend": name}))
    return [f"{name}.json" for name in backends]


def check_plate(done):
    i, j = np.indices((90, 64))
    heat = ((i * 7 + j * 13) % 101).astype(np.float32)
    for _ in range(30):
        heat = (np.roll(heat, 1, 0) + np.roll(heat, -1, 0) + np.roll(heat, 1, 1) + np.roll(heat, -1, 1)) / 4
    np.testing.assert_array_equal(np.fromfile("out", np.float32).reshape(heat.shape), heat)
    assert f"hottest: {heat.max():.4f}" in done.stdout


def test_calls():
    mpirun(3, os.environ["RANKS"])


# The host cannot touch the memory of the backend "remote".
@pytest.mark.parametrize("backends", ["cpu", "cpu cpu", "cpu cpu cpu cpu", "cpu interp cc remote"])
def test_c_example(backends):
    names = backends.split()
    done = mpirun(len(names), PLATE, EXAMPLES / "plate.py", "out", *configs(names))
    check_plate(done)
    for rank, name in enumerate(names):
        assert f"rank {rank}: {name}" in done.stdout


def test_one_ranks_failure_stops_all():
    done = mpirun(2, PLATE, EXAMPLES / "plate.py", "out", *configs(["interp", "absent"]), fails=True)
    assert done.stderr.count("on rank 1: cannot use the backend absent") == 2


@needs_python
@pytest.mark.parametrize("backends", ["cpu", "cpu interp cpu remote"])
def test_python_example(backends):
    names = backends.split()
    check_plate(mpirun(len(names), sys.executable, "-B", "-m", "mpi4py", EXAMPLES / "host.py", "out", *names))
