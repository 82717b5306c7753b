"""Statements sent straight to the driver. A report runs a dozen, and the ORM would cost more than its search."""

from collections.abc import Sequence
from typing import Any

from sqlmodel import Session


class Sql:
    def __init__(self, session: Session) -> None:
        connection = session.connection()
        self._cursor = connection.connection.cursor()
        self._placeholder = "?" if connection.dialect.name == "sqlite" else "%s"

    def __call__(self, statement: str, *values: Any) -> Sequence[Any]:
        self._cursor.execute(statement.replace("?", self._placeholder), values)
        return self._cursor.fetchall() if self._cursor.description else []

    def one(self, statement: str, *values: Any) -> Any:
        """The first column of the first row, or None."""
        rows = self(statement, *values)
        return rows[0][0] if rows else None

    def many(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            self._cursor.executemany(statement.replace("?", self._placeholder), rows)

    def insert(self, table: str, row: dict[str, Any], *, replacing: str = "") -> None:
        """`replacing` names the primary key's columns, and makes it overwrite a row that has the same."""
        statement = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks(row)})"
        if replacing:
            statement += f" ON CONFLICT ({replacing}) DO UPDATE SET "
            statement += ", ".join(f"{name} = excluded.{name}" for name in row)
        self(statement, *row.values())


def marks(values: Sequence[Any] | dict[str, Any]) -> str:
    return ", ".join("?" * len(values))
