"""`tinct run --profile` and `--timeline`."""

import json
import re

SOURCE = """
x = ti.field(ti.f32)
ti.root.pointer(ti.i, 16).dense(ti.i, 32).place(x)

@ti.kernel
def step(count: ti.i32) -> ti.f32:
    total = 0.5
    for i in range(count):
        x[64 * i] += 1
    for i in x:
        total += x[i]
    return total
"""


def test_profiling_changes_no_result_and_counts_tasks_and_blocks(tinct):
    done = tinct.execute(SOURCE, "--profile", "--timeline", "run.json", "module.py", "step(5):3")
    assert done.stdout.split() == ["5.5", "10.5", "15.5"], done.stderr
    for line in (r"100\.0% +\S+ +3 .* step$", r" 3 .* parallel module.py:8$", r" 3 .* parallel module.py:10$"):
        assert re.search(line, done.stderr, re.MULTILINE), done.stderr
    assert re.search(r"tree 0: x\n +640 +5 +pointer\(i, 16\)\n +640 +dense\(i, 32\)", done.stderr), done.stderr

    events = json.loads((tinct.folder / "run.json").read_text())["traceEvents"]
    spans = {"kernel": [], "task": []}
    for event in events:
        spans[event["cat"]].append((event["ts"], event["ts"] + event["dur"]))
    assert len(spans["kernel"]) == 3
    assert len(spans["task"]) >= 6
    for start, end in spans["task"]:
        assert any(first <= start <= end <= last + 1e-6 for first, last in spans["kernel"])


def test_a_fault_is_still_reported_at_its_line(tinct):
    assert "module.py:9: index (512)" in tinct.error(SOURCE, "step(9)", options=["--profile"])


def test_a_timeline_cannot_replace_the_module(tinct):
    done = tinct.execute(SOURCE, "--timeline", "module.py", "module.py", "step(1)")
    assert done.returncode == 2
    assert "FILE.json" in done.stderr
