"""The wording of a failure's history. It says what was seen, and claims no cause."""

from collections.abc import Sequence
from datetime import UTC, datetime
from urllib.parse import quote

from fixbase.api.reply.document import Span, one_line
from fixbase.kb.failure_history import Ending, History
from fixbase.kb.results import FoundError

SHORT_COMMIT = 8
_NAMED_FILES = 3
_INTERFACES = {"api": "API", "ci": "Reported runs", "mcp": "Agents"}


def failure_path(fingerprint: str) -> str:
    return f"/failures/{quote(fingerprint, safe='')}"


def seen(history: History) -> str:
    """`Seen 14 times in 3 projects since Tuesday.`"""
    projects = history.projects
    where = one_line(projects[0], 60) if len(projects) == 1 else f"{len(projects)} projects"
    day = day_of(history.first_seen)
    if history.count == 1:
        return f"Seen once in {where}, {day if day in ('today', 'yesterday') else f'on {day}'}."
    return f"Seen {times(history.count)} in {where} {day if day == 'today' else f'since {day}'}."


def retried(history: History) -> str:
    """`Passed on a retry 5 times of 6.` Empty if it was never retried."""
    if passed := history.retries_passed:
        return f"Passed on a retry {passed:,} {'time' if passed == 1 else 'times'} of {history.retries:,}."
    if history.flaky:
        return "Passed on a later retry."
    return f"Retried {times(history.retries)}, and failed again." if history.retries else ""


def ended(ending: Ending, opening: str = "Last time it ended with") -> list[Span]:
    spans = [Span(f"{opening} commit "), Span(one_line(ending.commit, 200)[:SHORT_COMMIT], "code")]
    if subject := one_line(ending.message.partition("\n")[0], 100):
        spans.append(Span(f" “{subject}”"))
    for number, name in enumerate(ending.files[:_NAMED_FILES]):
        spans += [Span(", " if number else ", which changed "), Span(one_line(name, 80), "code")]
    more = len(ending.files) - _NAMED_FILES
    return [*spans, Span(f" and {more} more." if more > 0 else ".")]


def history_words(history: History, errors: Sequence[FoundError]) -> list[Span]:
    """It names the line, if the history is not that of the likeliest of the `errors`."""
    line = next((error.line for error in errors[1:] if error.fingerprint == history.fingerprint), None)
    other = f"The error on line {line}: " if line and errors[0].fingerprint != history.fingerprint else ""
    spans = [Span(f"{other}{seen(history)} {retried(history)}".strip())]
    return [*spans, Span(" "), *ended(history.ended_by[0])] if history.ended_by else spans


def interface_name(interface: str) -> str:
    return _INTERFACES.get(interface, interface.capitalize())


def times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"


def day_of(moment: datetime) -> str:
    """In UTC: `today`, `yesterday`, `Tuesday` within a week, and else `3 March`."""
    day, today = moment.astimezone(UTC).date(), datetime.now(UTC).date()
    ago = (today - day).days
    if ago < 7:
        return "today" if ago < 1 else "yesterday" if ago == 1 else f"{day:%A}"
    return f"{day.day} {day:%B}" + (f" {day.year}" if ago > 300 else "")
