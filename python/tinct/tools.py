"""ti.tools: pictures. An image is indexed [x, y], from its lower left corner."""

from __future__ import annotations

import io
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinct._errors import Absent
from tinct.lib import _native

imshow = Absent("tools.imshow", "it has no windows; save the picture with ti.tools.imwrite")
VideoManager = Absent("tools.VideoManager", "save frames with ti.tools.imwrite, and join them with ffmpeg")
PLYWriter = Absent("tools.PLYWriter", "pass to_numpy() to a library for meshes")

_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


def _as_array(image: Any) -> NDArray[Any]:
    return np.asarray(image.to_numpy() if hasattr(image, "to_numpy") else image)


def _as_bytes(image: NDArray[Any]) -> NDArray[np.uint8]:
    """Floats run from 0 to 1, and unsigned integers over their whole range."""
    if image.dtype.kind == "f":
        return np.asarray(np.clip(np.nan_to_num(image), 0, 1) * 255 + 0.5, np.uint8)
    if image.dtype.kind == "u":
        return np.asarray(image >> (8 * (image.itemsize - 1)), np.uint8)
    raise ValueError(f"a picture holds floats or unsigned integers, not {image.dtype}")


def imwrite(img: Any, filename: str | os.PathLike[str]) -> None:
    """Saves a field or an array with up to four channels, in the format that the name's extension gives.

    The file is replaced whole or not at all.
    """
    from PIL import Image

    pixels = _as_bytes(_as_array(img))
    if pixels.ndim != 2 and (pixels.ndim != 3 or pixels.shape[2] not in _MODES):
        raise ValueError(f"a picture has the shape (width, height) or (width, height, 1 to 4), not {pixels.shape}")
    if pixels.shape[2:] == (1,):
        pixels = pixels[..., 0]
    if pixels.shape[2:] == (2,):  # such as a velocity, which is shown as red and green
        pixels = np.pad(pixels, ((0, 0), (0, 0), (0, 1)))
    picture = Image.fromarray(np.ascontiguousarray(pixels.swapaxes(0, 1)[::-1]))
    encoded = io.BytesIO()
    encoded.name = os.fspath(filename)  # from which Pillow takes the format
    if encoded.name.lower().endswith((".jpg", ".jpeg")):
        picture.convert(picture.mode.removesuffix("A")).save(encoded, quality=95)
    else:
        picture.save(encoded)
    _native.replace_contents(os.fsencode(filename), encoded.getvalue())


def imread(filename: str | os.PathLike[str], channels: int = 0) -> NDArray[np.uint8]:
    """Bytes of the shape (width, height, channels). With `channels=0` there are as many as in the file."""
    from PIL import Image

    if channels and channels not in _MODES:
        raise ValueError(f"a picture has 1 to 4 channels, not {channels}")
    with Image.open(filename) as opened:
        deep = opened.mode.startswith("I")  # 16 bits of grey, which convert() would clip
        picture = Image.fromarray(_as_bytes(np.asarray(opened).astype(np.uint16))) if deep else opened
        colours = 1 if picture.mode in ("1", "L", "LA") else 3
        channels = channels or colours + (picture.mode.endswith("A") or "transparency" in picture.info)
        pixels = np.asarray(picture.convert(_MODES[channels]))
    return pixels.reshape(*pixels.shape[:2], channels)[::-1].swapaxes(0, 1).copy()


def imresize(img: Any, w: int, h: int | None = None) -> NDArray[Any]:
    """By the nearest pixel."""
    pixels = _as_array(img)
    h = w if h is None else h
    return np.asarray(pixels[np.arange(w) * pixels.shape[0] // w][:, np.arange(h) * pixels.shape[1] // h])
