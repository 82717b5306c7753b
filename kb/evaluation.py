"""Scores a knowledge base on labelled queries."""

from collections import defaultdict
from collections.abc import Iterable

from pydantic import AliasChoices, BaseModel, Field

from fixbase.kb.knowledge_base import KnowledgeBase

_DEPTH = 5


class LabelledQuery(BaseModel):
    text: str = Field(validation_alias=AliasChoices("text", "query"))
    relevant: list[str] = Field(description="Ids of the records that answer it. Empty if none should.")
    id: str | int | None = None
    bucket: str | None = None


class Figure(BaseModel):
    value: float
    n: int


class Evaluation(BaseModel):
    figures: dict[str, Figure]
    misses: list[str]
    unknown_ids: list[str]


def evaluate(kb: KnowledgeBase, queries: Iterable[LabelledQuery]) -> Evaluation:
    outcomes: defaultdict[str, list[bool]] = defaultdict(list)
    misses, unknown = [], set()
    for number, query in enumerate(queries, 1):
        reply = kb.search(query.text, _DEPTH)
        hits = [not {result.id, *result.aliases}.isdisjoint(query.relevant) for result in reply.results]
        first_is_right, claimed = any(hits[:1]), reply.verdict == "match"
        checks = {"claimed matches that are right": first_is_right} if claimed else {}
        if query.relevant:
            checks |= {"hit@1": first_is_right, "hit@5": any(hits), "right match claimed": claimed and first_is_right}
        else:
            checks["no match claimed on unanswerable"] = not claimed
        for name, good in checks.items():
            outcomes[name].append(good)
            if query.bucket and name.startswith("hit"):
                outcomes[f"{query.bucket} {name}"].append(good)
        if not first_is_right and (query.relevant or claimed):
            found = reply.results[0].id if reply.results else "nothing"
            misses.append(f"{query.id or f'query {number}'}: found {found} ({reply.verdict})")
        unknown |= {each for each in query.relevant if not kb.records.keys_of([each])}
        kb.progress.advance("Searching", number)
    in_order = sorted(outcomes.items(), key=lambda pair: (" hit@" in pair[0], pair[0]))
    figures = {name: Figure(value=round(sum(each) / len(each), 3), n=len(each)) for name, each in in_order}
    return Evaluation(figures=figures, misses=misses, unknown_ids=sorted(unknown))
