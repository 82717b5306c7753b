"""The seam between files and readers."""

import codecs
import io
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import BinaryIO, Protocol

from fixbase.ingest import decoding
from fixbase.ingest.limits import MAX_DOCUMENT_BYTES, MAX_LINE_BYTES, in_mib
from fixbase.ingest.threads import Notice, ReadItem
from fixbase.kb.exceptions import InputError, LimitError

HEAD_BYTES = 64 * 1024
CHUNK_BYTES = 256 * 1024
ENCODING_SAMPLE_BYTES = 4 * 1024 * 1024

MAP_FIELDS = (
    "title",
    "problem",
    "error",
    "cause",
    "fix",
    "comment",
    "resolution",
    "id",
    "url",
    "tags",
    "author",
    "created",
)
_FIELD_SYNONYMS = {"body": "problem", "question": "problem", "answer": "fix", "solution": "fix", "comments": "comment"}

FieldMap = tuple[tuple[str, str], ...]  # pairs of a field and the column or JSON path that holds it


def parse_map(pairs: Iterable[str]) -> FieldMap:
    """From what `--map` takes: ["fix=Action taken"] gives (("fix", "Action taken"),)."""
    parsed = []
    for pair in filter(str.strip, pairs):
        name, _, column = (part.strip() for part in pair.partition("="))
        name = _FIELD_SYNONYMS.get(name.lower(), name.lower())
        if name not in MAP_FIELDS or not column:
            raise InputError(
                f"Cannot map {pair[:80]!r}. Give FIELD=COLUMN, where FIELD is one of {', '.join(MAP_FIELDS)}."
            )
        parsed.append((name, column))
    return tuple(parsed)


@dataclass(frozen=True)
class ReadOptions:
    tags: tuple[str, ...] = ()
    min_score: int | None = None
    private_channels: bool = False
    encoding: str | None = None  # of every text file; detected if None
    field_map: FieldMap = ()
    internal_notes: bool = False  # of tickets
    base_url: str | None = None  # the web address of the folder of pages

    def __post_init__(self) -> None:
        if self.encoding:
            decoding.checked(self.encoding)
        if self.base_url and not self.base_url.startswith(("https://", "http://")):
            raise InputError("The base URL must start with https:// or http://. Give the folder's address on the web.")

    def wants(self, tags: Iterable[str], score: int | None) -> bool:
        """Any one of the tags will do. No score counts as 0."""
        if self.min_score is not None and (score or 0) < self.min_score:
            return False
        return not self.tags or not {tag.casefold() for tag in self.tags}.isdisjoint(tag.casefold() for tag in tags)

    def left_out(self, place: str, count: int) -> Notice:
        wanted = [f"the tag {' or '.join(self.tags)}"] if self.tags else []
        wanted += [] if self.min_score is None else [f"a score of at least {self.min_score}"]
        return Notice(place, f"left out {count:,} without {' and '.join(wanted)}")


