"""Textures. All levels are in one field, side by side along its first axis, with level 0 first."""

import math

import tinct as ti


class Format:
    """Each is its own name: channels, bits, and "u", "i", "f" or nothing for a fraction from 0 to 1."""


_FORMATS = {}  # the channels, their type, and whether they are fractions
for _channels in ("r", "rg", "rgb", "rgba"):
    for _suffix, _dtype in {
        "8": ti.u8, "8u": ti.u8, "8i": ti.i8,
        "16": ti.u16, "16u": ti.u16, "16i": ti.i16, "16f": ti.f16,
        "32u": ti.u32, "32i": ti.i32, "32f": ti.f32,
    }.items():  # fmt: skip
        setattr(Format, _channels + _suffix, _channels + _suffix)
        _FORMATS[_channels + _suffix] = (len(_channels), _dtype, _suffix in ("8", "16"))


def _items(value: object) -> list:
    return list(value) if ti._shape(value) else [value]


def _is_constant(value: object) -> bool:
    return isinstance(value, (int, float))


def _range_of(dtype: type) -> tuple[int, int]:
    count = 2 ** ti._bits(dtype)
    return (-count // 2, count // 2 - 1) if ti._is_signed(dtype) else (0, count - 1)


@ti.func
def _copy_in(texture: ti.template(), source: ti.template()):
    for index in ti.grouped(ti.ndrange(*texture.shape)):
        texture._put(index, _items(source[index + ti._origin(source)]), source.dtype == texture._dtype)


@ti.func
def _shrink(texture: ti.template(), level: ti.template()):
    for index in ti.grouped(texture.levels[level]):
        texture.levels[level].store(index, texture._shrunk(index, level))


class Texture:
    def __init__(self, fmt: str, arr_shape: tuple[int, ...], mip_levels: int | None = 1, wrap: str = "repeat") -> None:
        if fmt not in _FORMATS:
            raise ValueError(f"{fmt!r} is not a ti.Format")
        if wrap not in ("repeat", "clamp", "mirror"):
            raise ValueError('wrap must be "repeat", "clamp" or "mirror"')
        self.fmt, self.shape, self.wrap = fmt, tuple(_items(arr_shape)), wrap
        self.num_dims = len(self.shape)
        if self.num_dims > 3 or min(self.shape) < 1 or max(self.shape) > 2**23:
            raise ValueError("a texture has 1, 2 or 3 dimensions, each from 1 to 2^23")
        most = max(self.shape).bit_length()
        self.mip_levels = most if mip_levels is None else mip_levels
        if not 1 <= self.mip_levels <= most:
            raise ValueError(f"a texture of this shape has from 1 to {most} levels")
        self._channels, self._dtype, self._is_fraction = _FORMATS[fmt]
        self._starts = [0]
        for level in range(self.mip_levels):
            self._starts.append(self._starts[-1] + self._shape_of(level)[0])
        element = ti.types.vector(self._channels, self._dtype) if self._channels > 1 else self._dtype
        self.texels = ti.field(element, (self._starts[-1], *self.shape[1:]), layout=ti.Layout.AOS)
        self.levels = [_Level(self, level) for level in range(self.mip_levels)]

    def from_field(self, field: object) -> None:
        """Fills level 0. Numbers of the format's own type are copied, and others converted as by `store`."""
        if field.shape != self.shape or math.prod(field.element_shape) != self._channels:
            raise ValueError(
                f"this texture takes a shape of {self.shape}, with {self._channels} numbers in each element"
            )
        _copy_in(self, field)

    from_ndarray = from_field

    def generate_mipmaps(self) -> None:
        for level in range(1, self.mip_levels):
            _shrink(self, level)

    def fetch(self, index: object, lod: int) -> object:
        if ti._is_float(ti._dtype(lod)):
            raise TypeError("fetch takes an integer as its level")
        assert (lod >= 0) & (lod < self.mip_levels), f"level {lod} is out of range for a texture of {self.mip_levels}"
        is_float = self._is_fraction or ti._is_float(self._dtype)
        dtype = ti.f32 if is_float else ti.i32 if ti._is_signed(self._dtype) else ti.u32
        return self._decode(self._read(self._locate(index, lod)), dtype)

    def sample_lod(self, uv: object, lod: float) -> object:
        uv = [self._fold(ti.cast(u, ti.f32)) for u in self._coordinates(uv)]
        last = self.mip_levels - 1
        if not last or (_is_constant(lod) and (lod % 1 == 0 or not 0 < lod < last)):
            return self._decode(self._sample(uv, int(min(max(lod, 0), last)) if last else 0), ti.f32)
        lod = ti.min(ti.max(ti.cast(lod, ti.f32), 0), last)
        level = ti.cast(lod, ti.i32)
        fine, coarse = self._sample(uv, level), self._sample(uv, ti.min(level + 1, last))
        return self._decode(self._mix(fine, coarse, lod - level), ti.f32)

    def __domain__(self) -> object:
        return ti.ndrange(*self.shape)

    # Addresses. A level may be known only at run time.

    def _shape_of(self, level: int) -> tuple[int, ...]:
        return tuple(max(extent >> level, 1) for extent in self.shape)

    def _start_of(self, level: int) -> int:
        return ti.Vector(self._starts)[level]

    def _coordinates(self, point: object) -> list:
        point = _items(point)
        if len(point) != self.num_dims:
            raise TypeError(f"this texture takes {self.num_dims} coordinates, not {len(point)}")
        return point

    def _locate(self, index: object, level: int) -> list:
        index = self._coordinates(index)
        if self.mip_levels > 1:  # else the field's own check is enough
            for at, extent in zip(index, self._shape_of(level)):  # noqa: B905
                assert (at >= 0) & (at < extent), f"index {at} is out of range for a level of {extent} texels"
        return [index[0] + self._start_of(level), *index[1:]]

    # Formats.

    def _read(self, at: list) -> object:
        word, bits = ti._word(self.texels, at), ti._bits(self._dtype)
        if word is None:
            return self.texels[at]
        word = ti.cast(word, ti.i32)
        if ti._is_signed(self._dtype):
            return ti.Vector([word << (32 - bits * (k + 1)) >> (32 - bits) for k in range(self._channels)])
        return ti.Vector([word >> (bits * k) & (2**bits - 1) for k in range(self._channels)])

    def _decode(self, channels: object, dtype: type) -> object:
        channels = [ti.cast(number, dtype) for number in _items(channels)]
        if self._is_fraction:
            channels = [number / _range_of(self._dtype)[1] for number in channels]
        return ti.Vector(channels + [0, 0, 0, 1][self._channels :], dtype)

    def _encode(self, number: float) -> float:
        """Rounds to the nearest, and saturates."""
        if ti._is_float(self._dtype):
            return number
        low, high = _range_of(self._dtype)
        if self._is_fraction:
            return ti.cast(number, ti.f32) * high + 0.5
        if ti._is_float(ti._dtype(number)):
            return ti.round(number)
        if not ti._is_signed(ti._dtype(number)):
            return ti.min(ti.cast(number, ti.u64), ti.u64(high))
        return ti.min(ti.max(ti.cast(number, ti.i64), ti.i64(low)), ti.i64(high))

    def _put(self, at: object, numbers: list, is_raw: bool) -> None:
        numbers = [ti.cast(n if is_raw else self._encode(n), self._dtype) for n in numbers[: self._channels]]
        self.texels[at] = ti.Vector(numbers) if self._channels > 1 else numbers[0]

    # Filtering, of the channels as they are stored.

    def _mix(self, a: object, b: object, weight: float) -> object:
        """Exactly `a` with no weight, even beside an infinity."""
        if ti._is_float(self._dtype):
            return ti.select(weight == 0, a, a * (1 - weight) + b * weight)
        return a + (b - a) * weight

    def _fold(self, u: float) -> float:
        """Into the range from 0 to 1."""
        if self.wrap == "repeat":
            return u - ti.floor(u)
        if self.wrap == "mirror":
            return ti.abs(u - 2 * ti.floor(u * 0.5 + 0.5))
        return ti.min(ti.max(u, 0), 1)

    def _taps(self, position: float, extent: int) -> tuple[int, int, float]:
        """The texels on either side of a position from -0.5 to `extent` - 0.5, and the second's weight."""
        whole = ti.floor(position)
        first = ti.cast(whole, ti.i32)
        if self.wrap == "repeat":
            pair = ti.select(first < 0, extent - 1, first), ti.select(first + 1 < extent, first + 1, 0)
        else:
            pair = ti.max(first, 0), ti.min(first + 1, extent - 1)
        return *pair, position - whole

    def _blend(self, start: int, taps: list, index: list) -> object:
        if not taps:
            return ti.cast(self._read([index[0] + start, *index[1:]]), ti.f32)
        first, second, weight = taps[0]
        return self._mix(
            self._blend(start, taps[1:], [*index, first]), self._blend(start, taps[1:], [*index, second]), weight
        )

    def _sample(self, uv: list, level: int) -> object:
        taps = [self._taps(uv[k] * extent - 0.5, extent) for k, extent in enumerate(self._shape_of(level))]
        return self._blend(self._start_of(level), taps, [])

    def _shrunk(self, index: object, level: int) -> object:
        """The level before this one, filtered at the centre of a texel of this one."""
        small, large = self._shape_of(level), self._shape_of(level - 1)
        taps = [self._taps((index[k] + 0.5) * (large[k] / small[k]) - 0.5, large[k]) for k in range(self.num_dims)]
        return self._decode(self._blend(self._starts[level - 1], taps, []), ti.f32)


class _Level:
    """What a kernel gets for an rw_texture."""

    def __init__(self, texture: Texture, level: int) -> None:
        self._texture, self._level = texture, level
        self.shape = texture._shape_of(level)

    def load(self, index: object) -> object:
        return self._texture.fetch(index, self._level)

    def store(self, index: object, value: object) -> None:
        if len(_items(value)) not in (4, self._texture._channels):
            raise TypeError(f"store takes 4 numbers, or one for each channel of {self._texture.fmt}")
        self._texture._put(self._texture._locate(index, self._level), _items(value), False)

    def __domain__(self) -> object:
        return ti.ndrange(*self.shape)
