"""What a reply holds, wherever it is shown."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self
from urllib.parse import urlencode

from fixbase.api.common.addresses import path_of
from fixbase.api.reply.claims import Claim, claim_of, claim_of_result, is_for_likeliest
from fixbase.api.reply.destructive import destructive_commands
from fixbase.api.reply.document import Block, Span, parse
from fixbase.api.reply.history import history_words
from fixbase.kb.failure_history import History
from fixbase.kb.records import Record, Solution
from fixbase.kb.results import FoundError, Result, SearchReply

MAX_FIX_CHARACTERS = 20_000
_MAX_CHECKED_CHARACTERS = 5 * MAX_FIX_CHARACTERS  # well past what a reply can show
_MAX_CAUSE_CHARACTERS = 4000
_MAX_LINKED_ERROR_BYTES = 400
_SURE_ENOUGH_UNASKED = 0.8

# lead: for the likeliest failure. advice: general advice that follows the team's own record. other: for another error.
Place = Literal["lead", "advice", "other"]


@dataclass(frozen=True)
class Answer:
    """A record that is shown with its best solution."""

    result: Result
    error: FoundError | None
    place: Place = "lead"

    @property
    def claim(self) -> Claim:
        return Claim.GENERAL_ADVICE if self.place == "advice" else claim_of_result(self.result)

    @property
    def heading(self) -> str:
        return self.claim.for_another if self.place == "other" else self.claim.heading

    @property
    def solution(self) -> Solution | None:
        return self.result.solutions[0] if self.result.solutions else None

    @cached_property
    def fix(self) -> list[Block]:
        return _parsed_start(self.solution.text if self.solution else "", MAX_FIX_CHARACTERS)

    @cached_property
    def cause(self) -> list[Block]:
        return _parsed_start(cause_of(self.result), _MAX_CAUSE_CHARACTERS)

    def is_all_of_it(self, shown: list[Block]) -> bool:
        return shown == self.fix and not (self.solution and len(self.solution.text) > MAX_FIX_CHARACTERS)

    @cached_property
    def destructive(self) -> list[str]:
        return destructive_commands(self.solution.text[:_MAX_CHECKED_CHARACTERS]) if self.solution else []


class FoundCause(NamedTuple):
    text: str
    result: Result


@dataclass(frozen=True)
class Reply:
    claim: Claim
    errors: Sequence[FoundError]  # the likeliest failure first
    answers: Sequence[Answer]  # in the order lead, advice, others. The lead may be only the closest record.
    causes: Sequence[FoundCause]
    unanswered: Sequence[FoundError]  # the other errors that have no answer
    alternatives: Sequence[Result]
    weak: Sequence[Result]  # folded away
    is_alert: bool
    portal_url: str | None
    show_command: str = "fixbase show"  # how to open a record where there is no portal
    history: History | None = None
    history_words: Sequence[Span] = ()

    @classmethod
    def of(cls, reply: SearchReply, portal_url: str | None, *, sure_only: bool = False) -> Self:
        """`sure_only` is for where nobody asked: there, a record that is only related gets no more than a line."""
        claim, rest = claim_of(reply), {(result.id, result.collection): result for result in reply.results}
        answers = _for_likeliest(reply, with_closest=claim is Claim.NO_EXACT_MATCH and not sure_only)
        answers += _for_others(reply)
        for answer in answers:
            rest.pop((answer.result.id, answer.result.collection), None)
        causes = [
            FoundCause(cause.text, rest.pop(key))
            for cause in reply.causes
            if (key := (cause.record_id, cause.collection)) in rest
        ]
        answered = {answer.result.matched_error for answer in answers}
        return cls(
            claim=claim,
            errors=reply.errors,
            answers=answers,
            causes=causes,
            unanswered=[error for error in reply.errors[1:] if error.text not in answered],
            alternatives=[result for result in rest.values() if result.verdict != "none"],
            weak=[result for result in rest.values() if result.verdict == "none"],
            is_alert=reply.alert is not None,
            portal_url=portal_url and portal_url.rstrip("/"),
            history=reply.history,
            history_words=history_words(reply.history, reply.errors) if reply.history else (),
        )

    @property
    def error(self) -> FoundError | None:
        return self.errors[0] if self.errors else None

    def other_error_of(self, result: Result) -> FoundError | None:
        """The error that it was found for, unless that is the likeliest failure."""
        found = next((error for error in self.errors if error.text == result.matched_error), None)
        return None if found is self.error else found

    def placed(self, place: Place) -> list[Answer]:
        return [answer for answer in self.answers if answer.place == place]

    @property
    def lead(self) -> Answer | None:
        return next(iter(self.placed("lead")), None)

    @property
    def is_match(self) -> bool:
        return bool(self.lead and self.lead.result.verdict == "match")

    def volunteered(self) -> Self | None:
        """What a bot may post unasked: a fix for an error, and none of the weaker parts.

        Advice counts if it was written as such, or is very likely to help. One person's case is often neither.
        """
        lead = self.lead
        if not (self.error and self.is_match and lead and lead.solution and lead.solution.standing == "fix"):
            return None
        result = lead.result
        if result.general and not (_is_curated(result) or result.confidence >= _SURE_ENOUGH_UNASKED):
            return None
        answers = [each for each in self.answers if each.place != "other" or each.claim is Claim.KNOWN_FIX]
        return replace(self, answers=answers, causes=[], unanswered=[], alternatives=[])

    def page_of(self, result: Result) -> str | None:
        return self.portal_url and self.portal_url + path_of(result)

    @property
    def invites_a_fix(self) -> bool:
        return self.claim not in (Claim.KNOWN_FIX, Claim.NO_ERROR)

    @property
    def record_without_fix(self) -> Result | None:
        """The record of this very problem, if it lacks a fix. That is where one belongs."""
        return self.lead.result if self.lead and self.claim in (Claim.UNSOLVED, Claim.UNCONFIRMED) else None

    @property
    def write_url(self) -> str | None:
        """The portal's form for a new record, with the error filled in."""
        error = self.error.text if self.error else ""
        text = error.encode(errors="replace")[:_MAX_LINKED_ERROR_BYTES].decode(errors="ignore")
        return self.portal_url and f"{self.portal_url}/new" + (f"?{urlencode({'error': text})}" if text else "")