@dataclass
class InputFile:
    """One file, wherever it lies: on disk, in an archive, on stdin or at a URL. Readers get it decompressed."""

    name: str  # without folders and without .gz
    place: str  # how messages name it
    open: Callable[[], BinaryIO]
    sibling: Callable[[str], "InputFile | None"] = lambda name: None  # takes a relative path too
    url: str | None = None
    origin: str | None = None  # what it is known by from one run to the next; uploads and stdin have nothing
    id_prefix: str | None = None  # replaces the prefix that ids would get from the name and origin
    encoding: str | None = None  # detected if None
    path: str | None = None  # within the folder, archive or repository that was given
    doubts: set[str] = field(default_factory=set, init=False)  # about its decoding, for the user

    @classmethod
    def from_path(cls, path: str | Path, *, id_prefix: str | None = None) -> "InputFile":
        """With the `id_prefix` `wiki:git/push`, a single note gets that very id, and rows get `wiki:git/push/1`."""
        location = Path(path)

        def sibling(name: str) -> InputFile | None:
            other = os.path.normpath(location.parent / name)
            return cls.from_path(other) if os.path.isfile(other) else None

        return cls(
            printable(location.name),
            printable(str(path)),
            lambda: location.open("rb"),
            sibling,
            origin=os.path.realpath(location),
            id_prefix=id_prefix,
        )

    @classmethod
    def from_bytes(cls, data: bytes, name: str, *, id_prefix: str | None = None) -> "InputFile":
        name = printable(PurePosixPath(name.replace("\\", "/")).name) or "upload"
        return cls(name, name, lambda: io.BytesIO(data), id_prefix=id_prefix)

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    @cached_property
    def start(self) -> bytes:
        return self._first(HEAD_BYTES)

    @cached_property
    def codec(self) -> str:
        if self.encoding:
            return decoding.checked(self.encoding)
        return decoding.detect(self._first(ENCODING_SAMPLE_BYTES) if len(self.start) == HEAD_BYTES else self.start)

    @cached_property
    def head(self) -> str:
        """The decoded start of the file, for telling formats apart."""
        text = self.start.decode(self.codec, "replace")
        return text.lstrip("\ufeff").replace("\0", "").replace(line_end_in(text), "\n")

    def _first(self, size: int) -> bytes:
        """Damage after the very beginning is left for the reader to meet, so that the good part goes in."""
        data = bytearray()
        try:
            for chunk in self.chunks(HEAD_BYTES):
                data += chunk
                if len(data) >= size:
                    break
        except InputError:
            if not data:
                raise
        return bytes(data[:size])

    def chunks(self, size: int = CHUNK_BYTES) -> Iterator[bytes]:
        with self.open() as stream:
            # read1 hands over what came before a damaged spot, where read would drop it.
            read = getattr(stream, "read1", stream.read)
            while chunk := read(size):
                yield chunk

    def data(self) -> bytes:
        """The whole file, if it is within the limit."""
        data = bytearray()
        for chunk in self.chunks():
            data += chunk
            if len(data) > MAX_DOCUMENT_BYTES:
                raise LimitError(f"it is over the {in_mib(MAX_DOCUMENT_BYTES)} limit for this format; split it")
        return bytes(data)

    def text(self) -> str:
        """The whole file, decoded, with Unix line ends."""
        return "".join(self._decoded([self.data()]))

    def pieces(self) -> Iterator[str]:
        """The same text as `text`, a piece at a time, at any size."""
        return self._decoded(self.chunks())

    def _decoded(self, chunks: Iterable[bytes]) -> Iterator[str]:
        decoder = codecs.getincrementaldecoder(self.codec)("replace")
        line_end = line_end_in(self.start.decode(self.codec, "replace"))
        if not self.encoding and not self.codec.startswith("utf"):
            self.doubts.add(f"it was read as {self.codec}; if its text looks wrong, name the encoding with --encoding")
        held, first = "", True
        for chunk in chunks:
            piece = held + decoder.decode(chunk)
            if first and piece:
                piece, first = piece.lstrip("\ufeff"), False
            piece, held = (piece[:-1], "\r") if piece.endswith("\r") else (piece, "")
            if "\ufffd" in piece and "\ufffd".encode() not in chunk:
                self.doubts.add(f"bytes that are not {self.codec} were replaced with \ufffd; try another --encoding")
            piece = piece.replace("\0", "")
            yield piece.replace(line_end, "\n") if "\r" in piece else piece  # one character is far quicker to find
        yield held.replace(line_end, "\n") + decoder.decode(b"", True)

    def lines(self) -> Iterator[str | None]:
        """Each line without its end. None stands for a line that is over the limit."""
        parts: list[str] = []
        length = 0
        for piece in self.pieces():
            *ended, rest = piece.split("\n")
            if ended:
                yield "".join([*parts, ended[0]]) if length + len(ended[0]) <= MAX_LINE_BYTES else None
                yield from ended[1:]
                parts, length = [], 0
            length += len(rest)
            if length <= MAX_LINE_BYTES:
                parts.append(rest)
        if length:
            yield "".join(parts) if length <= MAX_LINE_BYTES else None


class Reader(Protocol):
    """A module, or any object, with these two functions."""

    def recognises(self, file: InputFile) -> bool: ...

    def read(self, file: InputFile, options: ReadOptions) -> Iterator[ReadItem]: ...


def printable(name: str) -> str:
    """File names may hold undecodable bytes and control characters."""
    return "".join(char if char.isprintable() else "?" for char in name)


def line_end_in(text: str) -> str:
    """Old Mac files end lines with a bare return. Anywhere else that is part of the text, as in a progress bar."""
    start = text[:HEAD_BYTES]
    first_line = start.partition("\n")[0].rstrip("\r")
    return "\r" if "\r" in first_line and "\r\n" not in start and start.count("\r") > start.count("\n") else "\r\n"
