"""Meshes, against a model that keeps each element as the set of its vertices."""

import itertools
from pathlib import Path

import numpy as np
import pytest

KINDS = ["verts", "edges", "faces", "cells"]


def grid(rng, side, dimensions):
    """A square or a cube, cut into simplices, with its vertices and elements shuffled."""
    names = rng.permutation((side + 1) ** dimensions).reshape((side + 1,) * dimensions)
    rows = []
    for corner in np.ndindex((side,) * dimensions):
        for steps in itertools.permutations(np.eye(dimensions, dtype=int)):
            rows.append([int(names[tuple(point)]) for point in np.cumsum([corner, *steps], axis=0)])
    return rng.permutation(rows).tolist()


def elements_of(rows, vertex_count):
    parts = [sorted({part for row in rows for part in itertools.combinations(sorted(row), k)}) for k in (2, 3)]
    kinds = [[(v,) for v in range(vertex_count)], *parts[: len(rows[0]) - 2], rows]
    return [[frozenset(element) for element in kind] for kind in kinds]


def meet(a, b, edges):
    if len(a) != len(b):
        return a < b or b < a
    return a | b in edges if len(a) == 1 else len(a & b) == len(a) - 1


@pytest.mark.parametrize("reorder", [False, True])
@pytest.mark.parametrize(("side", "dimensions"), [(5, 2), (2, 3)])
def test_every_relation(tinct, rng, side, dimensions, reorder):
    rows = grid(rng, side, dimensions)
    vertex_count = (side + 1) ** dimensions + 1
    names = list(itertools.product(KINDS[: dimensions + 1], repeat=2))
    source = f"""
        mesh = ti.Mesh({rows}, vertex_count={vertex_count}, reorder={reorder}, patch_size=7)
        pairs = {names}
        met = [ti.field(ti.i32, (len(getattr(mesh, a)), len(getattr(mesh, b)))) for a, b in pairs]

        @ti.kernel
        def run():
            for k, (a, b) in ti.static(enumerate(pairs)):
                for own in getattr(mesh, a):
                    others = ti.static(getattr(own, b))
                    for at in range(others.size):
                        met[k][own.id, others[at].id] += at + 1
    """
    found = tinct.fields(source, "run", wanted=[f"met[{k}]" for k in range(len(names))])
    elements = dict(zip(KINDS, elements_of(rows, vertex_count), strict=False))
    edges = set(elements["edges"])
    for (a, b), places in zip(names, found.values(), strict=True):
        wanted = np.array([[meet(x, y, edges) for y in elements[b]] for x in elements[a]])
        assert np.array_equal(places > 0, wanted), (a, b)
        if KINDS.index(a) <= KINDS.index(b):
            assert np.array_equal(places, np.cumsum(wanted, axis=1) * wanted), (a, b)
        if (a, b) == (KINDS[dimensions], "verts"):
            assert (np.take_along_axis(places, np.array(rows), 1) == np.arange(dimensions + 1) + 1).all()


def test_the_order_of_parts(tinct):
    source = """
        mesh = ti.Mesh([[7, 5, 3, 1]])
        cell = mesh.cells[0]
        print([[v.id for v in face.verts] for face in cell.faces])
        print([[v.id for v in edge.verts] for edge in cell.edges])
        print([[v.id for v in edge.verts] for edge in cell.faces[0].edges], mesh.verts[0].edges.size, cell.cells.size)

        @ti.kernel
        def nothing():
            pass
    """
    assert tinct.output(source, "nothing") == [
        "[[5, 3, 1], [7, 1, 3], [7, 5, 1], [7, 3, 5]]",
        "[[5, 7], [3, 7], [1, 7], [3, 5], [1, 5], [1, 3]]",
        "[[3, 5], [1, 3], [1, 5]] 0 0",
    ]


