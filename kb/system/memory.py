"""Keeps a server's memory flat. glibc would keep all that each short-lived indexing thread has freed."""

from fixbase.kb.system.posix import c_function

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8


def share_free_memory() -> None:
    """Call before threads start: they then use one heap, and large blocks go back to the system when freed."""
    if configure := c_function("mallopt"):
        configure(_M_ARENA_MAX, 1)
        configure(_M_MMAP_THRESHOLD, 1024 * 1024)


def release_free_memory() -> None:
    if trim := c_function("malloc_trim"):
        trim(0)
