"""Vectors, matrices, structs and ti.math."""

import numpy as np
import pytest

N = 67


def normal(rng, *shape):
    return rng.normal(size=(N, *shape)).astype(np.float32)


def dots(a, b):
    return (a * b).sum(axis=1)


def test_vectors(tinct, rng):
    a, b, k = normal(rng, 3), normal(rng, 3), rng.integers(0, 3, N, np.int32)
    length = np.sqrt(dots(a, a))
    expect = {
        "a * b - 2": a * b - 2,
        "1 / (3 + abs(a))": 1 / (3 + abs(a)),
        "a + [1, 2, 3]": a + [1, 2, 3],
        "ti.select(a < b, a, 0)": np.where(a < b, a, 0),
        "ti.sin(a)": np.sin(a),
        "(a * 4).cast(ti.i32) % 3": (a * 4).astype(int) % 3,
        "a.dot(b)": dots(a, b),
        "a.cross(b)": np.cross(a, b),
        "a.xy.cross(b.xy)": np.cross(a, b)[:, 2],
        "a.outer_product(b.zx)": a[:, :, None] * b[:, None, [2, 0]],
        "a.norm()": length,
        "a.norm(0.5)": np.sqrt(length**2 + 0.5),
        "a.norm_sqr()": length**2,
        "a.norm_inv(1.0)": (length**2 + 1) ** -0.5,
        "a.normalized()": a / length[:, None],
        "a.normalized(0.5)": a / (length[:, None] + 0.5),
        "ti.Vector([a.sum(), a.min(), a.max()])": np.stack([a.sum(1), a.min(1), a.max(1)], 1),
        "(a > 0).any()": (a > 0).any(1),
        "all(a > -1)": (a > -1).all(1),
        "a.bgrr": a[:, [2, 1, 0, 0]],
        "a[1:]": a[:, 1:],
        "a[k]": a[np.arange(N), k],
        "a_[i][k]": a[np.arange(N), k],
        "ti.math.vec4(a.yz, 1, b.x)": np.column_stack([a[:, 1:], np.ones(N), b[:, 0]]),
        "a + ti.Vector.unit(3, 1) + ti.Vector.one(ti.f32, 3)": a + [1, 2, 1],
    }
    tinct.check_expressions({"a": a, "b": b, "k": k}, expect, 1e-5)


@pytest.mark.parametrize("side", [1, 2, 3, 4])
def test_matrices(tinct, rng, side):
    m, w, v = normal(rng, side, side) + 5 * np.eye(side, dtype=np.float32), normal(rng, side, 2), normal(rng, side)
    k = rng.integers(0, side, N, np.int32)
    expect = {
        "m @ w": m @ w,
        "m @ v": (m @ v[:, :, None])[:, :, 0],
        "v @ w": (v[:, None] @ w)[:, 0],
        "w.transpose()": w.transpose(0, 2, 1),
        "m.trace()": m.trace(axis1=1, axis2=2),
        "m.determinant()": np.linalg.det(m),
        "m.inverse()": np.linalg.inv(m),
        "m.norm()": np.linalg.norm(m, axis=(1, 2)),
        "w[k, i % 2]": w[np.arange(N), k, np.arange(N) % 2],
        "w[:, 1]": w[:, :, 1],
        "ti.Matrix.rows([v, 2 * v])": np.stack([v, 2 * v], 1),
        "ti.Matrix.cols([v, 2 * v])": np.stack([v, 2 * v], 2),
        "m - ti.Matrix.diag(m.n, 2.5) + ti.Matrix.identity(ti.f32, m.m)": m - 1.5 * np.eye(side),
        "ti.Matrix.zero(ti.f32, w.n, 2) - w": -w,
    }
    tinct.check_expressions({"m": m, "w": w, "v": v, "k": k}, expect, 2e-5)


def test_math_module(tinct, rng):
    a, b, t = normal(rng, 3), normal(rng, 3), rng.random(N, np.float32)
    b /= np.linalg.norm(b, axis=1, keepdims=True)
    along, ramp = dots(a, b)[:, None], np.clip((a + 1) / 3, 0, 1)
    under = 1 - 1.5**2 * (1 - along**2)
    expect = {
        "tm.mix(a, b, t)": a + (b - a) * t[:, None],
        "tm.mix([1, 2, 3], [3, 2, 1], t)": [1, 2, 3] + np.outer(t, [2, 0, -2]),
        "tm.smoothstep([-1, -1, -1], [2, 2, 2], tm.clamp(a, [-1, -1, -1], 2))": 3 * ramp**2 - 2 * ramp**3,
        "tm.clamp(a, -0.5, t)": np.clip(a, -0.5, t[:, None]),
        "tm.step(t, a)": 1.0 * (a >= t[:, None]),
        "tm.smoothstep(-1, 2, a)": 3 * ramp**2 - 2 * ramp**3,
        "tm.fract(a)": a % 1,
        "tm.mod(a, 0.75)": a % 0.75,
        "tm.sign(tm.round(a))": np.sign(np.round(a)),
        "tm.log2(t)": np.log2(t),
        "tm.degrees(t) + tm.radians(t) + tm.pi * tm.e": np.degrees(t) + np.radians(t) + np.pi * np.e,
        "tm.length(a) + tm.distance(a, b)": np.linalg.norm(a, axis=1) + np.linalg.norm(a - b, axis=1),
        "tm.normalize(tm.cross(a, b))": np.cross(a, b) / np.linalg.norm(np.cross(a, b), axis=1, keepdims=True),
        "tm.reflect(a, b)": a - 2 * along * b,
        "tm.refract(a, b, 1.5)": np.where(under < 0, 0, 1.5 * a - (1.5 * along + np.sqrt(under)) * b),
        "tm.rotation2d(t) @ tm.vdir(t)": np.stack([np.cos(2 * t), np.sin(2 * t)], 1),
        "(tm.translate(1, 2, t) @ tm.scale(2, 3, 4) @ tm.vec4(a, 1)).xyz": a * [2, 3, 4]
        + [1, 2, 0]
        + np.outer(t, [0, 0, 1]),
        "tm.ivec3(a * 3)": (a * 3).astype(int),
        "tm.determinant(tm.inverse(tm.eye(2) + tm.mat2(t, 1, 0, t)))": (1 + t) ** -2,
    }
    tinct.check_expressions({"a": a, "b": b, "t": t}, expect, 2e-5, "import taichi.math as tm")


