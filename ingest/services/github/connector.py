"""A GitHub repository's issues, through the REST API, and its answered discussions, through GraphQL."""

import re
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from fixbase.ingest import connectors
from fixbase.ingest.connectors.contract import BaseUrl, Event, Removed, Run, Tags, Target, TokenEnv, converted
from fixbase.ingest.connectors.http import Http, Missing, Reply, TryAgain, retry_after
from fixbase.ingest.connectors.watermark import LOOK_BACK, Watermark, oldest_first, review_is_due, seconds
from fixbase.ingest.inputs import ReadOptions
from fixbase.ingest.pipeline import Checkpoint
from fixbase.ingest.readers.service_json import Json, as_int, as_object, as_objects, as_text, names
from fixbase.ingest.services.github.reader import is_pull_request, nodes, to_thread
from fixbase.ingest.threads import Notice
from fixbase.kb.exceptions import InputError, SyncError

PUBLIC_API = "https://api.github.com"
_PACE = ((800, 60.0),)  # the secondary limit is 900 reads a minute
_ALL_ISSUES = {"state": "all", "sort": "updated", "direction": "asc"}

_MORE = "pageInfo { hasNextPage endCursor }"
_POST = "url body createdAt upvoteCount author { __typename login }"
_REPLIES = f"{_MORE} nodes {{ {_POST} isAnswer isMinimized }}"
_LIST_QUERY = f"""query Discussions($owner: String!, $name: String!, $after: String) {{
  repository(owner: $owner, name: $name) {{
    discussions(first: 100, after: $after, answered: true, orderBy: {{field: UPDATED_AT, direction: DESC}}) {{
      {_MORE} nodes {{ number updatedAt answerChosenAt labels(first: 20) {{ nodes {{ name }} }} }}
}} }} }}"""
_DISCUSSION_QUERY = f"""query Discussion($owner: String!, $name: String!, $number: Int!, $after: String) {{
  repository(owner: $owner, name: $name) {{
    discussion(number: $number) {{
      number title {_POST} labels(first: 20) {{ nodes {{ name }} }}
      comments(first: 50, after: $after) {{
        {_MORE} nodes {{ id {_POST} isAnswer isMinimized replies(first: 50) {{ {_REPLIES} }} }}
}} }} }} }}"""
_REPLIES_QUERY = f"""query Replies($id: ID!, $after: String) {{
  node(id: $id) {{ ... on DiscussionComment {{ replies(first: 100, after: $after) {{ {_REPLIES} }} }} }}
}}"""


class Options(connectors.Options):
    tag: Tags
    token_env: TokenEnv
    base_url: BaseUrl


def check(target: str, options: Options) -> Target:
    found = re.fullmatch(
        r"(?:(?:https?://)?github\.com/)?([\w-]{1,100}/(?!\.\.?$)[\w.-]{1,100}?)(?:\.git)?/?", target.strip()
    )
    if not found or not found[1].isascii():
        raise InputError("Name the repository as OWNER/REPO. For GitHub Enterprise, add --base-url https://HOST.")
    return Target(found[1], found[1][:100])


def changes(run: Run) -> Iterator[Event]:
    api = _api_address(Options.of(run).base_url)
    token = run.token("FIXBASE_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN") if api == PUBLIC_API else run.token()
    headers = {"Accept": "application/vnd.github+json"} | ({"Authorization": f"Bearer {token}"} if token else {})
    with Http(api, run.stop, headers=headers, token=token, pace=_PACE, check=_check_limit) as http:
        repository = _Repository(run, http, f"{api.removesuffix('/v3')}/graphql")
        if not token:
            remedy = "set GITHUB_TOKEN" if api == PUBLIC_API else "name one with --token-env"
            yield Notice(run.source.target, f"without a token discussions are left out and requests are few; {remedy}")
        yield from repository.issues()
        if token:
            yield from repository.discussions()
        yield from repository.deletions(has_token=bool(token))


def _api_address(base: str) -> str:
    parts = urlsplit(base or PUBLIC_API)
    if parts.hostname in ("github.com", "api.github.com"):
        return PUBLIC_API
    return parts.geturl() if parts.path or parts.netloc.startswith("api.") else f"{parts.geturl()}/api/v3"


