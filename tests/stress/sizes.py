"""So that module.py has something to import."""

N = 64
