"""One build cache for all Go entries, so that the standard library is compiled once."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

NEEDS = ["go"]


@contextmanager
def start(folder: Path) -> Iterator[dict[str, str]]:
    # Modules come from ~/proxy, where an entry sets one up, and from nowhere else.
    yield {"GOCACHE": str(folder), "GOPROXY": "off", "GOSUMDB": "off", "GOFLAGS": "-modcacherw"}
