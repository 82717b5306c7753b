"""Writing files so that a crash leaves the old content or the new, and checksums."""

import os
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_SCRATCH = ".fixbase-scratch-"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft path that takes the place of `path` once the block ends well."""
    draft = path.with_name(f"{path.name}.{os.getpid()}.draft")
    draft.unlink(missing_ok=True)
    try:
        yield draft
        flush_to_disk(draft)
        draft.replace(path)
        flush_to_disk(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def flush_to_disk(path: Path) -> None:
    if not path.is_dir():
        with path.open("r+b") as written:
            os.fsync(written.fileno())
        return
    with suppress(OSError):  # Windows and some network file systems cannot flush a folder
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A private folder that ends with the block. If the process is killed, the next sweep of `parent` removes it."""
    sweep_scratch(parent)
    folder = parent / f"{_SCRATCH}{secrets.token_hex(8)}"
    with FileLock(f"{folder}.lock"):
        try:
            folder.mkdir(mode=0o700)
            yield folder
        finally:
            _remove_scratch(folder)


def sweep_scratch(parent: Path) -> None:
    """Removes the scratch folders that no running process holds."""
    for folder in parent.glob(f"{_SCRATCH}{'?' * 16}"):
        with suppress(OSError), FileLock(f"{folder}.lock", blocking=False):  # a held lock raises TimeoutError
            _remove_scratch(folder)


def _remove_scratch(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        os.unlink(f"{folder}.lock")


def crc32_of(path: Path, start: int = 0) -> int:
    checksum = 0
    with path.open("rb") as file:
        file.seek(start)
        while block := file.read(1024 * 1024):
            checksum = zlib.crc32(block, checksum)
    return checksum
