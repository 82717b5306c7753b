"""Fits the scorer that finds the failure in a long log, and prints its cross-validated figures.

    python -m bench.train_failures LOGS.tar.xz LABELS.jsonl QUERIES.jsonl.gz

The logs are those of LogChunks (Brandt, Panichella, Zaidman and Beller, MSR 2020), whose authors labelled the chunk
that explains each failure. Each line of LABELS is {"log": name in the archive, "spans": [[first, last], ...]}.
Queries with a `key_line` add logs in the layouts of GitHub Actions, GitLab and Jenkins; those are model-labelled.
"""

import argparse
import dataclasses
import gzip
import json
import re
import tarfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import lightgbm
import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from bench.trees import exported, rescaled
from fixbase.kb.failures.features import WORD_SLOTS, Candidates, candidates_in
from fixbase.kb.failures.output import Output
from fixbase.kb.failures.ranking import distinct, earliest_first
from fixbase.kb.failures.scorer import SCORER_FILE, Scorer, table_of, word_scores
from fixbase.kb.failures.steps import read_steps
from fixbase.kb.text.cleaning import clean_paste
from fixbase.kb.trees import Trees

FOLDS = 6
DEPTH = 3  # deeper trees learn the habits of single projects
TREES = 160
WRONG_ROWS, RIGHT_ROWS = 100, 40  # about the most that one log gives
TOOL_DRAWS = 3  # the few logs in today's CI layouts count several times
LISTWISE = {"objective": "lambdarank", "lambdarank_truncation_level": 8}
BOOSTING = {
    "learning_rate": 0.1,
    "max_depth": DEPTH,
    "min_data_in_leaf": 30,
    "feature_fraction": 0.4,
    "lambda_l2": 5,
    "extra_trees": True,
    "max_bin": 63,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}
# More of these never makes a line likelier to be the cause (-1), or never less likely (1).
DIRECTIONS = {
    **dict.fromkeys(["prior", "red", "first", "frames", "lines", "located", "red_near"], 1),
    **dict.fromkeys(["to_exit", "commands_to_exit", "passed_to_exit", "strong_to_exit", "exits_before", "to_echo"], -1),
    **dict.fromkeys(["strong_before", "labelled_before", "tests_before", "exceptions_before", "echoes_before"], -1),
    **dict.fromkeys(["below_best", "below_best_of_step", "in_excuse_list", "since_failure_list", "repeats"], -1),
    **dict.fromkeys(["alike_before", "strong_above", "kin_in_step"], -1),
}
COMPARED_DIRECTIONS = [1, 1, 1, 1, 0, 0]  # of the columns that `table_of` adds
CI_LINE = re.compile(
    r"(?m)^(?:\$ |The command \"|Done\. Your build|Your build has|##\[|\[Pipeline\]|ERROR: (?:Job|script)).*"
)


@dataclasses.dataclass
class Case:
    name: str
    group: str  # cases of one group are never split between fitting and scoring
    source: str
    candidates: Candidates
    right: np.ndarray


def squashed(text: str) -> str:
    return "".join(text.split())


def views(source: str, log: str) -> Iterator[tuple[str, Candidates]]:
    """The log as it is, and as a plain script's output: no colours, commands or exit codes."""
    for view, text in ((source, log), (f"{source}, markers removed", CI_LINE.sub("", clean_paste(log)))):
        output = Output(text)
        if candidates := candidates_in(text, output, read_steps(output)):
            yield view, candidates


def real_logs(archive: Path, labels: Path) -> Iterator[Case]:
    spans = {row["log"]: row["spans"] for row in map(json.loads, labels.read_text().splitlines())}
    with tarfile.open(archive) as logs:
        for member in logs:
            if member.name in spans and (file := logs.extractfile(member)):
                for view, found in views("LogChunks", file.read().decode("utf-8", "replace")):
                    right = [any(a <= message.at + 1 <= b for a, b in spans[member.name]) for message in found.messages]
                    yield Case(member.name, member.name.split("/")[2], view, found, np.array(right))


def tool_logs(queries: Path) -> Iterator[Case]:
    with gzip.open(queries, "rt", encoding="utf-8") as lines:
        for query in map(json.loads, lines):
            if "key_line" in query and query["text"].count("\n") > 100:
                for view, found in views("tools in CI", query["text"]):
                    right = [squashed(query["key_line"]) in squashed(message.text) for message in found.messages]
                    yield Case(query["id"], query["key_line"][:12], view, found, np.array(right))


def folds(cases: list[Case], count: int, seed: int) -> Iterator[tuple[list[int], list[int]]]:
    groups = sorted(
        {(case.source[0], case.group) for case in cases}, key=lambda g: (g[0], zlib.crc32(f"{seed}{g}".encode()))
    )
    fold_of = {group: place % count for place, group in enumerate(groups)}
    places = np.array([fold_of[case.source[0], case.group] for case in cases])
    for fold in range(count):
        yield np.flatnonzero(places != fold).tolist(), np.flatnonzero(places == fold).tolist()


def row_weights(cases: list[Case]) -> np.ndarray:
    """Every log counts about the same, however many right lines and candidates it has."""
    return np.concatenate(
        [np.where(case.right, 1 / max(case.right.sum(), 1) ** 0.75, min(1, 60 / len(case.right))) for case in cases]
    )


