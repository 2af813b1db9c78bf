"""From a prototype in Python to a bundle."""

import os
import subprocess

import numpy as np
import pytest
import tinct as ti

TINCT = os.path.join(os.path.dirname(ti.__file__), "bin", "tinct")


@ti.data_oriented
class Tank:
    def __init__(self):
        self.height, self.inflow = ti.field(ti.f32, 4), ti.field(ti.f32, 4)
        self.height.fill(1)
        self.inflow.from_numpy(np.arange(4))

    @ti.kernel
    def step(self, rate: ti.f32):
        for i in self.height:
            self.height[i] += rate * self.inflow[i]


@ti.kernel
def total(x: ti.template()) -> ti.f32:
    result = 0.0
    for i in x:
        result += x[i]
    return result


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def test_a_c_host_carries_on_from_python(tmp_path):
    tank = Tank()
    tank.step(1)

    @ti.kernel
    def volume() -> ti.f32:
        return sum([tank.height[i] for i in range(4)])

    module = ti.aot.Module()
    module.add_kernel(tank.step)
    module.add_kernel(volume, name="total")
    module.add_field("height", tank.height)
    module.save(tmp_path / "tank.bundle")
    assert output_of(os.environ["BUNDLE_HOST"], tmp_path / "tank.bundle") == ["1", "3", "5", "7", "16"]


def test_instances_of_a_template(tmp_path):
    tank = Tank()
    module = ti.aot.Module("interp")
    for name in "height", "inflow":
        module.add_field(name, getattr(tank, name))
        module.add_kernel(total, {"x": getattr(tank, name)})
    module.save(tmp_path / "totals.bundle", strip=True)
    calls = "total(height)", "total(inflow)"
    assert output_of(TINCT, "run", "--backend", "interp", tmp_path / "totals.bundle", *calls) == ["4.0", "6.0"]


def test_a_missing_template_is_named(tmp_path):
    module = ti.aot.Module()
    module.add_kernel(total)
    with pytest.raises(ti.TaichiRuntimeTypeError, match="argument x"):
        module.save(tmp_path / "none.bundle")
    assert not list(tmp_path.iterdir())
