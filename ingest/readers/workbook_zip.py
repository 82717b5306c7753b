"""A workbook's zip file. Each part is checked when it is first opened, since openpyxl parses whatever it is given."""

import zipfile
from contextlib import suppress
from typing import IO, Any, BinaryIO
from xml.parsers import expat

from fixbase.ingest.files.archives import BOUNDED_ZIP_METHODS
from fixbase.ingest.limits import MAX_DOCUMENT_BYTES, MIB, Allowance, in_mib
from fixbase.kb.exceptions import InputError, LimitError

_MAX_TEXT_BYTES = 4 * MAX_DOCUMENT_BYTES
_MAX_TAG_BYTES = 2 * MIB  # the parser starts a tag anew with each piece that it is given
_MAX_HELD_ELEMENTS = 1_000_000


class WorkbookZip(zipfile.ZipFile):
    def __init__(self, stream: BinaryIO) -> None:
        self.allowance = Allowance.for_size(stream.seek(0, 2))
        self._checked: set[str] = set()
        super().__init__(stream)

    def open(self, name: Any, *arguments: Any, **options: Any) -> IO[bytes]:
        part = self.getinfo(name)
        is_sheet = name.startswith("xl/worksheets/")
        self.allowance.spend(part.file_size, members=1)  # each time, as many sheets may name one part
        if part.compress_type not in BOUNDED_ZIP_METHODS or part.flag_bits & 1:
            raise InputError("it is packed in a way that Excel never does; save it again")
        if part.file_size > _MAX_TEXT_BYTES and not is_sheet:
            raise LimitError(f"it holds over {in_mib(_MAX_TEXT_BYTES)} of text; save it as CSV")
        if name not in self._checked:
            self._checked.add(name)
            with super().open(part) as content:
                _check_xml(content, "row" if is_sheet else "si" if "sharedstrings" in name.lower() else None)
        return super().open(part)


def _check_xml(content: IO[bytes], streamed: str | None) -> None:
    """openpyxl holds a part's elements in memory, except what was inside each `streamed` one."""
    held = before = 0

    def start(name: str, attributes: object) -> None:
        nonlocal held, before
        held += 1
        if name.rpartition(":")[2] == streamed:
            before = held - 1
        if held > _MAX_HELD_ELEMENTS:
            raise LimitError(
                f"a row or part of it is over the limit of {_MAX_HELD_ELEMENTS:,} elements; save it as CSV"
            )

    def end(name: str) -> None:
        nonlocal held
        if name.rpartition(":")[2] == streamed:
            held = before

    def refuse_entity(*_: object) -> None:
        raise InputError("it declares XML entities, which no workbook does, so it was refused")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler, parser.EntityDeclHandler = start, end, refuse_entity
    with suppress(expat.ExpatError):  # an image, or damage that openpyxl will report
        while chunk := content.read(MIB):
            parser.Parse(chunk)
            if content.tell() - parser.CurrentByteIndex > _MAX_TAG_BYTES:
                raise LimitError(f"one of its XML tags is over the limit of {in_mib(_MAX_TAG_BYTES)}; save it as CSV")
