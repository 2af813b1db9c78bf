"""Random sequences of operations, run in parallel and compared with a model that keeps sets."""

import numpy as np
import pytest

ROUNDS, BATCH = 8, 96

# Each level is a kind and its extents along i and j.
LAYOUTS = {
    "blocks": [("pointer", 3, 2), ("dense", 4, 8)],
    "nested": [("pointer", 2, 2), ("pointer", 3, 2), ("dense", 2, 5)],
    "cells": [("dense", 2, 3), ("pointer", 5, 4)],
    "masked": [("hash", 3, 3), ("bitmasked", 4, 6)],
    "masks": [("bitmasked", 2, 3), ("dense", 2, 1), ("bitmasked", 3, 7)],
    "directories": [("hash", 20, 40), ("dense", 1, 2)],
}


@pytest.fixture(autouse=True)
def _many_threads(configure):
    configure(cpu={"threads": 16, "always_use_threads": True})


GRID = """
x = ti.field(ti.i32)
nodes = [ti.root]
for kind, rows, columns in LEVELS:
    nodes.append(getattr(nodes[-1], kind)(ti.ij, (rows, columns)))
nodes[-1].place(x)
sparse = [node for node, level in zip(nodes[1:], LEVELS) if level[0] != "dense"]
cells = ti.Vector.field(2, ti.i32, shape=(ROUNDS, 3, BATCH))
seen = ti.field(ti.i32, shape=(ROUNDS, *x.shape))
around = ti.field(ti.i32, shape=(ROUNDS, *x.shape))
active = ti.field(ti.i32, shape=(ROUNDS, *x.shape))

@ti.kernel
def change(turn: ti.i32):
    for k in range(BATCH * 4):  # each cell four times, from far apart and from neighbouring lanes
        x[cells[turn, 0, k // 2 % BATCH]] += k
    for k in range(BATCH // 8):
        ti.activate(sparse[-1], ti.rescale_index(x, sparse[-1], cells[turn, 1, k]))
    for k in range(BATCH // 16):
        for level in ti.static(range(len(sparse))):
            if (k == 0) == (level < len(sparse) - 1):
                ti.deactivate(sparse[level], ti.rescale_index(x, sparse[level], cells[turn, 2, k]))

@ti.kernel
def look(turn: ti.i32):
    for i, j in x:
        seen[turn, i, j] += 1 + 2 * x[i, j]
        around[turn, i, j] = ti.select(j > 0, x[i, j - 1], 0) + ti.select(i > 0, 3 * x[i - 1, j], 0)
        if j + 3 < x.shape[1]:
            around[turn, i, j] += 5 * x[i, j + 3]
    for i, j in ti.ndrange(*x.shape):
        active[turn, i, j] = ti.is_active(x, [i, j])
"""


