"""Answers `search`, `run`, `show` and `add` from a knowledge base on this machine."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from fixbase.api.cli.common import open_kb, say
from fixbase.api.client.answering import Answer, Fields
from fixbase.api.client.printing import Layout
from fixbase.kb.exceptions import StoreError
from fixbase.kb.filters import Filters

if TYPE_CHECKING:
    from fixbase.kb.results import SearchReply


@dataclass(frozen=True)
class Local:
    folder: Path | None

    @contextmanager
    def search(self, request: Fields, layout: Layout | None) -> Iterator[Answer]:
        from fixbase.api.common.searching import SearchService
        from fixbase.api.embedding_later import embed_later

        names = ("tags", "source", "language", "solved", "collections")
        filters = Filters(**{name: request[name] for name in names if request.get(name) not in (None, [])})
        with open_kb(self.folder) as kb:
            reply = SearchService(kb, interface="terminal").search(
                request["query"],
                request["limit"],
                filters,
                visible=filters.collections,
                baseline=request.get("baseline"),
            )
            yield self._answer(reply, layout)
            with suppress(StoreError):  # a full disk must not turn an answer into a failure
                kb.save_counts()
            if self.folder is None and (news := embed_later(kb)):
                say(news)

    @contextmanager
    def report(self, request: Fields, collections: list[str], layout: Layout | None) -> Iterator[Answer]:
        from fixbase.api.common.runs import report_run
        from fixbase.api.common.searching import SearchService
        from fixbase.kb.activity.runs import Run
        from fixbase.kb.records import DEFAULT_COLLECTION
        from fixbase.kb.text.strings import checked_name

        run = Run(**{name: value for name, value in request.items() if name not in ("log", "collection")})
        into = checked_name(request["collection"] or DEFAULT_COLLECTION, "collection")
        with open_kb(self.folder, starter=run.status == "failed") as kb:
            kb.runs.expire()
            yield self._answer(report_run(SearchService(kb), run, request["log"], into, collections or None), layout)

    def show(self, record_id: str, collections: list[str], layout: Layout | None) -> Answer:
        from fixbase.api.reply.printed import printed_record

        with open_kb(self.folder) as kb:
            record = kb.get(record_id, collections or None)
        return Answer(record.model_dump(mode="json"), layout and printed_record(record, layout))

    def add_fix(self, request: Fields) -> str:
        from fixbase.api.common.fixes import write_fix
        from fixbase.kb.records import DEFAULT_COLLECTION

        into = request["collection"] or DEFAULT_COLLECTION
        with open_kb(self.folder) as kb:
            return write_fix(
                kb, request["error"], request["text"], collection=into, actor="local", title=request["title"]
            ).id

    def likeliest_error(self, log: str) -> str | None:
        return likeliest_error(log)

    def _answer(self, reply: "SearchReply", layout: Layout | None) -> Answer:
        if layout is None:
            return Answer(reply.model_dump(mode="json"), None)
        from fixbase.api.reply.printed import printed_reply

        is_usual = self.folder is None or self.folder == Path(os.environ.get("FIXBASE_KB", ""))
        show_command = "" if is_usual else f"fixbase show --kb {shlex.quote(str(self.folder))}"
        printed = printed_reply(reply, layout, os.environ.get("FIXBASE_PUBLIC_URL") or None, show_command)
        return Answer(reply.model_dump(mode="json"), printed)


def likeliest_error(log: str) -> str | None:
    from fixbase.kb.failures import find_failures

    return next((failure.text for failure in find_failures(log, 1)), None)
