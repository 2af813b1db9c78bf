"""Each test runs in a folder of its own."""

from archives import folder  # noqa: F401
