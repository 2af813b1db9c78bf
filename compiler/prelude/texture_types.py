"""The annotations of textures."""

import tinct as ti


def _check(given: object, num_dimensions: int) -> object:
    texture = getattr(given, "_texture", given)  # a function may be given its caller's rw_texture
    if not isinstance(texture, ti.Texture):
        raise TypeError("this parameter takes a ti.Texture")
    if texture.num_dims != num_dimensions:
        raise TypeError(f"this parameter takes a texture of {num_dimensions} dimensions, not of {texture.num_dims}")
    return texture


def texture(num_dimensions: int) -> object:
    return ti._adapted(lambda given: _check(given, num_dimensions))


def rw_texture(num_dimensions: int, lod: int = 0, fmt: str | None = None) -> object:
    def choose_level(given: object) -> object:
        whole = _check(given, num_dimensions)
        if fmt is not None and whole.fmt != fmt:
            raise TypeError(f"this parameter takes a texture of format {fmt}, not {whole.fmt}")
        if not 0 <= lod < whole.mip_levels:
            raise ValueError(f"this parameter takes level {lod}, but the texture has {whole.mip_levels}")
        return whole.levels[int(lod)]

    return ti._adapted(choose_level)
