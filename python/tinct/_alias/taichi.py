"""`python -m tinct` puts this on the path, so that the processes which a script starts use Tinct too."""

import sys

import tinct

sys.modules[__name__] = tinct
