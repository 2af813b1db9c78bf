"""Numbers to and from the bits of a word. A `spec` comes from describe_bits in compiler/sparse/packed.c.

A float's digits are its sign, if it has one, above its fraction. Alone, it has the leading 1 implied
as in an f32; floats that share an exponent spell it out. The exponent 0 stands for zero.
"""

import tinct as ti

FRACTION, BIAS = 23, 127  # of an f32


def _types(word):
    return (ti.i64, ti.u64) if ti._bits(ti._dtype(word)) == 64 else (ti.i32, ti.u32)


def _take(word, shift, bits, signed=False):
    wide = _types(word)[0 if signed else 1]
    spare = ti._bits(wide) - bits
    return ti.cast(word, wide) << (spare - shift) >> spare


def _put(word, shift, bits, digits):
    wide = _types(word)[1]
    mask = wide((1 << bits) - 1) << shift
    return ti.cast(ti.cast(word, wide) & ~mask | (ti.cast(digits, wide) << shift) & mask, ti._dtype(word))


def _digits(spec, word):
    return _take(word, spec.shift, spec.bits, spec.signed)


# Fixed point.


def _steps(spec, number):
    """In a type that has room for the sum of two."""
    wide = ti.i32 if spec.bits < 30 else ti.i64
    real = ti.f32 if spec.compute == ti.f16 else spec.compute
    limit = 2.0**spec.bits
    steps = ti.round(ti.cast(number, real) * (1 / spec.scale))
    return ti.cast(ti.select(steps > limit, limit, ti.select(steps < -limit, -limit, steps)), wide)


def _put_steps(spec, word, steps):
    wide, count = ti._dtype(steps), 1 << (spec.bits - spec.signed)
    return _put(word, spec.shift, spec.bits, ti.max(ti.min(steps, wide(count - 1)), wide(-count * spec.signed)))


def add_fixed(spec, word, number):
    steps = _steps(spec, number)
    return _put_steps(spec, word, ti.cast(_digits(spec, word), ti._dtype(steps)) + steps)


# Floating point.


def _rebias(spec):
    return BIAS + 1 - (1 << spec.exponent_bits - 1)


def _split(spec, number):
    """The sign as the top bit of the digits, and the rest of an f32's bits."""
    bits = ti.bit_cast(ti.cast(number, ti.f32), ti.i32)
    if spec.signed:
        return ti.select(bits < 0, 1 << spec.bits - 1, 0), bits & 0x7FFFFFFF
    return 0, ti.max(bits, 0)


def _decode_float(spec, word):
    size = spec.bits - spec.signed
    digits = ti.cast(_take(word, spec.shift, size), ti.i32)
    exponent = ti.cast(_take(word, spec.exponent_shift, spec.exponent_bits), ti.i32)
    power = ti.select(exponent == 0, 0, (exponent + _rebias(spec)) << FRACTION)
    if spec.kind == "shared":
        number = ti.cast(digits, ti.f32) * 2.0 ** (1 - size) * ti.bit_cast(ti.cast(power, ti.i32), ti.f32)
    else:
        number = ti.bit_cast(ti.cast(power | digits << FRACTION - size, ti.i32), ti.f32)
    return ti.select(_take(word, spec.shift + size, 1) != 0, -number, number) if spec.signed else number


def _encode_float(spec, word, number):
    size = spec.bits - spec.signed
    sign, rest = _split(spec, number)
    rest = ti.min(rest, 0x7FC00000 if size > 1 else 0x7F800000)  # so that rounding leaves a NaN one
    packed = ((rest + (1 << FRACTION - size >> 1)) >> FRACTION - size) - (_rebias(spec) << size)
    packed = ti.select(packed < 1 << size, 0, ti.min(packed, (1 << spec.exponent_bits + size) - 1))
    word = _put(word, spec.exponent_shift, spec.exponent_bits, packed >> size)
    return _put(word, spec.shift, spec.bits, sign | packed & (1 << size) - 1)


def encode_together(pairs, word):
    """Each pair is a spec and a number, for all the fields that share one exponent."""
    first = pairs[0][0]
    most = min(_rebias(first) + (1 << first.exponent_bits) - 1, 2 * BIAS)
    parts = [_split(spec, number) for spec, number in pairs]
    shared = ti.min(ti.max(*[rest >> FRACTION for _, rest in parts]), most)
    exponent = ti.max(shared - _rebias(first), 0)
    for (spec, _), (sign, rest) in zip(pairs, parts):  # noqa: B905
        size, own = spec.bits - spec.signed, rest >> FRACTION
        dropped = ti.max(ti.min(FRACTION + 1 - size + shared - own, FRACTION + 3), 1)
        digits = ((rest & (1 << FRACTION) - 1 | 1 << FRACTION) + (1 << dropped - 1)) >> dropped
        digits = ti.select(own > shared, (1 << size) - 1, ti.min(digits, (1 << size) - 1))
        word = _put(word, spec.shift, spec.bits, ti.select((own == 0) | (exponent == 0), 0, sign | digits))
    return _put(word, first.exponent_shift, first.exponent_bits, exponent)


def decode(spec, word):
    if spec.kind == "int":
        return ti.cast(_digits(spec, word), spec.compute)
    if spec.kind == "fixed":
        real = ti.f32 if spec.compute == ti.f16 else spec.compute
        return ti.cast(ti.cast(_digits(spec, word), real) * spec.scale, spec.compute)
    return ti.cast(_decode_float(spec, word), spec.compute)


def encode(spec, word, number):
    if spec.kind == "int":
        return _put(word, spec.shift, spec.bits, number)
    if spec.kind == "fixed":
        return _put_steps(spec, word, _steps(spec, number))
    return _encode_float(spec, word, number)
