"""Rebuilds kb/search/learned/ and prints the cross-validated figures."""

import argparse
import json
import tempfile
from pathlib import Path

from bench.ranking.background import learn_background, learn_centre
from bench.ranking.examples import Example, bench_examples, read_queries, starter_examples
from bench.ranking.fitting import fit
from bench.ranking.glossary import learn_glossary
from bench.ranking.validation import cross_validate, figures, reliability
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.search.scoring import RANKER_FILE

ABLATIONS = {
    "BM25 scores": ("bm25_",),
    "comparing messages": (
        "closeness",
        "main_",
        "quoted_",
        "asked_",
        "known_",
        "both_",
        "shared_",
        "swapped",
        "same_",
        "word_",
        "title_word",
        "other_",
        "deciding",
        "ambiguous",
        "translated_close",
    ),
    "replies and votes": ("replies", "many_replies", "votes"),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.ranking", description=__doc__)
    parser.add_argument("--kb", type=Path, required=True, help="a knowledge base that holds the bench corpus, embedded")
    parser.add_argument("--queries", type=Path, required=True, help="labelled queries against it")
    parser.add_argument("--second-runs", type=Path, nargs="+", required=True, help="from `bench.starter recall --save`")
    parser.add_argument("--background", type=Path, nargs="+", help="also recount terms in these .jsonl.gz of threads")
    parser.add_argument("--locales", type=Path, help="also relearn the glossary from this folder of gettext catalogues")
    parser.add_argument("--ablations", action="store_true", help="also score with each group of features left out")
    arguments = parser.parse_args()
    if arguments.background:
        learn_background(arguments.background)
        with KnowledgeBase.open(arguments.kb) as kb:
            learn_centre(kb)
    if arguments.locales:
        learn_glossary(arguments.locales)
    examples = collect(arguments.kb, arguments.queries, arguments.second_runs)
    report(examples, ablations=arguments.ablations)
    RANKER_FILE.write_text(json.dumps(dict(sorted(fit(examples).items())), indent=1) + "\n")


def collect(folder: Path, queries: Path, second_runs: list[Path]) -> list[Example]:
    with KnowledgeBase.open(folder) as kb:
        kb._indexer.words.rebuild()  # it holds readings from the glossary
        examples = list(bench_examples(kb, read_queries(queries)))
    with tempfile.TemporaryDirectory() as scratch, KnowledgeBase.open(scratch) as kb:
        examples += starter_examples(kb, [query for path in second_runs for query in read_queries(path)])
    return with_answers_removed(examples)


def with_answers_removed(examples: list[Example]) -> list[Example]:
    """A query whose own record is taken out meets that record's siblings, which makes the hardest case."""
    complete = [each for each in examples if each.query.bucket.startswith(("tools/", "starter/"))]
    return examples + [each.without_its_answer() for each in complete if each.right_keys and each.setting != "tiny"]


def report(examples: list[Example], *, ablations: bool = False) -> None:
    with_vectors, words_only = cross_validate(examples)
    columns = {"all": figures(with_vectors), "no vectors": figures(words_only)}
    names = {name for each in examples for found in each.with_vectors for c in found.comparisons for name in c.features}
    names |= {"ambiguous"}
    for title, prefixes in ABLATIONS.items() if ablations else []:
        columns[f"no {title}"] = figures(
            cross_validate(examples, [name for name in names if name.startswith(prefixes)])[0]
        )
    print(f"{'':64}{' | '.join(columns)}")
    for name, outcomes in columns["all"].items():
        values = (sum(column.get(name, [])) / max(1, len(column.get(name, []))) for column in columns.values())
        print(f"{name:64}{'  '.join(f'{value:.3f}' for value in values)}  n={len(outcomes)}")
    print("\n".join(reliability(with_vectors)))


if __name__ == "__main__":
    main()
