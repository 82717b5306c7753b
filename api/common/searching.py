"""The one way in for a search that a person or an agent asked for."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from fixbase.kb.exceptions import NOT_TEXT, InputError
from fixbase.kb.filters import Collections, Filters
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.results import SearchReply

_CONTROL = re.compile(r"[\x01-\x06\x0e-\x1a\x1c-\x1f]")  # those that no terminal is sent
_SAMPLE = 4096


@dataclass(frozen=True)
class SearchService:
    kb: KnowledgeBase
    count: Callable[[SearchReply], None] = lambda reply: None  # a server's metrics
    interface: str = "api"  # under which its searches are counted

    def through(self, interface: str) -> Self:
        return replace(self, interface=interface)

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
        if _is_binary(text):
            raise InputError(NOT_TEXT)
        reply = self.kb.search(text, limit, filters, line=line, baseline=baseline)
        if line is None:  # picking another failure of a paste is the same search again
            self.kb.gaps.note(text, reply, visible)
            self.kb.worth.note(reply, visible, self.interface)
            self.count(reply)
        return reply


def _is_binary(text: str) -> bool:
    """Whether a script read a binary file as text. About one byte in eleven of such a file is a control character."""
    found = _CONTROL.findall(text, 0, _SAMPLE)
    return len(set(found)) > 3 and len(found) * 30 > min(len(text), _SAMPLE)
