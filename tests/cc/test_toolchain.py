"""What the backend does when the C compiler fails."""

import json
import os
import subprocess

import pytest

MODULE = "import tinct as ti\n@ti.kernel\ndef twice(x: ti.i32) -> ti.i32:\n    return 2 * x\n"

# It fails unless its last argument is -O1, or it is asked to link.
COMPILER = """#!/bin/sh
case "$*" in *-O1 | *-shared*) exec cc "$@" ;; esac
echo "{complaint}" >&2
exit 1
"""


@pytest.mark.parametrize(
    ("complaint", "recovers"), [("internal compiler error. Please submit a full bug report", True), ("no disk", False)]
)
def test_only_a_crash_is_tried_again_with_less_optimisation(tmp_path, complaint, recovers):
    (tmp_path / "module.py").write_text(MODULE)
    (compiler := tmp_path / "compiler").write_text(COMPILER.format(complaint=complaint))
    compiler.chmod(0o755)
    (tmp_path / "config.json").write_text(json.dumps({"cc": {"compiler": str(compiler)}, "cache": {"enabled": False}}))
    command = [os.environ["TINCT_PROGRAM"], "run", "--backend=cc", "--config=config.json", "module.py", "twice(21)"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, complaint in done.stderr) == (("42\n", False) if recovers else ("", True))
