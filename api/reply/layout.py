"""The wording and order of a reply, and how it shrinks to fit."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from fixbase.api.reply.document import RULE, Block, Code, Paragraph, Span, beginning, one_line
from fixbase.api.reply.model import MAX_FIX_CHARACTERS, Answer, Reply
from fixbase.kb.records import Record, Solution
from fixbase.kb.results import FoundError, Result

T = TypeVar("T")

_TITLE_LENGTH = 150
_NAME_LENGTH = 60
_ROOM_FOR_A_LINE = 200
_MAX_OTHER_ERRORS = 2


def blocks_of(reply: Reply, room: int = MAX_FIX_CHARACTERS) -> list[Block]:
    return [block for _, part in parts_of(reply, room) for block in part]


def parts_of(reply: Reply, room: int) -> Iterator[tuple[Answer | None, list[Block]]]:
    """Each answer with its blocks, then the closing blocks. A fix gets `room` characters, and other parts a share."""
    for number, answer in enumerate(reply.answers):
        yield answer, [RULE] * bool(number) + _answer(reply, answer, room)
    if not reply.answers:
        opening: list[Block] = [Paragraph([Span("No known fix.", "strong")], "unsure")]
        yield None, opening + _error(reply.unanswered[0] if reply.unanswered else None, room)
    yield None, _rest(reply, room)


def fitted(reply: Reply, write: Callable[[Reply, int], T], fits: Callable[[T], bool], room: int) -> T | None:
    """The longest rendering that passes `fits`. It shortens the fixes first, then drops the later failures."""
    for count in range(len(reply.answers), 0, -1) if reply.answers else [0]:
        fewer, left = replace(reply, answers=reply.answers[:count]), min(room, MAX_FIX_CHARACTERS)
        while left >= (_ROOM_FOR_A_LINE if count > 1 else 10):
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
    verdict = verdict_of(reply.answers[0]) if reply.answers else "No known fix"
    if reply.answers:
        result = reply.answers[0].result
        for url in (reply.page_of(result), result.url, None):
            for length in (_TITLE_LENGTH, 80, 50, 30, 15):
                yield Paragraph([Span(f"{verdict}: "), Span(one_line(result.title or result.id, length), url=url)])
    elif reply.write_url:
        yield Paragraph([Span(f"{verdict}. "), Span("Write the fix", url=f"{reply.portal_url}/new")])
    yield Paragraph([Span(f"{verdict}.")])


def verdict_of(answer: Answer) -> str:
    if answer.result.verdict != "match":
        return "No sure match. Closest record"
    return "Known fix" if answer.solution else "Known problem, no fix yet"


def title_of(record: Record) -> str:
    return one_line(record.title or next(iter(record.errors), record.id), _TITLE_LENGTH)


def warnings(commands: Sequence[str], outdated: bool = False) -> list[Block]:
    blocks: list[Block] = []
    if outdated:
        blocks.append(Paragraph([Span("Marked as outdated.", "strong")], "warning"))
    if commands:
        listed = _joined([Span(command, "code") for command in commands[:3]], ", ")
        blocks.append(Paragraph([Span("Careful, this can destroy data:", "strong"), Span(" "), *listed], "warning"))
    return blocks


def credit(record: Record, solution: Solution | None) -> list[Block]:
    """Source, author and licence, as the licences of forums ask, and the reasons to trust it."""
    post = solution or record
    url, is_sourced = post.url or record.url, not (solution and solution.is_editors_own)
    spans = []
    if is_sourced and (record.source or url):
        spans.append(Span(one_line(record.source or "Source", _NAME_LENGTH), url=url))
    if post.author:
        spans.append(Span(f"by {one_line(post.author, _NAME_LENGTH)}", url=post.author_url))
    facts = [
        solution and solution.edited_by not in (None, solution.author) and f"edited by {solution.edited_by}",
        is_sourced and (post.licence or record.licence),
        solution and solution.accepted and "accepted",
        solution and solution.confirmed and "worked for the asker",
        post.score and counted(post.score, "vote"),
        solution and solution.helped and f"fixed it for {solution.helped}",
        solution and solution.not_helped and f"did not help {solution.not_helped}",
        record.verified and f"verified with {record.verified}",
    ]
    spans += [Span(one_line(fact, 2 * _NAME_LENGTH)) for fact in facts if fact and isinstance(fact, str)]
    return [Paragraph(_joined(spans, " · "), "note")] if spans else []


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if abs(count) == 1 else 's'}"


def _answer(reply: Reply, answer: Answer, room: int) -> list[Block]:
    result, is_match = answer.result, answer.result.verdict == "match"
    heading = [Span(f"{verdict_of(answer)}: {title_of(result)}", "strong")]
    blocks: list[Block] = [Paragraph(heading, "match" if is_match and answer.solution else "unsure")]
    if room >= _ROOM_FOR_A_LINE // 2:
        blocks += _error(answer.error, room)
    if not is_match and result.why.record_error and room >= _ROOM_FOR_A_LINE:
        blocks += [Paragraph([Span("The record's error:")], "note"), _excerpt(result.why.record_error, room)]
    blocks += warnings(answer.destructive, result.outdated)
    fix = beginning(answer.fix, room)
    if fix and len(blocks) > 1:
        blocks.append(Paragraph([Span("The fix:" if is_match else "What fixed that one:")], "note"))
    if not answer.solution and not is_match:
        blocks.append(Paragraph([Span("It has no fix yet.")]))
    return [
        *blocks,
        *fix,
        *credit(result, answer.solution),
        _further(reply, answer, is_cut=not answer.is_all_of_it(fix)),
    ]


def _further(reply: Reply, answer: Answer, *, is_cut: bool) -> Paragraph:
    others = len(answer.result.solutions) - 1
    label = "Cut short. Read the whole fix" if is_cut else "Open the record"
    label += f" ({counted(others, 'more solution')})" if others > 0 else ""
    if page := reply.page_of(answer.result):
        return Paragraph([Span(label, url=page)], "note")
    return Paragraph([Span(f"{label}: "), _show_command(reply, answer.result)], "note")


def _show_command(reply: Reply, record: Record) -> Span:
    return Span(f"{reply.show_command} {shlex.quote(one_line(record.id, 500))}", "code")


def _error(error: FoundError | None, room: int) -> list[Block]:
    if not error:
        return []
    place = f", on line {error.line}" if error.line > 1 else ""
    return [Paragraph([Span(f"Your error{place}:")], "note"), _excerpt(error.text, room)]


def _excerpt(error: str, room: int) -> Code:
    start = "\n".join(error[: max(60, min(room // 2, 600))].split("\n")[:6])
    return Code(start if start == error else f"{start} …")


def _rest(reply: Reply, room: int) -> list[Block]:
    blocks: list[Block] = []
    lines = room // _ROOM_FOR_A_LINE
    if alternatives := reply.alternatives[:lines]:
        blocks.append(Paragraph([Span("Also worth a look:" if reply.answers else "Worth a look:", "strong")]))
        blocks += [_alternative(reply, result) for result in alternatives]
    if others := reply.unanswered[0 if reply.answers else 1 :][: min(lines // 2, _MAX_OTHER_ERRORS)]:
        blocks.append(Paragraph([Span("Also found, with no known fix of its own:", "strong")]))
        blocks += [
            Paragraph([Span(f"line {error.line}: "), Span(one_line(error.text, _TITLE_LENGTH), "code")], marker="- ")
            for error in others
        ]
    if reply.write_url and not (reply.is_match and reply.answers[0].solution):
        blocks.append(Paragraph([Span("Solved it? "), Span("Write the fix", url=_write_url(reply, room))]))
    return blocks


def _write_url(reply: Reply, room: int) -> str | None:
    if reply.is_match:  # the problem has a record already, which is where its fix belongs
        return reply.page_of(reply.answers[0].result)
    return reply.write_url if room >= _ROOM_FOR_A_LINE // 2 else f"{reply.portal_url}/new"


def _alternative(reply: Reply, result: Result) -> Paragraph:
    url = reply.page_of(result)
    spans = [Span(title_of(result), url=url), Span("" if result.solutions else " (no fix yet)")]
    return Paragraph(spans if url else [*spans, Span(" · "), _show_command(reply, result)], marker="- ")


def _joined(spans: Iterable[Span], separator: str) -> list[Span]:
    return [each for span in spans for each in (Span(separator), span)][1:]
