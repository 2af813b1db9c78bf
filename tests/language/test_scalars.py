"""Operators, casts and maths on every scalar type."""

import numpy as np
import pytest

N = 131
INTEGERS = [np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64]
FLOATS = [np.float16, np.float32, np.float64]


def name_of(dtype):
    return f"ti.{np.dtype(dtype).kind}{8 * np.dtype(dtype).itemsize}"


def integers(rng, dtype):
    limits = np.iinfo(dtype)
    cells = rng.integers(limits.min, limits.max, N, dtype, endpoint=True)
    cells >>= rng.integers(0, limits.bits, N, dtype)
    cells[rng.choice(N, 12, replace=False)] = [limits.min, limits.max, 0, 1] * 3
    return cells


def wrapped(values, dtype):
    return np.array([value % 2**64 for value in values], np.uint64).astype(dtype)


def comparisons(a, b):
    return {"a == b": a == b, "a != b": a != b, "a < b": a < b, "a <= b": a <= b, "a > b": a > b, "a >= b": a >= b}


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_operators(tinct, rng, dtype):
    bits = np.iinfo(dtype).bits
    a, b, s = integers(rng, dtype), integers(rng, dtype), rng.integers(0, bits, N, dtype)
    b[b == 0] = 3
    b[:5] = a[:5] = np.arange(1, 6)
    pairs = list(zip(a.tolist(), b.tolist(), strict=True))
    truncated = [abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1) for x, y in pairs]
    expect = {
        "a + b": a + b,
        "a - b": a - b,
        "a * b": a * b,
        "a // b": wrapped([x // y for x, y in pairs], dtype),
        "a % b": wrapped([x % y for x, y in pairs], dtype),
        "ti.raw_div(a, b)": wrapped(truncated, dtype),
        "ti.raw_mod(a, b)": a - wrapped(truncated, dtype) * b,
        "a & b": a & b,
        "a | b": a | b,
        "a ^ b": a ^ b,
        "~a": ~a,
        "-a": -a,
        "abs(a)": np.abs(a),
        "a << s": a << s,
        "a >> s": a >> s,
        "ti.bit_shr(a, s)": (a.view(f"u{bits // 8}") >> s.view(f"u{bits // 8}")).view(dtype),
        "a**s": wrapped([pow(int(x), int(k), 2**64) for x, k in zip(a, s, strict=True)], dtype),
        "min(a, b)": np.minimum(a, b),
        "ti.max(a, b, s)": np.maximum(np.maximum(a, b), s),
        "not a": a == 0,
        "a if a > b else s": np.where(a > b, a, s),
        "ti.select(s, a, b)": np.where(s != 0, a, b),
        "s < a <= b": (s < a) & (a <= b),
        "ti.math.popcnt(a)": np.array([(x % 2**bits).bit_count() for x in a.tolist()]),
        "ti.math.clz(a)": np.array([bits - (x % 2**bits).bit_length() for x in a.tolist()]),
        "a / b": a.astype(np.float32) / b.astype(np.float32),
    }
    tinct.check_expressions({"a": a, "b": b, "s": s}, expect | comparisons(a, b))


def test_division_by_constants(tinct, rng):
    a, u = integers(rng, np.int32), integers(rng, np.uint32)
    expect = {}
    for divisor in (1, 2, 3, 7, 16, 1000, 2**31 - 1, -2, -7):
        expect |= {f"a // {divisor}": a // divisor, f"a % {divisor}": a % divisor}
    for divisor in (10, 2**16, 2**31):
        expect |= {f"u // ti.u32({divisor})": u // divisor, f"u % ti.u32({divisor})": u % divisor}
    tinct.check_expressions({"a": a, "u": u}, expect)


@pytest.mark.parametrize("dtype", FLOATS)
def test_float_operators_round_exactly(tinct, rng, dtype):
    a, b = (rng.normal(0, 8, N).astype(dtype) for _ in range(2))
    a[:8] = [0.5, 1.5, -2.5, 0, np.inf, -np.inf, np.nan, b[7]]
    expect = {
        "a + b": a + b,
        "a - b": a - b,
        "a * b": a * b,
        "a / b": a / b,
        "a // b": np.floor(a / b),
        "-a": -a,
        "abs(a)": np.abs(a),
        "ti.sqrt(a)": np.sqrt(a),
        "ti.floor(a)": np.floor(a),
        "ti.ceil(a)": np.ceil(a),
        "ti.round(a)": np.trunc(a.astype(float) + np.copysign(0.5, a)),
        "ti.min(a, b)": np.fmin(a, b),
        "ti.max(a, b)": np.fmax(a, b),
        "a**2": a * a,
        "ti.math.isnan(a)": np.isnan(a),
        "ti.math.isinf(a)": np.isinf(a),
        "ti.frexp(a)[0]": np.frexp(a)[0],
        "ti.frexp(b)[1]": np.frexp(b)[1],
    }
    tinct.check_expressions({"a": a, "b": b}, expect | comparisons(a, b))


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float16, 4e-3), (np.float32, 2e-6), (np.float64, 4e-15)])
def test_maths(tinct, rng, dtype, tolerance):
    given = {"a": rng.uniform(-1, 1, N).astype(dtype), "p": rng.uniform(0.3, 4, N).astype(dtype)}
    a, p = (cells.astype(np.float64) for cells in given.values())
    expect = {
        "ti.sin(p)": np.sin(p),
        "ti.cos(p)": np.cos(p),
        "ti.tan(a)": np.tan(a),
        "ti.asin(a)": np.arcsin(a),
        "ti.acos(a)": np.arccos(a),
        "ti.atan2(a, -p)": np.arctan2(a, -p),
        "ti.tanh(a)": np.tanh(a),
        "ti.exp(a)": np.exp(a),
        "ti.log(p)": np.log(p),
        "ti.rsqrt(p)": p**-0.5,
        "p**a": p**a,
        "p**-3": p**-3,
        "a**5": a**5,
        "ti.pow(p, 0.5)": p**0.5,
        "a % p": a % p,
    }
    tinct.check_expressions(given, expect, tolerance)


@pytest.mark.parametrize("source", INTEGERS + FLOATS)
def test_casts(tinct, rng, source):
    a = integers(rng, source) if source in INTEGERS else rng.uniform(0, 127, N).astype(source)
    expect = {f"ti.cast(a, {name_of(target)})": a.astype(target) for target in INTEGERS + FLOATS}
    expect |= {"ti.cast(a, ti.u1)": a != 0, "int(a)": a.astype(np.int32), "float(a)": a.astype(np.float32)}
    for target in INTEGERS + FLOATS:
        if np.dtype(target).itemsize == a.itemsize:
            expect[f"ti.bit_cast(a, {name_of(target)})"] = a.view(target)
    tinct.check_expressions({"a": a}, expect)


def test_promotion(tinct, rng):
    given = {"b": integers(rng, np.uint8), "h": integers(rng, np.int16), "w": integers(rng, np.int32)}
    given |= {"u": integers(rng, np.uint32), "q": integers(rng, np.int64), "x": rng.normal(size=N).astype(np.float32)}
    b, h, w, u, q, x = given.values()
    expect = {
        "b + b": b + b,
        "b + 1": b.astype(np.int32) + 1,
        "b * h": b.astype(np.int16) * h,
        "w + u": w.astype(np.uint32) + u,
        "u + q": u.astype(np.int64) + q,
        "q + x": q.astype(np.float32) + x,
        "w * 0.5": w.astype(np.float32) * np.float32(0.5),
        "b << 3": b << np.uint8(3),
        "h**3": h * h * h,
        "x + ti.f64(w)": x.astype(np.float64) + w,
        "(w > 0) + 2": (w > 0) + 2,
        "ti.floor(x * 4, ti.i32)": np.floor(x * 4).astype(np.int32),
    }
    tinct.check_expressions(given, expect)


def test_truth_values(tinct, rng):
    p, q = rng.random((2, N)) < 0.5
    expect = {"p and q": p & q, "p or q": p | q, "not p": ~p, "p ^ q": p ^ q, "p == q": p == q, "int(p) * 3": p * 3}
    tinct.check_expressions({"p": p, "q": q}, expect)


def test_no_operation_is_undefined(tinct):
    x = np.resize(np.array([np.nan, np.inf, -np.inf, 3e9, -3e9, -1.9, 300.5], np.float32), N)
    least, count = np.full(N, -(2**31), np.int32), np.arange(N, dtype=np.int32)
    expect = {
        "int(x)": np.clip(np.nan_to_num(x.astype(float)), -(2**31), 2**31 - 1).astype(np.int32),
        "ti.u8(x)": np.clip(np.nan_to_num(x), 0, 255).astype(np.uint8),
        "least // minus": least,
        "least % minus": 0 * least,
        "least >> count": least >> count % 32,
    }
    tinct.check_expressions({"x": x, "least": least, "minus": np.full(N, -1, np.int32), "count": count}, expect)


def test_first_assignment_fixes_the_type(tinct):
    source = """
        @ti.kernel
        def narrow(x: ti.f32) -> ti.f32:
            whole = 0
            whole = x
            byte = ti.u8(250)
            byte += 10
            declared: ti.f32 = 1
            declared /= 4
            return whole + byte + declared
    """
    assert float(*tinct.output(source, "narrow(2.75)")) == 6.25


def test_default_types(tinct):
    source = """
        ti.init(default_fp=ti.f64, default_ip=ti.i64)
        x = ti.field(float, shape=3)
        k = ti.field(int, shape=3)

        @ti.kernel
        def fill():
            for i in x:
                x[i] = ti.math.vec2(i, 0).x / 3
                big = 1
                k[i] = big << 40 + i
    """
    tinct.check(source, "fill", expect={"x": np.arange(3) / 3, "k": 1 << 40 + np.arange(3)})