def fit_words(cases: list[Case]) -> np.ndarray:
    cases = [case for case in cases if "," not in case.source and case.right.any()]
    rows = [row for case in cases for row in case.candidates.words]
    sizes = np.array([len(row) for row in rows])
    values = np.repeat(1 / np.sqrt(np.maximum(sizes, 1)), sizes)
    matrix = csr_matrix(
        (values, [slot for row in rows for slot in row], np.append(0, sizes.cumsum())), (len(rows), WORD_SLOTS)
    )
    model = LogisticRegression(C=1, solver="liblinear", tol=0.01, random_state=0)
    model.fit(matrix, np.concatenate([case.right for case in cases]), row_weights(cases))
    return model.coef_[0].astype(np.float32)


def sample(case: Case, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The rows to fit on, and the chance that each had. Wrong rows that could be taken for the cause are preferred."""
    features, wrong = case.candidates.features, ~case.right
    lure = (0.15 + features["prior"]) * np.where(features["commands_to_exit"] == 0, 1, 0.25)
    chances = np.minimum(
        1, np.where(wrong, lure * WRONG_ROWS / (lure[wrong].sum() or 1), RIGHT_ROWS / case.right.sum())
    )
    rows = np.flatnonzero(random.random(len(chances)) < chances)
    return rows, chances[rows]


def boost(cases: list[Case], tables: list[np.ndarray], names: list[str]) -> Trees:
    """Two sets of trees that err differently: one orders the lines of each log, one judges each line alone."""
    random = np.random.default_rng(0)
    drawn = [
        (table[rows], case.right[rows], row_weights([case])[rows] / chances)
        for case, table in zip(cases, tables, strict=True)
        for rows, chances in (sample(case, random) for _ in range(TOOL_DRAWS if case.source.startswith("tools") else 1))
    ]
    table, right, weights = map(np.concatenate, zip(*drawn, strict=True))
    settings = BOOSTING | {"monotone_constraints": [*(DIRECTIONS.get(name, 0) for name in names), *COMPARED_DIRECTIONS]}
    models = (
        lightgbm.train(
            settings | LISTWISE, lightgbm.Dataset(table, right, group=[len(log[0]) for log in drawn]), TREES
        ),
        lightgbm.train(settings | {"objective": "binary"}, lightgbm.Dataset(table, right, weight=weights), TREES),
    )
    return exported(models, names)


def calibrated(trees: Trees, cases: list[Case], tables: list[np.ndarray]) -> Trees:
    """Rescale the leaves so that the score of a log's leading candidates is their chance of being right."""
    leading = []
    for case, table in zip(cases, tables, strict=True):
        margins = trees.margins(table)
        leading += [(margins[at], case.right[at]) for at in np.argsort(-margins)[:5]]
    margins, right = np.array(leading).T
    line = LogisticRegression().fit(margins[:, None], right)
    return rescaled(trees, line.coef_[0, 0], line.intercept_[0])


def fit(cases: list[Case]) -> Scorer:
    names = [name for name in cases[0].candidates.features if name != "step"]
    # The trees must see word scores as they are on projects that the word weights never met.
    by_words = {}
    for fitted, held in folds(cases, 3, seed=1):
        weights = fit_words([cases[at] for at in fitted])
        by_words |= {at: word_scores(weights, cases[at].candidates.words) for at in held}
    tables = [table_of(case.candidates.features, names, by_words[at]) for at, case in enumerate(cases)]
    solvable = [at for at, case in enumerate(cases) if case.right.any()]
    trees = boost([cases[at] for at in solvable], [tables[at] for at in solvable], names)
    return Scorer(calibrated(trees, cases, tables), fit_words(cases))


def picks(case: Case, scorer: Scorer) -> list[tuple[float, bool]]:
    """The score of each of the first five picks, and whether it is right."""
    messages = case.candidates.messages
    right = {message.at for message, good in zip(messages, case.right, strict=True) if good}
    scored = earliest_first(list(zip(scorer.probabilities(case.candidates).tolist(), messages, strict=True)))
    return [(score, message.at in right) for score, message in islice(distinct(scored), 5)]


def cross_validate(cases: list[Case], repeats: int) -> None:
    results = defaultdict(list)
    for seed in range(repeats):
        for fitted, held in folds(cases, FOLDS, seed):
            scorer = fit([cases[at] for at in fitted])
            for at in held:
                results[cases[at].source].append(picks(cases[at], scorer))
    print(f"{'cross-validated by project':32}found@1  found@3  found@5  logs")
    for source, logs in sorted(results.items()):
        found = [np.mean([any(right for _, right in log[:depth]) for log in logs]) for depth in (1, 3, 5)]
        print(f"{source:32}{found[0]:7.3f}{found[1]:9.3f}{found[2]:9.3f}{len(logs) // repeats:6}")
    scores, right = np.array([pick for log in results["LogChunks"] for pick in log]).T
    for low, high in ((0, 0.2), (0.2, 0.4), (0.4, 0.6), (0.6, 0.8), (0.8, 1)):
        chosen = (scores > low) & (scores <= high)
        print(f"score {low:.1f} to {high:.1f}: {right[chosen].mean():.2f} of {chosen.sum() // repeats} picks are right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("logs", "labels", "queries"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--repeats", type=int, default=1, help="how many splits to cross-validate on; 0 only fits")
    parser.add_argument("--out", type=Path, default=SCORER_FILE)
    args = parser.parse_args()
    cases = [*real_logs(args.logs, args.labels), *tool_logs(args.queries)]
    if args.repeats:
        cross_validate(cases, args.repeats)
    scorer = fit(cases)
    scorer.trees.save(args.out, weights=scorer.weights)


if __name__ == "__main__":
    main()
