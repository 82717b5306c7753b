"""Finds and ranks the messages of a short paste, in which a person's words may stand among a program's."""

from itertools import pairwise

from fixbase.kb.failures.chat import is_personal, looks_printed, quoted_message, reads_as_output, without_chat_after
from fixbase.kb.failures.kinds import Kind, is_located, kind_of
from fixbase.kb.failures.messages import Message, message_at, messages_in, noted_in
from fixbase.kb.failures.output import Output, indent
from fixbase.kb.failures.ranking import Scored, by_rule, prior
from fixbase.kb.failures.structured import blocks_in
from fixbase.kb.failures.structured.folded import unfolded
from fixbase.kb.failures.vagueness import Says
from fixbase.kb.failures.vocabulary import FAILURE_WORDS

_READ_WHOLE = 30  # up to this many lines, each is classified
_FEW = 12  # lines of output that count as a message whatever they say
_EXPLAINED = 4  # lines
_OUTLIVED = 0.7  # of its score, what an error keeps if the program or the person went on after it


def short_messages(output: Output) -> list[Message]:
    filled = [at for at, line in enumerate(output.lines) if line.strip()]
    covered = blocks_in(output)[1]
    if len(filled) == 1 and not covered and unfolded(output.lines[filled[0]]) is None:
        spoken = _spoken(output, filled[0], alone=True)
        return [spoken] if spoken else _printed_looking(output, filled)
    suspects = filled if len(filled) <= _READ_WHOLE else sorted({*FAILURE_WORDS.lines(output.data), *filled[-3:]})
    suspects = [at for at in suspects if at not in covered]
    terminal = any(output.kind(at) in (Kind.COMMAND, Kind.FRAME) for at in suspects) or len(filled) > 6
    typed = {
        at for at in suspects if output.kind(at) > Kind.FRAME and _typed(output.lines[at], output.kind(at), terminal)
    }
    messages = messages_in(output, [at for at in suspects if at not in typed])
    inside = {at for message in messages for at in range(message.at, message.end) if message.kind > Kind.LOCATED}
    messages += filter(None, [_spoken(output, at, alone=False) for at in typed - inside])
    for message in messages:
        _grow_upwards(output, message, inside)
        _take_explanation(output, message, inside)
        if not message.structured and (not terminal or message.end > filled[-1]):
            message.lines[-1] = without_chat_after(message.lines[-1])
    if not covered and all(message.kind < Kind.LOCATED for message in messages):
        messages += _after_last_command(output, filled, {message.at for message in messages})
        messages += filter(None, [noted_in(output, at) for at in suspects if at not in inside])
    if not messages and len(filled) == 1 and not covered and (said := unfolded(output.lines[filled[0]])):
        return [Message(filled[0], Kind.HINT, said[:1], filled[0] + 1)]  # a reply that is only a message
    if len(filled) <= _FEW and all(message.says == Says.THAT for message in messages):
        messages += _printed_looking(output, [at for at in suspects if not any(m.at <= at < m.end for m in messages)])
    return sorted(messages, key=lambda message: message.at)


def ranked_by_rule(output: Output, messages: list[Message]) -> list[Scored]:
    """The user is stuck on the last failure: an error that work went on after ranks below it."""
    causes = [message for message in messages if message.kind >= Kind.TEST and message.says == Says.WHY]
    strong = [message.at for message in messages if message.kind >= Kind.TEST]
    between = range(strong[-1], strong[0], -1) if strong else ()
    latest = next((at for at in between if output.is_command(at)), -1)
    for earlier, later in pairwise(causes):
        latest = max(latest, earlier.end) if _went_on(output, earlier, later) else latest
    outlived = by_rule((prior(message) * _OUTLIVED, message) for message in messages if message.at < latest)
    return outlived + by_rule((prior(message), message) for message in messages if message.at >= latest)


def _went_on(output: Output, earlier: Message, later: Message) -> bool:
    """Whether ordinary output, or the trace of a crash, parts an error from the next. Compilers and tests list many."""
    if earlier.kind not in (Kind.PHRASE, Kind.LABELLED) or earlier.structured or is_located(earlier.lines[0]):
        return False
    if later.kind < Kind.PHRASE or later.wrapper or earlier.lines[0][:6] == later.lines[0][:6]:
        return False
    gap = range(earlier.end, later.at)
    crashed = later.kind == Kind.EXCEPTION and any("Traceback (most" in output.lines[at] for at in gap)
    ordinary = [output.kind(at) in (Kind.PLAIN, Kind.HEALTHY) and output.lines[at][0] != " " for at in gap[:3]]
    return crashed or sum(ordinary) >= 2


def _grow_upwards(output: Output, message: Message, taken: set[int]) -> None:
    """A phrase of failure may stand in the middle of a wrapped sentence, or below the line that it elaborates."""
    while message.kind == Kind.PHRASE and not message.structured and message.at - 1 not in taken:
        above, line = output.line(message.at - 1), output.lines[message.at]
        if output.kind(message.at - 1) not in (Kind.PLAIN, Kind.HINT) or is_personal(above):
            return
        wrapped = len(above) > 55 and above[-1].isalpha() and line.split()[0].isalpha() and line.lstrip()[0].islower()
        if not (wrapped or (indent(line) > indent(above) and output.kind(message.at - 1) == Kind.HINT)):
            return
        message.at -= 1
        message.lines.insert(0, above.strip())


def _take_explanation(output: Output, message: Message, taken: set[int]) -> None:
    """What was pasted below a message that does not say why, such as `bootstrap checks failed`, is its reason."""
    is_name = message.kind == Kind.EXCEPTION and message.text.isidentifier()
    if message.kind < Kind.PHRASE or message.structured or message.around or not (is_name or message.says == Says.WHAT):
        return
    at = output.next_filled(message.end, 2)
    while len(message.lines) < _EXPLAINED and at not in taken and output.kind(at) >= Kind.NOTE:
        if output.kind(at) in (Kind.ECHO, Kind.WARNING) or is_personal(output.lines[at]):
            break
        message.lines.append(output.lines[at].strip())
        message.end = at = at + 1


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


def _typed(line: str, kind: Kind, terminal: bool) -> bool:
    line = line.strip()
    if line.startswith("{") or kind in (Kind.ECHO, Kind.WARNING):
        return False
    if kind == Kind.SOURCE or (terminal and kind < Kind.LABELLED):
        return is_personal(line) and line[0].isalpha() and ": " not in line[:30]
    return not reads_as_output(line, kind) and unfolded(line) is None


def _printed_looking(output: Output, lines: list[int]) -> list[Message]:
    """Where no line is plainly an error, the one that looks most like a program's, or stands above its usage."""
    printed = [at for at in lines if looks_printed(output.lines[at].strip(), output.kind(at))]
    printed = [at for at, below in pairwise(lines) if output.lines[below][:6].lower() == "usage:"] or printed
    best = max(printed, key=output.kind, default=None)
    return [] if best is None else [message_at(output, best, max(output.kind(best), Kind.HINT))]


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
