"""Where a value ends, and whether it reads as a secret, a placeholder, a name or code."""

import re

from fixbase.kb.text.redaction.rules import Span, compiled

QUOTE = r"""(?:\\{0,7}["'`]|&(?:quot|apos|\#0?3[49]|\#x2[27]);|%22)"""
# A bare value ends at a space, a quote, markup, or the next field of a URL, a connection string or a struct.
_END = r"""&(?:amp|quot|lt|gt|\#\w{2,3});|&[\w.-]{1,40}=|;[\w\ ]{1,40}=|,[\w.-]{1,40}[=:]|\\[nr"']|</|<br|\]\]>"""
VALUE = rf"""(?: (?P<quote>{QUOTE})(?P<quoted>(?:(?!(?P=quote))(?:\\[^\n]|[^\n])){{0,4000}}+)(?P<closed>(?P=quote))?
    | (?P<bare>(?:(?!{_END})[^\s"'`，。]){{1,4000}}+) )"""

_PLACEHOLDER = r"""(?i)
    # variables and templates
      ^(?:\$[{(]|\{[{%]|\#\{|<[%?]|%%?[({]|\\\$|&lt;|\$env:|\$\d$|%[sdv]$|%\w+%$|@[\w.]+@$|__\w+__$)
    | ^\$(?-i:[A-Z_][A-Z0-9_]*|[A-Z]{0,3}[a-z_]+(?:[A-Z][a-z_]+)*[A-Z]{0,3}\d?|[a-z\d]+(?:_[a-z\d]+)+)
       (?:$|[-\[.:/,;)\\$])
    | ^(?:<[^>]*>|\{[\w.!:()\[\]\ ,-]*\}|\[[^\]]*\]|\([^)]*\))\W?$ | ^[<{\[(]+[A-Za-z_.-]*[:,(]?$
    | \$\{ | ^<(?:[\w-]+>|[a-z-]+\d{0,2}$)
    | ^[!*&:@?](?-i:[a-z_-]*(?:[A-Z][a-z_-]{2,})*|[A-Z_]+)\d?$
    # what people and tools write in a secret's place
    | ^(.)\1*$ | ^\W+$ | xxx | \*\*\* | \.\.\. | … | redacted | example | placeholder | ^your | your[_-] | [_-]here$
    | ^(?:insert|enter|replace)[_\ -] | ^(?-i:[A-Z]+(?:_[A-Z]+)+)$
    | ^(?:my|the|some|new|old|db|user|test|dummy|fake|sample|a)?[_\ -]?
       (?:pass(?:word|wd|phrase)?|pwd|pw|secret|token|(?:api|secret)?[_-]?key):?$
    | ^(?:true|false|yes|no|on|off|none|null|nil|undefined|empty|required|optional|hidden|masked|filtered|removed
       |deleted|sensitive|value|change_?me|todo|tbd|n/a|foo|bar|string|str|text|bytes|int|bool|boolean|any|include|omit
       |same-origin|write|read|md5|scram-sha-256|prompt|ask|enabled|disabled|always|never|auto|invalid
       |incorrect|wrong|expired|missing|unset|unknown|unchanged|changed|correct|valid|failed)$
    # where a secret is kept
    | ^(?:[~.]{0,2}/(?-i:[a-z_.]{2,}|[A-Z][a-z]+)\d?[/.-]|[~.]{1,2}/|[a-z]:\\)[\w./\\@~-]*$(?<![^\W_]{30})
    | ^/(?-i:[a-z_]+)$ | ^\w+:// | ^(?:arn|classpath|file|env|fd|vault|ssm|unix|sha\d+):
    | ^[\w./-]+\.(?:json|pem|key|crt|p12|pfx|jks|jar|txt|ya?ml|env|gz|csv)$"""
_CODE = r"""[&*!]?(?:
      [A-Za-z_$@][A-Za-z_$]*\d{0,3}[A-Za-z_]*(?:(?:\.|->|::|\?\.)[A-Za-z_$][\w$-]*)*!?[(\[<].*   # a call or a lookup
    | [a-zA-Z_$]{1,24}\d?(?:(?:\.|->|::|\?\.)(?:[A-Za-z_][A-Za-z_-]*\d{0,2}|[A-Z][A-Z_\d]*))+!? )"""
_VARIABLE = r"[A-Za-z_]*(?i:pass|pw|secret|token|key)[A-Za-z_]*\d? | [a-z]+(?:_[a-z]+)+\d? | [a-z]+(?:[A-Z][a-z]+)+"
_NAME = r"(?:[A-Z]?[a-z]+|[A-Z]+)\d{0,2}(?:[-_./:](?:[A-Z]?[a-z]+\d{0,2}|[A-Z]+\d{0,3}|\d{1,4}))*"


def span_of(found: re.Match[str]) -> Span:
    """Of a match of VALUE, without the punctuation of the text around it: `(key=abc),` gives that of `abc`."""
    if found["quote"]:
        start, end = found.span("quoted")
        return start, end if found["closed"] else start + len(found["quoted"].partition(" ")[0].rstrip())
    start, value = found.start("bare"), found["bare"].rstrip(",;:\\”’")
    while (opener := {")": "(", "]": "[", "}": "{"}.get(value[-1:])) and opener not in value[:200]:
        value = value.rstrip(value[-1]).rstrip(",;")
    return start + value.startswith(("“", "‘")), start + len(value)


def is_placeholder(value: str) -> bool:
    """`${TOKEN}`, `<your password>`, `****` and `/run/secrets/db` stand for a secret, and are none."""
    return not value or bool(compiled(_PLACEHOLDER).search(value[:200]))


def is_code(value: str) -> bool:
    """An expression, such as `os.getenv(` or `var.db_password`."""
    return bool(compiled(_CODE).fullmatch(value))


def is_variable(value: str) -> bool:
    """Named as programmers name things: `db_password`, `userInput`."""
    return bool(compiled(_VARIABLE).fullmatch(value))


def is_name(value: str) -> bool:
    """Words and small numbers, as resources and options are named: `web-tls-2024`, `argon2`."""
    return bool(compiled(_NAME).fullmatch(value))


def is_random(value: str, shortest: int) -> bool:
    """Whether it looks generated: `q7Lm2Xv9` does, and `deploy-key-2` does not."""
    if len(value) < shortest or " " in value or not value.isascii():
        return False
    digits, capitals = sum(map(str.isdigit, value)), sum(map(str.isupper, value))
    if digits:
        return (digits < len(value) or digits >= 16) and not is_name(value)
    has_words = is_name(value) or compiled("[A-Z][a-z]{5}.*[A-Z][a-z]{5}").search(value)
    return len(value) >= 16 and not has_words and 0.25 < capitals / len(value) <= (0.66 if "_" in value else 1)


def is_strong(value: str) -> bool:
    """Whether it would pass a password rule, as no word of a sentence does: `Walrus19`, `tea&cake!`."""
    mixes = compiled(r"(?=.*[A-Za-z])(?=.*(?:\d|[!@\#$%^&~].))[!-~]{6,}").fullmatch(value)
    return bool(mixes) and not is_code(value) and "=" not in value[1:].rstrip("=")


def is_figure(value: str) -> bool:
    """A version, a date or a small number."""
    return bool(compiled(r"[\^~<>=vV]*\d+(?:\.\d+){1,3}(?:[-.+]\S*)? | \d{4}-\d\d-\d\d\S* | \d{1,3}").fullmatch(value))
