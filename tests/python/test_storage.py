"""Fields, ndarrays, and vectors and structs in Python scope."""

import copy
import pickle
import resource

import numpy as np
import pytest
import tinct as ti

Inner = ti.types.struct(flag=ti.u8, turn=ti.types.matrix(2, 2, ti.f64))
Outer = ti.types.struct(mass=ti.f32, inner=Inner)


def blocked():
    x = ti.Vector.field(2, ti.i32)
    ti.root.dense(ti.ij, (2, 3)).dense(ti.ij, 2).place(x)
    return x


@pytest.mark.parametrize(
    "make",
    [
        lambda: ti.Vector.field(2, ti.i32, (4, 6)),
        lambda: ti.Vector.field(2, ti.i32, (4, 6), order="ji", layout=ti.Layout.AOS),
        lambda: ti.Vector.ndarray(2, ti.i32, (4, 6)),
        blocked,
    ],
)
def test_contents_and_elements_agree(make):
    x, wanted = make(), np.arange(48, dtype=np.int32).reshape(4, 6, 2)
    x.from_numpy(wanted)
    x[1, 2] = wanted[1, 2] = [-1, -2]
    x[3, 5].y = wanted[3, 5, 1] = -3
    x[ti.Vector([0, 1])][0] += 10
    wanted[0, 1, 0] += 10
    assert [[x[i, j].to_list() for j in range(6)] for i in range(4)] == wanted.tolist()
    other = make()
    other.copy_from(x)
    x.fill([7, 8])
    assert np.array_equal(other.to_numpy(), wanted) and np.array_equal(np.asarray(other), wanted)
    assert (x.to_numpy() == [7, 8]).all()
    with pytest.raises(ValueError, match="shape"):
        x.from_numpy(wanted.reshape(6, 4, 2))


@pytest.mark.parametrize("key", [3, -3, (0, 0), None, 2**40])
def test_an_index_out_of_range(key):
    x = ti.field(int, shape=5, offset=-2)
    x[-2] = 1
    with pytest.raises(IndexError):
        x[key] = 2
    assert x.to_numpy().tolist() == [1, 0, 0, 0, 0]


@pytest.mark.parametrize("make", [Outer.field, Outer.ndarray])
def test_struct_elements_write_through(make):
    x = make(shape=3)
    x[0] = Outer(1, Inner(2, [[3, 4], [5, 6]]))
    x[1] = x[0]
    x[1].inner.turn[1, 0] = 9
    x[2].mass = 7
    contents = x.to_numpy()
    assert contents["mass"].tolist() == [1, 1, 7]
    assert contents["inner"]["turn"][:, 1, 0].tolist() == [5, 9, 0]
    assert x[1].to_dict() == {"mass": 1, "inner": {"flag": 2, "turn": [[3, 4], [9, 6]]}}


def test_a_number_is_the_first_member_of_a_nested_struct():
    assert Outer(1, 2).to_dict() == {"mass": 1, "inner": {"flag": 2, "turn": [[0, 0], [0, 0]]}}


def test_a_kernel_follows_a_rebuilt_tree():
    @ti.kernel
    def size() -> int:
        return x.shape[0] + x[0]

    for n in 3, 5:
        x, builder = ti.field(int), ti.FieldsBuilder()
        builder.dense(ti.i, n).place(x)
        tree = builder.finalize()
        assert size() == n
        tree.destroy()
        for use in size, x.to_numpy:
            with pytest.raises(ti.TaichiRuntimeError, match="destroyed"):
                use()


def test_clamping_reaches_components():
    @ti.kernel
    def read(a: ti.types.ndarray(ti.math.ivec2, boundary="clamp"), i: int, j: int) -> int:
        return a[i][j]

    a = np.array([[1, 2], [3, 4]], np.int32)
    assert [read(a, -1, 5), read(a, 9, -1)] == [2, 3]


def test_vectors_and_matrices():
    ti.reset()  # they need no runtime
    v, m = ti.Vector([3.0, 4.0]), ti.Matrix(np.array([[1, 2], [3, 4]]))
    assert (v.norm(), m.determinant(), ti.math.clamp(5, 0, 2), ti.sqrt(16)) == (5, -2, 2, 4)
    assert (m @ v + 1).to_list() == [12, 26] and (np.array([1, 2]) * v).to_list() == [3, 8]
    assert ti.math.mat2(np.array([1, 2]), np.array([3, 4])).to_list() == m.to_list()
    v.yx = 1, 2
    m[:, 0] = v
    assert m.to_list() == [[2, 2], [1, 4]] == pickle.loads(pickle.dumps(m)).to_list()
    assert copy.deepcopy(Outer(3)).mass == 3
    assert list(ti.ndrange(2, (1, 3))) == [(0, 1), (0, 2), (1, 1), (1, 2)]
    with pytest.raises(IndexError):
        v[2] = 0
    with pytest.raises(TypeError, match="^transpose needs a matrix"):
        v.transpose()
    assert np.isnan((v * 0).normalized().to_numpy()).all()
    assert ti.max(np.arange(8).reshape(2, 2, 2), 3, 4).tolist() == [[[4, 4], [4, 4]], [[4, 5], [6, 7]]]


