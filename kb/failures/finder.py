"""Picks the failures in a paste: one line of chat, a terminal, or a whole log."""

import re
from dataclasses import dataclass
from itertools import islice

from fixbase.kb.failures.baseline import Baseline
from fixbase.kb.failures.chat import is_personal, quoted_message, reads_as_output, without_chat_after
from fixbase.kb.failures.features import candidates_in
from fixbase.kb.failures.fingerprints import fingerprint
from fixbase.kb.failures.folded import unfolded
from fixbase.kb.failures.kinds import Kind, kind_of
from fixbase.kb.failures.messages import Message, message_at, messages_in, noted_in
from fixbase.kb.failures.output import Output
from fixbase.kb.failures.ranking import Scored, by_rule, causes_first, distinct, earliest_first, prior
from fixbase.kb.failures.scorer import shipped_scorer
from fixbase.kb.failures.signs import LOUD, READ
from fixbase.kb.failures.steps import Steps, read_steps
from fixbase.kb.failures.vocabulary import FAILURE_WORDS
from fixbase.kb.text.redaction import redact

_TEXT_LENGTH = 1000
_CONTEXT_LENGTH = 1500
_READ_WHOLE = 30  # up to this many lines, each is classified
_SHORT = 100  # up to this many, rules rank the messages
_FEW = 12  # lines of output that count as a message whatever they say
_SPARE = 5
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


def _spoken(output: Output, at: int, alone: bool) -> Message | None:
    """The message in a line that a person may have typed."""
    line = output.lines[at].strip()
    text = quoted_message(line, asked=alone)
    if text is None:
        return None
    kind = kind_of(text)
    if text == line:
        return message_at(output, at, max(kind, Kind.ECHO))
    return Message(at, kind if kind in (Kind.ECHO, Kind.WARNING) else max(kind, Kind.PHRASE), [text], at + 1)


def _short_messages(output: Output) -> list[Message]:
    filled = [at for at, line in enumerate(output.lines) if line.strip()]
    if len(filled) == 1 and unfolded(output.lines[filled[0]]) is None:
        return list(filter(None, [_spoken(output, filled[0], alone=True)]))
    suspects = filled if len(filled) <= _READ_WHOLE else sorted({*FAILURE_WORDS.lines(output.text), *filled[-3:]})
    terminal = any(output.kind(at) in (Kind.COMMAND, Kind.FRAME) for at in suspects) or len(filled) > 6
    typed = {
        at for at in suspects if output.kind(at) > Kind.FRAME and _typed(output.lines[at], output.kind(at), terminal)
    }
    messages = messages_in(output, [at for at in suspects if at not in typed])
    inside = {at for message in messages for at in range(message.at, message.end)}
    messages += filter(None, [_spoken(output, at, alone=False) for at in typed - inside])
    for message in messages:
        message.lines[-1] = without_chat_after(message.lines[-1])
    if all(message.kind < Kind.LOCATED for message in messages):
        messages += _after_last_command(output, filled, {message.at for message in messages})
        messages += filter(None, [noted_in(output, at) for at in suspects if at not in inside])
    return sorted(messages, key=lambda message: message.at)


def _typed(line: str, kind: Kind, terminal: bool) -> bool:
    line = line.strip()
    if line.startswith("{") or kind in (Kind.ECHO, Kind.WARNING):
        return False
    if kind == Kind.SOURCE or (terminal and kind < Kind.LABELLED):
        return is_personal(line) and line[0].isalpha() and ": " not in line[:30]
    return not reads_as_output(line, kind) and unfolded(line) is None


def _after_last_command(output: Output, filled: list[int], taken: set[int]) -> list[Message]:
    """Someone who pastes a command and its few lines of output means that output, whatever its words."""
    printed: list[int] = []
    for at in reversed(filled[-_FEW:]):
        if output.kind(at) != Kind.COMMAND:
            printed.append(at)
        elif printed:
            first = printed[-1]
            plain = output.kind(first) == Kind.PLAIN and first not in taken and not is_personal(output.lines[first])
            return [message_at(output, first, Kind.HINT)] if plain and _is_sentence(output.lines[first]) else []
    return []


def _is_sentence(line: str) -> bool:
    return len(line.split()) > 2 or line.endswith("。")


def _ranked_by_rule(output: Output, messages: list[Message]) -> list[Scored]:
    """In a terminal, the latest command that failed is the one that the user is stuck on."""
    strong = [message.at for message in messages if message.kind >= Kind.TEST]
    between = range(strong[-1], strong[0], -1) if strong else ()
    latest = next((at for at in between if output.is_command(at)), -1)
    earlier = by_rule((prior(message) * 0.7, message) for message in messages if message.at < latest)
    return earlier + by_rule((prior(message), message) for message in messages if message.at >= latest)


def _ranked_by_model(paste: str, output: Output, steps: Steps) -> list[Scored]:
    candidates = candidates_in(paste, output, steps)
    if candidates is None:
        return []
    scores = shipped_scorer().probabilities(candidates).tolist()
    return earliest_first(list(zip(scores, candidates.messages, strict=True)))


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
    output = Output(paste)
    if len(output.text) > _LONG_LINE and max(map(len, output.lines)) > _LONG_LINE:
        output.lines = [_around_loudest(line) if len(line) > _LONG_LINE else line for line in output.lines]
    steps = read_steps(output) if len(output.lines) > _READ_WHOLE else Steps()
    if len(output.lines) > _SHORT or steps.failed:
        scored = _ranked_by_model(paste, output, steps)
    else:
        scored = _ranked_by_rule(output, _short_messages(output))
    if baseline:
        scored = [pair for pair in scored if not all(baseline.holds(output.lines[pair[1].at : pair[1].end][:3]))]
    failures: list[Failure] = []
    for score, message in causes_first(list(islice(distinct(scored), limit + _SPARE))):
        if len(failures) >= limit:
            break
        if text := _safe(message.text, _TEXT_LENGTH):
            context = _safe(_context(output, message), _CONTEXT_LENGTH)
            failures.append(Failure(text, 1 if one_line else message.at + 1, round(score, 4), context))
    return failures
