"""Jira issues, from Cloud (version 3 of the REST API) or Data Center (version 2)."""

import re
import time
from collections.abc import Iterator
from functools import partial

from pydantic import Field

from fixbase.ingest.connectors.contract import Event, Removed, Run, Target, converted, source_name
from fixbase.ingest.connectors.http import Http, Missing, Refused, checked_address, holding
from fixbase.ingest.connectors.watermark import Overlap, seconds
from fixbase.ingest.limits import MAX_REPLIES
from fixbase.ingest.pipeline import Checkpoint
from fixbase.ingest.readers.service_json import Json, as_int, as_object, as_objects, as_text, site_of
from fixbase.ingest.services import atlassian
from fixbase.ingest.services.jira.reader import FIELDS, to_thread
from fixbase.ingest.threads import Skipped, Thread
from fixbase.kb.exceptions import InputError, SyncError

BATCH = 50
_PAGE_OF_SITE = re.compile(r"/(?:browse|projects|secure|issues|jira/(?:software|core|servicedesk))(?:/.*)?$")
_ORDER_BY = re.compile(r"""(?:^|\s)order\s+by\s[^"']*(?:"[^"]*"[^"']*)*$""", re.IGNORECASE)


class Options(atlassian.Options):
    project: list[atlassian.Key] = Field([], description="Only this project, by its key.")
    jql: str = Field("", description="Only the issues that this JQL finds.")


def check(target: str, options: Options) -> Target:
    site = _PAGE_OF_SITE.sub("", checked_address(target))
    if not _scope(options):
        raise InputError("Say which issues to take, with --project KEY or --jql.")
    atlassian.check_sign_in(site, options)
    return Target(site, source_name("-".join(["jira", *options.project])))


def probe(run: Run) -> str:
    with atlassian.client(run, Options.of(run)) as http:
        jira = _Jira(run, http)
        return f"{len(jira.keys()):,} issues in Jira {'Cloud' if jira.is_cloud else 'Data Center'}, as {jira.user}"


def changes(run: Run) -> Iterator[Event]:
    with atlassian.client(run, Options.of(run)) as http:
        yield from _Jira(run, http).changes()


def _scope(options: Options) -> str:
    jql = _ORDER_BY.sub("", options.jql).strip()
    parts = [f"project in {atlassian.quoted(options.project)}"] if options.project else []
    return " AND ".join(parts + ([f"({jql})"] if jql else []))


