"""Excel workbooks. Every visible sheet is read as a table."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from fixbase.ingest.files import archives
from fixbase.ingest.ids import friendly
from fixbase.ingest.inputs import InputFile, ReadOptions
from fixbase.ingest.limits import Allowance
from fixbase.ingest.readers.workbook_zip import WorkbookZip
from fixbase.ingest.threads import ReadItem, Skipped
from fixbase.kb.exceptions import InputError

_EXCEL_MAX_ROWS = 2**20
_MAX_COLUMNS = 256


def recognises(file: InputFile) -> bool:
    return archives.is_office_document(file)


def read(file: InputFile, options: ReadOptions) -> Iterator[ReadItem]:
    from openpyxl.reader.excel import ExcelReader

    from fixbase.ingest.readers.table import read_table

    with archives.seekable(file) as stream:
        with _naming_damage(), warnings.catch_warnings(action="ignore"):  # about styles and extensions
            parts = WorkbookZip(stream)
            if is_workbook := "xl/workbook.xml" in parts.namelist():
                reader = ExcelReader(stream, read_only=True, data_only=True, keep_links=False)
                reader.archive = parts
                reader.read()
        if not is_workbook:
            yield Skipped(file.place, "not a format that fixbase reads; save it as xlsx, CSV, HTML or Markdown")
            return
        for sheet in reader.wb.worksheets:
            place = f"{file.place}, sheet {sheet.title}"
            if sheet.sheet_state == "visible":
                rows = _rows(sheet, parts.allowance)
                yield from read_table(rows, file, place, options, id_prefix=f"{friendly(sheet.title)}/", ragged=True)
            else:
                yield Skipped(place, "the sheet is hidden")


@contextmanager
def _naming_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # openpyxl has no errors of its own: it raises whatever a damaged part leads to
        raise InputError("it is damaged or cut short; save it again") from error


def _rows(sheet: Any, allowance: Allowance) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # many programs write them wrongly
    rows = islice(sheet.iter_rows(max_col=_MAX_COLUMNS, values_only=True), _EXCEL_MAX_ROWS)
    number, previous = 0, None
    with _naming_damage():
        for number, row in enumerate(rows, 1):
            # The rows that a sheet leaves out all come as one object.
            if row is not previous and (cells := _cells(row)):
                yield number, cells
            previous = row
    allowance.spend(number)  # a sheet with one cell in row 1,000,000 costs a million rows


def _cells(row: tuple[Any, ...]) -> list[str]:
    last = max((at for at, value in enumerate(row) if value not in (None, "")), default=-1)
    return [_text(value) for value in row[: last + 1]]


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).replace("_x000D_", "").replace("\r\n", "\n")
