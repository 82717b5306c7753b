"""The pages of Confluence spaces, through the CQL search that Cloud and Data Center both have.

Every sync lists all pages without their bodies, since a restriction, a label or a deletion changes no version.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from urllib.parse import parse_qsl, urlsplit

from pydantic import Field

from fixbase.ingest.connectors.contract import Event, Removed, Run, Tags, Target, source_name
from fixbase.ingest.connectors.http import Http, Missing, Refused, checked_address, holding
from fixbase.ingest.ids import digest
from fixbase.ingest.pipeline import Checkpoint
from fixbase.ingest.readers import notes
from fixbase.ingest.readers.service_json import Json, as_objects, as_text
from fixbase.ingest.services import atlassian
from fixbase.ingest.services.confluence.pages import ancestors, at, is_restricted, labels, threads_of
from fixbase.ingest.threads import Skipped, Thread
from fixbase.kb.exceptions import InputError, SyncError

BATCH = 25
_PAGE_OF_SITE = re.compile(r"/(?:spaces|display|pages|home)(?:/.*)?$")
_WHO_MAY_READ = "restrictions.user,restrictions.group"
# Expanding the ancestors' restrictions too would fail the whole search where an ancestor is a draft.
_LISTED = "version,ancestors,metadata.labels,restrictions.read.restrictions.user,restrictions.read.restrictions.group"


class Options(atlassian.Options):
    space: list[atlassian.Key] = Field([], description="Only this space, by its key.")
    tag: Tags


def check(target: str, options: Options) -> Target:
    site = _PAGE_OF_SITE.sub("", checked_address(target))
    if atlassian.is_cloud(site):
        site = site.removesuffix("/wiki") + "/wiki"
    if not options.space:
        raise InputError("Say which spaces to take, with --space KEY. The key follows /spaces/ or /display/.")
    atlassian.check_sign_in(site, options)
    return Target(site, source_name("-".join(["confluence", *options.space])))


def probe(run: Run) -> str:
    with atlassian.client(run, Options.of(run)) as http:
        wiki = _Wiki(run, http)
        return f"{len({page['id'] for page in wiki.search('')}):,} pages, as {wiki.user}"


def changes(run: Run) -> Iterator[Event]:
    with atlassian.client(run, Options.of(run)) as http:
        yield from _Wiki(run, http).changes()


class _Wiki:
    def __init__(self, run: Run, http: Http) -> None:
        self._run, self._http, self._options = run, http, Options.of(run)
        gateway = "/ex/confluence/" in self._options.base_url and not self._options.base_url.endswith("/wiki")
        self._api = "/wiki/rest/api" if gateway else "/rest/api"
        self._labels = f" AND label in {atlassian.quoted(self._options.tag)}" if self._options.tag else ""
        self._restricted: dict[str, bool | None] = {}  # by a page's own restriction
        self.user = self._signed_in()
        for space in self._options.space:
            try:
                next(self._results(f"space = {atlassian.quoted([space])[1:-1]}", "", limit=1))
            except (StopIteration, Missing):  # every space has a home page, so this one is hidden or misspelt
                raise SyncError(
                    f"Confluence shows {self.user} no space {space}. Check the key and the token."
                ) from None

    def _signed_in(self) -> str:
        if not self._options.token_env:
            return "an anonymous user"
        try:
            user = self._http.request(f"{self._api}/user/current", check=holding("type")).data
        except Refused:
            user = {"type": "anonymous"}
        if user["type"] == "anonymous":
            raise atlassian.bad_token(self._run, "Confluence")
        return self._http.shown(as_text(user.get("displayName") or user.get("username")))

    def changes(self) -> Iterator[Event]:
        versions: dict[str, str] = dict(self._run.source.cursor.get("pages", {}))
        stored = defaultdict(set)
        for name in self._run.stored_ids:
            stored[name.partition(":")[2].partition("/")[0]].add(name)
        listed = {page["id"]: page for page in self.search(_LISTED)}
        # Data Center pages by position, so a deletion during the listing makes it pass over another page.
        for numbers in _batches(sorted(stored.keys() - listed.keys())):
            listed |= {page["id"]: page for page in self.search(_LISTED, numbers)}
        for number, page in listed.items():
            if at(page, "restrictions", "read", "restrictions", "group") is not None:
                self._restricted[number] = is_restricted(page["restrictions"]["read"])
        wanted = {}
        for number, page in listed.items():
            lineage = [] if self._options.restricted else [*ancestors(page), page]
            findings = {self._is_restricted(it["id"]) for it in lineage}
            if True in findings:
                if number in stored:
                    yield Removed(sorted(stored.pop(number)), restricted=True)
                yield Skipped(self._place(number), "a restricted page; --restricted takes these")
            elif None in findings:
                yield Skipped(self._place(number), "the token may not read the restrictions of its ancestors")
            else:
                wanted[number] = digest(as_text(at(page, "version", "number")), str(notes.VERSION), *labels(page))
        versions = {number: version for number, version in versions.items() if number in wanted}
        yield Checkpoint({"pages": dict(versions)})
        for numbers in _batches([number for number in wanted if versions.get(number) != wanted[number]]):
            for page in self.search("body.storage,space,history,metadata.labels", numbers):
                number = page["id"]
                items = threads_of(page, self._run.source.target, self._place(number))
                yield from items
                if not any(isinstance(item, Skipped) and item.failed for item in items):
                    if dropped := stored[number] - {item.id for item in items if isinstance(item, Thread)}:
                        yield Removed(sorted(dropped))
                    versions[number] = wanted[number]
            yield Checkpoint({"pages": dict(versions)})
        if gone := [name for number in stored.keys() - wanted.keys() for name in stored[number]]:
            self._signed_in()  # a token that expired during the sync would have emptied the list
            yield Removed(sorted(gone))

    def search(self, expand: str, numbers: list[str] | None = None) -> Iterator[Json]:
        cql = f"type = page AND space in {atlassian.quoted(self._options.space)}{self._labels}"
        cql += f" AND id in ({', '.join(str(int(number)) for number in numbers)})" if numbers else ""
        found = self._results(f"{cql} ORDER BY created", expand)
        return (page for page in found if page.get("status") == "current")

    def _results(self, cql: str, expand: str, limit: int = 200) -> Iterator[Json]:
        params, used = {"cql": cql, "expand": expand, "limit": limit}, set()
        while True:
            reply = self._http.request(f"{self._api}/content/search", params, check=holding("results")).data
            yield from as_objects(reply["results"])
            if not (following := as_text(at(reply, "_links", "next"))):
                return
            if following in used:
                raise SyncError("Confluence gave the same page twice, so its list is incomplete. Sync again later.")
            used.add(following)
            # Only the link's query is of use: its path lacks the context path, and the gateway's.
            params = params | dict(parse_qsl(urlsplit(following).query))

    def _is_restricted(self, number: str) -> bool | None:
        """None if that cannot be read, as of another person's draft."""
        if number not in self._restricted:
            path = f"{self._api}/content/{int(number)}/restriction/byOperation/read"
            try:
                reply = self._http.request(path, {"expand": _WHO_MAY_READ}, check=holding("restrictions"))
                self._restricted[number] = is_restricted(reply.data)
            except (Missing, Refused):
                self._restricted[number] = None
        return self._restricted[number]

    def _place(self, number: str) -> str:
        """An address without the page's title, which may be restricted too."""
        return f"{self._run.source.target}/pages/viewpage.action?pageId={number}"


def _batches(numbers: list[str]) -> Iterator[list[str]]:
    return (numbers[start : start + BATCH] for start in range(0, len(numbers), BATCH))
