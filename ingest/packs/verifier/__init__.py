"""Runs the reproductions in a pack's notes. Only `pack verify` uses it; installing a pack never does."""
