"""Runs the reproductions of the starter pack: `python -m bench.starter --help`."""
