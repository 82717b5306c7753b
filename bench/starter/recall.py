"""The second run: does each error, made again under other names, find its own entry?"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from bench.starter.entry import Entry, Reproduction
from bench.starter.isolation import HOST_NAME
from bench.starter.names import Names
from bench.starter.services import Services
from bench.starter.verify import reproduce

TARGET = 0.97


class Query(TypedDict):
    id: str
    text: str
    relevant: list[str]
    lang: str


def second_run(entry: Entry, reproduction: Reproduction, services: Services) -> list[Query]:
    names = Names.other(entry.name)
    prompt = f"{names.user}@{HOST_NAME}:~/{names.project}$ {names.swap(reproduction.run).strip()}"
    outputs = reproduce(reproduction, names, services, fix=False, translations=True)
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
    path.write_text("".join(json.dumps(query, ensure_ascii=False) + "\n" for query in queries), encoding="utf-8")


def load(path: Path) -> list[Query]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]
