"""The Failures page as a weekly message to a chat's incoming webhook."""

import logging
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import httpx

from fixbase.api.chat import teams
from fixbase.api.chat.slack import blocks as slack
from fixbase.api.ci.settings import CiSettings, revealed
from fixbase.api.common.addresses import record_path
from fixbase.api.reply.document import Block, Paragraph, Span, one_line
from fixbase.api.reply.history import failure_path, interface_name, retried, times
from fixbase.api.reply.markup import as_markdown
from fixbase.kb.activity.runs import Listed
from fixbase.kb.activity.worth import Figures
from fixbase.kb.failures.fingerprints import outline
from fixbase.kb.filters import Collections
from fixbase.kb.knowledge_base import KnowledgeBase

_HOUR = 7  # on Monday, in UTC
_RETRY_SECONDS = 3600
_READ = 300
_SHOWN = 3
_log = logging.getLogger(__name__)


class Digest:
    def __init__(self, kb: KnowledgeBase, settings: CiSettings, portal_url: str | None) -> None:
        self._kb, self._settings, self._portal_url = kb, settings, portal_url
        self._tried_at = -float("inf")

    def send_if_due(self) -> None:
        """Once a week, from one replica. A server that was down on Monday sends it when it is back."""
        now, worth = datetime.now(UTC), self._kb.worth
        is_early = now.weekday() == 0 and now.hour < _HOUR
        if not self._settings.digest_webhook or is_early or time.monotonic() < self._tried_at + _RETRY_SECONDS:
            return
        with self._kb.leases.hold("digest") as held:
            if held and not worth.is_digest_sent():
                self._tried_at, names = time.monotonic(), self._settings.digest_collections
                blocks = digest_blocks(self._kb, None if "*" in names else names, self._portal_url)
                if blocks and self._post(blocks):
                    worth.note_digest_sent()

    def _post(self, blocks: list[Block]) -> bool:
        """The address is a secret, and so stays out of the log."""
        writers = {"slack": slack.of_blocks, "teams": teams.of_blocks, "mattermost": _for_mattermost}
        message = writers[self._settings.digest_format](blocks)
        try:
            httpx.post(revealed(self._settings.digest_webhook), json=message, timeout=10).raise_for_status()
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else type(error).__name__
            _log.warning("The weekly digest was not sent (%s). Check FIXBASE_DIGEST_WEBHOOK.", cause)
            return False
        return True


def digest_blocks(kb: KnowledgeBase, collections: Collections, portal_url: str | None) -> list[Block]:
    """Of the seven days before today, and today so far. Empty if nothing happened."""

    def link(path: str) -> str | None:
        return portal_url and portal_url + path

    def line(failure: Listed, note: str) -> list[Span]:
        more = Span("history", url=link(failure_path(failure.fingerprint)))
        return [Span(one_line(outline(failure.error), 110), "code"), Span(f" {note} "), *[more] * bool(portal_url)]

    def weekly(failures: Sequence[Listed]) -> list[list[Span]]:
        return [line(each, f"{times(_this_week(each))} in {_projects(each)}.") for each in failures]

    views = [kb.failures.listed(view, collections, limit=_READ) for view in ("frequent", "new", "flaky", "drafts")]
    frequent, new, flaky, drafts = (
        sorted(filter(_this_week, listed), key=lambda each: -_this_week(each)) for listed in views
    )
    frequent = sorted({each.fingerprint: each for each in frequent + new}.values(), key=lambda it: -_this_week(it))
    new = [each for each in new if each not in frequent[:_SHOWN]]
    told = frequent[:_SHOWN] + new[:_SHOWN]
    since = datetime.now(UTC) - timedelta(7)
    gaps = [gap for gap in kb.gaps.open(collections, limit=20) if gap.last_seen > since]
    figures, earlier = (kb.worth.figures(collections, weeks=1, weeks_ago=ago) for ago in (1, 2))
    sections = {
        "Failed most": weekly(frequent[:_SHOWN]),
        "New this week": weekly(new),
        "Flaky": [line(each, retried(each)) for each in flaky],
        "Drafted fixes to confirm": [line(it, f"ended by {it.draft.commit[:8]}.") for it in drafts if it.draft],
        "With no fix": weekly([it for it in frequent if it.names_cause and not (it.fix or it.draft or it in told)]),
        "Searched for in vain": [
            [Span(one_line(gap.signature, 110), "code"), Span(f" {times(gap.searches)}.")] for gap in gaps
        ],
        "Helped most": [
            [
                Span(one_line(fix.title, 100), url=link(record_path(fix.id, fix.collection))),
                Span(f": served {times(fix.served)}" + (f", and fixed it for {fix.helped}." if fix.helped else ".")),
            ]
            for fix in figures.fixes
            if fix.served
        ],
    }
    blocks = [
        *_shares(figures, earlier),
        *(block for name, items in sections.items() for block in _section(name, items)),
    ]
    heading = [Span("fixbase: the week's failures", "strong"), Span(" "), Span("Open the page", url=link("/failures"))]
    return [Paragraph(heading[: 3 if portal_url else 1]), *blocks] if blocks else []


def _this_week(failure: Listed) -> int:
    return sum(failure.days[-8:])


def _projects(failure: Listed) -> str:
    return one_line(failure.projects[0], 60) if len(failure.projects) == 1 else f"{len(failure.projects)} projects"


def _shares(figures: Figures, earlier: Figures) -> Iterator[Block]:
    [week], [before] = figures.weeks, earlier.weeks
    if week.asked:
        trend = f", against {before.percent}% the week before" if before.asked else ""
        parts = [f"{interface_name(name)} {it.answered:,} of {it.asked:,}" for name, it in figures.interfaces.items()]
        text = f"Answered {week.percent}% of {week.asked:,} searches and failed runs last week{trend}."
        yield Paragraph([Span(f"{text} {', '.join(parts)}." if parts else text)])


def _section(name: str, items: list[list[Span]]) -> list[Block]:
    lines = [Paragraph(spans, marker="- ") for spans in items[:_SHOWN]]
    return [Paragraph([Span(name, "strong")]), *lines] if lines else []


def _for_mattermost(blocks: Sequence[Block]) -> dict[str, Any]:
    return {"text": as_markdown(blocks)}
