"""What differs between architectures. Each kernel's result is exact, whatever the order or fusing of its sums."""

import tinct as ti

N = 10007  # so that each loop ends in a vector that is not full

whole = ti.field(ti.i32, shape=N)
small = ti.field(ti.i8, shape=N)
halves = ti.field(ti.f16, shape=N)
points = ti.Vector.field(3, ti.f64, shape=N)
bins = ti.field(ti.i64, shape=97)
tiny = ti.field(ti.f32, shape=8)
scattered = ti.field(ti.i32)
blocks = ti.root.pointer(ti.ij, 64).bitmasked(ti.ij, 4)
blocks.dense(ti.ij, 4).place(scattered)
listed = ti.field(ti.i32)
ti.root.dense(ti.i, 7).dynamic(ti.j, N, chunk_size=32).place(listed)


@ti.kernel
def vectors() -> ti.i64:
    for i in whole:
        whole[i] = i * 1103515245 + 12345
        small[i] = ti.cast(i * 37, ti.i8)
        points[i] = [i, -0.5 * i, i // 7]
    total = ti.i64(0)
    for i in whole:
        k, steps = whole[(i * 31) % N] & 1023, 0
        while k > 1:
            k = k // 2 if k % 2 == 0 else 3 * k + 1
            steps += 1
        if small[i] < 0:
            total += steps * small[i] + (whole[i] >> 7) // (i + 1) + ti.i64(points[i].sum() * 2)
    return total


@ti.kernel
def atomics() -> ti.i64:
    highest, bits, product, count = ti.i32(0), ti.u8(0), ti.u32(1), ti.f32(0)
    tickets, total = ti.i64(0), ti.i64(0)
    for i in range(20 * N):
        total += ti.atomic_add(tickets, 1)
        bins[whole[i % N] % 97] += i
        ti.atomic_max(highest, whole[i % N])
        ti.atomic_xor(bits, ti.cast(i, ti.u8))
        product *= ti.u32(2 * i + 1)
        if ti.atomic_add(count, 1.0) == 5:
            total += 1
    for k in bins:
        total += bins[k] * k
    return total + highest + bits + product + ti.i64(count)


@ti.kernel
def f16() -> ti.f64:
    for i in halves:
        halves[i] = ti.cast(points[i].y / 3, ti.f16) / ti.f16(7)
    total = ti.f64(0)
    for i in halves:
        total += ti.f64(halves[i]) + ti.f64(ti.sqrt(ti.abs(halves[i])))
    return total


@ti.kernel
def edges(zero: ti.f32):
    for i in tiny:
        tiny[i] = (i + zero) * 1e-42
    nan, large = zero / zero, 3e30 + zero
    print(ti.bit_cast(tiny[7], ti.i32), ti.i32(nan), ti.i32(large), ti.cast(-large, ti.i8), ti.u64(-large))
    print(ti.min(nan, 2.0), ti.max(1.0, nan), nan != nan, ti.round(zero + 2.5), ti.floor(zero - 0.5))


@ti.kernel
def rounding() -> ti.i64:
    """Integers near halfway between two f32s, which go astray if they are rounded to f64 first."""
    total = ti.i64(0)
    for i in range(N):
        near = (ti.i64(2**24 + i % 4) << i // 4 % 39) + i % 7 - 3
        for x in ti.static([near, -near, ti.u64(near) * 2]):
            total += ti.i64(ti.bit_cast(ti.f32(x), ti.i32)) * i
    return total


@ti.kernel
def sparse() -> ti.i64:
    for i in range(N):
        scattered[whole[i] >> 8 & 1023, i % 256] += i
        listed[i % 7].append(i)
    for i, j in blocks:
        if (i + j) % 3 == 0:
            ti.deactivate(blocks, [i, j])
    total = ti.i64(0)
    for i, j in scattered:
        total += scattered[i, j] * (i + 1) + j
    for i, j in listed:
        total += listed[i, j] * i
    return total


@ti.real_func
def fibonacci(n: ti.i32) -> ti.i32:
    if n < 2:
        return n
    return fibonacci(n - 1) + fibonacci(n - 2)


@ti.real_func
def endless(n: ti.i32) -> ti.i32:
    return endless(n + 1) * 3 + endless(n + 2)


@ti.external(asm={"x86_64": ("bswap $0", "=r,0"), "aarch64": ("rev ${0:w}, ${1:w}", "=r,r")})
def swap(x: ti.u32) -> ti.u32: ...


@ti.kernel
def calls(n: ti.i32):
    print("é", fibonacci(n), swap(n), ti.Vector([n, -1.5]), f"{n / 3:.3f}", ti.random(ti.u32), small[5])


@ti.kernel
def overrun(k: ti.i32):
    for i in whole:
        whole[i + k] = 0


@ti.kernel
def divide(k: ti.i32):
    for i in whole:
        whole[i] //= i - k


@ti.kernel
def recurse() -> ti.i32:
    return endless(0)


@ti.func
def functions(x):
    near = ti.Vector([ti.exp(x), ti.log(x + 2), ti.sin(x), ti.cos(x), ti.tan(x), ti.asin(x), ti.acos(x), ti.tanh(x)])
    return ti.Vector([*near, ti.atan2(x, 0.3 - x), (x + 1.5) ** (2 * x)])


@ti.kernel
def maths(x: ti.f64):
    """Only these are inexact: each machine has its own library."""
    singles, doubles = ti.Vector.zero(ti.f64, 10), ti.Vector.zero(ti.f64, 10)
    for i in range(N):
        singles += functions(ti.f32(i * x / N)) * (i % 5)
        doubles += functions(i * x / N) * (i % 5)
    for k in ti.static(range(10)):
        print(f"{singles[k]:.17g} {doubles[k]:.17g} {functions(ti.f32(x))[k]:.17g} {functions(x)[k]:.17g}")
