"""The words in which programs report failure."""

import re
from collections import defaultdict
from collections.abc import Iterable

from fixbase.kb.failures.scanner import Scanner


def _listed(text: str) -> list[str]:
    return [item.strip() for item in text.replace("\n", ",").split(",") if item.strip()]


# A line that holds one of these reads as a failure even with no "error" label.
_ENGLISH = _listed("""
    access denied, access is denied, access violation, permission denied, permissions denied, denied:, not permitted
    not allowed, not authorized, unauthorized, unauthenticated, forbidden, bad permissions, too open, read-only file
    cannot, can not, can't, can’t, could not, couldn't, couldn’t, unable to, failed to, failed with, failed for, failed:
    has failed, fails to load, verification failed, authentication failed, login failed, assertion failed, check failed
    failed asserting, failed because, can only be, must be, must not, must have, must provide, must specify, may not be
    not found, no such, does not exist, doesn't exist, do not exist, not recognized, not recognised, not a valid
    is not a, is not an, not valid, not defined, not declared, not supported, not implemented, not installed
    not available, not expected, not accessible, not registered, not satisfied, not compatible, not running, not set
    not enough, not empty, not callable, not iterable, not responding, not reachable, not trusted, not been declared
    not able to, not initialized, not known, not match, doesn't match, does not have, does not contain, does not support
    does not provide, does not satisfy, does not appear, does not implement, did not match, did not complete
    has no attribute, has no member, has no installation, no module named, no matching, no matches for, no rule to make
    no match for, nothing provides, undefined symbols, terminate called
    no space left, no route to, no value for, no module, no longer supported, no output has been, no permission
    already exists, already in use, already running, already allocated, already defined, already been, already an open
    connection refused, connection reset, connection closed
    connection lost, connection aborted, refused to, refusing to
    broken pipe, timed out, deadline exceeded, limit exceeded, quota exceeded, size exceeded, depth exceeded
    exceeded the, exceeds the, out of memory, out of range, out of bounds, too many, too long, too large, too big
    too old, too small, is full, disk full, resource busy
    text file busy, is locked, is required by, are required, is undefined
    is unbound, is missing, is invalid, is ambiguous, is unavailable, is unreachable, is corrupt, is a directory
    has expired, is expired, temporarily unavailable, temporary failure, service unavailable, bad gateway, bad request
    bad interpreter, bad substitution, bad file descriptor, gateway timeout, internal server error, exec format error
    syntax error, parse error, i/o error, input/output error, error while, error occurred, error loading, error opening
    error reading, error parsing, error creating, error connecting, error response, error during, error trying
    exception occurred, exception was thrown, exception thrown, threw an exception, uncaught, unhandled
    segmentation fault, segfault, bus error, illegal instruction, core dumped, stack overflow at, overflowed its stack
    double free, stack smashing, sigsegv, sigabrt, sigkill, oomkilled, crashloopbackoff, imagepullbackoff, errimagepull
    back-off, undefined reference, undefined symbol, undefined method, undefined variable, undefined local
    undefined index, uninitialized constant, unresolved external, unresolved reference, unresolved import
    multiple definition, missing separator, missing required, unbound variable, unexpected token, unexpected end
    unexpected eof, unknown option, unknown flag, unknown command, unknown host, unknown authority, invalid argument
    invalid option, invalid value, invalid syntax, invalid character, circular reference, circular dependency
    dependency cycle, import cycle, deadlock, merge conflict, non-fast-forward, [rejected], [remote rejected]
    unmet dependencies, self-signed certificate, self signed certificate, was blocked, been blocked, code=exited
    but got, but was, but found, but received, violates, revoked, eacces, eaddrinuse, econnrefused, econnreset, enoent
    failed on, caught exception, found errors, crashed, could not be, compilation error, was aborted, was killed
    was refused, unknown shorthand, no changes added, nothing to commit, were modified by
    enospc, enotfound, eperm, etimedout, eresolve, emfile, errno
""")
_OTHER_LANGUAGES = _listed("""
    nicht gefunden, keine berechtigung, kann nicht, konnte nicht, können nicht, fehlgeschlagen, verweigert, ungültig
    existiert nicht, nicht möglich, nicht erlaubt, nicht ausführbar, zu lang, kein speicherplatz, existiert bereits
    speicherzugriffsfehler, nicht definiert, keine regel, mehrfachdefinition, abgelehnt
    no se puede, no se pudo, no se ha encontrado, no se encontró, no se encuentra, no encontrad, no existe, denegad
    no se reconoce, demasiado larg, no es válid, ya existe, sin definir, definiciones múltiples, violación de
    impossible de, impossible d', ne peut, introuvable, non trouvé, aucun fichier, non accordée, refusé, n'existe pas
    n'est pas reconnu, trop long, échec, a échoué, non valide, existe déjà, indéfinie, définitions multiples
    não foi possível, não encontrad, não existe, permissão negada, acesso negado, não é reconhecido, falha ao
    impossibile, non trovato, non esiste, permesso negato, accesso negato, non riuscit
    nie można, nie znaleziono, brak dostępu, niet gevonden, toegang geweigerd, bulunamadı
    не удалось, не удается, не удаётся, невозможно, не найден, нет такого, отказано, не существует, нет доступа
    не является, слишком длин, уже существует, недопустим, неопределённая, повторное определение, не может быть
""")
_UNSPACED = _listed("""
    找不到, 未找到, 无法, 無法, 没有那个, 沒有此一, 权限不够, 拒绝, 拒絕, 不存在, 失败, 失敗, 过长, 未定义
    不是内部, 无效
    已存在, 段错误, 多重定义, できません, 見つかりません, ありません, 拒否され, 長すぎ, 存在しません, 無効な
    定義されていない, 認識されていません, 重複して, 수 없습니다, 실패, 거부, 없습니다
""")
# These hint at a failure, but healthy output is full of them too.
_HINTS = _listed("""
    error, errors, errored, fail, fails, failed, failure, failures, failing, fatal, exception, panic, panicked, abort
    aborted, aborting, crash, crashed, killed, terminated, denied, refused, rejected, invalid, illegal, missing, unknown
    unexpected, unexpectedly, expected, expecting, undefined, unresolved, unsupported, unrecognized, unreachable
    unavailable, unused, incompatible, incorrect, insufficient, malformed, mismatch, conflict, conflicts, corrupt
    corrupted, duplicate, expired, exceeded, timeout, wrong, broken, problem, problems, violation, offenses, assertion
    assert, actual, should, does not, did not, is not, are not, was not, doesn't, didn't, isn't, don't, won't
""")
ERROR_LABELS = _listed("""
    error, fatal, panic, exception, critical, severe, fehler, erreur, errore, erro, fout, błąd, hata, ошибка, помилка
    schwerwiegend, fatale, grave, фатально, критическая ошибка, сбой, важно
""")
UNSPACED_LABELS = _listed("错误, 錯誤, 异常, 致命, エラー, 例外, 오류")
# Not words of failure, but the start of a shape that `kinds` knows.
_SHAPES = [
    *_listed("traceback, caused by, err!, not ok, warning, exited, exit code, exit status, sqlstate, found, ____"),
    *_listed("konflikt, conflit, конфликт, 冲突, ora-0, ora-1"),
    *("*** ", "! =>", "\n1) ", " 1) ", "\ne: ", "\ne  ", ": (", "** (", "\n[e]", "\n!!!"),
    *(" ✖", "✖ ", "✗ ", "✘ ", "❌ ", "× ", "● "),
]


