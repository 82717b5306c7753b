"""Fits the reply model, and prints its cross-validated figures.

    python -m bench.replies THREADS.jsonl.gz... [--labels MORE.jsonl]

THREADS are forum and tracker threads. Each line of a label file is {"id": of a thread, "fixes": [...], "guesses":
[...], "pointers": [...]}, as positions in its `answers`. labels.jsonl, beside this file, is model-labelled. A third of
the threads of --labels is set aside and never fitted on; --set-aside scores the shipped model on it.

Any change to the features needs a refit. These are left out, as each moves the cross-validated figures by about .02 at
most: a listwise objective, a linear model beside the trees, scores for single sentences, and the words that a reply
shares with the question or the thanks.
"""

import argparse
import gzip
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np

from bench.replies.fitting import Fitter, Labels, replies_of
from bench.replies.written import written_threads
from fixbase.ingest.normalise.posts import posts_of
from fixbase.ingest.normalise.replies import sort_replies
from fixbase.ingest.normalise.replies.model import MODEL_FILE, ReplyModel, shipped_model
from fixbase.ingest.normalise.sites import kind_of
from fixbase.ingest.threads import Thread

FOLDS = 5
WRITTEN, WRITTEN_TRUST = 2500, 0.35
UNLABELLED = {"forum": 9000, "tracker": 1600}  # the most threads of one site
Example = tuple[Thread, Labels]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.replies", description=__doc__)
    parser.add_argument("threads", nargs="+", type=Path)
    parser.add_argument("--labels", type=Path)
    parser.add_argument("--set-aside", action="store_true")
    parser.add_argument("--quick", action="store_true", help="no cross-validation")
    arguments = parser.parse_args()
    labelled, set_aside, unlabelled = load(arguments.threads, arguments.labels)
    if arguments.set_aside:
        report(list(outcomes(set_aside, shipped_model())))
        return
    fitter = fitter_of(labelled, unlabelled)
    thread = fitter.labelled.signs.thread
    if not arguments.quick:
        models = [fitter.fit((thread % FOLDS != fold) | (thread >= len(labelled))) for fold in range(FOLDS)]
        report([outcome for fold, model in enumerate(models) for outcome in outcomes(labelled[fold::FOLDS], model)])
    fitter.fit(thread >= 0).save(MODEL_FILE)


def load(files: list[Path], more_labels: Path | None) -> tuple[list[Example], list[Example], list[Thread]]:
    """The labelled threads to fit on, those set aside, and a sample of the rest."""
    given = _labels(more_labels) if more_labels else {}
    labels = _labels(Path(__file__).with_name("labels.jsonl")) | given
    labelled, set_aside, others = [], [], []
    for path in files:
        with gzip.open(path) as lines:
            for thread in map(Thread.model_validate_json, lines):
                if thread.id in labels:
                    is_aside = thread.id in given and _digest(thread)[0] % 3 == 0
                    (set_aside if is_aside else labelled).append((thread, labels[thread.id]))
                elif 1 <= len(thread.answers) <= 10 and kind_of(thread) in UNLABELLED:
                    others.append(thread)
    others.sort(key=lambda thread: (thread.site, len(thread.answers) == 1, _digest(thread)))
    sites = [list(threads) for _, threads in groupby(others, lambda thread: thread.site)]
    return labelled, set_aside, [thread for threads in sites for thread in threads[: UNLABELLED[kind_of(threads[0])]]]


def fitter_of(labelled: list[Example], unlabelled: list[Thread]) -> Fitter:
    replies = replies_of([*labelled, *written_threads(WRITTEN)])
    trust = np.where(replies.signs.thread < len(labelled), 1, WRITTEN_TRUST)
    return Fitter(replies, trust, replies_of((thread, {}) for thread in unlabelled))


def outcomes(examples: list[Example], model: ReplyModel) -> Iterator[tuple[str, bool]]:
    results = sort_replies(posts_of(thread for thread, _ in examples), model)
    for (_, labels), result in zip(examples, results, strict=True):
        fixes = [result.posts.replies[at] for at in labels["fixes"]]
        right = [offer.reply in fixes for offer in result.offers]
        if fixes:
            yield "solved threads: a fix is first", right[:1] == [True]
            yield "solved threads: a fix is kept", any(right)
        elif not (labels["guesses"] or labels["pointers"]):
            yield "unsolved threads: nothing offered", not right
        if right and result.offers[0].standing == "fix":
            yield "first solutions called a fix that are one", right[0]


def report(results: list[tuple[str, bool]]) -> None:
    tally = defaultdict(list)
    for name, is_good in results:
        tally[name].append(is_good)
    for name, goods in sorted(tally.items()):
        print(f"{name:44}{np.mean(goods):.3f} of {len(goods)}")


def _labels(path: Path) -> dict[str, Labels]:
    return {row["id"]: row for row in map(json.loads, path.read_text(encoding="utf-8").splitlines())}


def _digest(thread: Thread) -> bytes:
    return hashlib.sha256(thread.id.encode()).digest()


if __name__ == "__main__":
    main()
