"""Times the features of one contender from Python, and prints a line of JSON for each.

feature_cases.py tinct|taichi GROUP...
"""

import importlib
import json
import sys
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

ti = importlib.import_module(sys.argv[1])
IS_TINCT = sys.argv[1] == "tinct"
SIDES = {"small": 8, "large": 1024}

# A title; what to time; what gives a number that the contenders must agree on; plain NumPy that moves as many bytes.
Case = tuple[str, Callable[[], object], Callable[[], Any], Callable[[], object] | None]


def noise(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).random(shape, np.float32)


def placed(field: Any, node: Any) -> Any:
    node.place(field)
    return field


def digest(storage: Any) -> float:
    contents = storage.to_numpy()
    parts = [part.ravel() for part in (contents.values() if isinstance(contents, dict) else [contents])]
    return float(sum(part @ np.sqrt(np.arange(1.0, part.size + 1)) for part in parts))


@ti.kernel
def activate(x: ti.template()):
    for i, j in ti.ndrange(*x.shape):
        x[i, j] = 0


def storages(n: int) -> dict[str, Callable[[], Any]]:
    return {
        "scalar field": lambda: ti.field(ti.f32, (n, n)),
        "vector field": lambda: ti.Vector.field(3, ti.f32, (n, n)),
        "AoS matrix field": lambda: ti.Matrix.field(2, 2, ti.f32, (n, n), layout=ti.Layout.AOS),
        "struct field": lambda: ti.Struct.field({"at": ti.math.vec3, "mass": ti.f32}, shape=(n, n)),
        "blocked field": lambda: placed(ti.field(ti.f32), ti.root.dense(ti.ij, n // 8).dense(ti.ij, 8)),
        "sparse field": lambda: placed(ti.field(ti.f32), ti.root.pointer(ti.ij, n // 8).dense(ti.ij, 8)),
        "vector ndarray": lambda: ti.ndarray(ti.math.vec3, (n, n)),
    }


def copies() -> Iterator[Case]:
    for size, n in SIDES.items():
        for kind, make in storages(n).items():
            a, b = make(), make()
            if kind == "sparse field":  # Taichi copies only to cells that are active
                activate(a), activate(b)
            blank = a.to_numpy()
            parts = {name: noise(*part.shape) for name, part in blank.items()} if kind == "struct field" else None
            given = parts or noise(*blank.shape)
            flat = np.concatenate([part.ravel() for part in (parts.values() if parts else [given])])
            copy, check = partial(np.copyto, flat.copy(), flat), partial(digest, a)
            yield f"from_numpy, {size} {kind}", partial(a.from_numpy, given), check, copy
            yield f"to_numpy, {size} {kind}", a.to_numpy, check, flat.copy
            yield f"copy_from, {size} {kind}", partial(b.copy_from, a), partial(digest, b), copy
            yield f"fill, {size} {kind}", partial(a.fill, 1.5), check, partial(flat.view(np.uint8).fill, 1)


def elements() -> Iterator[Case]:
    made = storages(64)
    for kind in "scalar field", "sparse field":
        a = made[kind]()
        yield f"x[i, j] = 1, {kind}", partial(a.__setitem__, (3, 4), 1.0), partial(digest, a), None
        yield f"x[i, j], {kind}", partial(a.__getitem__, (3, 4)), partial(a.__getitem__, (3, 4)), None
    for kind in "vector field", "vector ndarray":
        a = made[kind]()
        yield f"x[i, j] = [1, 2, 3], {kind}", partial(a.__setitem__, (3, 4), [1, 2, 3]), partial(digest, a), None
        yield f"x[i, j][1] = 5, {kind}", lambda a=a: a[3, 4].__setitem__(1, 5.0), partial(digest, a), None
        yield f"x[i, j].y, {kind}", lambda a=a: a[3, 4].y, lambda a=a: a[3, 4].y, None
    s = made["struct field"]()
    yield "x[i, j].mass = 2, struct field", lambda: setattr(s[3, 4], "mass", 2.0), partial(digest, s), None
    yield "x[i, j].mass, struct field", lambda: s[3, 4].mass, lambda: s[3, 4].mass, None


def sparse_loops(size: str, n: int) -> Iterator[Case]:
    blocks = ti.root.pointer(ti.ij, n // 2)
    x, bits = placed(ti.field(ti.f32), blocks.dense(ti.ij, 8)), ti.root.bitmasked(ti.ij, 2 * n)
    y, rows = placed(ti.field(ti.f32), bits), placed(ti.field(ti.i32), ti.root.dense(ti.i, n).dynamic(ti.j, 256, 32))

    @ti.kernel
    def paint(f: ti.template()):
        for i, j in ti.ndrange(n, n):
            f[i + j, j] = 1

    @ti.kernel
    def count(f: ti.template()) -> ti.i32:
        total = 0
        for i, j in f:
            total += int(f[i, j])
        return total

    @ti.kernel
    def refill():
        for i in range(n):
            rows[i].deactivate()
            for k in range(i % 200 + 8):
                rows[i].append(k)

    for kind, field, node in ("pointer", x, blocks), ("bitmasked", y, bits):
        check = partial(count, field)
        yield f"Clear and activate, {size} {kind}", lambda f=field, s=node: (s.deactivate_all(), paint(f)), check, None
        yield f"Loop, {size} {kind}", check, check, None
    yield f"Clear and append, {size} lists", refill, partial(count, rows), None
    yield f"Loop, {size} lists", partial(count, rows), partial(count, rows), None


def gradients(size: str, n: int) -> Iterator[Case]:
    x, y, loss = (ti.field(ti.f32, shape, needs_grad=True, needs_dual=True) for shape in ((n, n), (n, n), ()))
    x.from_numpy(noise(n, n))

    @ti.kernel
    def bend():
        for i, j in ti.ndrange(n - 1, n):
            y[i, j] = ti.sin(x[i, j]) * x[i + 1, j]

    @ti.kernel
    def score():
        for i, j in y:
            loss[None] += y[i, j] ** 2

    def taped() -> None:
        with ti.ad.Tape(loss):
            bend()
            score()

    yield f"Tape of two kernels, {size}", taped, partial(digest, x.grad), None


def grid_of_triangles(n: int) -> np.ndarray:
    corners = np.arange(n * n, dtype=np.int32).reshape(n, n)[:-1, :-1].reshape(-1, 1)
    return (corners + np.int32([0, 1, n, 1, n + 1, n])).reshape(-1, 3)


def meshes(size: str, n: int) -> Iterator[Case]:
    """Taichi's meshes need a further package, so there the same loop goes through a field of indices."""
    rows, mesh, faces = grid_of_triangles(n), None, None
    if IS_TINCT:
        mesh = ti.Mesh(rows, relations=["FV"])
        mesh.verts.place({"x": ti.math.vec3, "area": ti.f32})
        x, area = mesh.verts.x, mesh.verts.area
    else:
        faces, x, area = ti.Vector.field(3, int, len(rows)), ti.Vector.field(3, float, n * n), ti.field(float, n * n)
        faces.from_numpy(rows)
    x.from_numpy(noise(n * n, 3))

    @ti.kernel
    def share():
        area.fill(0)
        if ti.static(IS_TINCT):
            for f in mesh.faces:
                third = (f.verts[1].x - f.verts[0].x).cross(f.verts[2].x - f.verts[0].x).norm() / 6
                for v in f.verts:
                    v.area += third
        else:
            for k in faces:
                f = faces[k]
                third = (x[f[1]] - x[f[0]]).cross(x[f[2]] - x[f[0]]).norm() / 6
                for corner in ti.static(range(3)):
                    area[f[corner]] += third

    yield f"Faces to vertices, {size} mesh", share, partial(digest, area), None
    if IS_TINCT:
        yield f"Building, {size} mesh", partial(ti.Mesh, rows, relations=["FV"]), float, None


def textures(size: str, n: int) -> Iterator[Case]:
    """Taichi has no textures on a CPU, so there the filter is written out over a field."""
    texels, picture = ti.Vector.field(4, ti.u8, (n, n)), ti.Vector.field(4, ti.f32, (n, n))
    texels.from_numpy((noise(n, n, 4) * 256).astype(np.uint8))
    texture = ti.Texture(ti.Format.rgba8, (n, n)) if IS_TINCT else None
    if IS_TINCT:
        texture.from_field(texels)

    @ti.kernel
    def sample():
        for i, j in picture:
            uv = ti.Vector([0.8 * i + 0.3 * j, 0.8 * j - 0.3 * i]) / n
            if ti.static(IS_TINCT):
                picture[i, j] = texture.sample_lod(uv, 0.0)
            else:
                low = ti.floor(uv * n - 0.5, int)
                far, total = uv * n - 0.5 - low, ti.math.vec4(0)
                for a, b in ti.static(ti.ndrange(2, 2)):
                    weight = (far.x if a else 1 - far.x) * (far.y if b else 1 - far.y)
                    total += weight * texels[(low.x + a) % n, (low.y + b) % n]
                picture[i, j] = total / 255

    yield f"Bilinear samples, {size} texture", sample, partial(digest, picture), None


def at_both_sizes(cases: Callable[[str, int], Iterator[Case]]) -> Iterator[Case]:
    for size, n in SIDES.items():
        yield from cases(size, n)


GROUPS = {"copies": copies, "elements": elements} | {
    cases.__name__: partial(at_both_sizes, cases) for cases in (sparse_loops, gradients, meshes, textures)
}


def best_time(work: Callable[[], object], finish: Callable[[], object] = float) -> float:
    """Of five batches of about 5 ms, after a call that compiles."""

    def batch(count: int) -> float:
        return (timeit.timeit(work, number=count) + timeit.timeit(finish, number=1)) / count

    batch(1)
    count = 1 + int(0.005 / batch(1))
    return min(batch(count) for _ in range(5))


for group in sys.argv[2:]:
    ti.init(arch=ti.cpu, enable_fallback=False, log_level="error")
    for title, work, check, bound in GROUPS[group]():
        found = {"seconds": best_time(work, ti.sync), "answer": float(check()), "bound": bound and best_time(bound)}
        print(json.dumps({"title": title} | found), flush=True)
