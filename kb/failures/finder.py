"""Picks the failures in a paste: one line of chat, a terminal, or a whole log."""

import re
from dataclasses import dataclass

from fixbase.kb.failures.baseline import Baseline, without_known
from fixbase.kb.failures.excerpts import excerpt
from fixbase.kb.failures.failed_tests import in_name_order
from fixbase.kb.failures.features import candidates_in
from fixbase.kb.failures.fingerprints import fingerprint
from fixbase.kb.failures.joining import parts_of, whole
from fixbase.kb.failures.kinds import Kind
from fixbase.kb.failures.messages import Message
from fixbase.kb.failures.output import Output
from fixbase.kb.failures.ranking import Scored, best_first, settled
from fixbase.kb.failures.scorer import shipped_scorer
from fixbase.kb.failures.short_pastes import ranked_by_rule, short_messages
from fixbase.kb.failures.signs import LOUD, READ
from fixbase.kb.failures.steps import Steps, ends_well, read_steps, success_line
from fixbase.kb.failures.structured import blocks_in
from fixbase.kb.text.redaction import redact

_TEXT_LENGTH = 1000
_CONTEXT_LENGTH = 1500
_CI_LOG = 30  # lines; above this, a log that marks a failed step goes to the scorer
_SHORT = 100  # up to this many, rules rank the messages
_LONG_LINE = 4000
_CONTEXT_REACH = 40
_KEY_MATERIAL = re.compile(r"(?m)^[ \t]*[A-Za-z0-9+/]{60,}={0,2}$\n?")


@dataclass(frozen=True)
class Failure:
    """One error found in a paste. Its text and context are redacted."""

    text: str  # the whole message, headline first, one logical line per line
    line: int  # of the headline, from 1, with the paste split on "\n" only
    score: float  # the chance that this is the cause
    context: str  # the command that was run, stack frames and quoted source

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.text)


def _scored(output: Output, baseline: Baseline | None) -> list[Scored]:
    """The messages that may be the cause, in the paste's order."""
    steps = read_steps(output) if len(output.lines) > 2 else Steps()
    if steps.job_passed:
        return []
    is_document = 2 * len(blocks_in(output)[1]) > len(output.lines) and not steps.failed
    if is_document or len(output.lines) <= (_CI_LOG if steps.failed else _SHORT):
        messages = [message for message in short_messages(output) if not steps.in_header(message.at)]
        scored = ranked_by_rule(output, without_known(messages, output, baseline))
    elif candidates := candidates_in(output, steps, baseline):
        scores = shipped_scorer().probabilities(candidates).tolist()
        scored = settled(list(zip(scores, candidates.messages, strict=True)))
    else:
        return []
    return scored if steps.failed else _unless_passed(scored, output, steps)


def _unless_passed(scored: list[Scored], output: Output, steps: Steps) -> list[Scored]:
    """A job that ends well has survived the errors in its log."""
    # Whoever pastes a few lines with an error means that error, even if the tool went on to succeed.
    success = success_line(output, tools_count=len(output.lines) > _SHORT)
    if success is not None and not any(message.at > success and message.kind >= Kind.ECHO for _, message in scored):
        return []
    is_log = steps.starts or len(output.lines) > _SHORT or (len(output.lines) > 2 and ends_well(output))
    return [pair for pair in scored if pair[1].is_real or not is_log]


def _context(output: Output, message: Message) -> str:
    before: list[str] = []
    framed = True
    for at in range(message.at - 1, max(-1, message.at - _CONTEXT_REACH), -1):
        line = output.lines[at]
        if output.is_command(at):
            before.append(line)
            break
        if framed and line.strip():
            framed = output.kind(at) == Kind.FRAME or output.line(at + 1).lstrip().startswith("^")
            before += [line] * framed
    return "\n".join([*reversed(before), *message.around])


def _safe(text: str, length: int) -> str:
    """Redact before cutting, or half a secret would stay. Lines of a key whose header is out of view go too."""
    return _KEY_MATERIAL.sub("", redact(text))[:length].strip()


def _around_loudest(line: str) -> str:
    """The part of an enormous line that is worth reading."""
    line = redact(line)
    loud = LOUD.search(line)
    if loud is None or loud.start() < READ:
        return line[: 5 * _LONG_LINE]
    start = line.rfind(" ", loud.start() - 100, loud.start()) + 1 or loud.start()
    return line[start : start + 5 * _LONG_LINE]


def find_failures(paste: str, limit: int = 5, baseline: Baseline | None = None) -> list[Failure]:
    """Return the distinct failures in a paste, likeliest cause first; none for prose that quotes no message."""
    one_line = "\n" not in paste.rstrip()
    if one_line:
        paste = paste.replace("\r", "\n")
    paste, numbers = excerpt(paste)
    output = Output(paste)
    if len(output.text) > _LONG_LINE and max(map(len, output.lines)) > _LONG_LINE:
        output.lines = [_around_loudest(line) if len(line) > _LONG_LINE else line for line in output.lines]
    scored = _scored(output, baseline)
    parts = parts_of([message for _, message in scored], output)
    failures: list[Failure] = []
    listed: set[int] = set()
    for score, message in best_first(in_name_order(scored, output), limit):
        if len(failures) >= limit:
            break
        company = parts.get(message.at, [])
        named = message.kind == Kind.TEST and any(message.lines[0].partition(" (")[0] in each.text for each in failures)
        if (
            message.at not in listed
            and not named
            and (text := _safe(whole(message, company, output).text, _TEXT_LENGTH))
        ):
            context = _safe(_context(output, message), _CONTEXT_LENGTH)
            failures.append(Failure(text, 1 if one_line else numbers[message.at] + 1, round(score, 4), context))
            listed.update(part.at for part in company)
    return failures