def region(cell, size):
    return tuple(
        slice(at // extent * extent, (at // extent + 1) * extent) for at, extent in zip(cell, size, strict=True)
    )


def calls(*names):
    return [f"{name}({turn})" for turn in range(ROUNDS) for name in names]


@pytest.mark.parametrize("name", LAYOUTS)
def test_grid(tinct, rng, name):
    levels = LAYOUTS[name]
    extents = np.array([level[1:] for level in levels])
    shape = tuple(extents.prod(axis=0))
    sizes = [extents[k + 1 :].prod(axis=0) for k, level in enumerate(levels) if level[0] != "dense"]
    corners = rng.integers(0, np.array(shape) // 2 + 1, (ROUNDS, 1, 1, 2))
    cells = (corners + rng.integers(0, np.array(shape) // 2, (ROUNDS, 3, BATCH, 2))).astype(np.int32)
    x, active = np.zeros(shape, np.int32), np.zeros(shape, np.int32)
    expect = {"seen": [], "around": [], "active": []}
    for written, activated, deactivated in cells:
        for k in range(BATCH * 4):
            x[tuple(written[k // 2 % BATCH])] += k
        for cell in [*written, *activated[: BATCH // 8]]:
            active[region(cell, sizes[-1])] = 1
        for k, cell in enumerate(deactivated[: BATCH // 16]):
            for size in sizes[:-1] if k == 0 else sizes[-1:]:
                x[region(cell, size)] = active[region(cell, size)] = 0
        padded = np.pad(x, 3)
        expect["seen"].append(active * (1 + 2 * x))
        expect["around"].append(active * (padded[3:-3, 2:-4] + 3 * padded[2:-4, 3:-3] + 5 * padded[3:-3, 6:]))
        expect["active"].append(active.copy())
    source = f"\nROUNDS, BATCH, LEVELS = {ROUNDS}, {BATCH}, {levels}" + GRID
    tinct.check(source, *calls("change", "look"), given={"cells": cells}, expect=expect | {"x": x})


LISTS = """
x = ti.field(ti.i64)
outer = getattr(ti.root, KIND)(ti.i, 6)
outer.dynamic(ti.j, CAPACITY, chunk_size=4).place(x)
owners = ti.field(ti.i32, shape=(ROUNDS, BATCH))
facts = ti.field(ti.i64, shape=(ROUNDS, 6, 4))

@ti.kernel
def change(turn: ti.i32):
    x[owners[turn, 0]].deactivate()
    for k in range(BATCH):
        x[owners[turn, k]].append(turn * BATCH + k)
    last = owners[turn, 1]
    x[last, x[last].length() + 9] = 7

@ti.kernel
def look(turn: ti.i32):
    for i, j in x:
        facts[turn, i, 0] += 1
        facts[turn, i, 1] += x[i, j] ** 2
    for i in range(6):
        facts[turn, i, 2] = x[i].length()
        for j in range(900):
            facts[turn, i, 3] += x[i, j]
"""


@pytest.mark.parametrize(("kind", "capacity"), [("dense", 900), ("pointer", 1 << 20)])
def test_lists(tinct, rng, kind, capacity):
    owners = np.minimum(rng.integers(0, 9, (ROUNDS, BATCH)), 5).astype(np.int32)
    lists, facts = [[] for _ in range(6)], []
    for turn, chosen in enumerate(owners):
        lists[chosen[0]] = []
        for k, owner in enumerate(chosen):
            lists[owner].append(turn * BATCH + k)
        lists[chosen[1]] += [0] * 9 + [7]
        facts.append([[len(items), sum(v * v for v in items), len(items), sum(items)] for items in lists])
    source = f"\nROUNDS, BATCH, KIND, CAPACITY = {ROUNDS}, {BATCH}, {kind!r}, {capacity}" + LISTS
    tinct.check(source, *calls("change", "look"), given={"owners": owners}, expect={"facts": facts})


def test_every_thread_contends_for_each_block(tinct):
    source = """
    x = ti.field(ti.i32)
    blocks = ti.root.pointer(ti.i, 8).pointer(ti.i, 8)
    blocks.dense(ti.i, 4).place(x)

    @ti.kernel
    def storm() -> (ti.i32, ti.i32):
        for index in blocks.parent():
            ti.deactivate(blocks.parent(), index)
        for k in range(1 << 12):
            x[k % 256] += 1
        cells, wrong = 0, 0
        for i in x:
            cells += 1
            wrong += x[i] != 16
        return cells, wrong
    """
    assert tinct.output(source, *["storm"] * 50) == ["(256, 0)"] * 50


@pytest.mark.parametrize("chunk", [4, 16])
def test_a_loop_up_to_a_length(tinct, rng, chunk):
    source = f"""
    x = ti.field(ti.i32)
    ti.root.pointer(ti.i, 5).dense(ti.i, 9).dynamic(ti.j, 50, {chunk}).place(x)
    lengths, found = ti.field(ti.i32, 45), ti.Vector.field(3, ti.i32, 45)

    @ti.kernel
    def run():
        for i in lengths:
            for k in range(lengths[i]):
                x[i].append(k * k + i)
        for i in lengths:
            count = x[i].length()
            for k in range(count):
                found[i][0] += x[i, k] * (k + 1)
            for k in range(x[i].length()):
                if k % 3 == 1:
                    continue
                if k > i:
                    break
                found[i][1] += x[i, k]
            count -= 7
            for k in range(count):
                found[i][2] += k // {chunk} + k % {chunk}
    """
    lengths = rng.integers(0, 51, 45).astype(np.int32)
    found = [
        [
            sum((k * k + i) * (k + 1) for k in range(count)),
            sum(k * k + i for k in range(count) if k % 3 != 1 and k <= i),
            sum(k // chunk + k % chunk for k in range(count - 7)),
        ]
        for i, count in enumerate(lengths)
    ]
    tinct.check(source, "run", given={"lengths": lengths}, expect={"found": found})
