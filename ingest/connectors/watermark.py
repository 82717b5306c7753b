"""A sync's position in a list that is ordered by the time of the last change."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Self

from fixbase.ingest.readers.service_json import Json, as_text

DAY = 24 * 3600
# Accepting an answer does not change a thread's update time, so each sync lists this much of the past again.
LOOK_BACK = 30 * DAY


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


def seconds(iso_time: Any) -> float:
    """0 for anything that is not a time."""
    try:
        moment = datetime.fromisoformat(as_text(iso_time))
    except ValueError:
        return 0
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
