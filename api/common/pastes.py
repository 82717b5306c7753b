"""Reads a log as people get it: plain, gzipped, or the zip of a run's logs that GitHub Actions gives."""

import gzip
import io
import re
import zipfile
import zlib
from collections import defaultdict
from pathlib import PurePosixPath
from typing import NamedTuple

from fixbase.ingest import decoding
from fixbase.kb.exceptions import NOT_TEXT, QUERY_TOO_LONG, InputError, LimitError

MAX_LOG_BYTES = 100 * 1024 * 1024  # room for the longest query in UTF-16, or with JSON's escapes
GZIP_START = b"\x1f\x8b"
ZIP_START = b"PK\x03\x04"

_MAX_MEMBERS = 10_000
_SAMPLE_BYTES = 64 * 1024
_NAMED_LOGS = 5
_NUMBERED = re.compile(r"(-?\d{1,6})_(.*?)(?: \(\d+\))?")
_FAILED = re.compile(r"##\[error\](?!The operation was canceled|The (?:job|strategy \w+) was canceled)")


class NotTextError(InputError):
    pass


class Log(NamedTuple):
    text: str
    notice: str | None = None  # which files of a zip the text is


def log_text(log: bytes, encoding: str | None = None) -> str:
    return read_log(log, encoding).text


def read_log(log: bytes, encoding: str | None = None) -> Log:
    """Read one byte more than MAX_LOG_BYTES, so that a longer log is refused and not silently cut."""
    log = unpacked(log)
    if log.startswith(ZIP_START):
        return _from_zip(log, encoding)
    if not encoding and _is_binary(log):
        raise NotTextError(NOT_TEXT)
    return Log(decoding.decode(log, encoding))


def unpacked(log: bytes) -> bytes:
    if log.startswith(GZIP_START) and len(log) <= MAX_LOG_BYTES:
        try:
            with gzip.GzipFile(fileobj=io.BytesIO(log)) as packed:
                log = packed.read(MAX_LOG_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError("The log is a damaged gzip file. Unpack it, or fetch it again.") from error
    if len(log) > MAX_LOG_BYTES:
        raise LimitError(QUERY_TOO_LONG)
    return log


def _is_binary(data: bytes) -> bool:
    """A program may print a few NULs, so a log stays text if it is so without them."""
    sample = data[:_SAMPLE_BYTES]
    return decoding.is_binary(sample) and (
        sample.count(0) * 10 > len(sample) or decoding.is_binary(sample.replace(b"\0", b" "))
    )


def _from_zip(data: bytes, encoding: str | None) -> Log:
    """The logs of the jobs that failed, one after another. If none is marked as failed, all logs."""
    files = {name: content for name, content in _members(data).items() if content and not _is_binary(content)}
    if not files or any(name.name in ("[Content_Types].xml", "mimetype", "MANIFEST.MF") for name in files):
        raise NotTextError("The zip holds no log. Paste the error as text, or give the log itself.")
    logs = {
        name: "\n".join(decoding.decode(files[part], encoding) for part in parts)
        for name, parts in _jobs(files).items()
    }
    chosen = [name for name, text in logs.items() if _FAILED.search(text)]
    chosen = chosen or [name for name, text in logs.items() if "##[error]" in text] or list(logs)
    names = ", ".join(" ".join(name.split())[:100] for name in chosen[:_NAMED_LOGS]) + ", ..." * (
        len(chosen) > _NAMED_LOGS
    )
    counting = "Lines are counted through them in turn." if len(chosen) > 1 else ""
    notice = f"Read {len(chosen)} of the {len(logs)} logs in the zip: {names}. {counting}".strip()
    return Log("\n".join(logs[name] for name in chosen), notice if len(logs) > 1 else None)


def _members(data: bytes) -> dict[PurePosixPath, bytes]:
    if data.count(b"PK\x01\x02") > _MAX_MEMBERS:  # counted first, as listing millions takes gigabytes
        raise LimitError(f"The zip holds more than {_MAX_MEMBERS:,} files. Give the log of the job that failed.")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [each for each in archive.infolist() if not each.is_dir() and "__MACOSX/" not in each.filename]
            if sum(each.file_size for each in members) > 2 * MAX_LOG_BYTES:  # it holds each job's log twice
                raise LimitError("The logs in the zip are too long. Give the log of the job that failed.")
            if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in members):
                raise NotImplementedError  # other methods inflate a whole block, whatever size was declared
            return {PurePosixPath(each.filename): archive.open(each).read(each.file_size) for each in members}
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError) as error:
        raise InputError(
            "The zip is damaged, encrypted or packed in a rare way. Unpack it, or fetch it again."
        ) from error


def _jobs(files: dict[PurePosixPath, bytes]) -> dict[str, list[PurePosixPath]]:
    """The files of each log. A job has `0_build.txt`, or a folder `build` with a file for each step, or both."""
    numbered = {name: found for name in files if (found := _NUMBERED.fullmatch(name.stem))}
    folders = {name.parent for name in files}
    whole = {name.parent / job for name, found in numbered.items() for job in (found[2], name.stem.partition("_")[2])}
    jobs: dict[str, list[PurePosixPath]] = defaultdict(list)
    for name in sorted(files, key=lambda name: (name.parent, int(numbered[name][1]) if name in numbered else 0, name)):
        holds_jobs = name.parent == PurePosixPath() or any(folder.parent == name.parent for folder in folders)
        if name.parent not in whole and name.name != "system.txt":
            jobs[str(name.parent if name in numbered and not holds_jobs else name)].append(name)
    return jobs
