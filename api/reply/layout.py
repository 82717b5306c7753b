"""The order of a reply's parts, and how it shrinks to fit."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from fixbase.api.reply.claims import OURS_FIRST, STANDINGS, Claim, cause_label
from fixbase.api.reply.document import RULE, Block, Code, Paragraph, Span, beginning, one_line
from fixbase.api.reply.history import failure_path
from fixbase.api.reply.model import MAX_FIX_CHARACTERS, Answer, Reply
from fixbase.api.reply.record_parts import (
    TITLE_LENGTH,
    counted,
    credit,
    destructive_warning,
    outdated_warning,
    standing_of,
    title_of,
)
from fixbase.kb.records import Record
from fixbase.kb.results import FoundError, Result

T = TypeVar("T")

_ROOM_FOR_A_LINE = 200
_ROOM_FOR_ADVICE = 400
_ROOM_FOR_ANOTHER = 1200  # more would scroll the likeliest failure off the screen
_MAX_OTHER_ERRORS = 2
_TITLE_BESIDE_A_CAUSE = 70


class Part(NamedTuple):
    heading: Paragraph | None
    body: list[Block]
    answer: Answer | None = None

    @property
    def blocks(self) -> list[Block]:
        """A rule sets off each record after the first part."""
        rule: list[Block] = [RULE] if self.answer and self.answer.place != "lead" else []
        return [*rule, *([self.heading] if self.heading else []), *self.body]


def blocks_of(reply: Reply, room: int = MAX_FIX_CHARACTERS) -> list[Block]:
    return [block for part in parts_of(reply, room) for block in part.blocks]


def parts_of(reply: Reply, room: int) -> Iterator[Part]:
    """The likeliest failure comes first, with or without a fix. A fix gets `room` characters, other parts a share."""
    if reply.lead:
        yield _answer(reply, reply.lead, room)
        yield from (_answer(reply, advice, min(room // 2, _ROOM_FOR_ADVICE)) for advice in reply.placed("advice"))
        yield Part(None, _causes(reply, room))
    else:
        yield _opening(reply, room)
    yield from (_answer(reply, answer, min(room, _ROOM_FOR_ANOTHER)) for answer in reply.placed("other"))
    yield Part(None, _rest(reply, room))


def fitted(reply: Reply, write: Callable[[Reply, int], T], fits: Callable[[T], bool], room: int) -> T | None:
    """The longest rendering that passes `fits`. It shortens the fixes first, then drops the later records."""
    fewest = int(reply.lead is not None)
    for count in range(len(reply.answers), fewest - 1, -1):
        fewer, left = replace(reply, answers=reply.answers[:count]), min(room, MAX_FIX_CHARACTERS)
        while left >= (_ROOM_FOR_A_LINE if count > fewest else 10):
            if fits(written := write(fewer, left)):
                return written
            left = left * 4 // 5
    return None


def within(reply: Reply, write: Callable[[Sequence[Block]], str], length: int | None) -> str:
    if length is None:
        return write(blocks_of(reply))
    text = fitted(reply, lambda fewer, room: write(blocks_of(fewer, room)), lambda text: len(text) <= length, length)
    return text or next((text for line in gists(reply) if len(text := write([line])) <= length), "")


def gists(reply: Reply) -> Iterator[Paragraph]:
    """One-line summaries of the reply, longest first, for where no full reply fits."""
    if reply.lead:
        result = reply.lead.result
        for url in (reply.page_of(result), result.url, None):
            for length in (TITLE_LENGTH, 80, 50, 30, 15):
                yield Paragraph([Span(_before_title(reply.lead)), Span(title_of(result, length), url=url)])
    elif reply.write_url and reply.invites_a_fix:
        yield Paragraph([Span(f"{reply.claim.heading}. "), Span("Write the fix", url=f"{reply.portal_url}/new")])
    yield Paragraph([Span(f"{reply.claim.heading}.")])


def _before_title(answer: Answer) -> str:
    return f"{answer.heading}: " if answer.result.verdict == "match" else f"{answer.heading}. Closest record: "


def _opening(reply: Reply, room: int) -> Part:
    """For a likeliest failure that has no record to show."""
    claim = reply.claim
    body = _meaning(claim, room) if claim in (Claim.CAUSES_VARY, Claim.NO_ERROR) else []
    body += _error(reply.error, "Your alert" if reply.is_alert else "Your error", room)
    body += _history(reply, room) + _causes(reply, room)
    return Part(Paragraph([Span(f"{claim.heading}.", "strong")], "unsure"), body)


def _answer(reply: Reply, answer: Answer, room: int) -> Part:
    result, claim, is_lead = answer.result, answer.claim, answer.place == "lead"
    tone = claim.tone if claim.tone != "none" and answer.place != "other" else "body"
    heading = Paragraph([Span(_before_title(answer) + title_of(result), "strong")], tone)
    body = _meaning(claim, room) if is_lead and claim in (Claim.GENERAL_ADVICE, Claim.UNCONFIRMED) else []
    if answer.place == "advice":
        body.append(Paragraph([Span(OURS_FIRST)]))
    elif room >= _ROOM_FOR_A_LINE // 2:
        name = "Your alert" if reply.is_alert else "Your error" if is_lead else "That error"
        body += _error(answer.error, name, room)
    body += _history(reply, room) if is_lead else []
    if result.verdict != "match" and result.why.record_error and room >= _ROOM_FOR_A_LINE:
        body += [_label("The record's error"), _excerpt(result.why.record_error, room)]
    body += outdated_warning(result)
    if room > _ROOM_FOR_ADVICE and (cause := beginning(answer.cause, room // 3)):
        body += [_label(cause_label(result)), *cause]
    body += destructive_warning(answer.destructive)
    fix = beginning(answer.fix, room)
    if fix and answer.solution:
        body += [_label(standing_of(answer.solution) + ("" if result.verdict == "match" else " for that one")), *fix]
    elif not answer.solution and result.verdict != "match":
        body.append(Paragraph([Span("It has no fix yet.")]))
    body += [*credit(result, answer.solution), _further(reply, answer, is_cut=not answer.is_all_of_it(fix))]
    return Part(heading, body, answer)


def _meaning(claim: Claim, room: int) -> list[Block]:
    return [Paragraph([Span(claim.meaning)])] if room >= _ROOM_FOR_A_LINE // 2 else []


def _label(words: str) -> Paragraph:
    return Paragraph([Span(f"{words}:")], "note")


def _further(reply: Reply, answer: Answer, *, is_cut: bool) -> Paragraph:
    others = len(answer.result.solutions) - 1
    label = "Cut short. Read the whole fix" if is_cut else "Open the record"
    label += f" ({counted(others, 'more solution')})" if others > 0 else ""
    if page := reply.page_of(answer.result):
        return Paragraph([Span(label, url=page)], "note")
    return Paragraph([Span(f"{label}: "), _show_command(reply, answer.result)], "note")


def _show_command(reply: Reply, record: Record) -> Span:
    return Span(f"{reply.show_command} {shlex.quote(one_line(record.id, 500))}", "code")


def _error(error: FoundError | None, name: str, room: int) -> list[Block]:
    if not error:
        return []
    return [_label(f"{name}, on line {error.line}" if error.line > 1 else name), _excerpt(error.text, room)]


def _history(reply: Reply, room: int) -> list[Block]:
    if not reply.history or room < _ROOM_FOR_A_LINE:
        return []
    page = reply.portal_url and reply.portal_url + failure_path(reply.history.fingerprint)
    return [Paragraph([*reply.history_words, *([Span(" "), Span("Its history", url=page)] if page else [])])]


def _excerpt(error: str, room: int) -> Code:
    start = "\n".join(error[: max(60, min(room // 2, 600))].split("\n")[:6])
    return Code(start if start == error else f"{start} …")


def _causes(reply: Reply, room: int) -> list[Block]:
    causes = reply.causes[: room // _ROOM_FOR_A_LINE]
    blocks: list[Block] = [Paragraph([Span("What others found:", "strong")])] if causes else []
    for text, result in causes:
        link = _link(reply, result, _TITLE_BESIDE_A_CAUSE)
        blocks.append(Paragraph([Span(f"{one_line(text, 2 * TITLE_LENGTH)} — "), *link], marker="- "))
    return blocks


def _rest(reply: Reply, room: int) -> list[Block]:
    blocks: list[Block] = []
    lines = room // _ROOM_FOR_A_LINE
    if alternatives := reply.alternatives[:lines]:
        is_more = reply.answers or reply.causes
        blocks.append(Paragraph([Span("Also worth a look:" if is_more else "Worth a look:", "strong")]))
        blocks += [Paragraph(_link(reply, result), marker="- ") for result in alternatives]
    if others := reply.unanswered[: min(lines // 2, _MAX_OTHER_ERRORS)]:
        blocks.append(Paragraph([Span("Also found, with no known fix of its own:", "strong")]))
        blocks += [
            Paragraph([Span(f"line {error.line}: "), Span(one_line(error.text, TITLE_LENGTH), "code")], marker="- ")
            for error in others
        ]
    if reply.error and reply.placed("other") and not reply.is_match:  # in a terminal, the end is what stays in view
        still_open = Span(f"The likeliest failure, on line {reply.error.line}, has no known fix:", "strong")
        blocks.append(Paragraph([still_open, Span(" "), Span(one_line(reply.error.text, 100), "code")], "unsure"))
    if reply.write_url and reply.invites_a_fix:
        blocks.append(Paragraph([Span("Solved it? "), Span("Write the fix", url=_write_url(reply, room))]))
    return blocks


def _write_url(reply: Reply, room: int) -> str | None:
    if reply.record_without_fix:
        return reply.page_of(reply.record_without_fix)
    return reply.write_url if room >= _ROOM_FOR_A_LINE // 2 else f"{reply.portal_url}/new"


def _link(reply: Reply, result: Result, length: int = TITLE_LENGTH) -> list[Span]:
    url, standing = reply.page_of(result), result.solutions[0].standing if result.solutions else None
    remark = "" if standing == "fix" else f" ({STANDINGS[standing].label.lower() if standing else 'no fix yet'})"
    remark += f" (for line {other.line})" if (other := reply.other_error_of(result)) else ""
    spans = [Span(title_of(result, length), url=url), Span(remark)]
    return spans if url else [*spans, Span(" · "), _show_command(reply, result)]
