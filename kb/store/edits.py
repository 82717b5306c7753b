"""What people changed in a record. It lies over what the sources say, so a sync leaves it alone."""

from collections.abc import Iterable, Mapping
from typing import Self, TypeVar

from pydantic import BaseModel, Field

from fixbase.kb.records import Record, Solution
from fixbase.kb.text.strings import digest

T = TypeVar("T")


class Edits(BaseModel):
    title: str | None = None
    problem: str | None = None
    errors: list[str] | None = None
    tags: list[str] | None = None
    solution_texts: dict[str, str] = Field(default_factory=dict)
    added_solutions: list[Solution] = Field(default_factory=list)
    removed_solutions: list[str] = Field(default_factory=list)
    pinned: bool = False
    outdated: bool = False
    deleted: bool = False
    merged_into: str | None = None

    @classmethod
    def from_column(cls, json: str | None) -> Self:
        return cls.model_validate_json(json or "{}")

    def to_column(self) -> str | None:
        json = self.model_dump_json(exclude_defaults=True)
        return None if json == "{}" else json

    def joined_with(self, other: "Edits") -> Self:
        """For two records that turn out to be copies. Where both changed a field, this one wins."""
        joined = self.model_validate(other.model_dump(exclude_defaults=True) | self.model_dump(exclude_defaults=True))
        joined.solution_texts = other.solution_texts | self.solution_texts
        joined.added_solutions = self.added_solutions + other.added_solutions
        joined.removed_solutions = self.removed_solutions + other.removed_solutions
        return joined

    def applied_to(self, record: Record) -> Record:
        fields = self.model_dump(
            include={"title", "problem", "errors", "tags", "pinned", "outdated"}, exclude_none=True
        )
        solutions = [
            solution.model_copy(update={"text": self.solution_texts[solution.id], "translations": []})
            if solution.id in self.solution_texts
            else solution
            for solution in [*self.added_solutions, *record.solutions]
            if solution.id not in self.removed_solutions
        ]
        return record.model_copy(update={**fields, "solutions": solutions})


def absorb(record: Record, merged: Record) -> Record:
    """A person said that `merged` is the same problem: its errors and solutions join the record's."""
    known = {solution.text for solution in record.solutions}
    credit = {"url": merged.url, "licence": merged.licence}
    gained = [
        solution.model_copy(
            update={"id": digest(merged.id, solution.id)[:12]}
            | {name: getattr(solution, name) or fallback for name, fallback in credit.items()}
        )
        for solution in merged.solutions
        if solution.text not in known
    ]
    return record.model_copy(
        update={
            "aliases": _distinct([*record.aliases, merged.id, *merged.aliases]),
            "errors": _distinct([*record.errors, *merged.errors]),
            "tags": _distinct([*record.tags, *merged.tags]),
            "solutions": [*record.solutions, *gained],
        }
    )


def with_votes(record: Record, votes: Mapping[tuple[str, bool], int]) -> Record:
    """Adds the counts of (solution id, helped) to each solution, and lets them reorder the solutions."""
    solutions = [
        solution.model_copy(
            update={
                "helped": solution.helped + votes.get((solution.id, True), 0),
                "not_helped": solution.not_helped + votes.get((solution.id, False), 0),
            }
        )
        for solution in record.solutions
    ]
    solutions.sort(key=lambda solution: solution.not_helped - solution.helped)
    return record.model_copy(update={"solutions": solutions})


def _distinct(values: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(values))
