"""CSV and its kin, such as a team's table of problems and solutions or a Data Explorer result."""

import csv
from collections.abc import Iterator
from contextlib import suppress

from fixbase.ingest.inputs import InputFile, ReadOptions
from fixbase.ingest.limits import MAX_LINE_BYTES, in_mib
from fixbase.ingest.readers.table import NO_COLUMNS, TITLE_ROWS, NumberedRows, columns_of, read_table
from fixbase.ingest.threads import ReadItem, Skipped
from fixbase.kb.exceptions import InputError, LimitError

_SUFFIXES = (".csv", ".tsv")


def recognises(file: InputFile) -> bool:
    if file.suffix in _SUFFIXES:
        return True
    # In prose, "Same problem, any solution" must not pass for a header.
    return file.suffix in ("", ".txt", ".tab") and _separator(file, ",;\t", rows=1, known_share=0.75) is not None


def read(file: InputFile, options: ReadOptions) -> Iterator[ReadItem]:
    if separator := _separator(file, ",;\t|", TITLE_ROWS, known_share=0):
        yield from read_table(_rows(file, separator), file, file.place)
    else:
        yield Skipped(file.place, NO_COLUMNS)


def _separator(file: InputFile, candidates: str, rows: int, known_share: float) -> str | None:
    """The delimiter that splits the earliest line into the most known column names."""
    for line in [line for line in file.head.split("\n") if line.strip()][:rows]:
        known = {}
        for separator in candidates:
            with suppress(csv.Error):
                columns = columns_of(next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
                if columns and (count := sum(map(bool, columns))) >= known_share * len(columns):
                    known[separator] = count
        if known:
            return max(known, key=lambda separator: known[separator])
    return None


def _rows(file: InputFile, separator: str) -> NumberedRows:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    reader = csv.reader(_lines(file), delimiter=separator, skipinitialspace=True, strict=True)
    number = 0
    while True:
        number += 1
        first_line = reader.line_num + 1
        try:
            if row := next(reader):
                yield number, row
        except StopIteration:
            return
        except csv.Error as error:
            lines = f"line {first_line}" if reader.line_num == first_line else f"lines {first_line}-{reader.line_num}"
            reason = f"its quotes do not pair up ({error}); a quote inside a cell must be doubled"
            yield Skipped(f"{file.place}, row {number} ({lines})", reason, failed=True)
        except InputError as error:
            yield Skipped(f"{file.place}, row {number}", str(error), failed=True)
            return


def _lines(file: InputFile) -> Iterator[str]:
    for line in file.lines():
        if line is None:
            raise LimitError(f"a line is over the limit of {in_mib(MAX_LINE_BYTES)}; nothing after it was read")
        yield line.rstrip("\r\x1a") + "\n"
