"""Secrets leave a thread before it is stored."""

from fixbase.ingest.threads import Thread
from fixbase.kb.redaction import redact


def redact_thread(thread: Thread) -> Thread:
    answers = [answer.model_copy(update={"body": redact(answer.body)}) for answer in thread.answers]
    return thread.model_copy(update={"title": redact(thread.title), "body": redact(thread.body), "answers": answers})
