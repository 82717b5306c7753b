"""Fits the word weights and the trees of the reply model."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import lightgbm
import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_matrix
from scipy.special import expit

from bench.trees import exported
from fixbase.ingest.normalise.posts import posts_of
from fixbase.ingest.normalise.replies.features import NAMES, WORD_SCORES, Signs, signs_of, table_of, terms_of
from fixbase.ingest.normalise.replies.model import Chances, ReplyModel, is_terse, term_scale
from fixbase.ingest.normalise.replies.sorting import discussion_of
from fixbase.ingest.threads import Thread

Labels = dict[str, list[int]]  # the positions of a thread's "fixes", "guesses" and "pointers"

FIX, TALK = 0, 3  # places in Chances
ROUNDS = 140
TREES = {
    "objective": "multiclass",
    "num_class": len(Chances._fields),
    "learning_rate": 0.08,
    "max_depth": 4,
    "num_leaves": 14,
    "min_data_in_leaf": 25,
    "feature_fraction": 0.3,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "lambda_l2": 10,
    "extra_trees": True,
    "deterministic": True,
    "num_threads": 1,
    "verbose": -1,
}
# A term must be common, and used on several sites, which keeps out the names of people and products.
LEAST_USES, LEAST_SITES = 15, 3
INNER_FOLDS = 4
FOREIGN_TRUST = 0.4
WRITTEN_IN_LONG, LONG_IN_TERSE = 0.1, 0.2  # how much each half of the trees learns from the other half's threads


class Replies(NamedTuple):
    """A row for each reply of some threads."""

    signs: Signs
    terms: list[str]  # a line for each term
    roles: np.ndarray
    sites: list[str | None]


def replies_of(threads: Iterable[tuple[Thread, Labels]]) -> Replies:
    discussions, terms, roles, sites = [], [], [], []
    for thread, labels in threads:
        [posts] = posts_of([thread])
        discussions.append(discussion_of(posts))
        role_at = {
            at: role for role, name in enumerate(("fixes", "guesses", "pointers")) for at in labels.get(name, [])
        }
        for reply in discussions[-1].replies:
            terms.append("\n".join(terms_of(reply)))
            roles.append(role_at.get(posts.replies.index(reply), TALK))
            sites.append(thread.site)
    return Replies(signs_of(discussions), terms, np.array(roles), sites)


def vocabulary(replies: Replies) -> dict[str, int]:
    by_site = defaultdict(Counter)
    for terms, site in zip(replies.terms, replies.sites, strict=True):
        by_site[site].update(terms.split("\n"))
    uses = sum(by_site.values(), Counter())
    sites = Counter(term for counts in by_site.values() for term in counts)
    kept = sorted(term for term in uses if term and uses[term] >= LEAST_USES and sites[term] >= LEAST_SITES)
    return {term: slot for slot, term in enumerate(kept)}


def term_matrix(replies: Replies, slots: dict[str, int]) -> csr_matrix:
    rows = [sorted(slots[term] for term in terms.split("\n") if term in slots) for terms in replies.terms]
    counts = np.array(list(map(len, rows)))
    cells = (
        np.repeat(term_scale(counts), counts),
        [slot for row in rows for slot in row],
        np.append(0, counts.cumsum()),
    )
    return csr_matrix(cells, shape=(len(rows), len(slots)))


class Fitter:
    """Labelled threads are few, so most of what the word weights know comes from unlabelled ones.

    Trees that see no words, only cues and what was said next, label those: an asker's "that worked" marks a fix.
    """

    def __init__(self, labelled: Replies, trust: np.ndarray, unlabelled: Replies) -> None:
        self.labelled, self.trust, self.unlabelled = labelled, trust, unlabelled
        self.slots = vocabulary(unlabelled)
        self.terms, self.more_terms = term_matrix(labelled, self.slots), term_matrix(unlabelled, self.slots)

    def fit(self, rows: np.ndarray) -> ReplyModel:
        """The model of the labelled replies that `rows` marks."""
        signs, roles, trust = self.labelled.signs, self.labelled.roles, self.trust
        wordless = _wordless(signs)
        real = rows & (trust == 1)
        guessed = _trees(wordless[real], roles[real], trust[real]).predict(_wordless(self.unlabelled.signs))
        targets = _targets(self.unlabelled.signs, guessed)
        learnt = _word_weights(self.more_terms, targets, np.ones(len(targets)), 5)
        targets = _targets(signs, np.eye(len(Chances._fields))[roles])
        # The trees must not see scores that were fitted on the same replies, and written ones recur.
        folds = np.where(trust < 1, self.terms.getnnz(axis=1), signs.thread) % INNER_FOLDS
        scores = np.zeros(targets.shape)
        for fold in range(INNER_FOLDS):
            held = folds == fold
            rest = rows & ~held
            scores[held] = self.terms[held] @ _word_weights(self.terms[rest], targets[rest], trust[rest], 3)
        scores = (scores + self.terms @ learnt) / 2
        weights = (learnt + _word_weights(self.terms[rows], targets[rows], trust[rows], 3)) / 2
        table, forests = table_of(signs, scores), []
        for shares in (np.where(real, 1, trust * WRITTEN_IN_LONG), np.where(is_terse(table), trust, LONG_IN_TERSE)):
            # Without its words, each thread also stands for one in another language.
            both = np.vstack([table[rows], wordless[rows]])
            shares = np.append(shares[rows], np.minimum(shares[rows], FOREIGN_TRUST))
            forests.append(_trees(both, np.tile(roles[rows], 2), shares))
        return ReplyModel(self.slots, weights.astype(np.float32), exported(forests, NAMES))


def _wordless(signs: Signs) -> np.ndarray:
    return table_of(signs._replace(english=np.zeros_like(signs.english)), np.zeros((len(signs.own), len(WORD_SCORES))))


def _trees(table: np.ndarray, roles: np.ndarray, trust: np.ndarray) -> lightgbm.Booster:
    return lightgbm.train(TREES, lightgbm.Dataset(table, roles, weight=trust), ROUNDS)


def _targets(signs: Signs, chances: np.ndarray) -> np.ndarray:
    """For WORD_SCORES: that a reply is a fix, that it is more than talk, and that it follows a fix."""
    previous = signs.neighbours[:, 0]
    return np.column_stack([chances[:, FIX], 1 - chances[:, TALK], np.where(previous >= 0, chances[previous, FIX], 0)])


def _word_weights(terms: csr_matrix, targets: np.ndarray, trust: np.ndarray, freedom: float) -> np.ndarray:
    """A logistic regression for each column. scikit-learn's takes no targets between 0 and 1."""
    transposed = terms.T.tocsr()

    def loss(weights: np.ndarray, target: np.ndarray) -> tuple[float, np.ndarray]:
        margins = terms @ weights[1:] + weights[0]
        errors = (expit(margins) - target) * trust
        total = trust @ (np.logaddexp(0, margins) - target * margins) + weights[1:] @ weights[1:] / (2 * freedom)
        return total, np.append(errors.sum(), transposed @ errors + weights[1:] / freedom)

    start = np.zeros(terms.shape[1] + 1)
    fits = [minimize(loss, start, (target,), "L-BFGS-B", jac=True, options={"maxiter": 40}) for target in targets.T]
    return np.column_stack([fit.x[1:] for fit in fits])
