"""A rubber beam sags under its own weight: finite elements on a mesh of tetrahedra.

tinct run examples/cantilever.py setup step:4000 tip
"""

import taichi as ti

SIDE = 4  # cubes across the beam
LONG = 5 * SIDE
H = 0.1 / SIDE
DT = 2e-4 * 4 / SIDE
DENSITY, MU, LAMBDA, GRAVITY, DRAG = 1000.0, 1e6, 1e6, 9.8, 40.0

vec3, mat3 = ti.math.vec3, ti.math.mat3
indices = ti.Vector.field(4, ti.i32, 6 * LONG * SIDE * SIDE)


@ti.kernel
def cut_cubes():
    """Each tetrahedron is a walk between opposite corners of a cube, one axis at a time."""
    strides = ti.Vector([(SIDE + 1) ** 2, SIDE + 1, 1])
    for i, j, k, first, turn in ti.ndrange(LONG, SIDE, SIDE, 3, (1, 3)):
        corner = strides.dot([i, j, k])
        second = corner + strides[first]
        row = (((i * SIDE + j) * SIDE + k) * 3 + first) * 2 + turn - 1
        indices[row] = [corner, second, second + strides[(first + turn) % 3], corner + strides.sum()]


cut_cubes()
mesh = ti.Mesh(indices, relations=["CV"])
mesh.verts.place({"x": vec3, "v": vec3, "force": vec3, "mass": float})
mesh.cells.place({"rest_inverse": mat3, "volume": float})


@ti.func
def edges(cell):
    return ti.Matrix.cols([cell.verts[k].x - cell.verts[3].x for k in range(3)])


@ti.kernel
def setup():
    for v in mesh.verts:
        v.x = H * vec3(v.id // (SIDE + 1) ** 2, v.id // (SIDE + 1) % (SIDE + 1), v.id % (SIDE + 1))
    for c in mesh.cells:
        c.rest_inverse = edges(c).inverse()
        c.volume = abs(edges(c).determinant()) / 6
        for v in c.verts:
            v.mass += DENSITY * c.volume / 4


@ti.kernel
def step():
    for c in mesh.cells:
        deformation = edges(c) @ c.rest_inverse
        dual = deformation.inverse().transpose()
        stress = MU * (deformation - dual) + LAMBDA * ti.log(deformation.determinant()) * dual  # neo-Hookean
        forces = -c.volume * stress @ c.rest_inverse.transpose()
        for k in ti.static(range(3)):
            c.verts[k].force += forces[:, k]
            c.verts[3].force -= forces[:, k]
    for v in mesh.verts:
        if v.id >= (SIDE + 1) ** 2:  # the first layer is in the wall
            v.v += DT * (v.force / v.mass - vec3(0, GRAVITY, 0) - DRAG * v.v)
            v.x += DT * v.v
        v.force = 0


@ti.kernel
def tip() -> float:
    """How far the free end has dropped, in metres."""
    return SIDE * H - mesh.verts.x[len(mesh.verts) - 1].y
