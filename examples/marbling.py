"""Bands of ink, stirred by vortices that carry each other about.

    tinct run --save image=marbling.png examples/marbling.py setup stir trace paint

Tracing each pixel back through the flow finds the ink that ends there, with nothing blurred away.
"""
import taichi as ti
from taichi.math import clamp, mix, smoothstep, vec2, vec3

WIDTH = 1440
HEIGHT = WIDTH * 7 // 16
VORTICES = 24
STEPS = 96
DT = 0.011
CORE = 0.008  # the square of a vortex's radius

path = ti.Vector.field(2, ti.f32, shape=(STEPS + 1, VORTICES))
spin = ti.field(ti.f32, shape=VORTICES)
source = ti.field(ti.f32, shape=(WIDTH, HEIGHT))  # where across the bands each pixel's ink began
image = ti.Vector.field(3, ti.f32, shape=(WIDTH, HEIGHT))


@ti.func
def flow(at, step):
    velocity = vec2(0.0, 0.0)
    for k in range(VORTICES):
        arm = at - path[step, k]
        velocity += vec2(-arm.y, arm.x) * (spin[k] / (arm.norm_sqr() + CORE))
    return velocity


@ti.func
def carry(at, step, dt):
    return at + dt * flow(at + 0.5 * dt * flow(at, step), step)


@ti.kernel
def setup():
    for k in spin:
        across = (k + 0.5) / VORTICES - 0.5
        path[0, k] = vec2(2.7 * across, 0.9 * ((k * 0.618034) % 1.0 - 0.5))
        spin[k] = (0.035 + 0.07 * ((k * 0.414214) % 1.0)) * (1 - 2 * (k % 2))


@ti.kernel
def stir():
    ti.loop_config(serialize=True)
    for step in range(STEPS):
        for k in range(VORTICES):
            path[step + 1, k] = carry(path[step, k], step, DT)


@ti.kernel
def trace():
    for i, j in source:
        at = vec2(i - 0.5 * WIDTH, j - 0.5 * HEIGHT) / HEIGHT
        for back in range(STEPS):
            at = carry(at, STEPS - 1 - back, -DT)
        source[i, j] = at.y + 0.22 * at.x


@ti.func
def ink(band):
    colour = mix(vec3(0.01, 0.02, 0.09), vec3(0.02, 0.20, 0.42), smoothstep(-0.75, -0.35, band))
    colour = mix(colour, vec3(0.05, 0.66, 0.70), smoothstep(-0.35, -0.10, band))
    colour = mix(colour, vec3(0.98, 0.95, 0.84), smoothstep(-0.12, 0.03, band))
    colour = mix(colour, vec3(1.00, 0.66, 0.16), smoothstep(0.03, 0.17, band))
    colour = mix(colour, vec3(0.84, 0.14, 0.24), smoothstep(0.15, 0.38, band))
    return mix(colour, vec3(0.13, 0.02, 0.20), smoothstep(0.36, 0.75, band))


@ti.kernel
def paint():
    for i, j in image:
        band = source[i, j]
        slope = 0.5 * vec2(
            source[ti.min(i + 1, WIDTH - 1), j] - source[ti.max(i - 1, 0), j],
            source[i, ti.min(j + 1, HEIGHT - 1)] - source[i, ti.max(j - 1, 0)],
        )
        # Fine ridges run along the bands, and fade where they would be thinner than a pixel.
        ridges = ti.cos(band * 130.0) * ti.exp(-((slope.norm() * 75.0) ** 2))
        tilt = slope * (0.06 * HEIGHT) + 0.45 * ridges * slope.normalized(1e-9)
        normal = vec3(-tilt.x, -tilt.y, 1.0).normalized()
        light = normal.dot(vec3(-0.42, 0.5, 0.76))
        shine = ti.max(normal.dot(vec3(-0.28, 0.33, 0.9)), 0.0) ** 48
        image[i, j] = clamp(ink(band) * (0.45 + 0.68 * light) + 0.2 * shine, 0.0, 1.0)
