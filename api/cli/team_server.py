"""The team's server, for the full command: what the small client asks of it, and what needs libraries."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from fixbase.api.client.answering import Fields
from fixbase.api.client.printing import Layout, Printed
from fixbase.api.client.server import Server, record_address, with_query

if TYPE_CHECKING:
    from fixbase.kb.activity.curation import Change
    from fixbase.kb.knowledge_base import Stats

_PAGE = 500


class TeamServer(Server):
    def __init__(self, url: str) -> None:
        super().__init__(url, _public_roots() if url.strip().lower().startswith("https") else None)

    def lay_out(self, fields: Fields, layout: Layout) -> Printed:
        from fixbase.api.reply.printed import printed_record, printed_reply
        from fixbase.kb.records import Record
        from fixbase.kb.results import SearchReply

        if "verdict" in fields:
            return printed_reply(SearchReply.model_validate(fields), layout, self.url)
        return printed_record(Record.model_validate(fields), layout)

    def likeliest_error(self, log: str) -> str | None:
        from fixbase.api.cli.local import likeliest_error

        return likeliest_error(log)

    def stats(self) -> "Stats":
        from fixbase.kb.knowledge_base import Stats

        with self.understood():
            return Stats.model_validate(self.call("GET", "/v1/stats"))

    def history(self, record_id: str | None, collections: list[str], limit: int) -> list["Change"]:
        from fixbase.kb.activity.curation import Change

        with self.understood():
            names: set[str | None] = {*collections} or {None}  # the route takes one
            found = [it for name in names for it in self._changes(record_id, name, limit)]
            return sorted(map(Change.model_validate, found), key=lambda change: -change.id)[:limit]

    def revisit(self, change_id: int, action: Literal["undo", "redo"]) -> str:
        """Returns the id of the record."""
        with self.understood():
            return str(self.call("POST", f"/v1/history/{change_id}/{action}")["id"])

    def remove(self, record_ids: list[str], collections: list[str]) -> Iterator[str]:
        records = [self.show(record_id, collections, None).fields for record_id in record_ids]
        for record_id, collection in dict.fromkeys((each["id"], each["collection"]) for each in records):
            self.call("DELETE", record_address(record_id, collection, permanent="true"))
            yield record_id

    def _changes(self, record_id: str | None, collection: str | None, limit: int) -> Iterator[Fields]:
        cursor = None
        for left in range(limit, 0, -_PAGE):
            wanted = {"record_id": record_id, "collection": collection, "cursor": cursor, "limit": min(left, _PAGE)}
            page = self.call("GET", with_query("/v1/history", **wanted))
            yield from page["items"]
            if not (cursor := page["next_cursor"]):
                return


def _public_roots() -> str:
    """Some installations of Python have none of their own."""
    import certifi

    return certifi.where()
