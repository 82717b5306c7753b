"""A built pack: gzipped JSON Lines, with a header and then a thread on each line. It is data, and holds no script."""

import gzip
import hashlib
import os
import secrets
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

from pydantic import ValidationError

from fixbase.ingest.packs.manifest import Manifest
from fixbase.ingest.threads import Thread, explain
from fixbase.kb.exceptions import InputError, LimitError

FORMAT = 1
_MAX_HEADER_BYTES = 1 << 20
_MAX_BYTES = 256 << 20


class Header(Manifest):
    fixbase_pack: int  # the format
    entries: int
    digest: str  # of the threads' lines


@dataclass(frozen=True)
class Pack:
    """`records` follow the threads, and spare normalising them. Only the starter pack's own are believed."""

    header: Header
    lines: Sequence[bytes]
    records: Sequence[bytes] = ()

    @classmethod
    def of(cls, manifest: Manifest, lines: Sequence[bytes], records: Sequence[bytes] = ()) -> Self:
        header = Header(**manifest.model_dump(), fixbase_pack=FORMAT, entries=len(lines), digest=_digest(lines))
        return cls(header, lines, records)

    @classmethod
    def read(cls, place: str, opener: Callable[[], IO[bytes]]) -> Self:
        with _unpacked(place, opener) as (header, file):
            rest = file.read(_MAX_BYTES + 1)
        if len(rest) > _MAX_BYTES:
            raise LimitError(f"{place} is over the limit of {_MAX_BYTES >> 20} MiB for a pack. Split it.")
        lines = rest.splitlines()
        if _digest(lines[: header.entries]) != header.digest:
            raise InputError(f"{place} is damaged: it does not match its own digest. Fetch or build it again.")
        return cls(header, lines[: header.entries], lines[header.entries :])

    @classmethod
    def at(cls, path: Path) -> Self:
        return cls.read(str(path), lambda: path.open("rb"))

    def threads(self) -> list[Thread]:
        """All or none. Each id starts with the pack's name, so that a pack replaces no record of another name."""
        name = self.header.name
        try:
            threads = [Thread.model_validate_json(line) for line in self.lines]
        except ValidationError as error:
            raise InputError(f"The pack {name} has a bad entry ({explain(error)}). Build it again.") from error
        for thread in threads:
            if not all(each.startswith(f"{name}:") for each in (thread.id or "", *thread.former_ids)):
                raise InputError(f"The pack {name} has an entry whose id does not start with {name}:. Build it again.")
            thread.pack = thread.site = name
        return threads

    def write(self, path: Path) -> None:
        """The same notes give the same bytes, and a reader never sees half a file."""
        text = b"\n".join([self.header.model_dump_json().encode(), *self.lines, *self.records, b""])
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
        try:
            draft.write_bytes(gzip.compress(text, 6, mtime=0))
            os.replace(draft, path)
        finally:
            draft.unlink(missing_ok=True)


def header_of(path: Path) -> Header:
    with _unpacked(str(path), lambda: path.open("rb")) as (header, _):
        return header


@contextmanager
def _unpacked(place: str, opener: Callable[[], IO[bytes]]) -> Iterator[tuple[Header, gzip.GzipFile]]:
    try:
        with opener() as raw, gzip.GzipFile(fileobj=raw, mode="rb") as file:
            header = Header.model_validate_json(file.readline(_MAX_HEADER_BYTES))
            if header.fixbase_pack > FORMAT:
                raise InputError(f"{place} was built by a newer fixbase. Upgrade this one to install it.")
            yield header, file
    except (gzip.BadGzipFile, EOFError, zlib.error, ValidationError) as error:
        raise InputError(
            f"{place} is not a pack, or is damaged. `fixbase pack build FOLDER -o FILE` makes one."
        ) from error


def _digest(lines: Sequence[bytes]) -> str:
    return hashlib.sha256(b"\n".join(lines)).hexdigest()