def _any_of(phrases: Iterable[str]) -> str:
    """An alternation grouped by first letter, which `re` tries many times faster than a flat one."""
    rests = defaultdict(list)
    for phrase in sorted(phrases, key=len, reverse=True):
        rests[phrase[0]].append(re.escape(phrase[1:]))
    return "(?:" + "|".join(f"{re.escape(first)}(?:{'|'.join(rest)})" for first, rest in rests.items()) + ")"


# Not inside a path, a flag or an identifier. `re` skips to a character class far sooner than to a look-behind, so the
# text is searched with a space in front; naming a-z spares most characters the Unicode tables.
_BEFORE_WORD = r"[^a-z\w/\\.=-]"
_WORD_END = r"(?![\w/\\=-]|\.\w)"
_ENGLISH_PHRASE = re.compile(_BEFORE_WORD + _any_of(_ENGLISH) + _WORD_END)
_FOREIGN_PHRASE = re.compile(_BEFORE_WORD + _any_of(_OTHER_LANGUAGES))
_UNSPACED_PHRASE = re.compile(_any_of(_UNSPACED))
_NONE_FOUND = re.compile(r"\bno (?:\S+ ){1,3}(?:found|available|provided|specified)\b")
_NEGATED = re.compile(r" (?:is|are|was|were) not (?:yet |currently )?[a-z]{3,}(?:ed|[ai]ble)\b")
_HINT = re.compile(_BEFORE_WORD + _any_of(_HINTS) + _WORD_END)


def english_phrase_at(lower: str) -> int:
    """Where the first English phrase of failure starts in lower-cased text, or -1."""
    phrase = _ENGLISH_PHRASE.search(" " + lower)
    return phrase.start() if phrase else -1


def has_phrase(lower: str) -> bool:
    """Whether lower-cased text holds a phrase of failure, in any language."""
    padded = " " + lower
    return bool(
        _ENGLISH_PHRASE.search(padded)
        or _FOREIGN_PHRASE.search(padded)
        or (" not " in lower and _NEGATED.search(lower))
        or ("no " in lower and _NONE_FOUND.search(lower))
        or (not lower.isascii() and _UNSPACED_PHRASE.search(lower))
    )


def has_hint(lower: str) -> bool:
    return bool(_HINT.search(" " + lower))


_NUMBERED = [f"{margin}{number}) " for margin in ("\n", "  ") for number in range(2, 10)]  # failed tests
PHRASES = [*_ENGLISH, *_OTHER_LANGUAGES, *_UNSPACED]
# In a post, among prose and source code, hints are too common to follow up.
POST_WORDS = Scanner([*PHRASES, *ERROR_LABELS, *UNSPACED_LABELS, *_SHAPES, "fail"])
FAILURE_WORDS = Scanner([*PHRASES, *_HINTS, *_NUMBERED, *ERROR_LABELS, *UNSPACED_LABELS, *_SHAPES])
