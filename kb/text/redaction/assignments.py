"""Secrets that a name gives away, in any syntax that ties a value to a name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from fixbase.kb.text.redaction.names import Holds, holds, words
from fixbase.kb.text.redaction.rules import Span, TriggerPlaces, compiled, line_before, places, table
from fixbase.kb.text.redaction.structures import block_lines, paired_value
from fixbase.kb.text.redaction.values import (
    QUOTE,
    VALUE,
    is_code,
    is_figure,
    is_name,
    is_placeholder,
    is_random,
    is_strong,
    is_variable,
    span_of,
)

_GAP = r"[\ \t]{0,40}+"
_TYPE = (
    r"""(?: \ ?:\ ?[\w&][\w&'\ .\[\]<>|?]{0,40}? | \ (?:As\ )?(?i:string|text|n?varchar\(\w{1,4}\)) | \[\d{0,4}\] )"""
)
_WRAPPER = r"[bruNL@] | \[string\] | (?:\[\]byte|(?:new\ )?(?:Secret\w{0,8}|String(?:::from)?|Some))\("
_LITERAL = rf"""(?:{_WRAPPER} | "" | '')?(?={QUOTE}[^\s"'])"""
_OR = r"""["']?[)\]]?\ (?:\|\||\?\?|or(?!\ `))"""  # before a default
# What may stand between a name and its value. The name of the group that matches is the assignment's form.
_TIE = rf"""(?:
      (?P<literal>(?:{_TYPE}?{_GAP}(?:={{1,3}}|:=|<-)|{_OR}){_GAP}(?:\r?\n{_GAP})?{_LITERAL}
        | {QUOTE}:{_GAP}(?:\r?\n{_GAP}|\[\s{{0,40}}+){_LITERAL} )
    | (?P<call>(?:{QUOTE},\ ?|\()(?={QUOTE}))
    | (?P<equals>(?:=(?![=>])|%3D|:-)(?:\\\r?\n{_GAP}(?!\w+=))?(?!\s))
    | (?P<sign>(?:{QUOTE}|\*\*)?\]?{_GAP}(?:[:?]=|=>|=&gt;|=(?!=)|:(?!:)(?:\*\*(?=\ \S))?|：){_GAP}
        (?:(?:&\w+|!!\w+)\ (?=\S))?)
    | (?P<element>{QUOTE}?(?:>|&gt;)\s{{0,40}}+(?:<!\[CDATA\[)?)
    | (?P<cell>{_GAP}\|{_GAP}(?=\S{{1,200}}+\ ++\|))
    | (?P<prose>\ (?:(?:for|of|is|was|provided|used)(?:\ [\w@.-]{{1,40}}){{0,6}}|\d):\ {{1,4}}
        | (?:\ (?:for|of|in|on)(?:\ [\w@.-]{{1,40}}){{1,3}}?)?\ (?:is|was|to)\ )
    | (?P<space>[\ \t]{{1,20}}+(?:[\\`^]\r?\n{_GAP})?|\r?\n{_GAP}-\ ) )"""
_GENERATED = r"(?=.*[^\W_]{12})[\w+/=.~%-]+"  # as hex or base64
_NAME_END = re.compile(r"(?:[^\W\u3040-\u9fff]|[.-](?=\w)|密码|パスワード){0,80}+")
_NAME_START = re.compile(r"[\w.-]{0,80}+")  # read backwards


@dataclass(frozen=True)
class _Assignment:
    before: str  # the line up to the name
    name: str
    form: str
    tie: str
    value: str
    is_quoted: bool
    after: str  # the next few characters

    @property
    def is_flag(self) -> bool:
        return self.name.startswith("-")

    @property
    def is_listed(self) -> bool:
        """One of several strings in a row, as in `["password", "email"]`, which may well be names."""
        return self.tie.rstrip().endswith((",", "[")) or (self.tie == "(" and self.after[1:2] == ",")

    @property
    def starts_line(self) -> bool:
        return not self.before.strip(" \t-+#>|")

    @property
    def ends_line(self) -> bool:
        return self.after.strip(" ")[:1] in ("", "\r", "\n", "#")

    @property
    def is_in_url(self) -> bool:
        return self.form == "equals" and self.before.endswith(("?", "&", ";"))

    @property
    def is_literal(self) -> bool:
        """Whether the syntax rules out that the value is a variable, or a word of a sentence."""
        if self.is_quoted or self.is_flag or self.is_in_url or self.form in ("element", "pair"):
            return True
        return self.name.isupper() and (self.form != "sign" or (self.ends_line and " = " not in self.tie))


def named_values(text: str, folded: str) -> Iterator[Span]:
    return named_values_at(text, {word: places(folded, word) for word in words("triggers") if word in folded})


def named_values_at(text: str, triggers: TriggerPlaces) -> Iterator[Span]:
    ending = compiled(rf"(?i:{table('rules')['names']['ending']})(?![a-z/])").match
    starts = [at for word in words("triggers").intersection(triggers) for at in triggers[word] if ending(text, at)]
    if not text.isascii():
        starts += [at for word in words("not_ascii") for at in places(text, word)]
    done = 0
    for at in sorted(starts):
        if at < done:
            continue
        behind = line_before(text, at, 100)
        stem, rest = _NAME_START.match(behind[::-1]), _NAME_END.match(text, at)
        assert stem and rest
        start, done = at - stem.end(), rest.end()
        if text[start - 1 : start] == "\\" and start < at:  # the n of \n
            start += 1
        if held := holds(name := text[start:done]):
            before = behind[: len(behind) - (at - start)]
            for span in _values_of(text, done, before, name, _in_context(held, before, name)):
                yield span
                done = max(done, span[1] - 40)  # a name at the end of this value may have a value of its own


def _in_context(held: Holds, before: str, name: str) -> Holds:
    """In a sentence the word before counts too: "API key" holds a token, and "unexpected token" hardly does."""
    if name.lower() == "key" and before.endswith(" "):
        return max(held, holds(f"{before[:-1].rpartition(' ')[2]}_key"))
    is_syntax = name.lower() == "token" and before.lower().endswith(tuple(f"{word} " for word in words("parsers")))
    return Holds.PERHAPS_A_KEY if is_syntax else held


def _values_of(text: str, end: int, before: str, name: str, held: Holds) -> Iterator[Span]:
    found = paired_value(text, end - len(name), end) if held > Holds.PERHAPS_A_KEY else None
    form, tie = "pair", ""
    key_end = found.end("field") if found and "field" in found.re.groupindex else end
    if lines := block_lines(text, key_end):
        if _is_secret(_Assignment(before, name, form, tie, text[slice(*lines[0])][:200], False, ""), held):
            yield from lines
        return
    if not found:
        if not (tied := compiled(_TIE).match(text, end)) or not (found := compiled(VALUE).match(text, tied.end())):
            return
        form, tie = tied.lastgroup or "", tied[0]
    start, end = span_of(found)
    if tie == ":" and before.endswith("${"):  # a default, as in ${DB_PASSWORD:abc}
        form = "pair"
    if tie.startswith(":") and found["bare"] and name.lower().endswith("phrase") and not before.strip():
        end += len(text[end : end + 200].partition("\n")[0].partition(" #")[0].rstrip())  # several words
    assignment = _Assignment(before, name, form, tie, text[start:end][:200], bool(found["quote"]), text[end : end + 8])
    if not _is_secret(assignment, held):
        return
    yield start, end
    while "[" in tie and (found := compiled(rf",\s{{0,40}}(?={QUOTE}){VALUE}").match(text, found.end())):
        yield span_of(found)


def _is_secret(it: _Assignment, held: Holds) -> bool:
    if len(it.value) < (3 if held == Holds.A_PASSWORD else 6) or _is_other_syntax(it):
        return False
    if is_placeholder(it.value) or is_figure(it.value):
        return False
    if it.tie == ":" and it.before.endswith("/") and held < Holds.A_PASSWORD:  # an image and its tag
        return False
    if it.form in ("prose", "cell") or (it.form == "space" and not _is_directive(it)):
        return _is_secret_in_prose(it, held)
    if held == Holds.PERHAPS_A_PASSWORD or (held == Holds.A_PASSWORD and it.is_listed):
        return is_strong(it.value) and not is_variable(it.value) and not _is_numbered_word(it.value)
    if held == Holds.A_PASSWORD:
        return _is_quoted_password(it.value) if it.is_quoted else _is_bare_password(it)
    return _is_token(it) if held == Holds.A_TOKEN else _is_key(it)


def _is_numbered_word(value: str) -> bool:
    """Such as `email2` or `vault-kv2`."""
    return is_name(value) and value.islower() and not value[-2].isdigit()


def _names_a_secret(value: str) -> bool:
    """Such as `user_password` or `accessKey`, but not `mysecretpassword`."""
    is_compound = "_" in value or not value[1:].islower()
    return is_compound and is_variable(value) and not value[-1].isdigit() and bool(holds(value))


def _is_other_syntax(it: _Assignment) -> bool:
    """What only looks like an assignment."""
    if it.is_quoted:  # the quote ends a string that is being built, as in "password=" + x
        is_operator = it.value[0] in "+),;.%" and not compiled(r"[^\s)]*\d\S*[^\s,]").fullmatch(it.value)
        return is_operator or it.value != it.value.strip()
    if it.form == "element":
        return not it.before.endswith(("<", "&lt;")) or it.after.lstrip()[:1] not in ("", "<", "&", "]")
    if it.form == "space":
        return bool(compiled(r"--?[A-Za-z][a-z-]*(?:=.*)?|[=|&<>].*").fullmatch(it.value))
    if it.form == "sign" and (it.name == "PASS" or (it.before.endswith("/") and it.tie == ": ")):
        return True  # a test's result, or a path in a message
    is_qualified = "." in it.name or "-" in it.name or it.before.endswith(":")
    return it.tie == ":" and it.form == "sign" and is_qualified  # an image's tag, Maven coordinates, a file's line


def _is_directive(it: _Assignment) -> bool:
    """Whether a space assigns here: after a flag, in `ENV NAME value`, or in `requirepass value` on its own line."""
    if it.is_flag:
        return not it.before.lower().endswith("the ") and it.value not in words("after_a_flag_in_prose")
    if "\n" in it.tie or it.name.lower() in words("nouns"):
        return False
    is_set = compiled(r"(?:\bENV|\#define|\bset\w*(?:\ -\w+)*|\bconfig(?:\ --\w+)*)\ $").search(it.before)
    return bool(is_set or it.starts_line) and (it.ends_line or it.is_quoted)


def _is_secret_in_prose(it: _Assignment, held: Holds) -> bool:
    """Any word may follow "the password" in a sentence, so only a value that is no word counts."""
    value = it.value.rstrip(".")
    if "\n" in it.tie or is_code(value):
        return False
    if held == Holds.A_PASSWORD:
        is_sql = it.is_quoted and compiled(r"(?i)\b(?:with|login|encrypted|root)\ $").search(it.before)
        return bool(is_sql) or (is_strong(value) and not (is_variable(value) or compiled(r"[/\\]").search(value)))
    is_key = held == Holds.A_TOKEN or it.name.lower() == "token"
    return is_key and is_random(value, 20) and bool(compiled(_GENERATED).fullmatch(value))


def _is_quoted_password(value: str) -> bool:
    """Anything but a label ("Enter your password"), a field's name ("user_password") or a rule ("required|min:8")."""
    if " " in value:
        return not compiled(r"(?i:pass|\b(?:is|be|the)\b) | [+:,] | ^[A-Z][a-z]+\ [a-z\ ]+\W?$").search(value)
    is_field = _names_a_secret(value)
    return not (is_field or compiled(r"(?:[a-z_]+(?::[\w,]+)?\|)+\S+").fullmatch(value))


def _is_bare_password(it: _Assignment) -> bool:
    """People choose passwords, so even a plain word is one, where it cannot be a variable, a type or prose."""
    value = it.value
    if is_code(value):  # but DB_PASSWORD=a8(Lq2x only looks like the start of a call
        return it.is_literal and is_random(value, 8) and not compiled(r"[.)\]]|[(\[]$").search(value)
    if it.is_literal:
        return not (it.name == "PWD" and compiled(r"[/\\]").search(value))
    if it.form == "equals" and it.after[:1] not in (",", ")") and not _names_a_secret(value):
        return True
    if is_variable(value) or not value.isascii() or compiled(r"[A-Za-z-]+[.:?!]").fullmatch(value):
        return False
    if value.isidentifier() and " = " in it.tie and it.after.startswith(";"):
        return False
    if not compiled(r"[A-Za-z]+(?:-[a-z]+)*\d?").fullmatch(value):
        return len(value) > 3
    if it.after.startswith((",", ")", ";", ":")):  # an argument, a type or a statement
        return False
    is_setting = it.starts_line and it.ends_line and (":" in it.tie or "." in it.name or not it.before)
    return (is_setting and value.islower()) or (value[-1].isdigit() and len(value) > 5)


def _is_token(it: _Assignment) -> bool:
    """A random value. In a variable such as JWT_SECRET, or in quotes, one that a person chose counts too."""
    value = it.value
    if " " in value or (not it.is_quoted and is_code(value) and not compiled(r"\w+\.[^\W_]{20,}").fullmatch(value)):
        return False
    if not it.is_literal and compiled(r"[@{\\]").search(value):  # an object's address
        return "cred" in it.name.lower() and ":" in value
    if it.form == "call" or it.is_listed:
        return is_random(value, 16)
    if it.name.isupper() and it.is_literal:
        return not _names_a_secret(value)
    if it.is_quoted and "token" not in it.name.lower() and not _names_a_secret(value):
        return value.isalnum() or not is_name(value)
    return is_random(value, 8) and not compiled(r"\w{1,8}=[^=].* | (?:[a-z]+-){2,}[a-z\d]{5}").fullmatch(value)


def _is_key(it: _Assignment) -> bool:
    """A bare `key`, `auth` or `signature` mostly names something harmless, so its value has to be a long random one."""
    value, name = it.value.removeprefix("base64:"), it.name.lower()
    if name.endswith("auth") and it.name.isupper() and compiled(r"\w+[:/][^/].{5,}").fullmatch(value):
        return True
    if not is_random(value, 16) or not compiled(_GENERATED).fullmatch(value) or "." in value:
        return False
    if name.strip("-") in ("key", "keys") or name.endswith(("sig", "signature")):
        return it.is_in_url or (it.form in ("equals", "literal") if "sig" in name else value.endswith("="))
    return "key" not in name or it.name.isupper() or value.endswith("=") or len(value) >= 64
