"""The `tinct` command of a wheel, which holds the program itself."""

import os
import sys


def main() -> None:
    os.execv(os.path.join(os.path.dirname(__file__), "bin", "tinct"), ["tinct", *sys.argv[1:]])
