"""The one shape of every listing."""

from collections.abc import Callable, Sequence
from typing import Annotated, Generic, TypeVar

from fastapi import Query
from pydantic import BaseModel, Field

from fixbase.kb.filters import cursor_position

T = TypeVar("T")

Cursor = Annotated[str | None, Query(pattern=r"^[0-9]{0,18}$", description="The next_cursor of the page before.")]
Limit = Annotated[int, Query(ge=1, le=500)]


class Page(BaseModel, Generic[T]):
    items: list[T]
    next_cursor: str | None = Field(description="Null on the last page.")


def ranked_page(first: Callable[[int], Sequence[T]], cursor: str | None, limit: int) -> Page[T]:
    """For lists that are ordered by a count. `first(n)` gives the first n."""
    start = cursor_position(cursor or "0")
    items = first(start + limit + 1)[start:]
    return Page(items=list(items[:limit]), next_cursor=str(start + limit) if len(items) > limit else None)
