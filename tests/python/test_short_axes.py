"""A short last axis is compiled into a kernel, which must not show."""

import numpy as np
import tinct as ti


def test_one_kernel_serves_every_length_of_the_last_axis():
    ti.init(arch=ti.cpu)

    @ti.kernel
    def number(cells: ti.types.ndarray()) -> ti.i32:
        for i, k in cells:
            cells[i, k] = 10 * i + k
        return cells.shape[1]

    for length in (3, 4, 1, 5, 0, 3):
        for cells in (np.zeros((37, length), np.int32), np.zeros((length, 37), np.int32).T):
            assert number(cells) == length
            assert np.array_equal(cells, 10 * np.arange(37)[:, None] + np.arange(length))
