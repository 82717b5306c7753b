"""Finds damage that SQLite's own check cannot see, since it does not look inside values."""

import zlib
from typing import Any

import numpy as np
import orjson
from sqlalchemy import Connection, LargeBinary, Table, select

from fixbase.kb.store import tables
from fixbase.kb.store.codec import unpack

_ROWS_AT_A_TIME = 500


def first_damage(connection: Connection) -> str | None:
    """Reads every row, and names the first value that is damaged."""
    dimensions = {row.key: row.dimension for row in connection.execute(select(tables.ModelRow))}
    for table in tables.Table.metadata.sorted_tables:
        try:
            with connection.execute(select(table).execution_options(yield_per=_ROWS_AT_A_TIME)) as rows:
                for row in rows.mappings():
                    if column := _damaged_column(table, row, dimensions):
                        key = ", ".join(str(row[part.name]) for part in table.primary_key)
                        return f"{table.name}.{column} of {key}"
        except ValueError:  # a JSON column, which is parsed as it is read
            return f"a row of {table.name}"
    return None


def _damaged_column(table: Table, row: Any, dimensions: dict[int, int]) -> str | None:
    for name, value in row.items():
        try:
            if value and name == "vectors":
                rows = np.frombuffer(value, "<f2").reshape(-1, dimensions[row["model_key"]]).astype(np.float32)
                if not (abs(np.linalg.norm(rows, axis=1) - 1) < 0.01).all():
                    return str(name)
            elif value and name.startswith("edits"):
                orjson.loads(value)
            elif value and isinstance(table.c[name].type, LargeBinary):
                unpack(value)  # zlib verifies its checksum
        except (zlib.error, ValueError, TypeError, KeyError):
            return str(name)
    return None
