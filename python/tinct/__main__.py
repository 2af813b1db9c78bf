"""Runs a script that imports taichi, with Tinct in its place."""

import argparse
import os
import runpy
import sys

import tinct
from tinct._runtime import FORCED_BACKEND


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tinct", description=__doc__)
    parser.add_argument("--backend", metavar="NAME[:DEVICE]", help="in place of the arch that the script asks for")
    parser.add_argument("script")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="for the script")
    given = parser.parse_args()
    if not os.path.exists(given.script):
        parser.error(f"there is no file {given.script}")
    if given.backend:
        os.environ[FORCED_BACKEND] = given.backend
    sys.modules["taichi"] = tinct
    alias = os.path.join(os.path.dirname(tinct.__file__), "_alias")
    sys.path.insert(1, alias)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [alias, os.environ.get("PYTHONPATH")]))
    sys.argv = [given.script, *given.arguments]
    sys.path[0] = os.path.dirname(os.path.realpath(given.script))
    runpy.run_path(given.script, run_name="__main__")


if __name__ == "__main__":
    main()
