"""How hosts reach the elements of sparse and quantised fields, and kernels their lists."""

import tinct as ti


def kernels(field, element):
    """In the order of accessor_kind. An index has a spare number, since a vector cannot be empty."""
    ndim = len(field.shape)
    index_type = ti.types.vector(ndim + 1, ti.i64)
    array_type = ti.types.ndarray(element, ndim)

    def moved(index):
        origin = ti._origin(field)
        return [index[axis] + origin[axis] for axis in range(ndim)]

    @ti.kernel
    def get_element(index: index_type) -> element:
        return field[[index[axis] for axis in ti.static(range(ndim))]]

    @ti.kernel
    def set_element(index: index_type, value: element):
        field[[index[axis] for axis in ti.static(range(ndim))]] = value

    @ti.kernel
    def read_field(array: array_type):
        for index in ti.grouped(ti.ndrange(*field.shape)):
            array[index] = field[moved(index)]

    @ti.kernel
    def write_field(array: array_type):
        for index in ti.grouped(ti.ndrange(*field.shape)):
            field[moved(index)] = array[index]

    @ti.kernel
    def fill_field(value: element):
        field.fill(value)

    return get_element, set_element, read_field, write_field, fill_field


class List:
    """What x[i] is when the last axis of x, which the index lacks, is dynamic."""

    def __init__(self, field, index):
        self.field, self.index = field, index

    def append(self, value):
        return ti.append(self.field, self.index, value)

    def length(self):
        return ti.length(self.field, self.index)

    def deactivate(self):
        ti.deactivate(self.field, self.index)
