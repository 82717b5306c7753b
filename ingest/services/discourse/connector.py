"""A Discourse forum. Topics are listed newest first and fetched oldest first, so that the cursor only moves forward."""

import re
import time
from collections.abc import Iterator
from functools import cached_property
from urllib.parse import urljoin, urlsplit

from pydantic import Field

from fixbase.ingest import connectors
from fixbase.ingest.connectors.contract import Event, Removed, Run, Tags, Target, TokenEnv, converted
from fixbase.ingest.connectors.http import Http, Missing, Refused, Reply, TryAgain, checked_address, retry_after
from fixbase.ingest.connectors.watermark import DAY, LOOK_BACK, Watermark, seconds
from fixbase.ingest.inputs import ReadOptions
from fixbase.ingest.pipeline import Checkpoint
from fixbase.ingest.readers.service_json import Json, as_int, as_list, as_object, as_objects, as_text, names, site_of
from fixbase.ingest.services.discourse.reader import posts_of, to_thread
from fixbase.ingest.threads import Notice, Skipped
from fixbase.kb.exceptions import InputError, SyncError

CHUNK = 20
MAX_POSTS = 2000
REVIEW_EVERY = 7 * DAY
_PACE = ((45, 10.0), (190, 60.0))  # a forum's default limits are 50 in 10 s and 200 a minute
_PACE_WITH_KEY = ((45, 10.0), (55, 60.0))  # all of its admin keys share 60 a minute
_MUTED = 0
_PAGE_OF_FORUM = re.compile(r"/(?:latest|top|categories|(?:c|t|tags?)/.*)$")


class Options(connectors.Options):
    tag: Tags
    category: list[str] = Field([], description="Only this category, by slug, name or id.")
    token_env: TokenEnv
    username: str = Field("system", pattern="^[!-~]+$", description="The API key's user. Default: system.")


def check(target: str, options: Options) -> Target:
    forum = checked_address(target)
    if page := _PAGE_OF_FORUM.search(urlsplit(forum).path):
        root = forum.removesuffix(page[0])
        raise InputError(f"Give the forum's own address, {root}, and pick a part of it with --category or --tag.")
    return Target(forum, site_of(forum) or "discourse")


def changes(run: Run) -> Iterator[Event]:
    token = run.token()
    headers = {"Api-Key": token, "Api-Username": Options.of(run).username} if token else {}
    pace = _PACE_WITH_KEY if token else _PACE
    with Http(run.source.target, run.stop, headers=headers, token=token, pace=pace, check=_check_limit) as http:
        yield from _Forum(run, http).changes()


