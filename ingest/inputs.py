"""The seam between files and readers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import BinaryIO, Protocol

from fixbase.ingest.threads import Notice, Skipped, Thread

HEAD_BYTES = 64 * 1024


@dataclass(frozen=True)
class ReadOptions:
    tags: tuple[str, ...] = ()
    min_score: int | None = None
    private_channels: bool = False


@dataclass
class InputFile:
    """One file, wherever it lies: on disk, in an archive, on stdin or at a URL. Already decompressed."""

    name: str  # without folders and without .gz
    place: str  # how messages name it
    open: Callable[[], BinaryIO]
    sibling: Callable[[str], "InputFile | None"] = lambda name: None
    url: str | None = None

    @cached_property
    def head(self) -> str:
        """The decoded start of the file, for telling formats apart."""
        with self.open() as stream:
            return stream.read(HEAD_BYTES).decode("utf-8-sig", "replace")

    def text(self) -> str:
        """The whole file, decoded, with Unix line ends."""
        with self.open() as stream:
            return stream.read().decode("utf-8-sig", "replace").replace("\r\n", "\n")


class Reader(Protocol):
    """A module, or any object, with these two functions."""

    def recognises(self, file: InputFile) -> bool: ...

    def read(self, file: InputFile, options: ReadOptions) -> Iterator[Thread | Skipped | Notice]: ...
