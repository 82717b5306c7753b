"""Compressed files and archives. No member is ever written under its own name, so none can land outside."""

import bz2
import gzip
import io
import lzma
import posixpath
import re
import shutil
import stat
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, cast

from fixbase.ingest.files.folders import Folder, Listing, is_clutter
from fixbase.ingest.inputs import CHUNK_BYTES, InputFile, printable
from fixbase.ingest.limits import MAX_EXPANSION_RATIO, MAX_FOLDER_DEPTH, MAX_LINE_BYTES, Allowance
from fixbase.ingest.threads import Skipped
from fixbase.kb.exceptions import InputError, LimitError

Opener = Callable[[], BinaryIO]

_COMPRESSIONS: tuple[tuple[re.Pattern[bytes], Callable[[BinaryIO], Any]], ...] = (
    (re.compile(rb"\x1f\x8b"), gzip.open),
    (re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P)"), bz2.open),
    (re.compile(rb"\xfd7zXZ\0"), lzma.open),
)
_COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz")
# With other methods zipfile inflates a whole block at once, whatever size was declared.
BOUNDED_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGE = (
    EOFError,
    OSError,
    ValueError,
    NotImplementedError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
)
_LEAVES = re.compile(r"^/|^[A-Za-z]:|(?:^|/)\.\.(?:/|$)")


class _Unpacking(io.RawIOBase):
    """A stream that reports how far it has come, and names damage in plain words."""

    def __init__(self, stream: Any, beneath: BinaryIO | None, reached: Callable[[int], None]) -> None:
        self._stream, self._beneath, self._reached, self._position = stream, beneath, reached, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._stream.read1(len(buffer))
        except _DAMAGE as error:
            raise _damaged(error) from error
        self._position += len(data)
        self._reached(self._position)
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._stream.close()
        if self._beneath:
            self._beneath.close()
        super().close()


def _damaged(error: Exception) -> InputError:
    fault = "cut short" if isinstance(error, EOFError) else f"damaged or cut short ({error})"
    return InputError(f"it is {fault}; download or copy it again")


def allowance_for(file: InputFile) -> Allowance:
    with file.open() as stream:
        return Allowance.for_size(stream.seek(0, io.SEEK_END) if stream.seekable() else 0)


def is_compressed(file: InputFile) -> bool:
    return any(magic.match(file.start) for magic, _ in _COMPRESSIONS)


def decompressed(file: InputFile, allowance: Allowance) -> InputFile:
    decompress = next(opener for magic, opener in _COMPRESSIONS if magic.match(file.start))
    furthest = 0

    def reached(position: int) -> None:
        nonlocal furthest  # a reader may open the file many times, and pays once
        grown, furthest = max(position - furthest, 0), max(position, furthest)
        allowance.spend(grown)

    def open_stream() -> BinaryIO:
        beneath = file.open()
        return cast(BinaryIO, io.BufferedReader(_Unpacking(decompress(beneath), beneath, reached)))

    def sibling(name: str) -> InputFile | None:
        found = next(filter(None, (file.sibling(name + suffix) for suffix in ("", *_COMPRESSION_SUFFIXES))), None)
        return decompressed(found, allowance_for(found)) if found and is_compressed(found) else found

    plain = replace(file, name=plain_name(file.name), open=open_stream, sibling=sibling)
    if _expands_wildly(decompress(io.BytesIO(file.start)), len(file.start)):
        _measure(plain)
    return plain


def _expands_wildly(stream: Any, packed_bytes: int) -> bool:
    with stream, suppress(*_DAMAGE):
        return bool(stream.seek(MAX_EXPANSION_RATIO * packed_bytes) == MAX_EXPANSION_RATIO * packed_bytes)
    return False


def _measure(file: InputFile) -> None:
    """Unpacks the file without parsing it, so that an archive bomb hits the limit at once, not after minutes."""
    try:
        for _ in file.chunks():
            pass
    except LimitError:
        raise
    except InputError:
        return  # the reader will report the damage


def plain_name(name: str) -> str:
    stem, suffix = posixpath.splitext(name)
    return stem if suffix.lower() in _COMPRESSION_SUFFIXES else name


def is_archive(file: InputFile) -> bool:
    return _unpacker(file) is not None


def is_office_document(file: InputFile) -> bool:
    """Spreadsheets and word processors' files are zip archives too."""
    if not file.start.startswith(b"PK\x03\x04"):
        return False
    first_member = file.start[30:60]
    return file.suffix in (".xlsx", ".xlsm", ".docx", ".pptx", ".ods", ".odt", ".epub", ".jar", ".whl") or (
        first_member.startswith((b"[Content_Types].xml", b"_rels/", b"docProps/", b"xl/", b"mimetypeapplication/"))
    )


@contextmanager
def opened(file: InputFile, allowance: Allowance) -> Iterator[Folder]:
    unpack = _unpacker(file)
    assert unpack is not None
    with ExitStack() as stack:
        tree = _Tree(file)
        try:
            unpack(file, tree, allowance, stack)
        except (InputError, *_DAMAGE) as error:
            if isinstance(error, LimitError):
                raise
            reason = error if isinstance(error, InputError) else _damaged(error)
            tree.root.left_out.append(Skipped(file.place, str(reason), failed=True))
        yield Folder(file.name, file.place, lambda: tree.root)


