"""Gives Python 3.9 and 3.10 the possessive quantifiers of 3.11, on which the redaction rests."""

import re
from typing import Any

_parser: Any = vars(re).get("sre_parse") or vars(re)["_parser"]
_compiler: Any = vars(re).get("sre_compile") or vars(re)["_compiler"]
_usual_compile = re.compile

_MARK = "\U0010fffe"  # no character, so no pattern holds it
# An escape, a set, the start of a special group, or a quantifier with the + that makes it possessive.
_TOKEN = re.compile(r"(?s)\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?|([*+?]|\{\d*,?\d*\})\+")


def install() -> None:
    re.compile = compile_possessive


def compile_possessive(pattern: Any, flags: Any = 0) -> Any:
    """Compiles `a++` as if it were written `a+(?!a)`. Groups keep their numbers."""
    if not isinstance(pattern, str):
        return _usual_compile(pattern, flags)
    marked = _TOKEN.sub(lambda found: found[1] + _MARK if found[1] else found[0], pattern)
    if marked == pattern:
        return _usual_compile(pattern, flags)
    tree = _parser.parse(marked, int(flags))
    _rewrite(tree)
    return _compiler.compile(tree, int(flags))


def _rewrite(node: Any) -> None:
    """Replaces each marked repeat in a parsed pattern."""
    if isinstance(node, (tuple, list)):
        for inner in node:
            _rewrite(inner)
    elif isinstance(node, _parser.SubPattern):
        _rewrite(node.data)
        items: list[Any] = []
        for item in node.data:
            items += _without_backtracking(node.state, items.pop()) if item == (_parser.LITERAL, ord(_MARK)) else [item]
        node.data = items


def _without_backtracking(state: Any, repeat: Any) -> list[Any]:
    def sequence(*items: Any) -> Any:
        return _parser.SubPattern(state, list(items))

    _, (_, most, body) = repeat
    if len(body) == 1 and body[0][0] in (_parser.LITERAL, _parser.NOT_LITERAL, _parser.IN, _parser.ANY):
        # One character is repeated until there is no more, or as often as it may be. No group upsets `lastgroup`.
        to_the_end = [repeat, (_parser.ASSERT_NOT, (1, body))]
        if most == _parser.MAXREPEAT:
            return to_the_end
        to_the_limit = sequence((_parser.MAX_REPEAT, (most, most, body)))
        return [(_parser.BRANCH, (None, [to_the_limit, sequence(*to_the_end)]))]
    # A lookahead is never entered again, so `(?=(X))\1` takes X once and for all.
    group, taken = state.opengroup(), sequence(repeat)
    state.closegroup(group, taken)
    return [(_parser.ASSERT, (1, sequence((_parser.SUBPATTERN, (group, 0, 0, taken))))), (_parser.GROUPREF, group)]
