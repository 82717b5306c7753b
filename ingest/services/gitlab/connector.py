"""The issues of a GitLab project or group, through version 4 of the REST API."""

import re
import time
from collections.abc import Iterator
from urllib.parse import quote, urlsplit

from fixbase.ingest import connectors
from fixbase.ingest.connectors.contract import (
    BaseUrl,
    Event,
    Removed,
    Restricted,
    Run,
    Tags,
    Target,
    TokenEnv,
    converted,
    source_name,
)
from fixbase.ingest.connectors.http import Http, Missing, Reply, TryAgain, check_list, checked_address, retry_after
from fixbase.ingest.connectors.watermark import Overlap, oldest_first, review_is_due, seconds
from fixbase.ingest.pipeline import Checkpoint
from fixbase.ingest.readers.service_json import Json, as_int, as_object, as_objects, as_text
from fixbase.ingest.services.gitlab.reader import id_of, to_thread
from fixbase.ingest.threads import Skipped
from fixbase.kb.exceptions import InputError, SyncError

PUBLIC_SITE = "https://gitlab.com"
_PACE = ((400, 60.0),)  # gitlab.com allows 500 a minute without a token


class Options(connectors.Options):
    tag: Tags
    token_env: TokenEnv
    restricted: Restricted
    base_url: BaseUrl


def check(target: str, options: Options) -> Target:
    if "://" not in target and "." not in target.partition("/")[0]:
        target = f"{options.base_url.removesuffix('/api/v4') or PUBLIC_SITE}/{target.strip()}"
    address = checked_address(target).partition("/-/")[0].removesuffix(".git")
    path = _site_and_path(address, options)[1]
    if not re.fullmatch(r"\w[\w.+-]*(?:/\w[\w.+-]*)*", path):
        raise InputError("Give the address of a project or a group, such as https://gitlab.com/GROUP/PROJECT.")
    return Target(address, source_name(path))


def probe(run: Run) -> str:
    with _GitLab(run) as gitlab:
        reply = gitlab.request(gitlab.issues_path(), {"per_page": 1, "scope": "all"}, check=check_list)
        count = as_int(reply.headers.get("X-Total"))  # GitLab stops counting at 10,000
        return f"the {gitlab.found}" + ("" if count is None else f", with {count:,} issues")


def changes(run: Run) -> Iterator[Event]:
    with _GitLab(run) as gitlab:
        yield from gitlab.changes()


def _site_and_path(address: str, options: Options) -> tuple[str, str]:
    """--base-url tells a GitLab that is served under a path, such as /gitlab, from a group of that name."""
    parts = urlsplit(address)
    site = options.base_url.removesuffix("/api/v4") or f"{parts.scheme}://{parts.netloc}"
    return site, parts.path.removeprefix(urlsplit(site).path).strip("/").removeprefix("groups/")


class _GitLab(Http):
    def __init__(self, run: Run) -> None:
        self._run, self._options = run, Options.of(run)
        site, self._path = _site_and_path(run.source.target, self._options)
        token = run.token("GITLAB_TOKEN") if site == PUBLIC_SITE else run.token()
        headers = {"PRIVATE-TOKEN": token} if token else {}
        super().__init__(f"{site}/api/v4", run.stop, headers=headers, token=token, pace=_PACE, check=_check_limit)
        saved = run.source.cursor
        self._marks = {label: Overlap(**mark) for label, mark in saved.get("feeds", {}).items()}
        self._issues_path: str = saved.get("issues", "")
        self._reviewed: float = saved.get("reviewed", time.time())
        self._stored = set(run.stored_ids)
        self.found = ""

    def issues_path(self) -> str:
        """By the number of the project or group, which a rename does not change."""
        for kind in ("project", "group"):
            if self._issues_path:
                break
            try:
                found = as_object(self.request(f"/{kind}s/{quote(self._path, safe='')}").data)
            except Missing:
                continue
            self._issues_path, self.found = f"/{kind}s/{int(found['id'])}/issues", f"{kind} {self._path}"
        if not self._issues_path:
            remedy = "that the token may read it" if self._token else "name a token with --token-env if it is private"
            raise SyncError(f"GitLab shows no project or group {self._path}. Check the path, and {remedy}.")
        return self._issues_path

    def changes(self) -> Iterator[Event]:
        # Only a whole listing shows deletions, and issues that the token can no longer see.
        is_review = not self._marks or review_is_due(self._reviewed, len(self._stored))
        listed: set[str] = set()
        fetched: set[tuple[float, str]] = set()
        for label in self._options.tag or [""]:  # the API takes several labels to mean all of them
            mark = self._marks.setdefault(label, Overlap())
            params = {"scope": "all", "order_by": "updated_at", "sort": "asc", "non_archived": "false"}
            params |= {"labels": label} if label else {}
            for issue in oldest_first(
                self, self.issues_path(), params, "updated_after", 0 if is_review else mark.start
            ):
                name = id_of(issue)
                # A note does not change `updated_at` if that changed less than a minute before.
                position = seconds(issue.get("updated_at")), f"{name}/{issue.get('user_notes_count')}"
                if issue.get("confidential") and not self._options.restricted:
                    if name in self._stored:
                        self._stored.remove(name)
                        yield Removed([name], restricted=True)
                    if mark.is_new(*position):
                        yield Skipped(as_text(issue.get("web_url")), "a confidential issue; --restricted takes these")
                elif issue.get("moved_to_id"):  # the copy in the other project holds the same text
                    yield Removed([name])
                else:
                    listed.add(name)
                    if position not in fetched and (mark.is_new(*position) or name not in self._stored):
                        yield from self._issue(issue)
                        self._stored.add(name)
                        fetched.add(position)
                if mark.is_new(*position):
                    mark.advance(*position)
                    yield self._checkpoint()
        if is_review:
            yield Removed(sorted(self._stored - listed))
            self._reviewed = time.time()
        yield self._checkpoint()

    def _checkpoint(self) -> Checkpoint:
        feeds = {label: mark.save() for label, mark in self._marks.items()}
        return Checkpoint({"issues": self._issues_path, "feeds": feeds, "reviewed": self._reviewed})

    def _issue(self, issue: Json) -> Iterator[Event]:
        place, notes = as_text(issue.get("web_url")), []
        address = f"/projects/{int(issue['project_id'])}/issues/{int(issue['iid'])}/notes?sort=asc&per_page=100"
        try:
            notes = as_objects(list(self.items(address))) if issue.get("user_notes_count") else []
        except Missing:  # deleted since it was listed
            return
        yield converted(place, lambda: to_thread(issue, notes, restricted=self._options.restricted))


def _check_limit(reply: Reply) -> None:
    reset = as_int(reply.headers.get("RateLimit-Reset"))
    if reply.status == 429 and reset and retry_after(reply) is None:
        raise TryAgain("too many requests", max(reset - time.time(), 0) + 1)
