"""Methods of fields and ndarrays."""

import tinct as ti


@ti.func
def fill(field: ti.template(), val: ti.template()):
    for index in ti.grouped(field):
        field[index] = val


@ti.func
def copy_from(field: ti.template(), other: ti.template()):
    ti.static_assert(field.shape == other.shape, "copy_from needs two fields of one shape")
    for index in ti.grouped(field):
        field[index] = other[index - ti._origin(field) + ti._origin(other)]


# A field whose one axis is dynamic is itself a list.


def append(field, value):
    return ti.append(field, [], value)


def length(field):
    return ti.length(field, [])


def deactivate(field):
    ti.deactivate(field, [])
