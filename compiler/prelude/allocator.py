"""The blocks of sparse nodes. No iteration ever takes a lock, or depends on another's progress.

Each pool has a register of the blocks that it has ever made: first those in use, each with the index
of its cell, then spare ones, which hold zeros. So a block is allocated by raising a count, and a loop
over the active cells runs through the register. Deactivation only empties a slot. A sweep after the
loop finds the blocks that no slot leads to, and makes them spare.

A `level` describes a node, and comes from describe_level in compiler/sparse/activate.c.
"""

import tinct as ti

CLAIMED = 1  # in a slot: some iteration is making its block
PATIENCE = 100_000  # tries, after which an iteration makes a claimed block itself

# A pool's counters. Segment k of its register has FIRST_SEGMENT << k entries.
COUNT, DEACTIVATED, SEGMENTS = 0, 64, 128
FIRST_SEGMENT = 64

# An entry of a register.
BLOCK, IN_USE, HOLE, INDEX = 0, 4, 8, 16


def _start(level, block):
    return ti.cast(block, ti.i64) * level.granule


def _index_at(level, entry, axis):
    return entry + INDEX + axis * ti._bits(level.index_type) // 8


def _index_of(level, entry):
    axes = range(level.ndim)
    return ti.Vector([ti._register_word(level.node, _index_at(level, entry, k), level.index_type) for k in axes])


def _segment_of(n):
    return ti._clz(ti.cast(FIRST_SEGMENT, ti.i32)) - ti._clz(ti.cast(n + FIRST_SEGMENT, ti.i32))


def _entry_in(level, segment, n):
    """0, where all reads as zero, if memory ran out before the segment was made."""
    within = n + FIRST_SEGMENT - (FIRST_SEGMENT << _segment_of(n))
    return ti.select(segment > CLAIMED, _start(level, segment) + ti.cast(within, ti.i64) * level.entry_size, 0)


def _entry(level, pool, n):
    return _entry_in(level, ti._register_word(level.node, pool.counters + SEGMENTS + 4 * _segment_of(n)), n)


