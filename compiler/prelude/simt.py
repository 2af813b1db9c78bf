"""ti.simt. A warp is 32 threads on any GPU, and a mask has a bit for each."""

import math

import tinct as ti

_ALL = 0xFFFFFFFF


def _lane() -> int:
    return ti._thread_in_block() & 31


def _shuffle(mask: int, value: object, lane: int) -> object:
    """A number of any type, or a vector or matrix of them, in words of 32 bits."""
    dtype = ti._dtype(value)
    if ti._shape(value):
        rows = value.to_list()
        if len(ti._shape(value)) == 1:
            return ti.Vector([_shuffle(mask, item, lane) for item in rows], dtype)
        return ti.Matrix([[_shuffle(mask, item, lane) for item in row] for row in rows], dtype)
    if ti._bits(dtype) == 1:
        return ti._shuffle(mask, value, lane) != 0
    unsigned = {8: ti.u8, 16: ti.u16, 32: ti.u32, 64: ti.u64}[ti._bits(dtype)]
    bits = ti.bit_cast(value, unsigned)
    moved = ti.cast(ti._shuffle(mask, bits, lane), unsigned)
    if unsigned == ti.u64:
        moved = moved | (ti.cast(ti._shuffle(mask, bits >> 32, lane), ti.u64) << 32)
    return ti.bit_cast(moved, dtype)


def _shuffle_or_keep(mask: int, value: object, lane: int) -> object:
    return _shuffle(mask, value, ti.select((lane >= 0) & (lane < 32), lane, _lane()))


def _first_lane(mask: int) -> int:
    mask = ti.cast(mask, ti.u32)
    return ti._popcount(~mask & (mask - 1))


class _Warp:
    def shfl_sync(mask: int, val: object, offset: int) -> object:
        return _shuffle(mask, val, offset)

    def shfl_up(mask: int, val: object, offset: int) -> object:
        return _shuffle_or_keep(mask, val, _lane() - ti.cast(offset, ti.i32))

    def shfl_down(mask: int, val: object, offset: int) -> object:
        return _shuffle_or_keep(mask, val, _lane() + ti.cast(offset, ti.i32))

    def shfl_xor(mask: int, val: object, offset: int) -> object:
        return _shuffle_or_keep(mask, val, _lane() ^ ti.cast(offset, ti.i32))

    def ballot(predicate: bool, mask: int = _ALL) -> int:
        return ti._ballot(mask, predicate)

    def any_nonzero(mask: int, predicate: bool) -> int:
        return ti.cast(ti._ballot(mask, predicate) != 0, ti.i32)

    def all_nonzero(mask: int, predicate: bool) -> int:
        return ti.cast(ti._ballot(mask, predicate == 0) == 0, ti.i32)

    def unique(mask: int, predicate: bool) -> int:
        return _Warp.all_nonzero(mask, predicate) | _Warp.all_nonzero(mask, predicate == 0)

    def match_any(mask: int, value: int) -> int:
        """The lanes that agree with this one on each bit."""
        if ti._is_float(ti._dtype(value)):
            raise TypeError("match_any takes an integer")
        alike = ti._ballot(mask, True)
        for k in range(ti._bits(ti._dtype(value))):
            bit = (value >> k) & 1
            ones = ti._ballot(mask, bit)
            alike = alike & ti.select(bit, ones, ~ones)
        return alike

    def match_all(mask: int, val: int) -> int:
        same = _Warp.all_nonzero(mask, val == _shuffle(mask, val, _first_lane(mask)))
        return ti.select(same, ti.cast(mask, ti.u32), ti.u32(0))

    def sync(mask: int) -> None:
        ti._fence()
        ti._ballot(mask, True)
        ti._fence()


def _typed(shuffle: object, dtype: type) -> object:
    return lambda mask, val, offset: shuffle(mask, ti.cast(val, dtype), offset)


for _name in ("shfl_sync", "shfl_up", "shfl_down", "shfl_xor"):
    for _suffix in ("i32", "f32"):
        setattr(_Warp, f"{_name}_{_suffix}", _typed(getattr(_Warp, _name), getattr(ti, _suffix)))


@ti.func
def _count(predicate):
    total = _Block.SharedArray(1, ti.i32)
    if predicate:
        total[0] += 1
    ti._barrier()
    count = total[0]
    ti._barrier()
    if ti._thread_in_block() == 0:  # in case a loop comes here again
        total[0] = 0
    ti._barrier()
    return count


class _Block:
    class SharedArray:
        def __init__(self, shape: tuple[int, ...], dtype: type) -> None:
            self.shape = tuple(shape) if isinstance(shape, (tuple, list)) else (shape,)
            if min(self.shape) < 1:
                raise ValueError("every extent of a shared array must be at least 1")
            self.dtype = dtype
            self._memory = ti._shared(dtype, math.prod(self.shape))

        def __getitem__(self, key: object) -> object:
            index = list(key) if ti._shape(key) else [key]
            if len(index) != len(self.shape) or any(ti._is_float(ti._dtype(at)) for at in index):
                raise IndexError(f"this shared array takes {len(self.shape)} integers as its index")
            position = 0
            for axis, extent in enumerate(self.shape):
                at = index[axis]
                assert (at >= 0) & (at < extent), f"index {at} is out of range for a shared array's axis of {extent}"
                position = position * extent + ti.cast(at, ti.i32)
            return ti._shared_element(self._memory, self.dtype, position)

    sync = ti._barrier
    mem_sync = ti._fence
    thread_idx = ti._thread_in_block
    global_thread_idx = ti.global_thread_idx

    def sync_count_nonzero(predicate: bool) -> int:
        return _count(predicate != 0)

    def sync_any_nonzero(predicate: bool) -> int:
        return ti.cast(_count(predicate != 0) != 0, ti.i32)

    def sync_all_nonzero(predicate: bool) -> int:
        return ti.cast(_count(predicate == 0) == 0, ti.i32)


class simt:
    block = _Block
    warp = _Warp

    class grid:
        memfence = ti._fence