class _Repository:
    def __init__(self, run: Run, http: Http, graphql: str) -> None:
        self._run, self._http, self._graphql = run, http, graphql
        self._wanted = ReadOptions(tags=tuple(run.values("tag")))
        self._marks = {feed: Watermark.load(run.source.cursor.get(feed)) for feed in ("issues", "discussions")}
        owner, _, name = run.source.target.partition("/")
        self._names = {"owner": owner, "name": name}
        self._path = f"/repos/{run.source.target}/issues"
        self._reviewed: float = run.source.cursor.get("reviewed", 0 if run.stored_ids else time.time())

    def issues(self) -> Iterator[Event]:
        mark = self._marks["issues"]
        for issue in oldest_first(self._http, self._path, _ALL_ISSUES, "since", mark.time):
            position = seconds(issue.get("updated_at")), f"{issue.get('number')}/{issue.get('comments')}"
            if mark.is_new(*position):
                if not is_pull_request(issue) and self._wanted.wants(names(issue.get("labels")), None):
                    yield from self._issue(issue)
                mark.advance(*position)
                yield self._checkpoint()

    def deletions(self, has_token: bool) -> Iterator[Event]:
        """A deleted or transferred issue shows only as a gap in the whole list."""
        stored = {int(name.rpartition(":")[2]): name for name in self._run.stored_ids}
        # The highest number stands for the length of the list. Without a token, each request is dearer.
        if not (stored and review_is_due(self._reviewed, max(stored) * (1 if has_token else 10))):
            return
        self._reviewed = time.time()  # first, so that a list too long for the quota is not begun again on each sync
        yield self._checkpoint()
        listed = {issue.get("number") for issue in oldest_first(self._http, self._path, _ALL_ISSUES, "since", 0)}
        if has_token:
            pages = self._pages(_LIST_QUERY, self._names, "repository", "discussions")
            listed |= {entry.get("number") for page in pages for entry in nodes(page["discussions"])}
        gone = sorted(stored.keys() - listed)
        if gone and self._marks["discussions"].time and has_token:  # one may have changed places during the listing
            gone = [number for number in gone if not any(self._discussion_pages(number))]
        elif gone and not has_token and self._has_discussions():  # they are numbered as issues are, and not listed
            return
        yield Removed([stored[number] for number in gone])

    def _has_discussions(self) -> bool:
        try:
            return bool(as_object(self._http.request(f"/repos/{self._run.source.target}").data).get("has_discussions"))
        except Missing:
            return False

    def discussions(self) -> Iterator[Event]:
        mark = self._marks["discussions"]
        stored = {thread.rpartition(":")[2] for thread in self._run.stored_ids}
        listed: list[Json] = []
        for page in self._pages(_LIST_QUERY, self._names, "repository", "discussions"):
            listed += nodes(page["discussions"])
            if listed and seconds(listed[-1].get("updatedAt")) < mark.time - LOOK_BACK:
                break
        for entry in sorted(listed, key=_changed):
            number = as_text(entry.get("number"))
            is_due = mark.is_new(_changed(entry), number) or number not in stored
            if is_due and self._wanted.wants(names(nodes(entry.get("labels"))), None):
                yield from self._discussion(entry["number"])
                mark.advance(_changed(entry), number)
                yield self._checkpoint()

    def _checkpoint(self) -> Checkpoint:
        return Checkpoint({feed: mark.save() for feed, mark in self._marks.items()} | {"reviewed": self._reviewed})

    def _issue(self, issue: Json) -> Iterator[Event]:
        address = f"{self._path}/{issue['number']}/comments?per_page=100"
        try:
            comments = as_objects(list(self._http.items(address))) if issue.get("comments") else []
        except Missing:  # deleted since it was listed
            return
        yield converted(f"issue {issue['number']}", lambda: to_thread({"body": None} | issue, comments))

    def _discussion_pages(self, number: int) -> Iterator[Json]:
        return self._pages(_DISCUSSION_QUERY, self._names | {"number": number}, "repository", "discussion", "comments")

    def _discussion(self, number: int) -> Iterator[Event]:
        pages = list(self._discussion_pages(number))
        comments = [comment for page in pages for comment in nodes(page["comments"])]
        for comment in comments:
            if after := _next_cursor(comment.get("replies")):
                rest = self._pages(_REPLIES_QUERY, {"id": comment["id"], "after": after}, "node", "replies")
                comment["replies"] = nodes(comment["replies"]) + [it for page in rest for it in nodes(page["replies"])]
        if pages:
            yield converted(f"discussion {number}", lambda: to_thread(pages[0] | {"comments": comments}, []))

    def _pages(self, query: str, variables: Json, *path: str) -> Iterator[Json]:
        """The object that holds the connection at `path`, once for each page. Nothing if it was deleted."""
        while True:
            holder = self._query(query, variables)
            for name in path[:-1]:
                holder = as_object(holder.get(name))
            if path[-1] not in holder:
                return
            yield holder
            if not (after := _next_cursor(holder[path[-1]])):
                return
            variables = variables | {"after": after}

    def _query(self, query: str, variables: Json) -> Json:
        result = self._http.request(
            self._graphql, body={"query": query, "variables": variables}, check=_check_result
        ).data
        for error in as_objects(result.get("errors")):
            if error.get("type") != "NOT_FOUND" or query is _LIST_QUERY:
                said = self._http.shown(error.get("message"))
                raise SyncError(f"GitHub would not give the discussions ({said}). Check that the token may read them.")
        return as_object(result.get("data"))


def _changed(discussion: Json) -> float:
    return max(seconds(discussion.get("updatedAt")), seconds(discussion.get("answerChosenAt")))


def _next_cursor(connection: Any) -> str | None:
    info = as_object(as_object(connection).get("pageInfo"))
    return as_text(info.get("endCursor")) if info.get("hasNextPage") else None


def _check_limit(reply: Reply) -> None:
    data = as_object(reply.data)
    in_graphql = any(as_text(error.get("type")).startswith("RATE_LIMIT") for error in as_objects(data.get("errors")))
    if not (reply.status in (403, 429) or in_graphql):
        return
    if (wait := retry_after(reply)) is not None:
        raise TryAgain("too many requests", wait)
    if reply.headers.get("x-ratelimit-remaining") == "0" and (reset := as_int(reply.headers.get("x-ratelimit-reset"))):
        raise TryAgain("too many requests", max(reset - time.time(), 0) + 1)
    if in_graphql or "rate limit" in as_text(data.get("message")).lower():
        raise TryAgain("too many requests", 60)


def _check_result(reply: Reply) -> None:
    result = as_object(reply.data)
    # A query that timed out gives no data, and an error of no type.
    if not result.get("data") and not any(error.get("type") for error in as_objects(result.get("errors"))):
        said = [as_text(error.get("message")) for error in as_objects(result.get("errors"))]
        raise TryAgain(f"its GraphQL API gave no data {said}")
