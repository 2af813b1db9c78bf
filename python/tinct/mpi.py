"""A field split across the ranks of an mpi4py communicator. docs/mpi.md has examples."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, byref, c_bool, c_int, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

from tinct._errors import TaichiRuntimeError
from tinct.lib import _native

try:
    _library = ctypes.CDLL(str(Path(_native.__file__).with_name("libtinct_mpi.so.0")))
except OSError as error:
    raise ImportError(f"tinct.mpi needs a Tinct that was built with MPI: {error}") from None


class _Strip(ctypes.Structure):
    _fields_ = [
        *((name, c_int64) for name in ("first", "rows", "halo", "total")),
        ("rank", c_int32),
        ("local_rank", c_int32),
    ]


class _View(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("type", c_int),
        ("rank", c_uint32),
        ("shape", c_void_p),
        ("strides", c_void_p),
        ("element_rank", c_uint32),
        ("record_size", c_uint32),
        ("read_only", c_bool),
        *((name, c_void_p) for name in ("runtime", "grad", "dual")),
    ]


_library.tinct_mpi_last_error.restype = ctypes.c_char_p
_library.tinct_mpi_split_describe.restype = POINTER(_Strip)


def _check(status: int) -> None:
    if status:
        raise TaichiRuntimeError(_library.tinct_mpi_last_error().decode(errors="replace"))


def _view(array: Any) -> Any:
    """Its items are records of bytes, since nothing is computed with them."""
    if array.dtype.hasobject:
        raise TypeError("an array of Python objects cannot be sent")
    shape, strides = (ctypes.cast(numbers, c_void_p) for numbers in (array.ctypes.shape, array.ctypes.strides))
    return byref(_View(array.ctypes.data, 0, array.ndim, shape, strides, 0, array.itemsize, not array.flags.writeable))


class Split:
    """Shares out `total` rows. This rank has `rows` of them from `first`, and `halo` more on each side."""

    def __init__(self, communicator: Any, total: int, halo: int = 1, periodic: bool = False) -> None:
        self._handle = c_void_p()
        _check(
            _library.tinct_mpi_split_create_f(
                communicator.py2f(), c_int64(total), c_int64(halo), c_bool(periodic), byref(self._handle)
            )
        )
        strip = _library.tinct_mpi_split_describe(self._handle).contents
        self.first: int = strip.first
        self.rows: int = strip.rows
        self.rank: int = strip.rank
        self.local_rank: int = strip.local_rank
        self.total, self.halo = total, halo

    def _open_handle(self) -> c_void_p:
        if not self._handle:
            raise ValueError("the split has been closed")
        return self._handle

    def exchange(self, field: Any) -> None:
        """Fills the halos of a field, an ndarray or a NumPy array."""
        array = np.asarray(field)
        _check(_library.tinct_mpi_exchange(self._open_handle(), _view(array)))
        if array.base is None and not isinstance(field, np.ndarray):  # NumPy got a copy
            field.from_numpy(array)

    def gather(self, field: Any) -> Any:
        """On rank 0, all the strips without their halos as one NumPy array; on the others, None."""
        array = np.asarray(field)
        whole = np.empty((0 if self.rank else self.total, *array.shape[1:]), array.dtype)
        address, size = c_void_p(whole.ctypes.data), c_size_t(whole.nbytes)
        _check(_library.tinct_mpi_gather(self._open_handle(), _view(array), address, size))
        return None if self.rank else whole

    def close(self) -> None:
        """Every rank must call it, or none."""
        _library.tinct_mpi_split_destroy(self._handle)
        self._handle = c_void_p()

    def __enter__(self) -> Split:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
