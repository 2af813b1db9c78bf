"""Copies and fills between every pair of dense layouts, against what kernels see."""

import itertools

import numpy as np
import pytest
import tinct as ti

LAYOUTS = ["default", "aos", "soa", "blocked", "columns", "shared", "ndarray"]


@ti.kernel
def show(field: ti.template(), out: ti.types.ndarray()):
    for i, j in field:
        for k in ti.static(range(field.n)):
            out[i, j, k] = field[i, j][k]


def make(layout, n, dtype, shape):
    """The storage, and a field that must stay zero."""
    field, bystander = ti.Vector.field(n, dtype), ti.field(ti.u8)
    rows, columns = shape
    if layout == "shared":
        ti.root.dense(ti.ij, shape).place(field, bystander)
        return field, bystander
    ti.root.dense(ti.ij, shape).place(bystander)
    if layout == "blocked":
        ti.root.dense(ti.ij, (rows // 3, columns // 5)).dense(ti.ij, (3, 5)).place(field)
    else:
        ti.root.dense(ti.j, columns).dense(ti.i, rows).place(field)
    if layout == "ndarray":
        field = ti.Vector.ndarray(n, dtype, shape)
    elif layout not in ("blocked", "columns"):
        options = {} if layout == "default" else {"layout": getattr(ti.Layout, layout.upper())}
        field = ti.Vector.field(n, dtype, shape, **options)
    return field, bystander


def seen(storage, like):
    if isinstance(storage, ti.Ndarray):
        return np.asarray(storage).copy()
    out = np.empty_like(like)
    show(storage, out)
    return out


@pytest.mark.parametrize(
    ("n", "dtype", "shape"),
    [
        (1, ti.i32, (3, 5)),
        (2, ti.i32, (6, 10)),
        (3, ti.i32, (9, 35)),
        (4, ti.i32, (3, 15)),
        (5, ti.i16, (27, 25)),
        (3, ti.i64, (3, 5)),
        (3, ti.i32, (603, 505)),
    ],
)
def test_every_pair_of_layouts(n, dtype, shape):
    targets, sources = ([make(layout, n, dtype, shape) for layout in LAYOUTS] for _ in range(2))
    contents = np.random.default_rng(0).integers(1, 30000, (*shape, n)).astype(sources[0][0].to_numpy().dtype)
    for source, _ in sources:
        for element in [7] * n, [-1] * n, list(range(1, n + 1)):
            source.fill(element)
            assert (seen(source, contents) == element).all()
        source.from_numpy(contents)
        assert np.array_equal(seen(source, contents), contents)
        assert np.array_equal(source.to_numpy(), contents)
    for (target, _), (source, _) in itertools.product(targets, sources):
        target.fill(0)
        target.copy_from(source)
        assert np.array_equal(target.to_numpy(), contents)
    assert not any(bystander.to_numpy().any() for _, bystander in targets + sources)


def test_a_struct_of_mixed_widths():
    members = {"at": ti.math.vec3, "mass": ti.f32, "kind": ti.i8, "id": ti.i64}
    a, b = (ti.Struct.field(members, shape=11, layout=layout) for layout in (ti.Layout.SOA, ti.Layout.AOS))
    a.fill(3)
    a[4].at.y, a[5].kind, a[6].at = 0.5, -2, [1, 2, 1e39]
    b.copy_from(a)
    wanted = {name: np.full_like(part, 3) for name, part in a.to_numpy().items()}
    wanted["at"][4, 1], wanted["kind"][5], wanted["at"][6] = 0.5, -2, [1, 2, np.inf]
    assert all(np.array_equal(part, wanted[name]) for name, part in b.to_numpy().items())


@pytest.mark.parametrize("size", [100, 4096, 5000])
def test_a_vector_field_of_any_size_is_shared(size):
    field = ti.Matrix.field(4, 4, ti.f32, size)
    np.asarray(field)[size - 1, 3, 2] = 5
    assert field[size - 1][3, 2] == 5