class _Jira:
    def __init__(self, run: Run, http: Http) -> None:
        self._run, self._http, self._options = run, http, Options.of(run)
        self._scope, self._prefix = _scope(self._options), f"{site_of(run.source.target)}:"
        self.user = self._signed_in() if self._options.token_env else "an anonymous user"
        server = http.request("/rest/api/2/serverInfo", check=holding("version")).data
        self.is_cloud = server.get("deploymentType") == "Cloud"
        self._api = "/rest/api/3" if self.is_cloud else "/rest/api/2"
        for project in self._options.project:  # a search in a hidden project would look like an empty one
            try:
                http.request(f"{self._api}/project/{project}")
            except Missing:
                raise SyncError(f"Jira shows {self.user} no project {project}. Check the key and the token.") from None

    def _signed_in(self) -> str:
        try:
            user = self._http.request("/rest/api/2/myself").data
        except Refused:
            raise atlassian.bad_token(self._run, "Jira") from None
        return self._http.shown(as_text(user.get("displayName") or user.get("name")))

    def keys(self) -> dict[str, str]:
        """The number of each issue, by its key. With no other field a page holds thousands, so every sync asks."""
        return {issue["key"]: issue["id"] for issue in self._search(self._scope, ["key"])}

    def changes(self) -> Iterator[Event]:
        mark = Overlap(**self._run.source.cursor.get("mark", {}))
        former: dict[str, list[str]] = self._run.source.cursor.get("former", {})  # the earlier ids of moved issues
        # A relative time avoids the time zone of the user's profile.
        since = f" AND updated >= -{int(max(time.time() - mark.start, 0) // 60) + 1}m" if mark.time else ""
        changed = {issue["id"]: _position(issue) for issue in self._search(self._scope + since, ["updated"])}
        due = sorted((number for number in changed if mark.is_new(*changed[number])), key=changed.__getitem__)
        listed = {self._prefix + key: number for key, number in self.keys().items()}
        # An issue can come into view with no change of its own, as when the token gains a permission.
        unseen = {number for name, number in listed.items() if name not in self._run.stored_ids}
        due += sorted(unseen.difference(due))
        gone = sorted(self._run.stored_ids - listed.keys())
        for name in gone if unseen else []:
            if (number := self._number_of(name)) in unseen:
                former = former | {number: sorted({name, *former.get(number, [])})}
        for start in range(0, len(due), BATCH):
            numbers = due[start : start + BATCH]
            query = f"{self._scope} AND id in ({', '.join(str(int(number)) for number in numbers)})"
            issues = {issue["id"]: issue for issue in self._search(query, FIELDS)}
            for number in numbers:
                if number in issues:
                    yield from self._issue(issues[number], former.get(number, []))
                if number in changed:
                    mark.advance(*changed[number])
                yield Checkpoint({"mark": mark.save(), "former": former})
        if gone:
            if self._options.token_env:
                self._signed_in()  # a token that expired during the sync would have emptied the list
            yield Removed(gone)

    def _number_of(self, name: str) -> str:
        """An issue that moves to another project gets a new key, and still answers to the old one."""
        try:
            path = f"{self._api}/issue/{name.removeprefix(self._prefix)}"
            return as_text(self._http.request(path, {"fields": "key"}).data.get("id"))
        except (Missing, Refused):
            return ""

    def _issue(self, issue: Json, former_ids: list[str]) -> Iterator[Event]:
        fields, place = issue["fields"], f"{self._run.source.target}/browse/{issue['key']}"
        if fields.get("security") and not self._options.restricted:
            yield Removed([self._prefix + issue["key"], *former_ids], restricted=True)
            yield Skipped(place, "it has a security level; --restricted takes these")
            return
        page = as_object(fields.get("comment"))
        comments = as_objects(page.get("comments"))
        # A search on Cloud cuts the comments short. One on Data Center does not mark internal notes.
        if len(comments) < (as_int(page.get("total")) or 0) or (comments and not self.is_cloud):
            try:
                comments = self._comments(int(issue["id"]))
            except Missing:  # deleted since it was listed
                return
        site, restricted = self._run.source.target, self._options.restricted
        thread = converted(place, partial(to_thread, issue, comments, site, restricted=restricted))
        if isinstance(thread, Thread):
            thread.former_ids = [name for name in former_ids if name != thread.id]
        yield thread

    def _comments(self, number: int) -> list[Json]:
        comments: list[Json] = []
        while True:
            params = {"startAt": len(comments), "maxResults": 100, "orderBy": "created", "expand": "properties"}
            page = self._http.request(f"{self._api}/issue/{number}/comment", params, check=holding("comments")).data
            comments += as_objects(page["comments"])
            if not page["comments"] or len(comments) >= min(as_int(page.get("total")) or 0, MAX_REPLIES + 1):
                return comments

    def _search(self, jql: str, fields: list[str]) -> Iterator[Json]:
        """Newest first, so that an issue made meanwhile repeats another in the pages, and hides none."""
        query = {"jql": f"{jql} ORDER BY created DESC", "fields": fields, "maxResults": 5000 if self.is_cloud else 1000}
        return self._by_token(query) if self.is_cloud else self._by_offset(query)

    def _by_token(self, query: Json) -> Iterator[Json]:
        used = set()
        while True:
            page = self._http.request("/rest/api/3/search/jql", body=query, check=holding("issues")).data
            yield from as_objects(page["issues"])
            if not (token := page.get("nextPageToken")):
                return
            if token in used:
                raise SyncError("Jira gave the same page twice, so its list is incomplete. Sync again later.")
            used.add(token)
            query = query | {"nextPageToken": token}

    def _by_offset(self, query: Json) -> Iterator[Json]:
        start = total = 0
        while True:
            page = self._http.request(
                "/rest/api/2/search", body=query | {"startAt": start}, check=holding("issues")
            ).data
            yield from as_objects(page["issues"])
            # When issues leave the list, as many others slide back onto the pages that were read.
            lost, total = total - page["total"], page["total"]
            if lost <= 0 and start < total and not page["issues"]:
                raise SyncError("Jira gave an empty page in the middle of a list. Sync again later.")
            start = max(start - lost, 0) if lost > 0 else start + len(page["issues"])
            if start >= total:
                return


def _position(issue: Json) -> tuple[float, str]:
    return seconds(as_object(issue.get("fields")).get("updated")), issue["id"]