def cause_of(record: Record) -> str:
    """Its cause, unless the fix repeats it, or an editor has since reworded it in the problem."""
    cause, fix = record.cause[:_MAX_CHECKED_CHARACTERS], record.solutions[0].text if record.solutions else ""
    is_current = all(line.strip() in record.problem for line in cause.split("\n", 40)[:40])
    return cause if is_current and cause not in fix else ""


def _for_likeliest(reply: SearchReply, *, with_closest: bool) -> list[Answer]:
    error = reply.errors[0] if reply.errors else None
    results = [result for result in reply.results if is_for_likeliest(result, reply)]
    matches = [result for result in results if result.verdict == "match"] if reply.verdict == "match" else []
    if not matches:
        return [Answer(result, error) for result in results if with_closest and result.verdict == "related"][:1]
    lead, *rest = matches
    advice = [each for each in rest if each.solutions and not each.team and (each.general or _is_curated(each))]
    return [Answer(lead, error), *(Answer(each, error, "advice") for each in advice[: bool(lead.team or lead.pinned)])]


def _for_others(reply: SearchReply) -> list[Answer]:
    errors = {error.text: error for error in reversed(reply.errors)}
    leading: dict[str, Result] = {}
    for result in reply.results:
        # Mere advice from one person's thread, for an error that is not the failure, is worth a line and no more.
        is_slight = result.general and not _is_curated(result)
        if result.verdict == "match" and not is_for_likeliest(result, reply) and not is_slight:
            leading.setdefault(result.matched_error or "", result)
    return [Answer(result, errors.get(error), "other") for error, result in leading.items()]


def _is_curated(record: Record) -> bool:
    """A pack's entry or a team's note, as against a thread."""
    return bool(record.team or record.verified or record.phrases or record.pinned)


def _parsed_start(markdown: str, length: int) -> list[Block]:
    start = markdown[:length]
    return parse(start.rpartition("\n")[0] or start if start != markdown else markdown)
