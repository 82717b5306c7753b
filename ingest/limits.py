"""The stated limits on what is read. docs/formats.md lists them."""

from collections.abc import Sized
from dataclasses import dataclass

from fixbase.kb.exceptions import LimitError

MIB = 1024 * 1024

MAX_THREAD_CHARS = 16 * MIB
MAX_LINE_BYTES = 32 * MIB
MAX_DOCUMENT_BYTES = 64 * MIB  # formats that are parsed whole; streamed formats have no limit
MAX_DOWNLOAD_BYTES = 1024 * MIB
MAX_REPLIES = 50_000
MAX_ID_CHARS = 500
MAX_NESTING = 5  # layers of archive and compression
MAX_FOLDER_DEPTH = 64
MAX_MEMBERS = 500_000
MAX_FAILURES_IN_A_ROW = 1000
FREE_EXPANSION_BYTES = 64 * MIB
MAX_EXPANSION_RATIO = 200

TOO_MANY_REPLIES = f"a thread is over the limit of {MAX_REPLIES:,} replies; split it"


def in_mib(size: int) -> str:
    return f"{size // MIB:,} MiB"


def check_replies(replies: Sized) -> None:
    """Called before they are built: a few bytes of a file make a reply of a kilobyte."""
    if len(replies) > MAX_REPLIES:
        raise LimitError(TOO_MANY_REPLIES)


@dataclass
class Allowance:
    """What one file may unpack to. Archives inside it draw on the same allowance."""

    bytes_left: int
    members_left: int = MAX_MEMBERS

    @classmethod
    def for_size(cls, packed_bytes: int) -> "Allowance":
        return cls(FREE_EXPANSION_BYTES + MAX_EXPANSION_RATIO * packed_bytes)

    @property
    def exhausted(self) -> bool:
        return self.bytes_left < 0 or self.members_left < 0

    def spend(self, size: int, members: int = 0) -> None:
        self.bytes_left -= size
        self.members_left -= members
        if self.members_left < 0:
            raise LimitError(f"it holds more than {MAX_MEMBERS:,} files; unpack it and ingest the folder")
        if self.bytes_left < 0:
            raise LimitError(
                f"it unpacks to more than {MAX_EXPANSION_RATIO} times its size, as an archive bomb does; "
                "if you trust it, unpack it and ingest the result"
            )
