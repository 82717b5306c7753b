"""The first release's rules for names and places, frozen. Never change them.

Signatures of gaps and votes, and ids of threads, were stored with what these rules took out, false alarms included.
`redact_for_keys` applies them after today's rules, so that the same text still gives the same key.
"""

import re
from collections.abc import Iterator

from fixbase.kb.text.redaction.rules import Span, line_before, places

_QUOTE = r"""(?:\\{0,7}["'`]|&(?:quot|apos|\#0?3[49]|\#x2[27]);|%22)"""
_GAP = r"[ \t]{0,40}+"
_VALUE = rf"""(?: (?P<quote>{_QUOTE})(?P<quoted>(?:(?!(?P=quote))(?:\\[^\n]|[^\n])){{0,4000}}+)(?P<closed>(?P=quote))?
    | (?P<bare>(?:(?!&(?:amp|quot|lt|gt|\#\w{{2,3}});|&[\w.-]{{1,40}}=|;[\w ]{{1,40}}=|,[\w.-]{{1,40}}=|\\[nr"']
    |</|<br)[^\s"'`]){{1,4000}}+) )"""
_NAMED = re.compile(
    rf"""(?P<word>pass(?:word|wd|phrase|wort|code)?|pwd|secret|token|key|auth|credentials?|sig(?:nature)?
      |sess(?:ion)?_?id)
    (?P<suffix>(?-i:(?:_[A-Z0-9]{{1,12}}){{1,2}})|[_-]?(?:\d{{1,2}}|base|data|value|confirmation))?
    (?: (?P<call>{_QUOTE},\ ?(?={_QUOTE}))
      | {_QUOTE}?\]?(?P<sign>{_GAP}(?::=|=>|=&gt;|=(?!=)|:(?!:)|%3D|：){_GAP})
      | (?P<element>>|&gt;)
      | {_QUOTE}?,?\s{{1,40}}+{_QUOTE}?(?P<pair>value){_QUOTE}?\ ?[:=]\ ?
      | (?P<space>\ is\ |\ {{1,4}}|\((?={_QUOTE})) )
    {_VALUE}""",
    re.VERBOSE | re.IGNORECASE,
)
_NAME_START = re.compile(r"[\w.-]*$")
_SECRET_KEY = re.compile(
    r"(?i)(?:api|access|secret|private|account|client|signing|encryption|licen[cs]e|master|app|auth|subscription"
    r"|storage"
    r"|admin|service|shared|deploy|consumer|preshared|functions)[ _.-]?$"
)
_HEADER = re.compile(
    rf"""(?:authorization{_QUOTE}?\]?{_GAP}(?:=>
      |[:=,]){_GAP}\[?{_QUOTE}?(?:(?:bearer|basic|token|negotiate|ntlm|apikey|bot|ssws|key)\ +)?
      | bearer(?:\ +|%20))(?P<secret>[\w.~+/=:-]{{6,4000}}+)(?![(\[])""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_COOKIES = re.compile(rf"(?i)cookie(?:{_QUOTE}?\]?\ ?[:=]\ ?|\ ){_QUOTE}?(?=[\w.-]{{1,80}}=)")
_COOKIE = re.compile(r"""([\w.-]{1,80})=((?:(?!&quot;)[^\s;"'\\<]){0,4000}+)(?:; ?)?""")
_COOKIE_ATTRIBUTES = {"path", "domain", "expires", "max-age", "samesite"}
# Each is tried where its trigger stands, and names the secret.
_AT_TRIGGER = {
    trigger: re.compile(pattern, re.VERBOSE | re.IGNORECASE)
    for trigger, pattern in {
        "://": r"""://(?: [^\s:/"'<>\[]{0,100}+:(?!\d{1,5}[/?\#,;])(?P<secret>[^\s/"'<>]{1,300}
          |[^\s@"'<>:]{1,100})@(?=[\w\[/$<{])
            | (?P<token>[\w-]{20,200}+)@
            | (?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks
            |[\w.-]{1,60}\.office\.com/webhookb2)
                /(?P<hook>[\w/@-]{20,400}) )""",
        "identified ": rf"(?<!revision\ )identified\ (?:with\ \w{{1,40}}\ )?by\ {_QUOTE}(?P<secret>[^\s'\"&]{{1,200}})",
        "thin:": r"thin:\w{1,60}/(?P<secret>[^\s@]{1,200})@",
    }.items()
}
_FLAG = re.compile(rf" (?:-p ?|-a |-u ?|--user[ =]){_QUOTE}?(?P<secret>[^\s\"'`]{{1,300}})")
_FLAG_USERS = {
    " -p": re.compile(r"\b(?:sshpass|(?:docker|podman|helm registry|az|oc|cf) login|mongo\w*)\b[^|;&]*$"),
    " -a": re.compile(r"\bredis-cli\b[^|;&]*$"),
    " -u": re.compile(r"\b(?:curl|wget|etcdctl)\b[^|;&]*$"),
}
_FLAG_PROGRAMS = ("sshpass", " login", "mongo", "redis-cli", "curl", "wget", "etcdctl", "mysql", "mariadb")
_MYSQL = re.compile(r"\b(?:mysql|mariadb)\w*\s[^|;&]*$")
_DSN_PASSWORD = re.compile(r"\w:([^\s:\"']{1,100})$")

_PLACEHOLDER = re.compile(
    r"""(?ix) ^(?:\$[{(]|\$(?-i:[A-Z_][A-Z0-9_]*|[a-z_][A-Za-z_]*\d?)(?:$|[-\[.:/,;)])|\$\d$|[<{\[(]|&lt;
      |%[(\w]\w*[%)]|%[sdv]$|\#\{|\\\$|[!*&]\w+$|[:@?][a-z_]*$)
      | ^(.)\1*$ | xxx | \*\*\* | \.\.\. | … | redacted | example | placeholder | ^your | your[_-] | [_-]here$
      | ^(?:insert|enter|replace)[_\ -]
      | ^(?:my|the|some|new|old|db|user|test|dummy|fake|sample|a)?[_\ -]?(?:pass(?:word|wd|phrase)?|pwd|pw|secret
      |token|(?:api|secret)?[_-]?key)$
      | ^(?:true|false|yes|no|on|off|none|null|nil|undefined|empty|string|str|text|bytes|int|bool|any|required
      |optional|hidden|masked
          |filtered|removed|deleted|sensitive|value|change_?me|foo|bar|include|omit|same-origin|write|read|md5
          |scram-sha-256|prompt|ask)$
      | ^(?-i:[A-Z]+(?:_[A-Z]+)+)$ | ^(?:[~.]{0,2}/[a-z_.]|[a-z]:\\)[\w./\\@~-]*$(?<![\w/]{40}) | ^\w+://
      |^(?:arn|classpath|file|env): | ^\W+$"""
)
_REFERENCE = re.compile(
    r"""(?x) [A-Za-z_$@][\w$]*(?:(?:\.|->|::|\?\.)[A-Za-z_$][\w$-]*)*(?:[(\[<].*)   # a call or a lookup
      | [a-zA-Z_$]{1,24}\d?(?:(?:\.|->|::)[A-Za-z_][A-Za-z_-]*\d{0,2})+
      | [A-Za-z_]*(?i:pass|pwd|secret|token|key)[A-Za-z_]*\d? | [a-z]+(?:_[a-z]+)+ | [rbfu]"""
)
_SYNTAX_TOKEN = re.compile(r"(?i)(?:expected|invalid|unknown|illegal|unrecognized|near|bad|on|next|current) $")


def _is_random(value: str, shortest: int) -> bool:
    """Whether a value looks generated rather than named."""
    if len(value) < shortest or " " in value:
        return False
    digits, capitals = sum(map(str.isdigit, value)), sum(map(str.isupper, value))
    if digits:
        return digits < len(value) or digits >= 16
    return len(value) >= 16 and capitals * 3 > len(value) and ("_" not in value or capitals * 3 < 2 * len(value))


def _is_password(found: re.Match[str], value: str, name: str, before: str) -> bool:
    """People choose passwords, so even a plain word is one, where it cannot be a variable."""
    if found["space"] and not name.startswith("-"):
        if found["quote"]:
            return found["word"] == "PASSWORD" or _is_random(value, 6)
        return _is_random(value, 7) and value[0].isalpha() and not _REFERENCE.fullmatch(value) and "=" not in value
    if found["call"]:
        return name.isupper() or _is_random(value, 6)
    if found["quote"]:
        return value == value.strip() and (
            " " not in value or not re.search(r"(?i)pass|[+:,]|\b(?:is|be|the)\b", value)
        )
    if found["element"] or found["pair"] or name.startswith("-"):
        return not value.startswith("-")
    after = found.string[found.end() : found.end() + 2]
    if found["sign"] == "=" and (name.isupper() or before.endswith((";", "?", "&"))):
        return not (_REFERENCE.fullmatch(value) and re.search(r"[.(\[]", value))
    if _REFERENCE.fullmatch(value):
        return False
    if value.isidentifier() and found["sign"] == " = " and found["bare"].endswith(";"):
        return False
    if not value.isalpha():
        return len(value) > 3 and value.isascii() and not re.fullmatch(r"[A-Za-z]+[.:?]", value)
    if found["bare"].endswith((",", ")")) or not value.isascii():
        return False
    if found["sign"] == "=":
        return True
    return (
        ":" in found["sign"] and not before.strip(" \t-") and after[:1] in ("", "\r", "\n") and value == found["bare"]
    )


def _is_secret(found: re.Match[str], value: str, before: str) -> bool:
    prefix = _NAME_START.search(before)
    stem = prefix[0] if prefix else ""
    word, suffix = found["word"].lower(), found["suffix"] or ""
    name, outside = stem + found["word"] + suffix, before[: len(before) - len(stem)]
    if name in ("PWD", "OLDPWD") and re.search(r"[/\\]", value):
        return False
    if found["quote"] and (len(value) < 3 or (value[0] in "+),;. %" and not _is_random(value.lstrip("+"), 8))):
        return False  # the quote closes a prompt or a string that is being built
    if found["sign"] == ":" and "." in stem and not found["quote"]:
        return False  # Maven coordinates
    if found["element"] and not outside.endswith(("<", "&lt;")):
        return False
    if re.search("FILE|PATH|DIR|URL|URI|NAME|ID|TYPE|LEN|SIZE|HASH|ARN|TIME|EXP|TTL|ENABLE|AUTH|HOST", suffix):
        return False
    if word.startswith(("pass", "pwd")) and not suffix.isupper():
        if word == "pass" and (stem[-1:].isalpha() and not name.isupper() and found["word"] != "Pass"):
            return False
        if word == "pass" and (found["quote"] == "`" or not (stem or found["quote"] or found["sign"] == "=")):
            return False
        return (word != "pass" or not found["space"] or name == "--pass") and _is_password(found, value, name, outside)
    if (found["space"] and not name.startswith("-")) or (found["call"] and not stem):
        return (
            word in ("token", "secret", "key")
            and _is_random(value, 24)
            and value.isalnum()
            and (word != "key" or bool(_SECRET_KEY.search(before)))
        )
    if (
        not found["quote"]
        and _REFERENCE.fullmatch(value)
        and not _is_random(value.partition("(")[0].replace(".", " "), 16)
    ):
        return False
    if not found["quote"] and not name.isupper() and re.search(r"[@{\\]", value):
        return False  # an object's address
    if word == "auth" or suffix.isupper() or found["call"]:
        return _is_random(value, 16) and not re.fullmatch(r"[A-Z-]+|[a-z\d]+(?:_[a-z\d]+)+", value)
    in_url = outside.endswith(("?", "&", "&amp;", ";")) and found["sign"] == "="
    if word.startswith("sig"):
        return (in_url or found["sign"] == "=") and _is_random(value, 16)
    if word == "key" and not _SECRET_KEY.search(before):
        public = re.search("(?i)pub|cache|primary|foreign|host|gpg|partition|idempot", stem)
        return (in_url or (name.isupper() and bool(stem))) and not public and _is_random(value, 16) and "." not in value
    if word == "token" and not stem and _SYNTAX_TOKEN.search(before):
        return _is_random(value, 20)
    if word in ("secret", "key", "token") and (
        name.isupper() or name.startswith("--") or (found["quote"] and word != "token")
    ):
        named = re.fullmatch(r"[a-z]+(?:[-./][a-z]+)+", value) and not name.isupper()
        return (
            len(value) >= 6
            and " " not in value
            and not named
            and not value.startswith("-")
            and "=" not in value.rstrip("=")[:8]
        )
    return _is_random(value, 8) and not re.fullmatch(r"[a-z]+(?:-[a-z]+)+-?\d{0,3}", value)


def _named_values(text: str, folded: str) -> Iterator[Span]:
    for word in ("pass", "pwd", "secret", "token", "key", "auth", "credential", "sig", "sess"):
        done = 0
        for at in places(folded, word):
            if at < done or not (found := _NAMED.match(text, at)):
                continue
            start, end = found.span("quoted" if found["quote"] else "bare")
            done = end - 40  # a name at the end of this value may have a value of its own
            if found["quote"] and not found["closed"]:
                end = start + len(found["quoted"].partition(" ")[0].rstrip())
            elif not found["quote"]:
                end = start + len(found["bare"].rstrip(",;:)}]\\”’"))
                start += text[start] in "“‘"
            value = text[start:end]
            if len(value) < 6 and word not in ("pass", "pwd"):
                continue
            if (
                value
                and not _PLACEHOLDER.search(value[:200])
                and _is_secret(found, value[:200], line_before(text, at, 60))
            ):
                yield start, end


def _headers(text: str, folded: str) -> Iterator[Span]:
    done = 0
    for at in sorted([*places(folded, "authorization"), *places(folded, "bearer")]):
        if at < done or not (found := _HEADER.match(text, at)):
            continue
        done = found.end() - 40  # a header at the end of this value may have a value of its own
        if not _PLACEHOLDER.search(secret := found["secret"][:200]):
            basic = "basic " in found[0][:40].lower() and not secret[1:].islower()
            if (basic or _is_random(secret, 8)) and not secret.startswith("AWS4-"):
                yield found.span("secret")
    done = 0
    for at in places(folded, "cookie"):
        if at >= done and (header := _COOKIES.match(text, at)):
            done = header.end()
            while cookie := _COOKIE.match(text, done):
                if (
                    len(cookie[2]) >= 6
                    and cookie[1].lower() not in _COOKIE_ATTRIBUTES
                    and not _PLACEHOLDER.search(cookie[2][:200])
                ):
                    yield cookie.span(2)
                done = cookie.end()


def _in_addresses(text: str, folded: str) -> Iterator[Span]:
    for trigger, pattern in _AT_TRIGGER.items():
        for at in places(folded, trigger):
            found = pattern.match(text, at)
            if not found or not (group := found.lastgroup) or _PLACEHOLDER.search(found[group]):
                continue
            if group != "token" or _is_random(found[group], 20):
                yield found.span(group)
    for at in places(folded, "@tcp("):
        if (found := _DSN_PASSWORD.search(text, max(0, at - 102), at)) and not _PLACEHOLDER.search(found[1]):
            yield found.span(1)


def _in_flags(text: str, folded: str) -> Iterator[Span]:
    """Short flags mean a password only to certain programs."""
    if not _FLAG.search(text) or not any(map(folded.__contains__, _FLAG_PROGRAMS)):
        return
    for at in places(folded, " -"):
        if not (found := _FLAG.match(text, at)):
            continue
        flag, command = found[0][:3].replace(" --", " -u"), line_before(text, at, 300)
        start, end = found.span("secret")
        if flag == " -u":
            start += len(found["secret"].partition(":")[0]) + 1
        attached = flag == " -p" and found[0][3] != " " and _MYSQL.search(command)
        port = flag == " -p" and re.fullmatch(r"[\d:]{1,11}", found["secret"]) and not attached
        if (
            start < end
            and not port
            and (attached or _FLAG_USERS[flag].search(command))
            and not _PLACEHOLDER.search(text[start:end])
        ):
            yield start, end


def _openai_keys(text: str, folded: str) -> Iterator[Span]:
    for found in re.finditer(r"(?a)(?<![A-Za-z0-9])sk-(?=[a-z_-]{0,40}[A-Z0-9])[\w-]{20,}", text):
        if not re.search("(?i)x{6}|example|your|0{12}", found[0]):
            yield found.span()


FINDERS = (_openai_keys, _named_values, _headers, _in_addresses, _in_flags)
