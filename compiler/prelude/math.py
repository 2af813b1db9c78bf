"""ti.math: functions in the manner of GLSL, transforms, and complex numbers as vec2."""

import math as _math

import tinct as ti

e, pi, inf, nan = _math.e, _math.pi, _math.inf, _math.nan

sin, cos, tan, tanh, asin, acos, atan2 = ti.sin, ti.cos, ti.tan, ti.tanh, ti.asin, ti.acos, ti.atan2
exp, log, pow, sqrt = ti.exp, ti.log, ti.pow, ti.sqrt
floor, ceil, round, min, max = ti.floor, ti.ceil, ti.round, ti.min, ti.max

vec2, vec3, vec4 = [ti.types.vector(n, float) for n in (2, 3, 4)]
ivec2, ivec3, ivec4 = [ti.types.vector(n, int) for n in (2, 3, 4)]
uvec2, uvec3, uvec4 = [ti.types.vector(n, ti.u64 if ti._bits(int) == 64 else ti.u32) for n in (2, 3, 4)]
mat2, mat3, mat4 = [ti.types.matrix(n, n, float) for n in (2, 3, 4)]


# Numbers, or vectors and matrices element by element.


def _operand(x: float | list[float]) -> float:
    """A list counts as a vector."""
    return ti.Vector(x) if isinstance(x, (list, tuple)) else x


def mix(x: float, y: float, a: float) -> float:
    a = _operand(a)
    return _operand(x) * (1.0 - a) + _operand(y) * a


def clamp(x: float, xmin: float, xmax: float) -> float:
    return ti.min(ti.max(x, xmin), xmax)


def step(edge: float, x: float) -> float:
    return ti.cast(_operand(edge) <= _operand(x), float)


def smoothstep(edge0: float, edge1: float, x: float) -> float:
    along = clamp((x - _operand(edge0)) / (edge1 - _operand(edge0)), 0.0, 1.0)
    return along * along * (3.0 - 2.0 * along)


def fract(x: float) -> float:
    return x - ti.floor(x)


def mod(x: float, y: float) -> float:
    return x - y * ti.floor(_operand(x) / y)


def sign(x: float) -> float:
    return ti.cast(x > 0, float) - ti.cast(x < 0, float)


def log2(x: float) -> float:
    return ti.log(x) / _math.log(2)


def degrees(x: float) -> float:
    return x * (180 / pi)


def radians(x: float) -> float:
    return x * (pi / 180)


def isinf(x: float) -> bool:
    return ti.abs(x) == inf


def isnan(x: float) -> bool:
    return x != x


def popcnt(x: int) -> int:
    return ti._popcount(x)


def clz(x: int) -> int:
    return ti._clz(x)


# Geometry.


def dot(x: ti.Vector, y: ti.Vector) -> float:
    return x.dot(y)


def cross(x: ti.Vector, y: ti.Vector) -> ti.Vector:
    return x.cross(y)


def length(x: ti.Vector) -> float:
    return x.norm()


def distance(x: ti.Vector, y: ti.Vector) -> float:
    return length(x - y)


def normalize(v: ti.Vector) -> ti.Vector:
    return v / length(v)


def reflect(x: ti.Vector, n: ti.Vector) -> ti.Vector:
    return x - 2.0 * dot(x, n) * n


def refract(x: ti.Vector, n: ti.Vector, eta: float) -> ti.Vector:
    """Zero if all the light is reflected."""
    cos_in = dot(x, n)
    cos_out_squared = 1.0 - eta * eta * (1.0 - cos_in * cos_in)
    bent = eta * x - (eta * cos_in + ti.sqrt(ti.max(cos_out_squared, 0.0))) * n
    return ti.select(cos_out_squared >= 0.0, bent, 0.0)


def vdir(ang: float) -> ti.Vector:
    return vec2(cos(ang), sin(ang))


def determinant(m: ti.Matrix) -> float:
    return m.determinant()


def inverse(mat: ti.Matrix) -> ti.Matrix:
    return mat.inverse()


def eye(n: int) -> ti.Matrix:
    return ti.Matrix.identity(float, n)


# Transforms. Those of three dimensions are homogeneous, and their rotations act on row vectors.


def _homogeneous(rows: list[list[float]], shift: tuple[float, ...] = (0, 0, 0)) -> ti.Matrix:
    return mat4([rows[i] + [shift[i]] for i in range(3)] + [[0, 0, 0, 1]])


def translate(dx: float, dy: float, dz: float) -> ti.Matrix:
    return _homogeneous([[1, 0, 0], [0, 1, 0], [0, 0, 1]], (dx, dy, dz))


def scale(sx: float, sy: float, sz: float) -> ti.Matrix:
    return _homogeneous([[sx, 0, 0], [0, sy, 0], [0, 0, sz]])


def rotation2d(ang: float) -> ti.Matrix:
    return mat2([[cos(ang), -sin(ang)], [sin(ang), cos(ang)]])


def rot_by_axis(axis: ti.Vector, ang: float) -> ti.Matrix:
    """By Rodrigues' formula."""
    unit = normalize(axis)
    along, around = unit.outer_product(unit) * (1 - cos(ang)), unit * sin(ang)
    rest = [[cos(ang), around.z, -around.y], [-around.z, cos(ang), around.x], [around.y, -around.x, cos(ang)]]
    return _homogeneous([[along[i, j] + rest[i][j] for j in range(3)] for i in range(3)])


def rot_yaw_pitch_roll(yaw: float, pitch: float, roll: float) -> ti.Matrix:
    """About y, x and z."""
    right = [cos(yaw), 0, -sin(yaw)]
    up = [sin(yaw) * sin(pitch), cos(pitch), cos(yaw) * sin(pitch)]
    ahead = [sin(yaw) * cos(pitch), -sin(pitch), cos(yaw) * cos(pitch)]
    rolled_right = [cos(roll) * right[j] + sin(roll) * up[j] for j in range(3)]
    rolled_up = [cos(roll) * up[j] - sin(roll) * right[j] for j in range(3)]
    return _homogeneous([rolled_right, rolled_up, ahead])


def rotation3d(ang_x: float, ang_y: float, ang_z: float) -> ti.Matrix:
    return rot_yaw_pitch_roll(ang_z, ang_x, ang_y)


# Complex numbers.


def _argument(z: ti.Vector) -> float:
    return atan2(z[1], z[0])


def cconj(z: ti.Vector) -> ti.Vector:
    return vec2(z[0], -z[1])


def cmul(z1: ti.Vector, z2: ti.Vector) -> ti.Vector:
    return vec2(z1[0] * z2[0] - z1[1] * z2[1], z1[0] * z2[1] + z1[1] * z2[0])


def cinv(z: ti.Vector) -> ti.Vector:
    return cconj(z) / z.norm_sqr()


def cdiv(z1: ti.Vector, z2: ti.Vector) -> ti.Vector:
    return cmul(z1, cconj(z2)) / z2.norm_sqr()


def cexp(z: ti.Vector) -> ti.Vector:
    return exp(z[0]) * vdir(z[1])


def clog(z: ti.Vector) -> ti.Vector:
    return vec2(0.5 * log(z.norm_sqr()), _argument(z))


def csqrt(z: ti.Vector) -> ti.Vector:
    return sqrt(length(z)) * vdir(0.5 * _argument(z))


def cpow(z: ti.Vector, n: float) -> ti.Vector:
    """Any power of zero is zero."""
    modulus = ti.select(z.any(), pow(z.norm_sqr(), 0.5 * n), 0.0)
    return modulus * vdir(n * _argument(z))
