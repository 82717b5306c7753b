"""The team's server, for the full command: what the small client asks of it, and what needs libraries."""

from fixbase.api.client.answering import Fields
from fixbase.api.client.printing import Layout, Printed
from fixbase.api.client.server import Server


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


def _public_roots() -> str:
    """Some installations of Python have none of their own."""
    import certifi

    return certifi.where()
