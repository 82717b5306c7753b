"""CSV and its kin, such as a team's table of problems and solutions or a Data Explorer result."""

import csv
from collections.abc import Iterator
from contextlib import suppress

from fixbase.ingest.inputs import FieldMap, InputFile, ReadOptions
from fixbase.ingest.limits import MAX_LINE_BYTES, in_mib
from fixbase.ingest.readers.rows import Row
from fixbase.ingest.readers.table import TITLE_ROWS, NumberedRows, columns_of, is_header, read_table
from fixbase.ingest.readers.tickets import system_of
from fixbase.ingest.threads import ReadItem, Skipped
from fixbase.kb.exceptions import InputError, LimitError

_SUFFIXES = (".csv", ".tsv")
_OPEN_SUFFIXES = ("", ".txt", ".tab")  # these may hold anything


def recognises(file: InputFile) -> bool:
    if file.suffix in _SUFFIXES:
        return True
    if file.suffix not in _OPEN_SUFFIXES:
        return False
    # In prose, "Same problem, any solution" must not pass for a header.
    for _, header in _splits(file, ",;\t", 1):
        columns = columns_of(header) or []
        if system_of(Row((name, "") for name in header)) or sum(map(bool, columns)) >= 0.75 * len(header):
            return True
    return False


def can_be_mapped(file: InputFile) -> bool:
    """With a map, text on stdin or in a .txt file is a table if its first lines split into the same number of cells."""
    widths = [{len(cells) for _, cells in _splits(file, separator, 2)} for separator in ",;\t"]
    is_even = any(len(found) == 1 and found != {1} for found in widths)
    return file.suffix in _SUFFIXES or (file.suffix in _OPEN_SUFFIXES and (is_even or not file.suffix))


def read(file: InputFile, options: ReadOptions) -> Iterator[ReadItem]:
    yield from read_table(_rows(file, _separator(file, options.field_map)), file, file.place, options)


def _separator(file: InputFile, field_map: FieldMap) -> str:
    """The one that splits a line into a header with the most known names. Failing that, into the most cells."""
    splits = list(_splits(file, ",;\t|", TITLE_ROWS))
    headers = [(separator, cells) for separator, cells in splits if is_header(cells, field_map)]
    if headers:
        return max(headers, key=lambda split: sum(map(bool, columns_of(split[1], field_map) or split[1])))[0]
    return max(splits[:12], key=lambda split: len(split[1]), default=(",", []))[0]


def _splits(file: InputFile, separators: str, lines: int) -> Iterator[tuple[str, list[str]]]:
    for line in [line for line in file.head.split("\n") if line.strip()][:lines]:
        for separator in separators:
            with suppress(csv.Error):
                yield separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _rows(file: InputFile, separator: str) -> NumberedRows:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    reader = csv.reader(_lines(file), delimiter=separator, skipinitialspace=True, strict=True)
    number = 0
    while True:
        number += 1
        first_line = reader.line_num + 1
        try:
            if (row := next(reader)) and row != ["```"]:  # the end of a fence around a copied table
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