@ti.func
def _take(level: ti.template(), size):
    """New zeros from the end of the tree, or 0."""
    room = (ti._usable_bytes(level.node) - level.heap) // level.granule * level.granule
    cursor = ti.atomic_add(ti._cursor_word(level.node, level.cursor, ti.i64), size)
    block = ti.cast((level.heap + cursor) // level.granule, ti.i32)
    if cursor + size > room:
        ti.atomic_min(ti._cursor_word(level.node, level.cursor, ti.i64), room)
        block = 0
    return block


@ti.func
def _settle(slot: ti.template(), make: ti.template()):
    """The block in a slot, which one of the iterations that find none makes; or 0.

    The others try again for a while, as that is cheaper than making blocks that will not be used.
    Making and trying are in one loop because the threads of a warp leave a loop together.
    """
    block, tries = ti.max(slot, ti.i32(CLAIMED)), 0
    while block == CLAIMED:
        block = ti._cas(slot, 0, CLAIMED)
        tries += 1
        if (block == 0) | ((block == CLAIMED) & (tries > PATIENCE)):
            made, entry = make()
            found = ti._cas(slot, CLAIMED, made)
            if (found != CLAIMED) & (entry != 0):
                make.abandon(entry)
            block = ti.select(found == CLAIMED, made, ti.max(found, CLAIMED))
    return block


class _Segment:
    def __init__(self, level, number):
        self.level, self.number = level, number

    @ti.func
    def __call__(self):
        return _take(self.level, ti.cast(FIRST_SEGMENT * self.level.entry_size, ti.i64) << self.number), 0

    def abandon(self, entry):
        pass


class _Block:
    def __init__(self, level, pool, index):
        self.level, self.pool, self.index = level, pool, index

    @ti.func
    def new_entry(self):
        level, counters = ti.static(self.level, self.pool.counters)
        n = ti.atomic_add(ti._register_word(level.node, counters + COUNT), 1)
        last = _segment_of(n)
        segment = ti._register_word(level.node, counters + SEGMENTS + 4 * last)
        if segment <= CLAIMED:
            for k in range(last + 1):  # in order, so that only the end of a register can be missing
                segment = _settle(ti._register_word(level.node, counters + SEGMENTS + 4 * k), _Segment(level, k))
                if segment == 0:
                    ti.atomic_min(ti._register_word(level.node, counters + COUNT), n)
                    break
        return _entry_in(level, segment, n)

    @ti.func
    def __call__(self):
        """Without memory it goes on to any spare block, so that after one failure none succeeds."""
        level = ti.static(self.level)
        entry, block = ti.i64(0), ti.i32(0)
        while block == 0:
            entry = self.new_entry()
            if entry == 0:
                break
            block = ti._register_word(level.node, entry + BLOCK)
            if block == 0:
                block = _take(level, ti.i64(self.pool.block_size))
        if entry != 0:  # after the loop, in which another iteration's fault may stop this one
            _fill_entry(level, entry, block, self.index)
        return block, entry

    @ti.func
    def abandon(self, entry):
        ti._set(ti._register_word(self.level.node, entry + IN_USE), 0)


@ti.func
def _fill_entry(level: ti.template(), entry, block, index):
    ti._set(ti._register_word(level.node, entry + BLOCK), block)
    ti._set(ti._register_word(level.node, entry + IN_USE), block != 0)
    for axis in ti.static(range(level.ndim)):
        ti._set(ti._register_word(level.node, _index_at(level, entry, axis), level.index_type), index[axis])


@ti.func
def _descend(level: ti.template(), home, number, index):
    slots, block = home + level.first_slot, ti.i32(CLAIMED)
    for pool in ti.static(level.pools):
        if block != 0:
            slot = slots + ti.i64(pool.stride) * ((number >> pool.shift) % pool.slots)
            block = _settle(ti._slot_word(level.node, slot), _Block(level, pool, index))
            slots = _start(level, block)
    return block


@ti.func
def _extend(level: ti.template(), home, number, index):
    """A list first gets every block before the cell's, so that only its end can be missing."""
    position, block, first = index[level.ndim - 1], ti.i32(0), number
    while first > 0:
        index[level.ndim - 1] = (first - 1) * level.chunk
        if ti._slot_word(level.node, ti._slot(level.node, index, len(level.pools) - 1)) > CLAIMED:
            break
        first -= 1
    for chunk in range(first, number + 1):
        index[level.ndim - 1] = chunk * level.chunk
        block = _descend(level, home, chunk, index)
        if block == 0:
            break
    if (block != 0) & (ti._length_word(level.node, home) <= position):
        ti.atomic_max(ti._length_word(level.node, home), position + 1)
    return block


@ti.real_func
def activate(node: ti.template(), index: ti.template()) -> ti.i32:
    """The block of a cell, or 0 if memory has run out. As a real function, lanes take turns in it."""
    level = ti.static(ti._level(node))
    outer, outer_index, home, number = ti._above(node, index)
    if ti.static(outer is not None):
        block = activate(outer, outer_index + 0)
        if block == 0:
            return 0
        home += _start(level, block)
    return (_extend if ti.static(level.is_list) else _descend)(level, home, number, index)


def _mark(level):
    return ti._register_word(level.node, level.pools[0].counters + DEACTIVATED)


@ti.func
def _empty(level: ti.template(), slot):
    if ti._slot_word(level.node, slot) != 0:
        if _mark(level) == 0:
            ti._set(ti._register_word(level.node, level.pools[0].counters + DEACTIVATED), 1)
        ti._set(ti._slot_word(level.node, slot), 0)


@ti.func
def deactivate(level: ti.template(), index):
    """Of a list, the whole of it."""
    if ti.static(level.is_list):
        home = ti._home(level.node, index)
        if (ti._length_word(level.node, home) | ti._slot_word(level.node, home + level.first_slot)) != 0:
            ti._set(ti._length_word(level.node, home), 0)
            for k in range(level.pools[0].slots):  # a write that failed may have left blocks past the length
                slot = home + level.first_slot + ti.i64(level.pools[0].stride) * k
                if ti._slot_word(level.node, slot) == 0:
                    break
                _empty(level, slot)
    else:
        _empty(level, ti._slot(level.node, index, len(level.pools) - 1))


def survey(level):
    """For a loop: how many entries it visits, and whether some may be of blocks that await a sweep."""
    marks, node = 0, level.node
    while node is not None:
        above = ti._level(node)
        marks = marks | _mark(above) if above.pools else marks
        node = node.parent()
    return ti._register_word(level.node, level.pools[-1].counters + COUNT), marks != 0


def _block_at_index(level, pool, entry):
    return ti._slot_word(level.node, ti._slot(level.node, _index_of(level, entry), pool.number))


@ti.func
def visit(level: ti.template(), n, stale):
    """Whether entry n is of an active block; the block; and the index of its first cell."""
    entry = _entry(level, level.pools[-1], n)
    block, active = ti._register_word(level.node, entry + BLOCK), ti._register_word(level.node, entry + IN_USE) != 0
    if stale:
        active &= _block_at_index(level, level.pools[-1], entry) == block
    return active, block, _index_of(level, entry)


@ti.func
def _is_needed(level: ti.template(), pool: ti.template(), entry):
    """A directory is not once it is empty, and then leaves its slot."""
    block = ti._register_word(level.node, entry + BLOCK)
    needed = (ti._register_word(level.node, entry + IN_USE) != 0) & (_block_at_index(level, pool, entry) == block)
    if ti.static(pool.shift and not level.is_list):
        if needed:
            contents = ti.i32(0)
            for k in range(level.pools[pool.number + 1].slots):
                contents |= ti._slot_word(level.node, _start(level, block) + 4 * k)
            if contents == 0:
                needed = False
                ti._set(ti._slot_word(level.node, ti._slot(level.node, _index_of(level, entry), pool.number)), 0)
    return needed


@ti.func
def _sweep_pool(level: ti.template(), pool: ti.template(), wanted):
    """If it is stopped at any point the register is still right, and the next sweep starts afresh."""
    node = ti.static(level.node)
    count = ti.select(wanted, ti._register_word(node, pool.counters + COUNT), 0)
    needed, holes, filled = ti.i32(0), ti.i32(0), ti.i32(0)
    for n in range(count):
        entry = _entry(level, pool, n)
        if _is_needed(level, pool, entry):
            needed += 1
        elif entry != 0:
            ti._set(ti._register_word(node, entry + IN_USE), 0)
    for n in range(needed):
        if ti._register_word(node, _entry(level, pool, n) + IN_USE) == 0:
            ti._set(ti._register_word(node, _entry(level, pool, ti.atomic_add(holes, 1)) + HOLE), n)
    for n in range(needed, count):
        entry = _entry(level, pool, n)
        if ti._register_word(node, entry + IN_USE) != 0:
            hole = _entry(level, pool, ti._register_word(node, _entry(level, pool, ti.atomic_add(filled, 1)) + HOLE))
            spare = ti._register_word(node, hole + BLOCK)
            _fill_entry(level, hole, ti._register_word(node, entry + BLOCK), _index_of(level, entry))
            ti._set(ti._register_word(node, entry + BLOCK), spare)
            ti._set(ti._register_word(node, entry + IN_USE), 0)
    for n, k in ti.ndrange((needed, count), (0, ti.i64(pool.block_size // 4))):
        block = ti._register_word(node, _entry(level, pool, n) + BLOCK)
        if block != 0:
            ti._set(ti._slot_word(node, _start(level, block) + 4 * k), 0)
    if wanted:
        ti._set(ti._register_word(node, pool.counters + COUNT), needed)


def _sweep_below(level, wanted):
    for child in level.children:
        _sweep_below(ti._level(child), wanted)
    for pool in reversed(level.pools):
        _sweep_pool(level, pool, wanted)


@ti.func
def sweep(level: ti.template()):
    _sweep_below(level, _mark(level) != 0)
    ti._set(ti._register_word(level.node, level.pools[0].counters + DEACTIVATED), 0)
