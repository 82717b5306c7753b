"""Telling code and program output from prose, one line at a time."""

import re

from fixbase.ingest.readers.text_page.vocabulary import UNSPACED

_ERROR = re.compile(
    r"""^\W{0,4}(?:error|fatal|warning|panic|exception|traceback|caused\ by|err|e|w)\b[^:\n]{0,40}[:!]
    | ^\W{0,4}(?:uncaught\ |unhandled\ )?[\w.$\\]{0,120}(?:error|exception|warning|fault)(?:\ ?\[[^\]]{1,40}\])?:\ ?\S
    | ^[\w./\\:()\[\],-]{2,120}:?\ (?:fatal\ )?(?:error|warning|fatal)\b[^:\n]{0,20}:
    | ^(?-i:npm\ (?:ERR!|error)|Traceback\ \(|Exception\ in\ thread|SQLSTATE|Msg\ \d+,|[A-Z]{2,5}-\d{3,6}:)
    | ^[\w./\\\[\]@-]{2,60}:\ .{0,200}?(?:not\ found|denied|refused|no\ such|failed|cannot|can't|unable\ to|invalid)
    | ^\W{0,2}(?-i:ERROR|FATAL|WARN|FAILED|SEVERE|CRITICAL)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_TROUBLE = re.compile(
    r"""error|exception|fail|fatal|denied|refused|not\ found|no\ such|cannot|can't|could\ not|couldn't|unable\ to|crash
    |invalid|\bfault|abort|killed|broken|stuck|timed?\ ?out
    |missing|unknown|unexpected|undefined|not\ work|n't|\bnot\b|fehler|erreur|\berro|błąd|ошибк
    |错误|錯誤|报错|失败|无法|不能|エラー|ない|오류|에러|없|않|안\ ?되""",
    re.IGNORECASE | re.VERBOSE,
)
_COMMANDS = """sudo apt apt-get yum dnf pacman apk brew pip pip3 pipx conda npm npx yarn pnpm node python python3 java
javac mvn gradle cargo rustup gem bundle composer php dotnet git docker docker-compose podman kubectl helm terraform
aws az gcloud systemctl journalctl chmod chown mkdir rm cp mv ln ls cd cat grep sed awk curl wget ssh ssh-keygen scp tar
echo export sysctl mysql psql openssl gcc cmake flutter ansible-playbook nginx modprobe usermod dpkg rsync ffmpeg"""
_COMMAND = re.compile(rf"(?:{'|'.join(_COMMANDS.split())})(?: |$)")
_SUBCOMMAND = re.compile(
    r"sudo |\S+ (?:[a-z]+ )?(?:install|add|remove|update|upgrade|run|build|init|start|restart|apply|get)\b"
)
_CERTAIN = re.compile(
    r"""^(?:\$|>>>|PS\ [^>]{1,80}>|[A-Z]:\\[^>]{0,80}>|\[?[\w.-]{1,30}@[\w.-]{1,40}[:\ ][^$\#]{0,60}[$\#])\ ?\S
    | ^at\ [\w.$<>/]{3,200}\ ?\( | ^File\ "[^"]{1,300}",\ line | ^\#(?:include|define|!/) | ^[│╷╵├└┌]
    | ^[A-Za-z_][\w.]*\(.*\)[;,]?(?:\ +(?:\#|//).*)?$ | ^\w+(?:,\ ?\w+){1,5}\ =\ \S | ^\[?[(\[{]\ ?["'\d]\S*,
    | ^[\[\](){}<>;,\ ]+$ | ^</?[A-Za-z?!][^\n]*>$ | ^<\?php | [{]$ | ^[}] | \);$ | ^(?://|/\*)
    | ^(?:const\ |let\ |var\ |val\ |export\ )?[\w.$\[\]"'>:/-]{1,80}\ {0,40}(?:[-+:|.]?=|=>|<-)\ ?[^\s=]
    | ^(?:import\ [\w.{*]+(?:$|[;,]|\ as\ |.*\ from\ )|from\ [\w.]+\ import\ |(?:def|class|func|fn)\ \w+\ ?[(:<])
    | ^(?:SELECT|INSERT|UPDATE\ \w+\ SET|DELETE|CREATE|ALTER|DROP|GRANT|SET|FROM|WHERE)\ [ -~]+$
    | ^(?:RUN|COPY|ENV|WORKDIR|CMD)\ [ -~]+$
    | ^(?:if|elif|for|while|with|except|else|try)\b(?:[^.]*[(\[=_].*|\ \w+\ in\ \S+|\ \w+)?:$""",
    re.VERBOSE,
)
_LOGGED = re.compile(r"\[?(?:\d{4}[-/]\d\d[-/]\d\d[ T]|\w{3} [ \d]\d )?\d\d:\d\d:\d\d\S* +\S+ +\S+ +\S|\[ *\d+\.\d+\] ")
_SETTING = re.compile(r"(?:- )?[a-z_][\w./-]*:(?: +\S+)?$")
_SYNTAX = re.compile(r"[=\\{}<>|$_;*\[\]]|\w\(|\w[./:]\w|(?:^|\W)--?[A-Za-z]|^/")
_LINK = re.compile(r"https?://\S+|`[^`]{1,200}`")
_SENTENCE_END = tuple(".?!:。？！：…")


def is_error(text: str) -> bool:
    """Whether the line has the form of an error as a program prints it."""
    return bool(_ERROR.search(text))


def tells_of_trouble(text: str) -> bool:
    return bool(_TROUBLE.search(text))


def code_likeness(text: str, *, common_words: int, indent: int) -> int:
    """2 for surely code, 1 for likely, 0 where the neighbours must decide, -1 for prose."""
    unspaced = len(UNSPACED.findall(text))
    if unspaced >= 4 and not is_error(text) and (UNSPACED.match(text) or not re.search(r"""["'#]|//""", text)):
        return -1
    sentence = text.endswith(_SENTENCE_END) and common_words >= 2
    if is_error(text) or _LOGGED.match(text) or (_CERTAIN.search(text) and not (sentence and common_words >= 3)):
        return 2
    if _COMMAND.match(text) and common_words < 2 and not text.endswith(("?", ":")) and unspaced == 0:
        return 1 if _SYNTAX.search(text) or _SUBCOMMAND.match(text) else 0
    words = _LINK.sub("", text).split()
    if not words:
        return 0
    syntax = sum(bool(_SYNTAX.search(word)) for word in words) / len(words)
    if unspaced >= 4:
        return 1 if syntax >= 0.5 and unspaced * 4 < len(text) and not text.endswith(_SENTENCE_END) else -1
    if sentence or (common_words >= 3 and syntax < 0.3):
        return 0 if indent >= 4 else -1
    if unspaced and not text[0].isascii():
        return -1
    if indent >= 4 or (syntax >= 0.5 and common_words < 2) or (text.endswith(";") and common_words < 2):
        return 1
    if _SETTING.match(text) and not common_words:
        return 1
    return -1 if text.endswith(_SENTENCE_END) and (common_words or len(words) > 2) and syntax < 0.2 else 0
