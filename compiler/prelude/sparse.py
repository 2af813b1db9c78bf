"""ti.sparse: grids whose cells are active one by one."""

import tinct as ti


def grid(field_dict, shape):
    cells = ti.Struct.field(field_dict)
    ti.root.bitmasked(ti.axes(*range(len(shape))), shape).place(cells)
    return cells


@ti.kernel
def usage(x: ti.template()) -> ti.f32:
    """The share of a field's cells that are active."""
    active, total = ti.i64(0), ti.f32(1)
    for _ in ti.grouped(x):
        active += 1
    for extent in ti.static(x.shape):
        total *= extent
    return active / total
