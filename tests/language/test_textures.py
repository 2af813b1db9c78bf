"""Textures, against a model of Vulkan's sampling rules in NumPy."""

import itertools

import numpy as np
import pytest


def wrapped(index, extent, wrap):
    if wrap == "repeat":
        return index % extent
    if wrap == "clamp":
        return np.clip(index, 0, extent - 1)
    index = index % (2 * extent)
    return np.minimum(index, 2 * extent - 1 - index)


def sample(level, uv, wrap):
    position = uv * level.shape[:-1] - 0.5
    first = np.floor(position).astype(int)
    total = 0
    for corner in itertools.product((0, 1), repeat=uv.shape[1]):
        weight = np.prod(1 - np.abs(position - first - corner), axis=1)
        index = tuple(wrapped(first[:, k] + corner[k], level.shape[k], wrap) for k in range(uv.shape[1]))
        total = total + weight[:, None] * level[index]
    return total


def shrink(level):
    shape = np.maximum(np.array(level.shape[:-1]) // 2, 1)
    centres = (np.array(list(np.ndindex(*shape))) + 0.5) / shape
    return sample(level, centres, "clamp").reshape(*shape, -1)


@pytest.mark.parametrize(
    ("shape", "wrap"), [((13,), "mirror"), ((16, 5), "repeat"), ((6, 9), "clamp"), ((4, 7, 3), "repeat")]
)
def test_sampling_between_levels(tinct, rng, shape, wrap):
    source = f"""
        image = ti.Vector.field(2, ti.f32, {shape})
        uv = ti.Vector.field({len(shape)}, ti.f32, 67)
        lod = ti.field(ti.f32, 67)
        varied, fixed, finest = [ti.Vector.field(4, ti.f32, 67) for _ in range(3)]
        tex = ti.Texture(ti.Format.rg32f, {shape}, mip_levels=None, wrap="{wrap}")

        @ti.kernel
        def draw(level: ti.types.rw_texture({len(shape)}, fmt=ti.Format.rg32f)):
            for index in ti.grouped(level):
                level.store(index, image[index])

        @ti.kernel
        def look(t: ti.types.texture({len(shape)})):
            for i in uv:
                varied[i] = t.sample_lod(uv[i], lod[i])
                fixed[i] = t.sample_lod(uv[i], 1.25)
                finest[i] = t.sample_lod(uv[i], 0.0)

        for index in ti.ndrange(*image.shape):
            image[index] = [sum(k * k * (axis + 2) for axis, k in enumerate(index)) % 11, sum(index)]
        draw(tex)
        tex.generate_mipmaps()
    """
    index = np.moveaxis(np.indices(shape), 0, -1)
    levels = [np.stack([(index**2 * (np.arange(len(shape)) + 2)).sum(-1) % 11, index.sum(-1)], -1).astype(float)]
    while max(levels[-1].shape[:-1]) > 1:
        levels.append(shrink(levels[-1]))
    uv = rng.uniform(-2, 3, (67, len(shape))).astype(np.float32)
    uv[:3] = [[0], [1], [-1e-9]]
    lod = rng.uniform(-1, len(levels), 67).astype(np.float32)

    def model(lod):
        weights = np.maximum(1 - np.abs(np.clip(lod, 0, len(levels) - 1) - np.arange(len(levels))[:, None]), 0)
        mixed = sum(weights[k][:, None] * sample(level, uv.astype(float), wrap) for k, level in enumerate(levels))
        return np.hstack([mixed, np.tile([0, 1], (67, 1))])

    expect = {"varied": model(lod), "fixed": model(0 * lod + 1.25), "finest": model(0 * lod)}
    tinct.check(source, "look(tex)", given={"uv": uv, "lod": lod}, expect=expect, tolerance=1e-4)


@pytest.mark.parametrize("given", [np.float32, np.int64])
def test_formats_round_and_saturate(tinct, rng, given):
    formats = {
        "r8": np.uint8, "rgba8": np.uint8, "rg8u": np.uint8, "rgba8i": np.int8, "rgb16": np.uint16, "r16u": np.uint16,
        "rg16i": np.int16, "rgba16f": np.float16, "r32u": np.uint32, "rg32i": np.int32, "rgb32f": np.float32,
    }  # fmt: skip
    source = f"""
        x = ti.Vector.field(4, ti.{"f32" if given == np.float32 else "i64"}, 37)
        out = ti.Vector.field(4, ti.f64, ({len(formats)}, 37))
        textures = [ti.Texture(getattr(ti.Format, name), 37) for name in {list(formats)}]

        @ti.func
        def through(t: ti.types.rw_texture(1), k):
            for i in t:
                t.store(i, x[i])
            for i in t:
                out[k, i] = t.load(i)

        @ti.kernel
        def run():
            for k in ti.static(range(len(textures))):
                through(textures[k], k)
    """
    x = (rng.uniform(-1, 1, (37, 4)) * rng.choice([1, 1, 300, 7e4, 1e10], (37, 4))).astype(given)
    out = np.tile([0.0, 0, 0, 1], (len(formats), 37, 1))
    for k, (name, dtype) in enumerate(formats.items()):
        channels = len(name.rstrip("123468uif"))
        numbers = x[:, :channels].astype(float)
        if name[-1] == "f":
            out[k, :, :channels] = numbers.astype(dtype)
        elif name[-1] in "ui":
            out[k, :, :channels] = np.clip(np.round(numbers), np.iinfo(dtype).min, np.iinfo(dtype).max)
        else:
            out[k, :, :channels] = np.round(np.clip(numbers, 0, 1) * np.iinfo(dtype).max) / np.iinfo(dtype).max
    tinct.check(source, "run", given={"x": x}, expect={"out": out}, tolerance=1e-7)


def test_bytes_are_filtered_as_fractions(tinct, rng):
    source = """
        tex = ti.Texture(ti.Format.rgb8, (7, 6), wrap="mirror")
        uv = ti.Vector.field(2, ti.f32, 35)
        out = ti.Vector.field(4, ti.f32, 35)

        @ti.kernel
        def run():
            for i in uv:
                out[i] = tex.sample_lod(uv[i], i)
    """
    texels, uv = rng.integers(0, 256, (7, 6, 3), dtype=np.uint8), rng.uniform(-1, 2, (35, 2)).astype(np.float32)
    out = np.hstack([sample(texels / 255, uv.astype(float), "mirror"), np.ones((35, 1))])
    tinct.check(source, "run", given={"tex.texels": texels, "uv": uv}, expect={"out": out}, tolerance=1e-5)


def test_copying_in_and_levels_apart(tinct):
    source = """
        tex = ti.Texture(ti.Format.r8, (4, 2), mip_levels=3)
        raw = ti.ndarray(ti.u8, (4, 2))
        raw.fill(51)
        tex.from_ndarray(raw)

        @ti.real_func
        def peek(t: ti.types.texture(2), lod: int) -> float:
            return t.fetch([0, 0], lod).x + (peek(t, lod - 1) * 10 if lod else 0)

        @ti.kernel
        def run(t: ti.types.rw_texture(2, lod=1, fmt=ti.Format.r8)):
            for i, j in t:
                t.store([i, j], [0.4 * (i + 1), 0, 0, 0])
            print(t.shape, f"{peek(tex, 2):.3f}", tex.sample_lod([ti.math.nan, ti.math.inf], 1).x)
    """
    assert tinct.output(source, "run(tex)") == ["[2, 1] 24.000 nan"]
    tinct.check(source, "run(tex)", expect={"tex.texels": [[51, 51]] * 4 + [[102, 0], [204, 0], [0, 0]]})


@pytest.mark.parametrize(
    ("made", "annotation", "use", "message"),
    [
        ("r8, (4, 4)", "texture(2)", "t.fetch([i, 0], 0)", "module.py:5: index (4, 0) is out of range"),
        ("r8, (8, 8), 2", "texture(2)", "t.fetch([i, 0], 1)", "index 4 is out of range for a level of 4"),
        ("r8, (8, 8), 2", "texture(2)", "t.fetch([0, 0], i)", "is out of range for a texture of 2"),
        ("r8, (8, 8), 2", "rw_texture(2, 1)", "t.store([0, i], 1)", "index 4 is out of range for a level of 4"),
        ("r8, (8, 8)", "texture(2)", "t.fetch([i, i, i], 0)", "takes 2 coordinates, not 3"),
        ("r8, (8, 8)", "texture(2)", "t.store([i, i], 0)", "no attribute 'store'"),
        ("r8, (8, 8)", "texture(3)", "pass", "a texture of 3 dimensions, not of 2"),
        ("r8, (8, 8)", "rw_texture(2, 1)", "pass", "takes level 1, but the texture has 1"),
        ("r8, (8, 8)", "rw_texture(2, fmt=ti.Format.r32f)", "pass", "format r32f, not r8"),
        ("r8, (8, 8), 5", "texture(2)", "pass", "from 1 to 4 levels"),
        ("r8, (2, 2, 2, 2)", "texture(2)", "pass", "1, 2 or 3 dimensions"),
    ],
)
def test_errors(tinct, made, annotation, use, message):
    source = f"\ntex = ti.Texture(ti.Format.{made})\n@ti.kernel\n"
    source += f"def run(t: ti.types.{annotation}):\n for i in range(5): {use}"
    assert message in tinct.error(source, "run(tex)")
