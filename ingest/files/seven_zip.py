"""7z archives, the form in which Stack Exchange publishes its dumps."""

import posixpath
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import py7zr
from py7zr.io import Py7zIO, WriterFactory

from fixbase.ingest.limits import Allowance
from fixbase.kb.exceptions import InputError

# The tables of a dump that no reader uses. Together they are larger than the posts.
_UNUSED_TABLES = {"Badges.xml", "Comments.xml", "PostHistory.xml", "Tags.xml", "Votes.xml"}


class _Copy(Py7zIO):
    """Opened for each write, since an archive may have more members than a process has descriptors."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.touch()

    def write(self, s: bytes | bytearray) -> int:
        with self.path.open("ab") as target:
            return target.write(s)

    def read(self, size: int | None = None) -> bytes:
        return b""

    def seek(self, offset: int, whence: int = 0) -> int:
        return 0

    def flush(self) -> None:
        pass

    def size(self) -> int:
        return self.path.stat().st_size


class _Copies(WriterFactory):
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self.paths: dict[str, Path] = {}

    def create(self, filename: str) -> Py7zIO:
        path = self.paths.setdefault(filename, self._scratch / str(len(self.paths)))
        return _Copy(path)


def unpack(
    stream: BinaryIO, scratch: Path, admits: Callable[[str, bool], bool], allowance: Allowance
) -> dict[str, Path]:
    """Copies the admitted members to numbered files in `scratch`."""
    copies = _Copies(scratch)
    try:
        with py7zr.SevenZipFile(stream) as archive:
            if archive.needs_password():
                raise py7zr.PasswordRequired
            members = [member for member in archive.files if not member.is_directory]
            # py7zr stops at a member's declared size, so the declarations can be trusted.
            allowance.spend(sum(member.uncompressed for member in members), len(members))
            names = [member.filename for member in members if admits(member.filename, not member.is_symlink)]
            archive.extract(
                targets=[name for name in names if posixpath.basename(name) not in _UNUSED_TABLES], factory=copies
            )
    except py7zr.PasswordRequired as error:
        raise InputError("it needs a password; unpack it first") from error
    except py7zr.UnsupportedCompressionMethodError as error:
        raise InputError("its compression method is not supported; unpack it first") from error
    except (InputError, OSError):
        raise
    except Exception as error:  # py7zr raises whatever a damaged header leads to
        raise InputError("it is damaged or cut short; download or copy it again") from error
    return copies.paths
