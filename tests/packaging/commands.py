"""What the tests of packages share."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def run(*words, **environment):
    done = subprocess.run(words, capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_main_example(*program, **environment):
    Path("out.png").unlink(missing_ok=True)
    run(*program, "run", "--save", "image=out.png", ROOT / "examples/marbling.py", "setup", "paint", **environment)
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


def binaries(folder):
    for path in folder.rglob("*"):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                if file.read(4) == b"\x7fELF":
                    yield path


def outside_libraries(folder):
    """The libraries that the binaries in a folder name, and that the loader does not find within it."""
    found = {}
    for binary in binaries(folder):
        places = dict(re.findall(r"(\S+) => (\S+)", run("ldd", binary)))
        for name in re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "--dynamic", binary)):
            if name in places and not Path(places[name]).resolve().is_relative_to(folder):
                found[name] = Path(places[name])
    return found
