"""Refits kb/search/learned/, and prints the figures on the labels that were set aside.

--data is a folder with corpus/more/, queries/dev.jsonl.gz, real/wild.jsonl and real/pairs.jsonl.gz. The labels and
pastes beside this file are model-labelled and model-written. After a change to the glossary or to how terms are made,
raise VERSION in kb/index/word_documents.py.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.ranking import labels
from bench.ranking.background import learn_background, learn_centre, learn_templates
from bench.ranking.examples import Example, as_plain_notes, examples, tiny_examples, with_pack_grades
from bench.ranking.fitting import fit
from bench.ranking.glossary import learn_glossary
from bench.ranking.staging import staged
from bench.ranking.validation import cross_validate, outcome, report
from fixbase.ingest.starter import load_starter
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.search.scoring import LEARNED, Ranker


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.ranking", description=__doc__)
    parser.add_argument("--kb", type=Path, required=True, help="a knowledge base that holds the bench corpus, embedded")
    parser.add_argument("--data", type=Path, required=True, help="the folder of labelled sets")
    parser.add_argument("--background", action="store_true", help="also recount terms and messages")
    parser.add_argument("--locales", type=Path, help="also relearn the glossary from this folder of gettext catalogues")
    parser.add_argument("--folds", action="store_true", help="only cross-validate, leaving the set-aside labels unseen")
    arguments = parser.parse_args()
    if arguments.background:
        threads = sorted((arguments.data / "corpus" / "more").glob("*.jsonl.gz"))
        learn_background(threads)
        learn_templates(threads)
        with KnowledgeBase.open(arguments.kb) as kb:
            learn_centre(kb)
    if arguments.locales:
        learn_glossary(arguments.locales)
    found = [*forum_examples(arguments.kb, arguments.data), *pack_examples(arguments.data)]
    fitted = [example for example in found if not example.paste.is_set_aside]
    if arguments.folds:
        report(cross_validate(fitted))
        return
    ranker = fit(fitted)
    save(ranker)
    report([outcome(example, ranker) for example in found if example.paste.is_set_aside])


def forum_examples(folder: Path, data: Path) -> Iterator[Example]:
    queries = labels.queries(data / "queries" / "dev.jsonl.gz")
    tools = [query for query in queries if query.bucket.startswith("tools/")]
    with KnowledgeBase.open(folder) as kb:
        kb._indexer.words.rebuild()  # it holds readings from the glossary
        yield from _also_unanswered(examples(kb, [*queries, *_graded(data)], "bench"))
        yield from tiny_examples(kb, tools)


def pack_examples(data: Path) -> Iterator[Example]:
    described = labels.written(labels.HERE / "described.tsv", "described")
    real = [*labels.wild(data / "real" / "wild.jsonl"), *with_pack_grades(_graded(data))]
    real += labels.written(labels.HERE / "pastes.tsv", "written")
    with tempfile.TemporaryDirectory() as scratch, KnowledgeBase.open(scratch) as kb:
        load_starter(kb)
        for later in {line["id"] for line in kb.records.export()} - labels.graded_entries():
            kb.remove(later)
        kb._indexer.words.rebuild()
        kb.embed()
        made = [paste for line in kb.records.export() for paste in staged(kb.get(line["id"]))]
        yield from _also_unanswered(examples(kb, [*real, *made, *described], "pack"))
        with as_plain_notes():
            yield from _also_unanswered(examples(kb, [*real, *made], "notes"))
        yield from tiny_examples(kb, described)


def _graded(data: Path) -> list[labels.Labelled]:
    return [*labels.pairs(data / "real" / "pairs.jsonl.gz"), *labels.graded_pairs(data / "corpus" / "more")]


def _also_unanswered(found: Iterator[Example]) -> Iterator[Example]:
    for example in found:
        yield example
        if example.grades and example.paste.bucket.startswith(("tools/", "described", "staged/terminal", "staged/wr")):
            yield example.without_its_answer()


def save(ranker: Ranker) -> None:
    (LEARNED / "ranker.json").write_text(json.dumps(dict(sorted(ranker.linear.items())), indent=1) + "\n")
    for name, trees in ranker.trees.items():
        trees.save(LEARNED / f"{name}.npz")


if __name__ == "__main__":
    main()
