"""Reads the labelled sets into one shape. A third of each is set aside, and nothing is fitted on it."""

import gzip
import json
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.ranking.pastes import paste_of

HERE = Path(__file__).parent
PACK_PREFIX = "starter:"


@dataclass(frozen=True)
class Labelled:
    id: str
    bucket: str
    group: str  # pastes of one group stay in one fold
    text: str
    grades: dict[str, int]  # by record id. 2: the very problem. 1: explains this kind of message. 0: would not help.
    is_complete: bool = True  # records that are not graded would not help
    is_vague: bool = False

    @property
    def is_set_aside(self) -> bool:
        return zlib.crc32(self.group.encode()) % 3 == 0 and not self.bucket.startswith(("graded", "staged"))


def read_lines(path: Path) -> Iterator[dict[str, Any]]:
    with gzip.open(path, "rt", encoding="utf-8") if path.suffix == ".gz" else path.open(encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def queries(path: Path) -> list[Labelled]:
    """Queries with the ids that answer them, in the form that `fixbase eval` reads."""
    return [
        Labelled(
            row["id"], row["bucket"], row.get("group") or row["id"], row["text"], dict.fromkeys(row["relevant"], 2)
        )
        for row in read_lines(path)
    ]


def wild(path: Path) -> list[Labelled]:
    return [
        Labelled(row["id"], "wild", row["id"], row["text"], dict.fromkeys(row["relevant"], 2))
        for row in read_lines(path)
    ]


def pairs(path: Path) -> list[Labelled]:
    return [
        Labelled(row["id"], "pairs", row["id"], row["text"], row["grades"], False, row["vague"])
        for row in read_lines(path)
    ]


def graded_pairs(threads_folder: Path) -> list[Labelled]:
    """The project's own model-labelled grades. They hold no text, so each paste is cut from its thread."""
    by_file: defaultdict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    for row in read_lines(HERE / "graded_pairs.jsonl"):
        by_file[row["file"]][row["id"]] = row
    return [
        Labelled(row["id"], "graded", row["id"], paste_of(thread, row["block"]), row["grades"], False, row["vague"])
        for name, rows in by_file.items()
        for thread in read_lines(threads_folder / name)
        if (row := rows.get(thread["id"]))
    ]


def written(path: Path, bucket: str) -> list[Labelled]:
    """Model-written lines of `entries<TAB>text`, with `-` for no entry and `\\n` for a line break."""
    rows = []
    for line in path.read_text(encoding="utf-8").splitlines():
        entries, text = line.split("\t", 1)
        grades = {PACK_PREFIX + entry: 2 for entry in entries.split() if entry != "-"}
        rows.append(Labelled(text, bucket, min(grades, default=text), text.replace("\\n", "\n"), grades))
    return rows


def graded_entries() -> set[str]:
    return {PACK_PREFIX + line for line in (HERE / "graded_entries.txt").read_text().splitlines()[1:]}
