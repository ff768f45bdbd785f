"""Ecotone beside a fair baseline, timed in the same run: `python -m benchmarks --help`."""
