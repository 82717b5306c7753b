"""The one comment on a pull or merge request. It is made afresh from the stored runs of the latest commit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from fixbase.api.reply.document import RULE, Block, Paragraph, Span, one_line
from fixbase.api.reply.history import SHORT_COMMIT
from fixbase.api.reply.layout import blocks_of
from fixbase.api.reply.markup import as_markdown
from fixbase.api.reply.model import Reply
from fixbase.kb.activity.runs import Occurrence, Run
from fixbase.kb.failure_history import History
from fixbase.kb.filters import Filters
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.results import FoundError, SearchReply

MARKER = "<!-- fixbase: known failures -->"

_LOOKED_UP = 20
_SHOWN = 5
_NAMED_JOBS = 5
_ROOM = 3000  # for each fix
_MAX_LENGTH = 60_000  # GitHub takes 65,536 characters


def comment_for(kb: KnowledgeBase, run: Run, visible: Sequence[str], portal_url: str) -> tuple[str, bool]:
    """The comment for the run's commit, and whether it is worth posting anew. If not, it only updates an old one."""
    runs = kb.failures.runs_of(run.commit, project=run.project, branch=run.branch, collection=visible[0])
    here = Counter(each.fingerprint for each in runs)
    failing: dict[str, list[Occurrence]] = {}
    for latest in sorted({each.job: each for each in runs}.values(), key=lambda each: each.job):
        if latest.fingerprint:
            failing.setdefault(latest.fingerprint, []).append(latest)
    sections = []
    for fingerprint, jobs in list(failing.items())[:_LOOKED_UP]:
        failure = kb.failures.get(fingerprint, visible)
        has_recurred = failure.count > here[fingerprint]
        if failure.names_cause and (blocks := _known(kb, failure, has_recurred, run, visible, portal_url)):
            sections.append([RULE, _named(jobs), *blocks])
    while len(sections) > _SHOWN or sum(len(as_markdown(each)) for each in sections) > _MAX_LENGTH:
        sections.pop()
    commit = Span(run.commit[:SHORT_COMMIT], "code")
    if sections:
        opening = [Span("What fixbase knows about the failures on "), commit, Span(":")]
    elif failing:
        opening = [Span("fixbase has not seen the failures on "), commit, Span(" before, and knows no fix.")]
    else:
        opening = [Span("The jobs that have finished on "), commit, Span(" passed.")]
    blocks = [Paragraph(opening), *(block for section in sections for block in section)]
    return f"{MARKER}\n{as_markdown(blocks)}", bool(sections)


def _known(
    kb: KnowledgeBase, history: History, has_recurred: bool, run: Run, visible: Sequence[str], portal_url: str
) -> list[Block]:
    found = kb.search(history.error, 3, Filters(collections=visible))
    # Those who read this request may have no access to another project's commits.
    own = history.model_copy(update={"ended_by": [it for it in history.ended_by if it.project == run.project]})
    found.history = own if has_recurred else None
    found.errors = [error.model_copy(update={"line": 1}) for error in found.errors[:1]]
    if sure := Reply.of(found, portal_url, sure_only=True).volunteered():
        return blocks_of(replace(sure, answers=sure.answers[:1]), _ROOM)
    unknown = SearchReply(verdict="none", errors=[FoundError(text=history.error, line=1)], results=[], history=own)
    return blocks_of(Reply.of(unknown, portal_url), _ROOM) if has_recurred else []


def _named(jobs: list[Occurrence]) -> Paragraph:
    spans = [Span("Failed: ", "strong")]
    for number, each in enumerate(jobs[:_NAMED_JOBS]):
        spans += [Span(", " * bool(number)), Span(one_line(each.job, 100), url=each.url)]
    return Paragraph([*spans, Span(f" and {len(jobs) - _NAMED_JOBS} more" * (len(jobs) > _NAMED_JOBS))])