def test_rotations(tinct, rng):
    def about(axis, angle):
        """Acts on row vectors."""
        unit = np.broadcast_to(axis / np.linalg.norm(axis, axis=-1, keepdims=True), (N, 3))
        skew = np.cross(unit[:, None], np.eye(3))
        turn = np.tile(np.eye(4), (N, 1, 1))
        turn[:, :3, :3] += np.sin(angle)[:, None, None] * skew + (1 - np.cos(angle))[:, None, None] * skew @ skew
        return turn

    a, t = normal(rng, 3), normal(rng)
    x, y, z = np.eye(3)
    expect = {
        "ti.math.rot_by_axis(a, t)": about(a, t),
        "ti.math.rot_yaw_pitch_roll(a.x, a.y, a.z)": about(z, a[:, 2]) @ about(x, a[:, 1]) @ about(y, a[:, 0]),
        "ti.math.rotation3d(a.x, a.y, a.z)": about(z, a[:, 1]) @ about(x, a[:, 0]) @ about(y, a[:, 2]),
    }
    tinct.check_expressions({"a": a, "t": t}, expect, 1e-5)


def test_complex_numbers(tinct, rng):
    a, b = normal(rng, 2), normal(rng, 2)
    a[0] = 0
    p, q = a @ [1, 1j], b @ [1, 1j]
    expect = {"cmul(a, b)": p * q, "cdiv(a, b)": p / q, "cconj(a)": p.conj(), "cinv(b)": 1 / q, "cexp(a)": np.exp(p)}
    expect |= {"clog(b)": np.log(q), "csqrt(a)": np.sqrt(p), "cpow(a, 2.5)": p**2.5}
    expect = {f"ti.math.{call}": np.stack([z.real, z.imag], 1) for call, z in expect.items()}
    tinct.check_expressions({"a": a, "b": b}, expect, 1e-5)


def test_assignment_to_parts(tinct, rng, n):
    source = """
        N = 1
        v = ti.Vector.field(4, ti.i32, shape=N)
        m = ti.Matrix.field(2, 3, ti.i32, shape=N)

        @ti.kernel
        def edit():
            for i in v:
                copy = v[i]
                other = copy
                other.xy = other.yx
                other[i % 4] += 100
                v[i] = other
                v[i].w = copy.x
                local = ti.Matrix.zero(ti.i32, 2, 3)
                for k in range(i % 4):
                    local[k % 2, k] = copy[k]
                local[1, :] += ti.Vector([1, 2, 3])
                m[i] = local
                m[i][0, i % 3] *= 2
    """
    start = rng.integers(-50, 50, (n, 4), np.int32)
    v, m = start[:, [1, 0, 2, 3]], np.zeros((n, 2, 3), int)
    for i in range(n):
        v[i, i % 4] += 100
        v[i, 3] = start[i, 0]
        for k in range(i % 4):
            m[i, k % 2, k] = start[i, k]
        m[i, 1] += [1, 2, 3]
        m[i, 0, i % 3] *= 2
    tinct.check(source, "edit", given={"v": start}, expect={"v": v, "m": m}, N=n)


def test_structs(tinct, n):
    source = """
        N = 1
        Span = ti.types.struct(low=ti.i16, high=ti.f64)

        @ti.dataclass
        class Body:
            at: ti.math.vec3
            span: Span
            hits: ti.u8

            @ti.func
            def width(self):
                return self.span.high - self.span.low

            @ti.func
            def hit(self):
                self.hits += ti.u8(2)

        bodies = Body.field(shape=N)
        pairs = ti.Struct.field({"a": ti.i32, "b": ti.f32}, shape=N)
        out = ti.Vector.field(5, ti.f64, shape=N)

        @ti.kernel
        def build():
            for i in bodies:
                body = Body(ti.math.vec3(i, 2 * i, 3 * i), span=Span(low=-i, high=0.5))
                body.hit()
                bodies[i] = body
                pairs[i].b = i

        @ti.kernel
        def read():
            for i in bodies:
                copy = bodies[i]
                copy.span.low = ti.i16(0)
                bodies[i].hit()
                out[i] = [bodies[i].width(), copy.width(), bodies[i].at[i % 3], bodies.hits[i], pairs[i].a + pairs.b[i]]
    """
    expect = [[i + 0.5, 0.5, i * (i % 3 + 1), 4, i] for i in range(n)]
    tinct.check(source, "build", "read", expect={"out": expect}, N=n)
