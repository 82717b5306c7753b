"""Telling code and program output from prose, one line at a time."""

import re

from fixbase.ingest.readers.text_page.vocabulary import UNSPACED
from fixbase.kb.failures.lines import is_code, is_error

_COMMANDS = """sudo apt apt-get yum dnf pacman apk brew pip pip3 pipx conda npm npx yarn pnpm node python python3 java
javac mvn gradle cargo rustup gem bundle composer php dotnet git docker docker-compose podman kubectl helm terraform
aws az gcloud systemctl journalctl chmod chown mkdir rm cp mv ln ls cd cat grep sed awk curl wget ssh ssh-keygen scp tar
echo export sysctl mysql psql openssl gcc cmake flutter ansible-playbook nginx modprobe usermod dpkg rsync ffmpeg"""
_COMMAND = re.compile(rf"(?:{'|'.join(_COMMANDS.split())})(?: |$)")
_SUBCOMMAND = re.compile(
    r"sudo |\S+ (?:[a-z]+ )?(?:install|add|remove|update|upgrade|run|build|init|start|restart|apply|get)\b"
)
_SETTING = re.compile(r"(?:- )?[a-z_][\w./-]*:(?: +\S+)?$")
_SYNTAX = re.compile(r"[=\\{}<>|$_;*\[\]]|\w\(|\w[./:]\w|(?:^|\W)--?[A-Za-z]|^/")
_LINK = re.compile(r"https?://\S+|`[^`]{1,200}`")
_SENTENCE_END = tuple(".?!:。？！：…")


def code_likeness(text: str, *, common_words: int, indent: int) -> int:
    """2 is surely code ("$ make"), 1 likely ("pip install x"), 0 unsure ("done"), -1 prose ("It fails for me.")."""
    unspaced = len(UNSPACED.findall(text))
    if unspaced >= 4 and not is_error(text) and (UNSPACED.match(text) or not re.search(r"""["'#]|//""", text)):
        return -1
    sentence = text.endswith(_SENTENCE_END) and common_words >= 2
    if is_error(text) or (is_code(text) and not (sentence and common_words >= 3)):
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
