"""Fits the weights of kb/search/pages.py on alerts whose runbooks are known, and prints them with the hit rates."""

import argparse
import hashlib
import json
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from fixbase.kb.filters import Filters
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.search import pages
from fixbase.kb.search.query import queries_in
from fixbase.kb.search.scoring import learned_ranker, score

PENALTY = 0.005


def candidates(kb: KnowledgeBase, text: str, right: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The features of the pages that the engine compares with the text, and which of them are right."""
    search = kb._engine.start(queries_in(text)[:1], kb._indexer.words.view(Filters()), limit=5)[0]
    rows = list(filter(pages.is_page, score([search.evidence(kb._indexer.vectors())], learned_ranker())))
    records = kb.records.by_keys([row.comparison.candidate.key for row in rows])
    table = [[row.features.get(name, 0.0) for name in pages.WEIGHTS] for row in rows]
    return np.array(table), np.array([records[row.comparison.candidate.key].path in right for row in rows])


def loss(weights: np.ndarray, examples: list[tuple[np.ndarray, np.ndarray]]) -> float:
    chances = ((np.exp(table @ weights), right) for table, right in examples if right.any())
    return (
        np.mean([-np.log(each[right].sum() / each.sum()) for each, right in chances]) + PENALTY * weights @ weights / 2
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.ranking.pages", description=__doc__)
    parser.add_argument("--kb", type=Path, required=True, help="a knowledge base that holds the runbooks, embedded")
    parser.add_argument("--alerts", type=Path, required=True, help="JSON Lines with `bucket`, `text` and `pages`")
    arguments = parser.parse_args()
    parts: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {"fitted": [], "set aside": []}
    with KnowledgeBase.open(arguments.kb) as kb:
        kb.search("bring the indexes up to date")
        for row in map(json.loads, arguments.alerts.read_text(encoding="utf-8").splitlines()):
            if row["bucket"] == "words":
                is_aside = int(hashlib.sha256(row["pages"][0].encode()).hexdigest(), 16) % 3 == 0
                parts["set aside" if is_aside else "fitted"].append(candidates(kb, row["text"], row["pages"]))
    fitted = minimize(loss, np.zeros(len(pages.WEIGHTS)), args=(parts["fitted"],)).x
    for name, weights in (("shipped", np.array(list(pages.WEIGHTS.values()))), ("fitted", fitted)):
        print(name, dict(zip(pages.WEIGHTS, weights.round(1).tolist(), strict=True)))
        for part, examples in parts.items():
            hits = [bool(len(table) and right[(table @ weights).argmax()]) for table, right in examples]
            print(f"  {part}: its page first in {sum(hits)} of {len(hits)}")


if __name__ == "__main__":
    main()
