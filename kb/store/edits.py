"""What people changed in a record. It lies over what the sources say, so a sync leaves it alone."""

import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Self

from pydantic import BaseModel, Field

from fixbase.kb.records import Record, Solution

FIELDS = ("title", "problem", "errors", "tags", "owner", "reviewed", "alerts", "outdated")
_UNKNOWN_EDITOR = "an editor"

_Parts = dict[tuple[str, str | None], Any]


class Edits(BaseModel):
    title: str | None = None
    problem: str | None = None
    errors: list[str] | None = None
    tags: list[str] | None = None
    owner: str | None = None
    reviewed: str | None = None
    alerts: list[str] | None = None
    outdated: bool | None = None
    dismissed: list[str] = Field(default_factory=list)  # errors and tags taken off, which no merge brings back
    brought: list[str] = Field(default_factory=list)  # errors and tags that stand above only because of a merge
    solution_texts: dict[str, str] = Field(default_factory=dict)
    solution_editors: dict[str, str] = Field(default_factory=dict)
    added_solutions: list[Solution] = Field(default_factory=list)
    removed_solutions: list[str] = Field(default_factory=list)
    pinned: bool = False
    deleted: bool = False
    merged_into: str | None = None

    @classmethod
    def from_column(cls, json: str | None) -> Self:
        return cls.model_validate_json(json or "{}")

    def to_column(self) -> str | None:
        json = self.model_dump_json(exclude_defaults=True)
        return None if json == "{}" else json

    @property
    def solution_ids(self) -> set[str]:
        """Of the solutions that were rewritten or removed."""
        return {*self.solution_texts, *self.removed_solutions}

    def add_solution(self, text: str, author: str) -> None:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        self.added_solutions.append(Solution(id=secrets.token_hex(6), text=text, author=author, created=now))

    def joined_with(self, other: "Edits") -> Self:
        """Both sets of edits. Where both changed one thing, this one wins."""
        parts = self._parts()
        return self._of(parts | {key: value for key, value in other._parts().items() if key not in parts})

    def patched(self, old: "Edits", new: "Edits") -> Self:
        """With the step from `old` to `new` made, and all else as it is. To undo a change, swap its two sides."""
        before, after = old._parts(), new._parts()
        kept = {key: value for key, value in self._parts().items() if key in after or key not in before}
        return self._of(kept | {key: value for key, value in after.items() if before.get(key) != value})

    def split(self, ids: Collection[str]) -> tuple[Self, Self]:
        """The edits of these solutions, and the rest."""
        parts = self._parts()
        theirs = {key: parts.pop(key) for key in list(parts) if key[0] in _BY_SOLUTION and key[1] in ids}
        return self._of(theirs), self._of(parts)

    def renamed(self, ids: Mapping[str, str]) -> Self:
        """For solutions that have other ids in another record."""
        return self._of(
            {
                (field, ids.get(item, item) if item and field in _BY_SOLUTION else item): value
                for (field, item), value in self._parts().items()
            }
        )

    def applied_to(self, record: Record, merged: Sequence[Record]) -> Record:
        """`merged` are the records that a person merged into it, which bring their errors and tags."""
        shown = record.model_copy(update=self.model_dump(include={*FIELDS, "pinned"}, exclude_none=True))
        for field in ("errors", "tags", "alerts"):
            brought = (item for other in merged for item in getattr(other, field) if item not in self.dismissed)
            setattr(shown, field, _distinct([*getattr(shown, field), *brought]))
        shown.aliases = _distinct([*record.aliases, *(name for other in merged for name in (other.id, *other.aliases))])
        sources = (record, *merged)
        minor = {error for each in sources for error in each.errors[1:]}
        minor.difference_update(error for each in sources for error in (*each.errors[:1], *each.main_errors))
        shown.main_errors = [error for error in shown.errors[1:] if error not in minor]
        added = [solution.model_copy(update={"edited_by": solution.author}) for solution in self.added_solutions]
        shown.solutions = [
            self._rewritten(it) for it in added + record.solutions if it.id not in self.removed_solutions
        ]
        if self.outdated is False:
            shown.banner = None
        return shown

    def _rewritten(self, solution: Solution) -> Solution:
        if solution.id not in self.solution_texts:
            return solution
        text, editor = self.solution_texts[solution.id], self.solution_editors.get(solution.id, _UNKNOWN_EDITOR)
        return solution.model_copy(update={"text": text, "translations": [], "edited_by": editor, "standing": "fix"})

    def _parts(self) -> _Parts:
        """Each thing that can be changed by itself: a field, or one item of a field that collects many."""
        parts: _Parts = {}
        for field, value in self.model_dump(exclude_defaults=True).items():
            if field == "added_solutions":
                value = {solution.get("id", ""): solution for solution in value}
            elif field in _SETS:
                value = dict.fromkeys(value, True)
            parts |= (
                {(field, key): it for key, it in value.items()} if isinstance(value, dict) else {(field, None): value}
            )
        return parts

    @classmethod
    def _of(cls, parts: _Parts) -> Self:
        fields: dict[str, Any] = {}
        for (field, item), value in parts.items():
            if item is None:
                fields[field] = value
            elif field in _SETS or field == "added_solutions":
                fields.setdefault(field, []).append(item if field in _SETS else value)
            else:
                fields.setdefault(field, {})[item] = value
        return cls.model_validate(fields)


_SETS = ("dismissed", "brought", "removed_solutions")
_BY_SOLUTION = ("solution_texts", "solution_editors", "removed_solutions")


def _distinct(values: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(values))
