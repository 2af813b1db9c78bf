"""Each test gets a runtime of doubles: PYTHONPATH=build/python pytest tests/autodiff --backend cpu"""

import numpy as np
import pytest
import tinct as ti


def pytest_addoption(parser):
    parser.addoption("--backend", default="cpu")


@pytest.fixture(autouse=True)
def runtime(request):
    backend = request.config.getoption("--backend")
    config = {"cache": {"enabled": False}, "cpu": {"always_use_threads": True}}
    yield ti.init(backend, default_fp=ti.f64, enable_fallback=False, config=config)
    ti.reset()


@pytest.fixture
def rng():
    return np.random.default_rng(314)
