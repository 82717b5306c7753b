"""The one way in for a search that a person or an agent asked for."""

from collections.abc import Callable
from dataclasses import dataclass

from fixbase.kb.filters import Collections, Filters
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.results import SearchReply


@dataclass(frozen=True)
class SearchService:
    kb: KnowledgeBase
    count: Callable[[SearchReply], None] = lambda reply: None  # a server's metrics

    def search(
        self,
        text: str,
        limit: int,
        filters: Filters,
        *,
        visible: Collections,
        line: int | None = None,
        baseline: str | None = None,
    ) -> SearchReply:
        """A miss is filed as a gap under `visible`: all that the caller may see, however the filters narrow it."""
        reply = self.kb.search(text, limit, filters, line=line, baseline=baseline)
        if line is None:  # picking another failure of a paste is the same search again
            self.kb.gaps.note(text, reply, visible)
            self.count(reply)
        return reply
