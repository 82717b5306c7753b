"""Rebuilds what the ranker has learned: `python -m bench.ranking --help`."""
