"""Lists the lines of a long log that may explain its failure, and describes each in numbers for the learned scorer."""

import re
import zlib
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fixbase.kb.failures.baseline import Baseline, without_known
from fixbase.kb.failures.kinds import Kind, is_located, untagged
from fixbase.kb.failures.messages import Message, messages_in
from fixbase.kb.failures.output import Output, indent
from fixbase.kb.failures.ranking import prior, shape
from fixbase.kb.failures.signs import LOUD, READ
from fixbase.kb.failures.steps import Steps
from fixbase.kb.failures.vagueness import Says
from fixbase.kb.failures.vocabulary import FAILURE_WORDS

WORD_SLOTS = 1 << 13
_MOST_SUSPECTS = 1000
_LAST_WORDS = 12  # lines before a failing exit that are suspects whatever they say
_NEAR_EXIT = 40
_OPENING = 10  # characters that the entries of one list of failures tend to share
_FAR = 100_000
_RED = re.compile(rb"\x1b\[(?:\d{1,2};){0,3}(?:31|91|41)[;m]")
_LOCATED = re.compile(rb"\n[ \t]{0,8}+[^\s:(]{3,200}+(?::[ ]?\d|\(\d)")
_PLAIN_SPOKEN = re.compile(
    LOUD.pattern
    + r"|annot |ould not |nable to |denied|not found|o such |refused|failed|^(?:E: |\*\*\* |npm (?:ERR|err))"
)
_PROGRESS = re.compile(
    r"^\W*(?:[A-Z][a-z]+ing|Downloaded|Installed|Finished|Done|Wrote|Created|Added|Fetched|Built)\b"
    r"|\b(?:[A-Z][a-z]+ing|Started|Created|Stopped|Removed|Pulled|Healthy|Built|[Dd]one|DONE|CACHED)"
    r"(?: +[\d.]+s)?\W*$|^> \S+@\d"
)
_WORD = re.compile(rb"[a-z]{2,}|[!-/:-@\[-^`{-~]")

_Marks = list[int] | NDArray[np.int64]


@dataclass
class Candidates:
    """The messages of one log, with a row of features and a list of hashed words for each."""

    messages: list[Message]
    features: dict[str, NDArray[np.float64]]
    words: list[list[int]]


def _lines_matching(pattern: re.Pattern[bytes], text: bytes) -> list[int]:
    lines, at, counted = [], 0, 0
    for found in pattern.finditer(text):
        at += text.count(b"\n", counted, found.start())
        counted = found.start()
        lines.append(at)
    return lines


def _in_play(output: Output, suspects: list[int], steps: Steps) -> list[int]:
    """Outside the commands that failed, only a line that plainly reports a failure is worth classifying."""
    if not steps.failed:
        return suspects
    places = np.array(suspects, np.int64)
    to_exit = _until(places, steps.failed)
    failing = (to_exit <= _NEAR_EXIT) | ((to_exit < _FAR) & (to_exit <= _until(places, steps.commands)))
    return [
        at
        for at, kept in zip(suspects, failing.tolist(), strict=True)
        if kept or _PLAIN_SPOKEN.search(output.lines[at], 0, READ)
    ]