def test_python_scope_broadcasts_and_a_kernel_does_not():
    v, m = ti.Vector([2, 3]), ti.Matrix([[2, 0], [1, 3]])
    assert (v == [v, v * 2]).to_list() == [[True, True], [False, False]]
    assert (m - v).to_list() == [[0, -3], [-1, 0]] == (m.to_list() - v).to_list()
    assert (ti.Matrix([[2, 3]]) * ti.Matrix([[1], [10]])).to_list() == [[2, 3], [20, 30]]
    assert (v + ti.Vector([1])).to_list() == [3, 4]

    def add():
        return m + v

    @ti.kernel
    def run():
        add()

    for wrong in run, lambda: v == [1, 2, 3], lambda: v @ ti.Matrix([[1, 2]]):
        with pytest.raises(ti.TaichiCompilationError):
            wrong()


def test_an_element_stays_where_it_was_taken_from():
    x = ti.Vector.field(2, int, (2, 2))
    array, vector = np.array([0, 1]), ti.Vector([1])
    first, second = x[array], x[vector, 0]
    array[1] = vector[0] = 0
    first.x, second.y = 5, 6
    assert x.to_numpy().tolist() == [[[0, 0], [5, 0]], [[0, 6], [0, 0]]]


def test_an_array_must_hold_the_structs_that_its_parameter_names():
    pair = ti.types.struct(a=ti.i32, b=ti.types.vector(2, ti.f32))

    @ti.kernel
    def first(x: ti.types.ndarray(dtype=pair)) -> int:
        return x[0].a

    own = pair.ndarray(1)
    own[0].a = 7
    flat = np.array([(8, 0, 0)], "i4, f4, f4")
    for _ in range(2):
        assert [first(own), first(own.to_numpy()), first(flat), first(memoryview(flat))] == [7, 7, 8, 8]
        swapped = ti.types.struct(a=ti.f32, b=ti.types.vector(2, ti.i32)).ndarray(1)
        for wrong in swapped, swapped.to_numpy(), np.zeros(1, ">i4, f4, f4"), ti.ndarray(int, 3):
            with pytest.raises(ti.TaichiRuntimeTypeError, match="x of first is wrong: it must hold struct"):
                first(wrong)


def test_a_copy_to_another_type_does_not_lose_a_gradient():
    narrow, wide = (ti.field(dtype, (), needs_grad=True) for dtype in (ti.f32, ti.f64))
    constant = ti.field(ti.f32, ())
    constant[None] = 2
    with ti.ad.Tape():
        with pytest.raises(ti.TaichiRuntimeError, match="f32 to f64 has no derivative"):
            wide.copy_from(narrow)
        ti.ad.no_grad(wide.copy_from)(narrow)
        wide.copy_from(constant)
    assert wide[None] == 2


@pytest.mark.parametrize("n", [1, 2, 37, 1024, 3000])
def test_algorithms(n):
    keys, values = ti.field(int, n, offset=-1), ti.field(int, n)
    shuffled = np.random.default_rng(n).permutation(n)
    keys.from_numpy(shuffled)
    values.from_numpy(-shuffled)
    ti.algorithms.parallel_sort(keys, values)
    assert keys.to_numpy().tolist() == list(range(n)) == (-values.to_numpy()).tolist()
    ti.algorithms.PrefixSumExecutor(n).run(keys)
    assert np.array_equal(keys.to_numpy(), np.cumsum(np.arange(n)))


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_pictures(tmp_path, channels):
    from PIL import Image

    levels = np.random.default_rng(0).integers(0, 256, (5, 3, channels), np.uint8)
    x = ti.Vector.field(channels, float, (5, 3))
    x.from_numpy(levels / 255)
    ti.tools.imwrite(x, tmp_path / "x.png")
    assert np.array_equal(ti.tools.imread(tmp_path / "x.png"), levels)
    with Image.open(tmp_path / "x.png") as picture:
        assert picture.size == (5, 3) and np.ravel(picture.getpixel((4, 2))).tolist() == levels[4, 0].tolist()


def test_a_picture_that_cannot_be_saved_spares_the_older_one(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 4), np.uint8)
    older = tmp_path / "x.png", tmp_path / "x.xbm"
    for path in older:
        path.write_text("older")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, usual[1]))
    try:
        with pytest.raises(OSError, match=r"too large.*x\.png"):
            ti.tools.imwrite(noise, older[0])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    with pytest.raises(OSError, match="cannot write mode RGBA"):
        ti.tools.imwrite(noise, older[1])
    assert {path: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(older, "older")


def test_a_dynamic_field_is_a_list():
    x = ti.field(int)
    ti.root.dynamic(ti.j, 8).place(x)

    @ti.kernel
    def refill(n: int) -> int:
        x.deactivate()
        for _ in range(n):
            x.append(n)
        return x.length()

    assert [refill(5), refill(2)] == [5, 2] and x.to_numpy().sum() == 4


def test_an_unchecked_read_just_past_an_edge():
    ti.init(arch=ti.cpu, check_out_of_bound=False)
    x = ti.field(int, (1024, 1024))
    x.fill(1)

    @ti.kernel
    def neighbours() -> int:
        total = 0
        for i, j in x:
            total += x[i - 1, j] + x[i + 1, j]
        return total

    assert neighbours() == 2 * 1023 * 1024
