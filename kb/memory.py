"""Hands freed memory back to the system."""

import ctypes


def release_free_memory() -> None:
    """glibc keeps what each thread has freed, so a server that indexes and embeds would only ever grow."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
