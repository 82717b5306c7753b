"""Orders a team's pages among themselves, for a question or an alert that quotes none of their errors.

The general order is fitted on forum threads, where the problem counts far more than the fix. A page's text is mostly
its fix, and the name of its file says what it is for.
"""

from fixbase.kb.search.scoring import Scored

# Rounded by hand; `python -m bench.ranking.pages` compares them with a fresh fit.
WEIGHTS = {"bm25_body": 2.0, "cosine_gap": 1.1, "page_name_in_paste": 2.5, "in_page": 2.5, "pairs_in_page": 2.5}


def is_page(row: Scored) -> bool:
    return row.comparison.record.kind in ("team", "how-to")


def merit(row: Scored) -> float:
    return sum(weight * row.features.get(name, 0.0) for name, weight in WEIGHTS.items())
