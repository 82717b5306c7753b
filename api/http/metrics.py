"""The counters and gauges behind /metrics."""

from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from fixbase.kb.filters import Filters
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.results import SearchReply

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class Metrics:
    def __init__(self, kb: KnowledgeBase, searches_pending: Callable[[], int]) -> None:
        self._registry = registry = CollectorRegistry()
        self.requests = Counter(
            "fixbase_requests", "Requests answered.", ["method", "route", "status"], registry=registry
        )
        self.seconds = Histogram(
            "fixbase_request_seconds", "Time to answer a request.", ["route"], buckets=_SECONDS, registry=registry
        )
        self._searches = Counter("fixbase_searches", "Searches by verdict.", ["verdict"], registry=registry)
        gauges: dict[str, tuple[str, Callable[[], float]]] = {
            "fixbase_searches_pending": ("Searches running or waiting.", searches_pending),
            "fixbase_records": ("Records in all collections.", lambda: kb.records.count(Filters())),
            "fixbase_ready": ("1 once searches are fast.", lambda: kb.ready),
        }
        for name, (meaning, read) in gauges.items():
            Gauge(name, meaning, registry=registry).set_function(read)
        ProcessCollector(registry=registry)

    def count_search(self, reply: SearchReply) -> None:
        self._searches.labels(reply.verdict).inc()

    def exposition(self) -> bytes:
        return generate_latest(self._registry)
