"""Small functions of the language."""

import math

import tinct as ti


def rsqrt(x: float) -> float:
    return 1.0 / ti.sqrt(x)


def randn(dt: type | None = None) -> float:
    """A standard normal variate, by the Box-Muller transform."""
    dt = float if dt is None else dt
    if not ti._is_float(dt):
        raise TypeError("randn needs a floating-point type")
    radius = ti.sqrt(-2.0 * ti.log(1.0 - ti.random(dt)))
    return radius * ti.cos(2 * math.pi * ti.random(dt))


def frexp(x: float) -> tuple[float, int]:
    """As in C: a fraction whose size is in [0.5, 1), and a power of two."""
    dt = ti._dtype(x) if ti._is_float(ti._dtype(x)) else float
    integer, digits, bias = {16: (ti.i16, 10, 15), 32: (ti.i32, 23, 127), 64: (ti.i64, 52, 1023)}[ti._bits(dt)]
    x = ti.cast(x, dt)
    subnormal = ti.abs(x) < 2.0 ** (1 - bias)
    bits = ti.bit_cast(ti.select(subnormal, x * ti.cast(2.0**digits, dt), x), integer)
    exponent = ((bits >> digits) & (2 * bias + 1)) - (bias - 1)
    fraction = ti.bit_cast(ti.cast(bits - (exponent << digits), integer), dt)
    ordinary = (x != 0) & (ti.abs(x) < math.inf)
    power = ti.cast(exponent, ti.i32) - ti.select(subnormal, digits, 0)
    if ti._is_deriving():
        fraction = ti._with_derivative(fraction, x * ti._with_derivative(fraction / x, 0))
    return ti.select(ordinary, fraction, x), ti.select(ordinary, power, 0)


def rescale_index(a, b, index):
    """Turns an index of the field or node `a` into the index of the same place in `b`."""
    index = [index[axis] for axis in range(len(index))]
    for axis in range(min(len(index), len(a.shape), len(b.shape))):
        if a.shape[axis] > b.shape[axis]:
            index[axis] = index[axis] // (a.shape[axis] // b.shape[axis])
        else:
            index[axis] = index[axis] * (b.shape[axis] // a.shape[axis])
    return ti.Vector(index)


def deactivate_all_snodes():
    for root in ti._nodes():
        root.deactivate_all()
