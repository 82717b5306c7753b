"""Packs: notes that are built into one file, which other knowledge bases install as a source."""
