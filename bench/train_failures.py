"""Fits the scorer that finds the failure in a long log, and prints its cross-validated figures.

    python -m bench.train_failures LOGS.tar.xz LOGS.jsonl ACTIONS.tar.xz ACTIONS.jsonl QUERIES.jsonl.gz

LOGS are the Travis CI logs of LogChunks (Brandt, Panichella, Zaidman and Beller, MSR 2020), whose authors labelled the
chunk that explains each failure. Each line of LOGS.jsonl is {"log": name in the archive, "spans": [[first, last]]}.
ACTIONS are the GitHub Actions logs of LogSage's data set. Their lines also have `project`, `passing` (the log of a
passing run) and `failure` (equal for one recurring failure), and are model-labelled.
Queries with a `key_line` add logs in the layouts of GitHub Actions, GitLab and Jenkins; those are model-labelled too.
"""

import argparse
import dataclasses
import gzip
import json
import re
import tarfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from bench.trees import exported, rescaled
from fixbase.kb.failures.baseline import Baseline
from fixbase.kb.failures.features import WORD_SLOTS, Candidates, candidates_in
from fixbase.kb.failures.output import Output
from fixbase.kb.failures.ranking import best_first, settled
from fixbase.kb.failures.scorer import SCORER_FILE, Scorer, table_of, word_scores
from fixbase.kb.failures.steps import read_steps
from fixbase.kb.text.cleaning import clean_paste
from fixbase.kb.trees import Trees

FOLDS = 6
DEPTH = 3  # deeper trees learn the habits of single projects
TREES = 160
WRONG_ROWS, RIGHT_ROWS = 100, 40  # about the most that one log gives
MODERN_DRAWS, TOOL_DRAWS = 4, 2  # the fewer logs in today's CI layouts count several times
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
    **dict.fromkeys(["says", "real", "structured", "annotated"], 1),
    **dict.fromkeys(["steps_to_exit", "causes_to_exit", "telling_to_exit", "causes_before", "causes_above"], -1),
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
    candidates: Candidates | None
    right: np.ndarray
    draws: int  # how many times it counts


def squashed(text: str) -> str:
    return "".join(text.split())


def views(source: str, log: str, passing: str = "") -> Iterator[tuple[str, Candidates | None]]:
    """The log as it is, and either beside a passing run or as a plain script's output, with no mark of a CI system."""
    output = Output(log)
    yield source, candidates_in(output, read_steps(output))
    if passing:
        yield f"{source}, with a baseline", candidates_in(output, read_steps(output), Baseline.of(passing))
    else:
        plain = Output(CI_LINE.sub("", clean_paste(log)))
        yield f"{source}, markers removed", candidates_in(plain, read_steps(plain))


def texts_in(archive: Path, wanted: set[str]) -> dict[str, str]:
    with tarfile.open(archive) as logs:
        files = ((member.name, logs.extractfile(member)) for member in logs if member.name in wanted)
        return {name: file.read().decode("utf-8", "replace") for name, file in files if file}


def real_logs(source: str, rows: list[dict[str, Any]], texts: Mapping[str, str]) -> Iterator[Case]:
    runs = Counter(row.get("failure") for row in rows)
    for row in rows:
        project = row.get("project") or row["log"].split("/")[2]
        draws = MODERN_DRAWS / runs[row["failure"]] ** 0.5 if "failure" in row else 1
        for view, found in views(source, texts[row["log"]], texts[row["passing"]] if "passing" in row else ""):
            places = [message.at + 1 for message in found.messages] if found else []
            right = np.array([any(first <= place <= last for first, last in row["spans"]) for place in places], bool)
            yield Case(row["log"], project, view, found, right, round(draws))


def tool_logs(queries: Path) -> Iterator[Case]:
    with gzip.open(queries, "rt", encoding="utf-8") as lines:
        for query in map(json.loads, lines):
            if "key_line" in query and query["text"].count("\n") > 100:
                for view, found in views("Tools in CI", query["text"]):
                    messages = found.messages if found else []
                    right = [squashed(query["key_line"]) in squashed(message.text) for message in messages]
                    yield Case(query["id"], query["key_line"][:12], view, found, np.array(right, bool), TOOL_DRAWS)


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
    weights = np.concatenate([row_weights([case]) * case.draws**0.5 for case in cases])
    model.fit(matrix, np.concatenate([case.right for case in cases]), weights)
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
        for rows, chances in (sample(case, random) for _ in range(case.draws))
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
    cases = [case for case in cases if case.candidates and "baseline" not in case.source]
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
    if case.candidates is None:
        return []
    messages = case.candidates.messages
    right = {message.at for message, good in zip(messages, case.right, strict=True) if good}
    scored = settled(list(zip(scorer.probabilities(case.candidates).tolist(), messages, strict=True)))
    return [(score, message.at in right) for score, message in best_first(scored, 5)]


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
    scores, right = np.array([pick for log in results["LogChunks"] + results["Actions"] for pick in log]).T
    for low, high in ((0, 0.2), (0.2, 0.4), (0.4, 0.6), (0.6, 0.8), (0.8, 1)):
        chosen = (scores > low) & (scores <= high)
        print(f"score {low:.1f} to {high:.1f}: {right[chosen].mean():.2f} of {chosen.sum() // repeats} picks are right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("logs", "log_labels", "actions", "action_labels", "queries"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--repeats", type=int, default=1, help="how many splits to cross-validate on; 0 only fits")
    parser.add_argument("--out", type=Path, default=SCORER_FILE)
    parser.add_argument("--set-aside", action="store_true", help="leave out a third of the projects, to test on them")
    args = parser.parse_args()
    cases = list(tool_logs(args.queries))
    for source, archive, labels in (
        ("LogChunks", args.logs, args.log_labels),
        ("Actions", args.actions, args.action_labels),
    ):
        rows = list(map(json.loads, labels.read_text().splitlines()))
        texts = texts_in(archive, {row[name] for row in rows for name in ("log", "passing") if name in row})
        found = real_logs(source, rows, texts)
        cases += [case for case in found if not args.set_aside or zlib.crc32(case.group.encode()) % 3]
    if args.repeats:
        cross_validate(cases, args.repeats)
    scorer = fit(cases)
    scorer.trees.save(args.out, weights=scorer.weights)


if __name__ == "__main__":
    main()
