"""Paste an error, get the fix that worked."""
