"""Ctrl-C while a kernel runs."""

import subprocess
import sys

import pytest

SCRIPT = """
import os, signal, threading, time
import numpy as np
import tinct as ti

ti.init("cpu")
flags = np.zeros(2, np.int32)

@ti.kernel
def wait(flags: ti.types.ndarray()) -> int:
    ti.atomic_or(flags[0], 1)
    while ti.atomic_or(flags[1], 0) == 0:
        pass
    return 7

def press():
    while not flags[0]:
        time.sleep(0.01)
    os.kill(os.getpid(), signal.SIGINT)
    if {own_handler}:
        time.sleep(0.05)
        flags[1] = 1

for _ in range(2):
    signal.signal(signal.SIGINT, (lambda *_: print("noted")) if {own_handler} else signal.default_int_handler)
    time.sleep(0.02)
    flags[:] = 0
    threading.Thread(target=press).start()
    try:
        print(wait(flags))
    except KeyboardInterrupt as error:
        print("interrupted", error.__context__)
flags[1] = 1
print(wait(flags))
"""


@pytest.mark.parametrize("own_handler, output", [(False, "interrupted None\n"), (True, "noted\n7\n")])
def test_ctrl_c(tmp_path, own_handler, output):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT.format(own_handler=own_handler))
    done = subprocess.run([sys.executable, "-B", script], capture_output=True, text=True, timeout=120)
    assert done.stdout == 2 * output + "7\n", done.stderr
