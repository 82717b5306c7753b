"""What a reply holds, wherever it is shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self
from urllib.parse import urlencode

from fixbase.api.common.addresses import path_of
from fixbase.api.reply.destructive import destructive_commands
from fixbase.api.reply.document import Block, parse
from fixbase.kb.records import Solution
from fixbase.kb.results import FoundError, Result, SearchReply

MAX_FIX_CHARACTERS = 20_000
_MAX_CHECKED_CHARACTERS = 5 * MAX_FIX_CHARACTERS  # well past what a reply can show
_MAX_LINKED_ERROR_BYTES = 400


@dataclass(frozen=True)
class Answer:
    """The record for one failure."""

    result: Result
    error: FoundError | None

    @property
    def solution(self) -> Solution | None:
        return self.result.solutions[0] if self.result.solutions else None

    @cached_property
    def fix(self) -> list[Block]:
        text = self.solution.text if self.solution else ""
        start = text[:MAX_FIX_CHARACTERS]
        return parse(start.rpartition("\n")[0] or start if start != text else text)

    def is_all_of_it(self, shown: list[Block]) -> bool:
        return shown == self.fix and not (self.solution and len(self.solution.text) > MAX_FIX_CHARACTERS)

    @cached_property
    def destructive(self) -> list[str]:
        return destructive_commands(self.solution.text[:_MAX_CHECKED_CHARACTERS]) if self.solution else []


@dataclass(frozen=True)
class Reply:
    answers: Sequence[Answer]  # one for each failure that is known; failing that, the closest record
    unanswered: Sequence[FoundError]
    alternatives: Sequence[Result]
    weak: int  # how many results were folded away
    portal_url: str | None
    show_command: str = "fixbase show"  # how to open a record where there is no portal

    @classmethod
    def of(cls, reply: SearchReply, portal_url: str | None, *, sure_only: bool = False) -> Self:
        """`sure_only` is for where nobody asked: there, a record that is only related gets no more than a line."""
        errors = {error.text: error for error in reversed(reply.errors)}
        worthwhile = [result for result in reply.results if result.verdict != "none"]
        leading: dict[str | None, Result] = {}
        for result in worthwhile if reply.verdict == "match" else ():
            if result.verdict == "match":
                leading.setdefault(result.matched_error, result)
        if worthwhile and not leading and not sure_only:
            leading[worthwhile[0].matched_error] = worthwhile[0]
        shown = {result.id for result in leading.values()}
        return cls(
            answers=[Answer(result, errors.get(error or "")) for error, result in leading.items()],
            unanswered=[error for error in reply.errors if error.text not in leading],
            alternatives=[result for result in worthwhile if result.id not in shown],
            weak=len(reply.results) - len(worthwhile),
            portal_url=portal_url and portal_url.rstrip("/"),
        )

    @property
    def is_match(self) -> bool:
        return bool(self.answers) and self.answers[0].result.verdict == "match"

    def page_of(self, result: Result) -> str | None:
        return self.portal_url and self.portal_url + path_of(result)

    @property
    def write_url(self) -> str | None:
        """The portal's form for a new record, with the error filled in."""
        errors = [*(answer.error for answer in self.answers if answer.error), *self.unanswered]
        text = (
            errors[0].text.encode(errors="replace")[:_MAX_LINKED_ERROR_BYTES].decode(errors="ignore") if errors else ""
        )
        return self.portal_url and f"{self.portal_url}/new" + (f"?{urlencode({'error': text})}" if text else "")
