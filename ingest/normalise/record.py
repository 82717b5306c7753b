"""Assembles the record."""

from fixbase.ingest.normalise.markup import to_markdown
from fixbase.ingest.threads import Thread
from fixbase.kb.failures import errors_in_post
from fixbase.kb.records import Record, Solution


def normalise(thread: Thread) -> Record:
    problem = to_markdown(thread.body, thread.format)
    solutions = [
        Solution(id=a.id or str(n), text=to_markdown(a.body, thread.format), score=a.score, accepted=bool(a.accepted))
        for n, a in enumerate(thread.answers, 1)
    ]
    return Record(
        id=thread.id or "",
        title=thread.title,
        url=thread.url,
        source=thread.site,
        tags=thread.tags,
        problem=problem,
        errors=thread.errors or errors_in_post(problem) or errors_in_post(thread.title),
        solutions=sorted(solutions, key=lambda s: (not s.accepted, -(s.score or 0))),
    )
