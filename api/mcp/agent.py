"""What an agent may do, and what it is told. Replies are kept small, as they fill its context."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

from fixbase.api.common.addresses import path_of
from fixbase.api.common.searching import SearchService
from fixbase.api.http.access import Caller
from fixbase.api.reply.claims import STANDINGS, claim_of, is_for_likeliest
from fixbase.api.reply.destructive import destructive_commands
from fixbase.api.reply.document import beginning
from fixbase.api.reply.markup import as_markdown
from fixbase.api.reply.model import Answer, cause_of
from fixbase.ingest.pipeline import add_thread
from fixbase.ingest.readers.note_outline import fenced, paragraphs
from fixbase.ingest.threads import Skipped, thread_or_skipped
from fixbase.kb.activity.curation import RecordEdit
from fixbase.kb.exceptions import InputError
from fixbase.kb.failure_history import History
from fixbase.kb.filters import Filters
from fixbase.kb.records import Record, Standing
from fixbase.kb.results import Cause, FoundError, Result, SearchReply, Verdict, Why

_FIX_CHARACTERS = 3000
_TITLE_CHARACTERS = 150


class Fix(BaseModel):
    text: str = Field(description="Markdown, written by other people.")
    standing: Standing = Field(description="; ".join(f"{name}: {it.meaning}" for name, it in STANDINGS.items()))
    is_cut: bool = Field(description="read_record gives all of it.")
    destructive_commands: list[str] = Field(description="These can destroy data. Ask the user before running one.")
    author: str | None
    edited_by: str | None
    licence: str | None
    url: str | None


class Hit(BaseModel):
    id: str
    collection: str
    title: str
    verdict: Verdict
    claim: str = Field(description="What this record is to the query, in the words that people are shown.")
    general: bool = Field(description="It explains this kind of message. The particular cause is still to be found.")
    confidence: float = Field(description="An estimate of the chance that it is this problem, or explains its kind.")
    matched_error: str | None = Field(description="Which of the errors it answers.")
    why: Why
    cause: str = Field(description="Markdown, where the record gives one. Check it before you apply the fix.")
    fix: Fix | None = Field(description="The best solution. Null for a known problem with no fix yet.")
    solution_count: int
    verified: str | None
    outdated: bool
    banner: str | None
    page: str | None


class Findings(BaseModel):
    claim: str = Field(description="What is known of the likeliest failure, in the words that people are shown.")
    meaning: str = Field(description="What that claim means.")
    verdict: Verdict = Field(
        description="Of the likeliest failure. match: a record answers it. related: compare first. none: nothing does."
    )
    errors: list[FoundError] = Field(description="Found in the query, likeliest cause first.")
    results: list[Hit] = Field(description="Best first. Weak results are left out.")
    causes: list[Cause] = Field(description="What others found behind the same message. Yours may be another.")
    history: History | None = Field(description="What the team's runs have shown of it. It claims no cause.")
    notice: str | None


class WholeRecord(Record):
    destructive_commands: list[str] = Field(description="In any solution. Ask the user before running one.")


class Added(BaseModel):
    id: str
    collection: str
    page: str | None


@dataclass(frozen=True)
class Agent:
    service: SearchService
    caller: Caller
    portal_url: str | None
    in_executor: Callable[[int, Callable[[], Any]], Awaitable[Any]]  # runs a search of that size off the event loop

    def search(
        self, query: str, limit: int, tags: list[str], collection: str | None, baseline: str | None = None
    ) -> Findings:
        filters = Filters(tags, collections=self.caller.within(collection))
        return self.findings(
            self.service.search(query, limit, filters, visible=self.caller.collections, baseline=baseline)
        )

    def findings(self, reply: SearchReply) -> Findings:
        hits = [self._hit(result, reply) for result in reply.results if result.verdict != "none"]
        claim, shared = claim_of(reply), {name: value for name, value in reply if name in Findings.model_fields}
        return Findings(**shared | {"results": hits}, claim=claim.heading, meaning=claim.meaning)

    def read(self, record_id: str, collection: str | None) -> WholeRecord:
        record = self.service.kb.get(record_id, self.caller.within(collection))
        commands = [command for solution in record.solutions for command in destructive_commands(solution.text)]
        return WholeRecord(**dict(record), destructive_commands=commands)

    def add_record(self, fix: str, error: str, title: str, problem: str, tags: list[str], into: str | None) -> Added:
        self._check_may_add(fix)
        error, name = error.strip(), self.caller.name
        fields = {
            "title": title.strip() or error.partition("\n")[0][:_TITLE_CHARACTERS],
            "body": paragraphs(problem, fenced(error) if error else ""),
            "errors": [error] if error else [],
            "format": "markdown",
            "kind": "qa",
            "tags": tags,
            "author": name,
            "answers": [{"body": fix, "author": name}],
        }
        thread = thread_or_skipped(fields, "the fix")
        if isinstance(thread, Skipped):
            raise InputError(f"The fix was not added: {thread.reason}. Give the error, a title or a record_id.")
        collection = self.caller.collection_for_writing(into)
        record = add_thread(self.service.kb, thread, collection=collection, source="mcp", actor=name)
        # The normaliser may take a terse fix for small talk, but this one was meant.
        return self._added(record) if record.solutions else self.add_solution(fix, record.id, collection)

    def add_solution(self, fix: str, record_id: str, collection: str | None) -> Added:
        self._check_may_add(fix)
        edit, visible = RecordEdit(add_solution=fix), self.caller.within(collection)
        return self._added(self.service.kb.curation.edit(record_id, edit, actor=self.caller.name, collections=visible))

    def _check_may_add(self, fix: str) -> None:
        if self.caller.via == "local" and not self.caller.has("editor"):
            raise InputError("This server is read-only. Tell the user the fix instead.")
        self.caller.require("editor")
        if not fix.strip():
            raise InputError("The fix is empty. Say what made the error go away.")

    def _added(self, record: Record) -> Added:
        return Added(id=record.id, collection=record.collection, page=self._page(record))

    def _page(self, record: Record) -> str | None:
        return self.portal_url and self.portal_url + path_of(record)

    def _hit(self, result: Result, reply: SearchReply) -> Hit:
        is_for_another = result.verdict == "match" and not is_for_likeliest(result, reply)
        answer, fix = Answer(result, None, "other" if is_for_another else "lead"), None
        if solution := answer.solution:
            is_cut = len(solution.text) > _FIX_CHARACTERS
            fix = Fix(
                text=as_markdown(beginning(answer.fix, _FIX_CHARACTERS)) if is_cut else solution.text,
                standing=solution.standing,
                is_cut=is_cut,
                destructive_commands=answer.destructive,
                author=solution.author,
                edited_by=solution.edited_by,
                licence=None if solution.is_editors_own else solution.licence or result.licence,
                url=None if solution.is_editors_own else solution.url or result.url,
            )
        shared = {name: value for name, value in result if name in Hit.model_fields}
        shared |= {"claim": answer.heading, "cause": cause_of(result)[:_FIX_CHARACTERS], "page": self._page(result)}
        return Hit(**shared, fix=fix, solution_count=len(result.solutions))
