"""Gathers a thread's error messages, and tells them from the asker's own account of the trouble."""

import re

from fixbase.ingest.normalise.blocks import Block, printed_of
from fixbase.ingest.normalise.posts import ThreadPosts
from fixbase.kb.failures.chat import is_personal
from fixbase.kb.failures.guessing import leads_into_message, presented_as_error
from fixbase.kb.failures.kinds import Kind, kind_of
from fixbase.kb.failures.lines import is_error, tells_of_trouble
from fixbase.kb.failures.posts import errors_in_post

MAX_ERRORS = 5
_LONG_QUESTION = 200  # someone who writes this much and has a message pastes it
_SENTENCE = 9  # words
_SETTING = re.compile(r"[a-z][A-Za-z]*: [\w./-]+")
_LINK_OR_IMAGE = re.compile(r"!?\[[^\[\]]*\]\(\S+\)")
_BOLD = re.compile(r"(?<=: )\s*\*\*(.+)\*\*$")
_OPENS_QUOTE = ("`", '"', "“", "‘", "'", "*")


def all_errors(found: list[str], question: list[Block], follow_ups: list[Block], posts: ThreadPosts) -> list[str]:
    """The errors `found` in the question, and those of its follow-ups. Failing those, of its translation or title."""
    errors = _messages(found, question, posts)
    if not errors and (presented := presented_as_error(printed_of(question), posts.title)):
        errors = _messages([presented], question, posts)
        errors += [error for error in _in_title(question, posts) if errors and error not in presented]
    if len(errors) < MAX_ERRORS and any(map(mentions_failure, follow_ups)):
        errors += _messages(errors_in(follow_ups), follow_ups, posts)
    if not errors and posts.parted:
        errors = errors_in(posts.parted.translation)
    return list(dict.fromkeys(errors or _in_title(question, posts)))[:MAX_ERRORS]


def errors_in(blocks: list[Block]) -> list[str]:
    return errors_in_post(printed_of(blocks), MAX_ERRORS)


def mentions_failure(block: Block) -> bool:
    """A quick look that spares most replies the search for errors."""
    return tells_of_trouble(block.text) or (block.kind != "prose" and not block.text.isascii())


def _in_title(question: list[Block], posts: ThreadPosts) -> list[str]:
    """Over a long question, "Cannot rename my volume" is the asker's summary, and "KeyError: 3" is still a message."""
    errors = errors_in_post(posts.title)
    if sum(len(block.text) for block in question) < _LONG_QUESTION:
        return errors
    return [error for error in errors if error != posts.title or _is_labelled(error)]


def _messages(errors: list[str], blocks: list[Block], posts: ThreadPosts) -> list[str]:
    kept = [error for error in errors if _is_labelled(error) or not _is_no_message(error, blocks, posts.language)]
    return [_BOLD.sub(r"\1", error) if error.endswith("**") else error for error in kept]


def _is_labelled(error: str) -> bool:
    line = error.partition("\n")[0]
    return is_error(line) or kind_of(line) >= Kind.LABELLED


def _is_no_message(error: str, blocks: list[Block], language: str) -> bool:
    """True for "kind: Secret", for a screenshot's link, and for a sentence that nothing marks as quoted."""
    line = error.partition("\n")[0]
    if _LINK_OR_IMAGE.fullmatch(line) or (_SETTING.fullmatch(line) and not tells_of_trouble(line)):
        return True
    if language != "en" or ": " in line or line.startswith(_OPENS_QUOTE) or (lead := _lead_in(line, blocks)) is None:
        return False
    if lead.endswith(_OPENS_QUOTE):
        return False
    introduced = (lead.rstrip("* ").endswith(":") and tells_of_trouble(lead)) or leads_into_message(lead)
    return not introduced and (len(line.split()) >= _SENTENCE or is_personal(line))


def _lead_in(line: str, blocks: list[Block]) -> str | None:
    """The words before a line that stands in prose, or None if it stands in code, in a quote or alone below code."""
    lead = None
    for number, block in enumerate(blocks):
        text = printed_of([block])
        before, found, _ = text.partition(line[:30])
        is_output = text == line and number > 0 and blocks[number - 1].kind == "code" and ". " not in line
        if found and (block.kind != "prose" or (is_output and not is_personal(line))):
            return None
        if found and lead is None:
            lead = (before.strip() or printed_of(blocks[number - 1 : number]).rstrip("`\n")).rpartition("\n")[2][-100:]
    return lead
