"""Excel workbooks. Every visible sheet is read as a table."""

import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO

from fixbase.ingest import archives
from fixbase.ingest.ids import friendly
from fixbase.ingest.inputs import InputFile, ReadOptions
from fixbase.ingest.limits import MAX_DOCUMENT_BYTES, Allowance, in_mib
from fixbase.ingest.threads import ReadItem, Skipped
from fixbase.kb.exceptions import InputError, LimitError

_EXCEL_MAX_ROWS = 2**20
_MAX_COLUMNS = 256


def recognises(file: InputFile) -> bool:
    return archives.is_office_document(file)


def read(file: InputFile, options: ReadOptions) -> Iterator[ReadItem]:
    import openpyxl

    from fixbase.ingest.readers.table import read_table

    with archives.seekable(file) as stream:
        if not _is_safe_workbook(stream):
            yield Skipped(file.place, "not a format that fixbase reads; save it as xlsx, CSV, HTML or Markdown")
            return
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not needed
            workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        for sheet in workbook.worksheets:
            place = f"{file.place}, sheet {sheet.title}"
            if sheet.sheet_state == "visible":
                yield from read_table(_rows(sheet), file, place, id_prefix=f"{friendly(sheet.title)}/", ragged=True)
            else:
                yield Skipped(place, "the sheet is hidden")


def _is_safe_workbook(stream: BinaryIO) -> bool:
    """False for another kind of document. Raises for a workbook that would exhaust memory."""
    allowance = Allowance.for_size(stream.seek(0, 2))
    try:
        with zipfile.ZipFile(stream) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                return False
            for part in archive.infolist():
                allowance.spend(part.file_size, members=1)
                if part.compress_type not in archives.BOUNDED_ZIP_METHODS:
                    raise InputError("it is compressed in a way that Excel never does; save it again")
                if part.file_size > 4 * MAX_DOCUMENT_BYTES and not part.filename.startswith("xl/worksheets/"):
                    raise LimitError(f"it holds over {in_mib(4 * MAX_DOCUMENT_BYTES)} of text; save it as CSV")
                with archive.open(part) as content:
                    if b"<!ENTITY" in content.read(65536).replace(b"\0", b"") and part.filename.endswith(".xml"):
                        raise InputError("it declares XML entities, which no workbook does, so it was refused")
    except zipfile.BadZipFile as error:
        raise InputError("it is damaged or cut short; save it again") from error
    return True


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # many programs write them wrongly
    for number, row in enumerate(islice(sheet.iter_rows(values_only=True), _EXCEL_MAX_ROWS), 1):
        if any(cells := [_text(value) for value in row[:_MAX_COLUMNS]]):
            yield number, cells


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).replace("_x000D_", "").replace("\r\n", "\n")