@contextmanager
def seekable(file: InputFile) -> Iterator[BinaryIO]:
    with file.open() as stream:
        if stream.seekable():
            yield stream
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(stream, copy, CHUNK_BYTES)
            copy.seek(0)
            yield cast(BinaryIO, copy)


class _Tree:
    """An archive's members, arranged in folders."""

    def __init__(self, archive: InputFile) -> None:
        self.root = Listing()
        self._archive = archive
        self._files: dict[str, InputFile] = {}
        self._listings = {"": self.root}

    def admits(self, name: str, is_file: bool) -> bool:
        path = name.replace("\\", "/")
        if _LEAVES.search(path):
            self.refuse(name, "its path leaves the archive, so it was refused")
        elif path.count("/") > MAX_FOLDER_DEPTH:
            self.refuse(name[:200], f"it lies more than {MAX_FOLDER_DEPTH} folders deep")
        elif not is_file:
            self.root.left_out.append(Skipped(self._place(name), "a link or special file, which is never followed"))
        else:
            return not any(is_clutter(part) for part in posixpath.normpath(path).split("/"))
        return False

    def refuse(self, name: str, reason: str) -> None:
        self.root.left_out.append(Skipped(self._place(name), reason, failed=True))

    def add(self, name: str, opener: Opener) -> None:
        path = posixpath.normpath(name.replace("\\", "/"))
        folder, base = posixpath.split(path)
        origin, prefix = self._archive.origin, self._archive.id_prefix
        self._files[path] = self._listing(folder).files[base] = InputFile(
            printable(base),
            self._place(path),
            opener,
            lambda other: self._find(posixpath.normpath(posixpath.join(folder, other))),
            origin=origin and f"{origin}/{path}",
            id_prefix=prefix and f"{prefix}/{path}",
        )

    def _find(self, path: str) -> InputFile | None:
        """A reader that looks above the top of the archive sees what lies beside it."""
        return self._archive.sibling(path[3:]) if path.startswith("../") else self._files.get(path)

    def _listing(self, path: str) -> Listing:
        if path not in self._listings:
            listing = self._listings[path] = Listing()
            parent, name = posixpath.split(path)
            self._listing(parent).folders[name] = Folder(printable(name), self._place(path), lambda: listing)
        return self._listings[path]

    def _place(self, path: str) -> str:
        return f"{self._archive.place}/{printable(path)}"


def _unpacker(file: InputFile) -> Callable[[InputFile, _Tree, Allowance, ExitStack], None] | None:
    if file.start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return None if is_office_document(file) else _unpack_zip
    if file.start.startswith(b"7z\xbc\xaf\x27\x1c"):
        return _unpack_7z
    return _unpack_tar if file.start[257:263] in (b"ustar\0", b"ustar ") and 0 in file.start[:257] else None


def _unpack_zip(file: InputFile, tree: _Tree, allowance: Allowance, stack: ExitStack) -> None:
    archive = stack.enter_context(zipfile.ZipFile(stack.enter_context(seekable(file))))
    members = archive.infolist()
    # zipfile stops at a member's declared size, so the declarations can be trusted.
    allowance.spend(sum(member.file_size for member in members), len(members))

    def open_member(member: zipfile.ZipInfo) -> BinaryIO:
        try:
            return cast(BinaryIO, io.BufferedReader(_Unpacking(archive.open(member), None, lambda position: None)))
        except _DAMAGE as error:
            raise _damaged(error) from error

    for member in members:
        is_folder = member.filename[-1:] in ("", "/", "\\")  # Windows PowerShell writes backslashes
        if is_folder or not tree.admits(member.filename, not stat.S_ISLNK(member.external_attr >> 16)):
            continue
        if member.flag_bits & 1:
            tree.refuse(member.filename, "it needs a password; unpack the archive first")
        elif member.compress_type not in BOUNDED_ZIP_METHODS:
            tree.refuse(member.filename, "only stored and deflated zip members are read; unpack the archive first")
        else:
            tree.add(member.filename, partial(open_member, member))


class _BoundedHeader(tarfile.TarInfo):
    """tarfile reads extended headers whole, whatever size they claim."""

    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Any:
        header = super().frombuf(buf, encoding, errors)
        if not header.isreg() and header.size > MAX_LINE_BYTES:
            raise LimitError("it has a header of an impossible size, as an archive bomb does")
        return header


def _unpack_tar(file: InputFile, tree: _Tree, allowance: Allowance, stack: ExitStack) -> None:
    scratch = _scratch(stack)
    with file.open() as stream, tarfile.open(fileobj=stream, mode="r|", tarinfo=_BoundedHeader) as archive:
        for number, member in enumerate(archive):
            allowance.spend(member.size if member.issparse() else 0, members=1)
            if member.isdir() or not tree.admits(member.name, member.isreg()):
                continue
            copy = scratch / str(number)
            with copy.open("wb") as target:
                shutil.copyfileobj(cast(BinaryIO, archive.extractfile(member)), target, CHUNK_BYTES)
            tree.add(member.name, partial(_open_copy, copy))


def _unpack_7z(file: InputFile, tree: _Tree, allowance: Allowance, stack: ExitStack) -> None:
    from fixbase.ingest.files import seven_zip

    with seekable(file) as stream:
        for name, copy in seven_zip.unpack(stream, _scratch(stack), tree.admits, allowance).items():
            tree.add(name, partial(_open_copy, copy))


def _scratch(stack: ExitStack) -> Path:
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="fixbase-")))


def _open_copy(path: Path) -> BinaryIO:
    return path.open("rb")
