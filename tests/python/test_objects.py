"""Real functions, textures, meshes and Python's own collections."""

import collections
import enum
from fractions import Fraction

import numpy as np
import pytest
import tinct as ti


def test_mutual_recursion_on_a_numpy_array():
    @ti.real_func
    def evens(a: ti.types.ndarray(), k: int, total: ti.ref(ti.i64)):
        if k < a.shape[0]:
            total += a[k]
            odds(a, k + 1, total)

    @ti.real_func
    def odds(a: ti.types.ndarray(), k: int, total: ti.ref(ti.i64)):
        if k < a.shape[0]:
            total -= a[k]
            evens(a, k + 1, total)

    @ti.kernel
    def alternate(a: ti.types.ndarray()) -> ti.i64:
        total = ti.i64(0)
        evens(a, 0, total)
        return total

    a = np.arange(101) ** 2
    assert alternate(a) == a[::2].sum() - a[1::2].sum()
    with pytest.raises(ti.TaichiAssertionError, match="nest past the limit"):
        alternate(np.arange(5000))


def test_textures_take_turns():
    first, second = (ti.Texture(ti.Format.r32f, (8, 4), mip_levels=2) for _ in range(2))
    cells = np.arange(32, dtype=np.float32).reshape(8, 4)
    source = ti.ndarray(ti.f32, (8, 4))
    source.from_numpy(cells)
    first.from_ndarray(source)

    @ti.kernel
    def shift(a: ti.types.texture(num_dimensions=2), b: ti.types.rw_texture(num_dimensions=2, fmt=ti.Format.r32f)):
        for i, j in b:
            b.store(ti.Vector([i, j]), a.sample_lod(ti.Vector([i, j + 0.5]) / ti.Vector(b.shape), 0))

    for _ in range(3):
        shift(first, second)
        first, second = second, first
        cells = (cells + np.roll(cells, 1, axis=0)) / 2
    first.generate_mipmaps()
    assert isinstance(first, ti.Texture) and first.shape == (8, 4)
    assert np.array_equal(first.texels.to_numpy()[:8], cells)
    assert np.array_equal(first.texels.to_numpy()[8:, :2], cells.reshape(4, 2, 2, 2).mean(axis=(1, 3)))
    with pytest.raises(ti.TaichiTypeError, match="takes a ti.Texture"):
        shift(first.texels, second)


def test_images_have_row_0_at_the_bottom():
    pil = pytest.importorskip("PIL.Image")
    pixels = np.arange(18, dtype=np.uint8).reshape(2, 3, 3)
    texture = ti.Texture(ti.Format.rgba8, (3, 2))
    texture.from_image(pil.fromarray(pixels))
    assert list(texture.texels[2, 0]) == [*pixels[1, 2], 255]
    assert np.array_equal(texture.to_image(), pixels)


@pytest.mark.parametrize("reorder", [False, True])
def test_a_mesh_from_numpy_and_its_gradient(reorder):
    rng = np.random.default_rng(1)
    rows = np.array([rng.choice(30, 3, replace=False) for _ in range(50)])
    x = rng.uniform(size=(30, 2)).astype(np.float32)
    mesh = ti.Mesh(rows, vertex_count=30, reorder=reorder, patch_size=8)
    mesh.verts.place({"x": ti.math.vec2}, needs_grad=True)
    mesh.verts.x.from_numpy(x)
    mesh.verts.x[4].y = x[4, 1] = 7
    mesh.verts[5].x = x[5] = (2, 3)
    energy = ti.field(ti.f32, (), needs_grad=True)

    def stretch(a, b):
        return (a.x - b.x).norm_sqr()

    @ti.kernel
    def measure(faces: ti.template()):
        for f in faces:
            energy[None] += stretch(f.verts[0], f.verts[1])

    with ti.ad.Tape(energy):
        measure(mesh.faces)
    spans = x[rows[:, 0]] - x[rows[:, 1]]
    assert energy[None] == pytest.approx(np.sum(spans**2), rel=1e-5)
    slopes = np.zeros_like(x)
    np.add.at(slopes, rows[:, :2], 2 * np.stack([spans, -spans], axis=1))
    assert np.allclose(mesh.verts.x.grad.to_numpy(), slopes, atol=1e-4)
    assert np.array_equal(mesh.verts.x.to_numpy(), x)
    assert len(mesh.faces) == 50 and [v.id for v in mesh.faces[9].verts] == list(rows[9])


def test_blocks_compile_only_for_a_gpu():
    @ti.kernel
    def reverse(a: ti.types.ndarray(), wait: ti.template()):
        ti.loop_config(block_dim=4)
        for i in a:
            a[i] = ti.simt.block.thread_idx()
            if ti.static(wait):
                cells = ti.simt.block.SharedArray((4,), ti.i32)
                cells[a[i]] = i
                ti.simt.block.sync()
                a[i] = cells[3 - a[i]]

    a = np.zeros(10, np.int32)
    reverse(a, False)
    assert np.array_equal(a, np.arange(10) % 4)
    with pytest.raises(Exception, match="needs the feature blocks, which the backend cpu lacks"):
        reverse(a, True)


def test_collections_are_listed_and_searched_as_python_does():
    ordered, counts = collections.OrderedDict({1: 0, 0: 9}), collections.defaultdict(int, {5: 1})
    sides, empty = enum.Enum("Side", {"LEFT": 3, "RIGHT": 4}), collections.deque()
    half, shares = Fraction(1, 2), [Fraction(2, 4)]

    @ti.kernel
    def ask() -> ti.types.vector(5, int):
        keys, total = sum([key for key in ordered]), sum([side.value for side in sides])
        return [keys, total, ti.static(5 in counts), ti.static(not empty), ti.static(half in shares)]

    assert list(ask()) == [1, 7, 1, 1, 1]
    assert counts == {5: 1}
