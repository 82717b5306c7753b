"""A sync's position in a list that is ordered by the time of the last change."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Self

from fixbase.ingest.connectors.http import Http, check_list
from fixbase.ingest.readers.service_json import Json, as_objects, as_text

DAY = 24 * 3600
# Accepting an answer does not change a thread's update time, so each sync lists this much of the past again.
LOOK_BACK = 30 * DAY
OVERLAP = 3600
SMALL_SOURCE = 1000


@dataclass
class Watermark:
    """The latest time handled. Several items may share it, so `seen` holds the keys of those that were handled."""

    time: float = 0
    seen: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, saved: Json | None) -> Self:
        return cls(**saved) if saved else cls()

    def save(self) -> Json:
        return {"time": self.time, "seen": list(self.seen)}

    def is_new(self, time: float, key: str) -> bool:
        return time > self.time or (time == self.time and key not in self.seen)

    def advance(self, time: float, key: str) -> None:
        if self.is_new(time, key):
            self.time, self.seen = time, [*self.seen, key] if time == self.time else [key]


@dataclass
class Overlap:
    """A watermark for a service that may list a change late. The hour before it is listed again on each sync."""

    time: float = 0
    seen: dict[str, float] = field(default_factory=dict)

    @property
    def start(self) -> float:
        return max(self.time - OVERLAP, 0)

    def save(self) -> Json:
        start = self.start
        self.seen = {key: time for key, time in self.seen.items() if time >= start}
        return {"time": self.time, "seen": dict(self.seen)}

    def is_new(self, time: float, key: str) -> bool:
        return time >= self.start and self.seen.get(key) != time

    def advance(self, time: float, key: str) -> None:
        self.time, self.seen[key] = max(self.time, time), time


def review_is_due(reviewed: float, size: int) -> bool:
    """Whether to list a whole source, to find deletions: on each sync if that takes ten pages or so, else daily."""
    return size <= SMALL_SOURCE or time.time() - reviewed > DAY


def oldest_first(http: Http, path: str, params: Json, since: str, start: float) -> Iterator[Json]:
    """Items in the order of `updated_at`, from `start` on. `since` names the parameter that takes that time.

    It pages by time, not by number: an item that changes meanwhile would shift the pages and hide another.
    """
    following, seen = None, set()
    while True:
        moment = datetime.fromtimestamp(start, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        query = params | {"per_page": 100} | ({since: moment} if start else {})
        reply = http.request(following or path, None if following else query, check=check_list)
        items = as_objects(reply.data)
        for item in items:
            if (key := (item.get("id"), item.get("number"), item.get("updated_at"))) not in seen:
                seen.add(key)
                yield item
        if not reply.next_page:
            return
        last = int(seconds(items[-1].get("updated_at")))
        following, start = (None, last) if last > start else (reply.next_page, start)


def seconds(iso_time: Any) -> float:
    """0 for anything that is not a time."""
    try:
        moment = datetime.fromisoformat(as_text(iso_time))
    except ValueError:
        return 0
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
