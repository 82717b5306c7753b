"""What the commands need of whoever answers them: a server, or a knowledge base on this machine."""

from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from fixbase.api.client.printing import Layout, Printed

Fields = dict[str, Any]


class Answer(NamedTuple):
    fields: Fields  # as the HTTP API gives them
    printed: Printed | None  # if a layout was asked for


class Answerer(Protocol):
    """Each request holds the fields of its route. Print inside the block, as counting a search may have to wait."""

    def search(self, request: Fields, layout: Layout | None) -> AbstractContextManager[Answer]: ...

    def report(
        self, request: Fields, collections: list[str], layout: Layout | None
    ) -> AbstractContextManager[Answer]: ...

    def show(self, record_id: str, collections: list[str], layout: Layout | None) -> Answer: ...

    def add_fix(self, request: Fields) -> str:
        """Returns the record's id."""

    def likeliest_error(self, log: str) -> str | None:
        """For when the search has failed."""
