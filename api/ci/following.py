"""What happens after a pipeline has finished, on either host: its jobs are reported, and its comment is updated."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event
from typing import Any, Protocol

from fixbase.api.ci.comment import MARKER, comment_for
from fixbase.api.ci.host import Host
from fixbase.api.ci.settings import CiSettings
from fixbase.api.common.runs import report_run
from fixbase.api.common.searching import SearchService
from fixbase.ingest.readers.service_json import as_object
from fixbase.kb.activity.runs import Run
from fixbase.kb.exceptions import SyncError
from fixbase.kb.knowledge_base import KnowledgeBase


@dataclass(frozen=True)
class Discussion:
    """The comments of a pull or merge request."""

    path: str  # GET lists the comments, and POST adds one
    one: str  # the path of one comment, without its id
    editing: str  # the HTTP method that edits a comment
    author: str  # the field that names a comment's writer


class Pipeline(Protocol):
    """A workflow run or a pipeline that has finished."""

    host: Host
    project: str

    def jobs(self) -> Iterator[tuple[Run, str]]:
        """Each job that failed or passed, with its log. Passes come first, to be the baseline for the failures."""

    def discussions(self) -> Iterator[Discussion]:
        """The discussions of the open pull or merge requests whose latest commit this pipeline ran on."""


def follow(service: SearchService, pipeline: Pipeline, settings: CiSettings, portal_url: str) -> None:
    visible, last = settings.ci_collections, None
    for run, log in pipeline.jobs():
        report_run(service, run, log, visible[0], visible)
        last = run
    if not (last and settings.ci_comments):
        return
    for discussion in pipeline.discussions():
        with _alone(service.kb, discussion.path, pipeline.host.stop):
            text, is_news = comment_for(service.kb, last, visible, portal_url)
            own = _own_comment(pipeline.host, discussion)
            if own and own["body"].strip() != text.strip():
                pipeline.host.write(discussion.editing, f"{discussion.one}/{int(own['id'])}", text)
            elif is_news and not own:
                pipeline.host.write("POST", discussion.path, text)


def _own_comment(host: Host, discussion: Discussion) -> dict[str, Any] | None:
    """Anyone can write the marker, so the author counts too."""
    marked = [each for each in host.items(discussion.path) if str(each.get("body")).startswith(MARKER)]
    me = as_object(host.get("/user")).get("id") if marked else None
    return next((each for each in marked if as_object(each.get(discussion.author)).get("id") == me), None)


@contextmanager
def _alone(kb: KnowledgeBase, name: str, stop: Event) -> Iterator[None]:
    """Two workflows that end together must not write a comment each."""
    while True:
        with kb.leases.hold(f"comment {name}") as held:
            if held:
                yield
                return
        if stop.wait(0.1):
            raise SyncError("The server is stopping.")
