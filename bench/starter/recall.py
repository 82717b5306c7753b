"""The second run: does each error, made again under other names, find its own entry?"""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError

from bench.starter.entry import Entry, EntryError, Reproduction
from fixbase.ingest.packs.verifier.isolation import HOST_NAME
from fixbase.ingest.packs.verifier.names import Names
from fixbase.ingest.packs.verifier.toolkit import Toolkit
from fixbase.ingest.packs.verifier.verify import reproduce

TARGET = 0.97


class Query(BaseModel):
    id: str
    text: str
    relevant: list[str]
    lang: str


def second_run(entry: Entry, reproduction: Reproduction, toolkit: Toolkit) -> list[Query]:
    names = Names.other(entry.name)
    prompt = f"{names.user}@{HOST_NAME}:~/{names.project}$ {names.swap(reproduction.run).strip()}"
    outputs = reproduce(reproduction, names, toolkit, fix=False, translations=True)
    return [
        Query(
            id=f"{entry.name}:{language}",
            text=f"{prompt}\n{output}",
            relevant=[f"starter:{entry.name}"],
            lang=language.partition("_")[0],
        )
        for language, output in outputs.items()
    ]


def save(queries: Sequence[Query], path: Path) -> None:
    path.write_text("".join(query.model_dump_json() + "\n" for query in queries), encoding="utf-8")


def load(path: Path) -> list[Query]:
    try:
        with path.open("rb") as lines:
            return [Query.model_validate_json(line) for line in lines if line.strip()]
    except ValidationError as error:
        raise EntryError(f"{path} is not what `recall --save` writes: {error}") from error


def score(queries: Sequence[Query]) -> bool:
    """Search a knowledge base that holds the pack alone, report each miss, and say whether the target was met."""
    # Imported here, so that verifying an entry needs none of the search stack.
    from fixbase.ingest.starter import load_starter
    from fixbase.kb.knowledge_base import KnowledgeBase

    if not queries:
        raise EntryError("there are no outputs to search for; install the tools that the entries need")
    first = matched = wrong = 0
    with tempfile.TemporaryDirectory() as folder, KnowledgeBase.open(folder) as kb:
        load_starter(kb)
        kb.embed()
        for query in queries:
            reply = kb.search(query.text, limit=1)
            found = reply.results[0].id if reply.results else "nothing"
            right, confident = found in query.relevant, reply.verdict == "match"
            first += right
            matched += right and confident
            wrong += confident and not right
            if not right:
                print(f"MISSED {query.id}: found {found} ({reply.verdict})")
    total = len(queries)
    print(f"{total} outputs: {first / total:.1%} first, {matched / total:.1%} first with match, {wrong} wrong matches")
    return first / total >= TARGET