@pytest.mark.parametrize("reorder", [False, True])
def test_attributes_gather_and_scatter(tinct, rng, reorder):
    rows = grid(rng, 6, 2)
    source = f"""
        indices = ti.Vector.field(3, ti.u16, {len(rows)})
        for k, row in enumerate({rows}):
            indices[k] = row
        mesh = ti.Mesh(indices, relations=["FV", "VF"], reorder={reorder}, patch_size=10)
        mesh.verts.place({{"x": ti.math.ivec2, "scattered": int}})
        mesh.verts.place({{"gathered": int}}, reorder=False)
        mesh.faces.place({{"weight": int}})
        out = ti.Vector.field(2, ti.i32, len(mesh.verts))
        mesh.verts.scattered.fill(1)
        for k in range(len(mesh.verts)):
            mesh.verts.x[k] = [k, 0]
            mesh.verts[k].gathered = 1
            mesh.verts.x[k].y = 2

        @ti.func
        def size(v):
            return v.x.x * v.x[1]

        @ti.kernel
        def run():
            ti.mesh_local(mesh.verts.scattered)
            for f in mesh.faces:
                f.weight = sum([size(v) for v in f.verts]) + f.id
                for k in ti.static(range(f.verts.size)):
                    f.verts[k].scattered += f.weight
            for v in mesh.verts:
                for f in v.faces:
                    v.gathered += f.weight
            for k in mesh.verts.scattered:
                out[k] = [mesh.verts.scattered[k], mesh.verts.gathered[k]]
    """
    weights = 2 * np.sum(rows, axis=1) + np.arange(len(rows))
    totals = 1 + np.bincount(np.ravel(rows), np.repeat(weights, 3))
    tinct.check(source, "run", expect={"out": np.stack([totals, totals], 1), "mesh.verts.gathered": totals})


def test_patches_are_compact_and_in_order(tinct, rng):
    rows = grid(rng, 20, 2)
    source = f"""
        mesh = ti.Mesh({rows}, reorder=True, patch_size=64)
        faces = ti.Vector.field(3, ti.i32, len(mesh.faces))

        @ti.kernel
        def run():
            for f in mesh.faces:
                faces[f.index] = [f.id, ti.mesh_patch_idx(), mesh.patch_count]
                assert mesh.faces.id_of(f.index) == f.id and mesh.faces.index_of(f.id) == f.index
                for v in f.verts:
                    assert v.patch <= ti.mesh_patch_idx() == f.patch
    """
    ids, patches, count = tinct.fields(source, "run", wanted=["faces"])["faces"].T
    assert sorted(ids) == list(range(800))
    assert np.array_equal(patches, np.arange(800) // 64) and count[0] == 13
    touched = [len(np.unique(np.array(rows)[ids[patches == patch]])) for patch in range(12)]
    assert np.mean(touched) < 64  # a square of 64 triangles has 45 vertices, and a random choice 160


@pytest.mark.parametrize(
    ("made", "use", "message"),
    [
        ("[[0, 1, -2]]", "pass", "triangle 0 has the vertex -2, which is out of range"),
        ("[[0, 1, 2, 3], [1, 2, 3, 4]], 4", "pass", "tetrahedron 1 has the vertex 4, which is out of range"),
        ("[[0, 1, 1]]", "pass", "triangle 0 has the vertex 1 twice"),
        ("[[0, 1, 2], [0, 1]]", "pass", "3 in every row"),
        ("[]", "pass", "at least one row"),
        ("[[0, 1, 2.0]]", "pass", "must be a compile-time integer"),
        ("ti.field(ti.f32, (2, 3))", "pass", "of integers"),
        ("[[0, 2 * k + 1, 2 * k + 2] for k in range(20000)]", "pass", "more than the limit of"),
        ("[[0, 1, 2]], relations=['CV']", "pass", "no relation 'CV'"),
        ("[[0, 1, 2]], relations=['FV']", "v.faces", "made without the relation 'VF'"),
        ("[[0, 1, 2]]", "v.mass = 1", "the verts of this mesh have no attribute 'mass'"),
        ("[[0, 1, 2]]", "print(v.faces[1].id)", "module.py:5: assertion failed: faces[1] is out of range"),
    ],
)
def test_errors(tinct, made, use, message):
    source = f"\nmesh = ti.Mesh({made})\n@ti.kernel\ndef run():\n for v in mesh.verts: {use}"
    assert message in tinct.error(source, "run")


def test_the_example_sags_as_a_beam_does(tinct):
    """Beam theory gives 36.8 mm. Linear elements are stiffer, the more so the fewer there are."""
    source = (Path(__file__).parents[2] / "examples" / "cantilever.py").read_bytes()
    if tinct.backend != "cpu":
        pytest.skip("thousands of steps")
    drops = [float(tinct.output(source, "setup", "step:4000", "tip", options=["-D", f"SIDE={n}"])[0]) for n in (2, 4)]
    assert drops[0] < drops[1] and 0.8 * 0.0368 < drops[1] < 0.0368


def test_indices_in_a_field_with_checks_off(tinct):
    source = """
        ti.init(check_out_of_bound=False)
        corners = ti.Vector.field(3, ti.i32, 1)
        corners[0] = [0, 1, 4]
        mesh = ti.Mesh(corners)

        @ti.kernel
        def run() -> int:
            return mesh.faces[0].verts[2].id
    """
    assert tinct.output(source, "run") == ["4"]
