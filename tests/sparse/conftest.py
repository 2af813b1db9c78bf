"""These tests use the language tests' runner and options."""

import json
import os
import runpy
from pathlib import Path
from textwrap import dedent

import pytest

_shared = runpy.run_path(str(Path(__file__).parent.parent / "language" / "conftest.py"))
pytest_addoption, tinct, rng = _shared["pytest_addoption"], _shared["tinct"], _shared["rng"]


@pytest.fixture(autouse=True)
def configure(tinct):
    """Adds to the config. The stand-ins for GPUs are found through the path."""

    def add(**settings):
        path = tinct.folder / "config.json"
        config = json.loads(path.read_text())
        for key, value in settings.items():
            config[key] = config.get(key, {}) | value if isinstance(value, dict) else value
        path.write_text(json.dumps(config))

    add(plugin_path=[folder for folder in os.environ.get("TINCT_PLUGIN_PATH", "").split(":") if folder])
    return add


@pytest.fixture(autouse=True)
def _allow_no_calls(tinct, monkeypatch):
    """Many do all their work at the top level, but `tinct run` wants a call."""
    execute = tinct.execute

    def execute_or_idle(source, *arguments):
        idle = ["idle"] if arguments[-1] == "module.py" else []
        return execute(dedent(source) + "\n@ti.kernel\ndef idle():\n    pass\n", *arguments, *idle)

    monkeypatch.setattr(tinct, "execute", execute_or_idle)
