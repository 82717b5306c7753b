"""Fits the model that tells which replies of a thread are fixes."""
