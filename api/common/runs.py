"""The one way in for a reported run."""

from fixbase.api.common.searching import SearchService
from fixbase.kb.activity.runs import Run, fix_in
from fixbase.kb.exceptions import MAX_QUERY_CHARACTERS, QUERY_TOO_LONG, LimitError
from fixbase.kb.filters import Collections, Filters
from fixbase.kb.results import SearchReply

NOT_KEPT = "The run was not recorded, as it is older than FIXBASE_RUN_DAYS allows."


def report_run(
    service: SearchService, run: Run, log: str, collection: str, visible: Collections, limit: int = 5
) -> SearchReply:
    """Files it under `collection`. A failure is answered from all that is `visible`, and a pass gets an empty reply."""
    kb, is_kept = service.kb, service.kb.runs.keeps(run)
    if len(log) > MAX_QUERY_CHARACTERS:
        raise LimitError(QUERY_TOO_LONG)
    if run.status == "passed":
        if is_kept:
            kb.runs.record_pass(run, collection, log)
        return SearchReply(verdict="none", errors=[], results=[], notice=None if is_kept else NOT_KEPT)
    reply = kb.search(log, limit, Filters(collections=visible), baseline=kb.runs.baseline(run, collection))
    if not reply.errors:  # it was searched as a question, which a log is not
        reply = SearchReply(verdict="none", errors=[], results=[], notice=reply.notice)
    if not is_kept:
        reply.notice = " ".join(filter(None, [reply.notice, NOT_KEPT]))
        return reply
    is_new, fingerprint = kb.runs.record_failure(run, collection, reply, fix_in(reply, collection))
    if is_new:
        kb.worth.note(reply, visible, "ci")
        service.count(reply)
    reply.history = kb.failures.history(fingerprint or "", visible)
    return reply
