"""Experiments on the method itself. They run from a clone: `python -m tools.research`."""
