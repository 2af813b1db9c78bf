"""Fields with both derivatives, and a comparison of every way to differentiate with NumPy's differences."""

import inspect
import re

import numpy as np
import pytest
import tinct as ti


def field(shape=(), dtype=float, values=None):
    made = ti.field(dtype, shape, needs_grad=True, needs_dual=True)
    if values is not None:
        made.from_numpy(np.asarray(values, float))
    return made


def slopes(model, at, step=1e-6):
    """The gradient of a function of one array, by central differences."""
    found = np.zeros(at.shape)
    for index in np.ndindex(at.shape):
        nudge = np.zeros(at.shape)
        nudge[index] = step
        found[index] = (model(at + nudge) - model(at - nudge)) / (2 * step)
    return found


def check(run, x, loss, expected, tolerance=1e-7):
    """`run` is a kernel that adds to `loss`. `expected` is its gradient by `x`, or a function of `x` like it."""
    start = x.to_numpy()
    expected = slopes(expected, start) if callable(expected) else expected
    close = {"rtol": tolerance, "atol": tolerance}

    with ti.ad.Tape(loss):
        run()
    np.testing.assert_allclose(x.grad.to_numpy(), expected, **close, err_msg="on a tape")

    ti.ad.clear_all_gradients()
    loss.grad[None] = 1
    run()
    run.grad()
    np.testing.assert_allclose(x.grad.to_numpy(), expected, **close, err_msg="by hand")

    seed = np.random.default_rng(1).uniform(0.5, 1.5, start.shape)
    with ti.ad.FwdMode(loss, x, seed):
        run()
    np.testing.assert_allclose(loss.dual[None], (expected * seed).sum(), rtol=tolerance, atol=tolerance * start.size)


def place(kernel, words):
    """FILE:LINE of the kernel's first line that has these words."""
    function = inspect.unwrap(kernel)
    lines, first = inspect.getsourcelines(function)
    return f"{function.__code__.co_filename}:{first + next(k for k, line in enumerate(lines) if words in line)}"


def refused(*words):
    return pytest.raises(RuntimeError, match="(?s)" + "".join(f"(?=.*{re.escape(each)})" for each in words))
