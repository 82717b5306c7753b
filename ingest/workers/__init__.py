"""Normalising outside the main process."""