def _thinned(output: Output, suspects: list[int], ends: list[int]) -> list[int]:
    """Bound the careful work on a huge log: keep what is near a failing exit, and the loudest of the rest."""
    if len(suspects) <= _MOST_SUSPECTS:
        return suspects
    places = np.array(suspects)
    nearest = places[np.argsort(_until(places, ends), kind="stable")[: _MOST_SUSPECTS // 2]].tolist()
    firsts = {shape(output.lines[at][:80]): at for at in reversed(suspects)}
    loud = sorted(firsts.values(), key=lambda at: (not LOUD.search(output.lines[at], 0, READ), at))
    return sorted({*nearest, *loud[: _MOST_SUSPECTS // 2]})


def _until(places: NDArray[np.int64], marks: _Marks) -> NDArray[np.int64]:
    """Lines from each place to the next mark after it."""
    padded = np.append(np.asarray(marks, np.int64), 2**40)
    return np.asarray(np.minimum(padded[padded.searchsorted(places, "right")] - places, _FAR))


def _since(places: NDArray[np.int64], marks: _Marks) -> NDArray[np.int64]:
    """Lines from the last mark before each place."""
    padded = np.append(-(2**40), np.asarray(marks, np.int64))
    return np.asarray(np.minimum(places - padded[padded.searchsorted(places) - 1], _FAR))


def _between(marks: _Marks, starts: NDArray[np.int64], ends: NDArray[np.int64]) -> NDArray[np.int64]:
    """How many marks lie strictly between each start and its end."""
    found = np.asarray(marks, np.int64)
    return np.asarray(np.maximum(found.searchsorted(ends) - found.searchsorted(starts, "right"), 0))


def _hashed_words(line: str) -> list[int]:
    words = list(map(zlib.crc32, _WORD.findall(line[:160].lower().encode("ascii", "ignore"))[:30]))
    pairs = [31 * first + second for first, second in zip([1, *words], words, strict=False)]
    return list({word % WORD_SLOTS for word in words + pairs})


def _ordinals(keys: list[str]) -> tuple[list[int], list[int]]:
    """For each key, how many of its equals come before it, and how many after."""
    seen: Counter[str] = Counter()
    before = []
    for key in keys:
        before.append(seen[key])
        seen[key] += 1
    return before, [seen[key] - count - 1 for key, count in zip(keys, before, strict=True)]


def _own_features(
    output: Output, messages: list[Message], red: set[int], steps: Steps
) -> dict[str, NDArray[np.float64]]:
    shapes = [shape(message.lines[0])[:60] for message in messages]
    repeats, annotated = Counter(shapes), set(steps.annotations)
    firsts = {form: message.at for form, message in zip(reversed(shapes), reversed(messages), strict=True)}
    rows = [
        (
            message.kind,
            prior(message),
            len(message.lines),
            len(message.around),
            message.at in red,
            is_located(untagged(message.lines[0])),
            repeats[form],
            firsts[form] == message.at,
            output.kind(message.at - 1),
            not output.line(message.at - 1).strip(),
            message.says,
            message.is_real,
            message.structured,
            message.at in annotated,
            message.lines[0].count(" ", 0, READ),
            indent(output.lines[message.at][:READ]),
        )
        for message, form in zip(messages, shapes, strict=True)
    ]
    names = (
        *("kind", "prior", "lines", "frames", "red", "located", "repeats", "first", "kind_before", "after_blank"),
        *("says", "real", "structured", "annotated", "spaces", "indent"),
    )
    alike = _ordinals([form[:_OPENING] for form in shapes])
    columns = np.vstack([np.array(rows, np.float64).T, alike])
    return dict(zip((*names, "alike_before", "alike_after"), columns, strict=True))


def _same_kind_count(step: NDArray[np.int64], kind: NDArray[np.float64]) -> NDArray[np.int64]:
    """How many messages of its own kind share each one's step."""
    keys = step * len(Kind) + kind.astype(np.int64)
    return np.asarray(np.bincount(keys)[keys])


def _placed_features(
    messages: list[Message], own: dict[str, NDArray[np.float64]], steps: Steps, size: int
) -> dict[str, NDArray[np.float64]]:
    at = np.array([message.at for message in messages])
    end = np.array([message.end - 1 for message in messages])
    kind, priors = own["kind"], own["prior"]
    exits = steps.failed or [size]
    to_exit = _until(at, exits)
    exit_at = at + to_exit
    step_start = at - _since(at, sorted([-1, *steps.commands, *steps.passed, *steps.failed]))
    step_end = at + _until(at, sorted([size, *steps.commands, *steps.passed, *steps.failed]))
    strong, echoes, tests = at[kind >= Kind.TEST], at[kind == Kind.ECHO], at[kind == Kind.TEST]
    labelled = at[kind >= Kind.LABELLED]
    step = np.unique(step_start, return_inverse=True)[1]
    best = np.zeros(len(at))
    np.maximum.at(best, step, priors)
    commands_between = _between(steps.commands, at, exit_at)
    causes = at[(own["real"] > 0) & (own["says"] == Says.WHY)]
    telling = at[own["says"] == Says.WHY]
    own_steps = steps.starts or steps.commands  # a script's echoed commands part one step of the CI system
    own_start = at - _since(at, [-1, *own_steps])
    columns = {
        "steps_to_exit": np.where(to_exit < _FAR, _between(own_steps, at, exit_at), 99),
        "causes_to_exit": np.where(to_exit < _FAR, _between(causes, at, exit_at), _FAR),
        "telling_to_exit": np.where(to_exit < _FAR, _between(telling, at, exit_at), _FAR),
        "causes_before": _between(causes, own_start, at),
        "causes_above": _between(causes, np.maximum(at - 60, own_start), at),
        "since_cause": _since(at, causes),
        "exit_known": np.full(len(at), bool(steps.failed)),
        "to_exit": np.where(to_exit < _FAR, np.maximum(exit_at - end, 0), _FAR),
        "exits_before": np.searchsorted(exits, at, "right"),
        "commands_to_exit": np.where(to_exit < _FAR, commands_between, 99),
        "passed_to_exit": np.where(to_exit < _FAR, _between(steps.passed, at, exit_at), 99),
        "strong_to_exit": np.where(to_exit < _FAR, _between(strong, at, exit_at), _FAR),
        "strong_before": _between(strong, step_start, at),
        "strong_after": _between(strong, at, step_end),
        "labelled_before": _between(labelled, step_start, at),
        "labelled_after": _between(labelled, at, step_end),
        "below_best_of_step": best[step] - priors,
        "below_best": priors.max() - priors,
        "step_left": step_end - end,
        "to_echo": _until(end, echoes),
        "since_echo": _since(at, echoes),
        "echoes_before": _between(echoes, step_start, at),
        "to_strong": _until(end, strong),
        "since_strong": _since(at, strong),
        "since_test": _since(at, tests),
        "since_failure_list": _since(at, steps.failure_lists),
        "in_excuse_list": _since(at, steps.excuse_lists)
        < np.minimum(_since(at, steps.failure_lists), np.minimum(at - step_start, 200)),
        "tests_before": _between(tests, step_start, at),
        "tests_in_step": _between(tests, step_start, step_end),
        "exceptions_before": _between(at[kind == Kind.EXCEPTION], step_start, at),
        "strong_near": _between(strong, at - 15, at + 15),
        "since_any": _since(at, end),
        "to_any": _until(end, at),
        "any_near": _between(at, at - 6, at + 6),
        "strong_above": _between(strong, np.maximum(at - 60, step_start), at),
        "strong_below": _between(strong, at, np.minimum(at + 60, step_end)),
        "step_share": (at - step_start) / np.maximum(step_end - step_start, 1),
        "since_labelled": _since(at, labelled),
        "to_labelled": _until(end, labelled),
        "to_test": _until(end, tests),
        "step": step,
        "labelled_near": _between(labelled, at - 40, at + 40),
        "kin_in_step": _same_kind_count(step, kind),
        "red_near": _between(at[own["red"] > 0], at - 10, at + 10),
    }
    return {name: column.astype(np.float64) for name, column in columns.items()}


def _may_be_cause(plain: Message, red: set[int], last_words: set[int]) -> bool:
    """A line with no word of failure may be one by its colour or its place, unless it reports progress."""
    return plain.at in red or (plain.at in last_words and not _PROGRESS.search(plain.lines[0], 0, READ))


def candidates_in(output: Output, steps: Steps, baseline: Baseline | None = None) -> Candidates | None:
    """Everything in a log that may be its failure; None if nothing may."""
    red = set(_lines_matching(_RED, output.raw))
    ends = steps.failed or [len(output.lines)]
    last_words = {at for end in steps.failed[:20] for at in range(max(0, end - _LAST_WORDS), end)}
    worded = {*FAILURE_WORDS.lines(output.data, in_names=False), *(at for at, _ in output.matches(_LOCATED))}
    suspects = [
        at for at in sorted({*_in_play(output, list(worded), steps), *red, *last_words}) if not steps.in_header(at)
    ]

    if baseline:  # first, so that a known line does not take the new one below it for its own detail
        known = baseline.holds(output.lines[at] for at in suspects)
        suspects = [at for at, old in zip(suspects, known, strict=True) if not old or output.lines[at].endswith(":")]

    def messages_among(lines: list[int]) -> list[Message]:
        found = messages_in(output, _thinned(output, lines, ends), least=Kind.NOTE)
        telling = [each for each in found if each.kind >= Kind.ECHO or _may_be_cause(each, red, last_words)]
        return without_known([each for each in telling if not steps.in_header(each.at)], output, baseline)

    messages = []
    if steps.starts and steps.failed:
        inside = messages_among(list(filter(steps.in_failed_step, suspects)))
        messages = [each for each in inside if steps.in_failed_step(each.at)]
    if not any(each.says == Says.WHY for each in messages):  # a step may only pass on what an earlier one found
        messages = messages_among(suspects)
    if not messages:
        return None
    own = _own_features(output, messages, red, steps)
    features = own | _placed_features(messages, own, steps, len(output.lines))
    return Candidates(messages, features, [_hashed_words(message.lines[0]) for message in messages])