class _Forum:
    def __init__(self, run: Run, http: Http) -> None:
        self._run, self._http, self._url = run, http, run.source.target
        self._prefix = f"{site_of(self._url)}:"
        saved = run.source.cursor
        self._marks = {feed: Watermark.load(mark) for feed, mark in saved.get("feeds", {}).items()}
        self._solved: set[int] = set(saved.get("solved", []))
        self._reviewed: float = saved.get("reviewed", time.time())

    def changes(self) -> Iterator[Event]:
        # Only a listing of the whole forum shows deletions, and answers accepted long after the last post.
        is_review = time.time() - self._reviewed > REVIEW_EVERY or not self._marks
        listed: set[str] = set()
        for category in self._categories():
            mark = self._marks.setdefault(category, Watermark())
            topics, newest = self._listing(category, 0 if is_review else mark.time - LOOK_BACK)
            for topic in sorted(topics.values(), key=_bumped):
                number, key = topic["id"], f"{topic['id']}/{topic.get('posts_count')}"
                listed.add(f"{self._prefix}{number}")
                is_solved = topic.get("has_accepted_answer") is True
                is_known = f"{self._prefix}{number}" in self._run.stored_ids and is_solved == (number in self._solved)
                if is_known and not mark.is_new(_bumped(topic), key):
                    continue
                yield from self._topic(number)
                (self._solved.add if is_solved else self._solved.discard)(number)
                if _bumped(topic) <= newest:  # going further could skip a topic bumped during the listing
                    mark.advance(_bumped(topic), key)
                yield self._checkpoint()
        if is_review:
            for unlisted in sorted(self._run.stored_ids - listed):
                yield from self._topic(int(unlisted.rpartition(":")[2]))
            self._reviewed = time.time()
        yield self._checkpoint()

    def _checkpoint(self) -> Checkpoint:
        feeds = {feed: mark.save() for feed, mark in self._marks.items()}
        return Checkpoint({"feeds": feeds, "solved": list(self._solved), "reviewed": self._reviewed})

    def _categories(self) -> Iterator[str]:
        """The ids of the categories to list; "" stands for the whole forum."""
        ids = [number for name in self._run.values("category") for number in self._ids_of(name)]
        yield from ids or [""]
        try:
            known = self._known_categories
        except (Missing, Refused):  # a key that is scoped to reading topics
            return
        # A list leaves out each muted category, and those inside one, unless it is the list of that very category.
        muted = _with_descendants(known, [as_text(it["id"]) for it in known if it.get("notification_level") == _MUTED])
        yield from sorted((muted & _with_descendants(known, ids) if ids else muted).difference(ids))

    @cached_property
    def _known_categories(self) -> list[Json]:
        return as_objects(as_object(self._http.request("/site.json").data).get("categories"))

    def _ids_of(self, name: str) -> list[str]:
        if name.isdigit():
            return [name]
        if found := [as_text(it["id"]) for it in self._known_categories if name.casefold() in _names_of(it)]:
            return found
        slugs = self._http.shown(", ".join(as_text(category.get("slug")) for category in self._known_categories))
        raise SyncError(f"The forum shows no category {name!r}. It has: {slugs}. A private one needs --token-env.")

    def _listing(self, category: str, since: float) -> tuple[dict[int, Json], float]:
        """The topics active since then, and the time of the newest when the listing began."""
        pages = list(self._pages(category, since))
        first = next((index for index, page in enumerate(pages) if not all(map(_is_pinned, page))), 0)
        newest = max((_bumped(topic) for page in pages[: first + 1] for topic in page), default=0)
        if len(pages) > 1:
            # Pages go by position, so a topic that is deleted or bumped meanwhile makes another slip between two.
            pages += self._pages(category, since)
        wanted = ReadOptions(tags=tuple(self._run.values("tag")))
        topics = (topic for page in pages for topic in page if as_int(topic.get("id")) is not None)
        return {topic["id"]: topic for topic in topics if wanted.wants(names(topic.get("tags")), None)}, newest

    def _pages(self, category: str, since: float) -> Iterator[list[Json]]:
        choice = {"order": "activity", "per_page": 100, "category": category, "tags[]": self._run.values("tag")}
        params = {name: value for name, value in choice.items() if value}
        address, seen = f"{self._url}/latest.json", set()
        while address not in seen:
            seen.add(address)
            listing = self._http.request(address, params, check=_check_listing).data["topic_list"]
            topics = as_objects(listing.get("topics"))
            yield topics
            in_order = [topic for topic in topics if not _is_pinned(topic)]
            if not listing.get("more_topics_url") or (in_order and _bumped(in_order[-1]) < since):
                return
            address = urljoin(address, as_text(listing["more_topics_url"]))

    def _topic(self, number: int) -> Iterator[Event]:
        place = f"{self._url}/t/{number}"
        try:
            topic = self._http.request(f"/t/{number}.json", check=_check_opening).data
            # An admin's key still reads a topic that was deleted or made a private message.
            if (is_private := topic.get("archetype") == "private_message") or topic.get("deleted_at"):
                yield Removed([f"{self._prefix}{number}"], restricted=is_private)
                return
            posts = self._all_posts(number, topic)
        except (Missing, Refused) as error:
            # A revoked key or a proxy in trouble would hide every topic; then this raises, and nothing is lost.
            self._http.request("/latest.json", check=_check_listing)
            yield Removed([f"{self._prefix}{number}"]) if isinstance(error, Missing) else Skipped(place, str(error))
            return
        yield (thread := converted(place, lambda: to_thread(topic | {"post_stream": {"posts": posts}}, self._url)))
        if isinstance(thread, Skipped) and not thread.failed:  # its first post was hidden or deleted
            yield Removed([f"{self._prefix}{number}"])
        if (total := as_int(topic.get("posts_count")) or 0) > MAX_POSTS:
            yield Notice(place, f"only the first {MAX_POSTS:,} of its {total:,} posts were read")

    def _all_posts(self, number: int, topic: Json) -> list[Json]:
        posts = {post.get("id"): post for post in posts_of(topic)}
        if stream := as_list(topic["post_stream"].get("stream")):
            lacking = [post for post in stream[:MAX_POSTS] if post not in posts]
            for start in range(0, len(lacking), CHUNK):
                params = {"post_ids[]": lacking[start : start + CHUNK]}
                chunk = self._http.request(f"/t/{number}/posts.json", params, check=_check_topic).data
                posts |= {post.get("id"): post for post in posts_of(chunk)}
            return list(posts.values())
        # A huge topic comes without the list of its posts.
        for page in range(2, min(as_int(topic.get("posts_count")) or 0, MAX_POSTS) // CHUNK + 2):
            try:
                chunk = self._http.request(f"/t/{number}.json", {"page": page}, check=_check_topic).data
            except Missing:
                break
            posts |= {post.get("id"): post for post in posts_of(chunk)}
        return list(posts.values())


def _names_of(category: Json) -> list[str]:
    return [as_text(category.get(key)).casefold() for key in ("slug", "name")]


def _with_descendants(categories: list[Json], ids: list[str]) -> set[str]:
    found = set(ids)
    for _ in range(2):  # categories nest three deep at most
        found |= {as_text(it.get("id")) for it in categories if as_text(it.get("parent_category_id")) in found}
    return found


def _is_pinned(topic: Json) -> bool:
    """Such a topic stands at the top of a list however old it is."""
    return bool(topic.get("pinned") or topic.get("pinned_globally"))


def _bumped(topic: Json) -> float:
    return seconds(topic.get("bumped_at") or topic.get("last_posted_at") or topic.get("created_at"))


def _check_limit(reply: Reply) -> None:
    wait = as_int(as_object(as_object(reply.data).get("extras")).get("wait_seconds"))
    if reply.status == 429 and wait is not None and retry_after(reply) is None:
        raise TryAgain("too many requests", wait)


def _check_listing(reply: Reply) -> None:
    listing = as_object(reply.data).get("topic_list")
    if not isinstance(listing, dict):
        raise TryAgain("its reply is not a Discourse list of topics")
    if not listing.get("topics") and listing.get("more_topics_url"):
        raise TryAgain("it sent an empty page in the middle of a list")


def _check_opening(reply: Reply) -> None:
    if not (posts_of(as_object(reply.data)) or as_object(reply.data).get("deleted_at")):
        raise TryAgain("it sent a topic without posts")


def _check_topic(reply: Reply) -> None:
    if not isinstance(as_object(reply.data).get("post_stream"), dict):
        raise TryAgain("its reply is not a Discourse topic")
