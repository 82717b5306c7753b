"""The parts of a record that a reply and `fixbase show` both print."""

from collections.abc import Iterable, Sequence

from fixbase.api.reply.claims import STANDINGS
from fixbase.api.reply.document import Block, Paragraph, Span, one_line
from fixbase.kb.records import Record, Solution

TITLE_LENGTH = 150
_NAME_LENGTH = 60
_BANNER_LENGTH = 300


def title_of(record: Record, length: int = TITLE_LENGTH) -> str:
    return one_line(record.title or next(iter(record.errors), record.id), length)


def source_of(record: Record) -> str:
    """The site, or for a note the path of its page."""
    return "starter pack" if record.source == "starter" else record.path or record.source or "source"


def standing_of(solution: Solution) -> str:
    """A fix needs no explaining: "Fix", but "Suggestion (worth trying, but not confirmed)"."""
    wording = STANDINGS[solution.standing]
    return wording.label if solution.standing == "fix" else f"{wording.label} ({wording.meaning})"


def outdated_warning(record: Record) -> list[Block]:
    banner = Span(f" {one_line(record.banner, _BANNER_LENGTH)}" if record.banner else "")
    return [Paragraph([Span("Marked as outdated.", "strong"), banner], "warning")] if record.outdated else []


def destructive_warning(commands: Sequence[str]) -> list[Block]:
    listed = _joined([Span(command, "code") for command in commands[:3]], ", ")
    opening = [Span("Careful, this can destroy data:", "strong"), Span(" ")]
    return [Paragraph([*opening, *listed], "warning")] if commands else []


def credit(record: Record, solution: Solution | None) -> list[Block]:
    """Source, author and licence, as the licences of forums ask, and the reasons to trust it."""
    post = solution or record
    url, is_sourced = post.url or record.url, not (solution and solution.is_editors_own)
    spans = []
    if is_sourced and (record.source or url):
        spans.append(Span(one_line(source_of(record), _NAME_LENGTH), url=url))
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
        record.owner and f"kept by {record.owner}",
        record.reviewed and f"reviewed {record.reviewed[:10]}",
    ]
    spans += [Span(one_line(fact, 2 * _NAME_LENGTH)) for fact in facts if fact and isinstance(fact, str)]
    return [Paragraph(_joined(spans, " · "), "note")] if spans else []


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if abs(count) == 1 else 's'}"


def _joined(spans: Iterable[Span], separator: str) -> list[Span]:
    return [each for span in spans for each in (Span(separator), span)][1:]
