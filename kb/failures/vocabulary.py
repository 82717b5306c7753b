"""The words in which programs report failure, and a fast search for the lines that hold one."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray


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
    was refused, double free, unknown shorthand, no changes added, nothing to commit, were modified by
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
    "*** ",
    "! =>",
    *_listed("konflikt, conflit, конфликт, 冲突"),
    "\n1) ",
    " 1) ",
]
_SHAPES += [
    "\ne: ",
    "\ne  ",
    "ora-0",
    "ora-1",
    ": (",
    " ✖",
    "✖ ",
    "✗ ",
    "✘ ",
    "❌ ",
    "× ",
    "● ",
    "** (",
    "\n[e]",
    "\n!!!",
]


def _any_of(phrases: Iterable[str]) -> str:
    """An alternation grouped by first letter, which `re` tries many times faster than a flat one."""
    rests = defaultdict(list)
    for phrase in sorted(phrases, key=len, reverse=True):
        rests[phrase[0]].append(re.escape(phrase[1:]))
    return "(?:" + "|".join(f"{re.escape(first)}(?:{'|'.join(rest)})" for first, rest in rests.items()) + ")"


_WORD_START = r"(?<![\w/\\.=-])"  # not inside a path, a flag or an identifier
_WORD_END = r"(?![\w/\\=-]|\.\w)"
# All are for lower-cased text.
ENGLISH_PHRASE = re.compile(_WORD_START + _any_of(_ENGLISH) + _WORD_END)
_FOREIGN_PHRASE = re.compile(_WORD_START + _any_of(_OTHER_LANGUAGES))
_UNSPACED_PHRASE = re.compile(_any_of(_UNSPACED))
_NONE_FOUND = re.compile(r"\bno (?:\S+ ){1,3}(?:found|available|provided|specified)\b")
HINT = re.compile(_WORD_START + _any_of(_HINTS) + _WORD_END)


def has_phrase(lower: str) -> bool:
    """Whether lower-cased text holds a phrase of failure, in any language."""
    return bool(
        ENGLISH_PHRASE.search(lower)
        or _FOREIGN_PHRASE.search(lower)
        or ("no " in lower and _NONE_FOUND.search(lower))
        or (not lower.isascii() and _UNSPACED_PHRASE.search(lower))
    )


_CHUNK = 1 << 18
_TABLE_BITS = 16
_WIDTHS = (3, 4, 5, 6, 8)
_JOINS = np.isin(np.arange(256), list(b"_/-"))


def _slot(windows: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """Hash the first three bytes of each window."""
    return (windows * np.uint32(2654435761 << 8 & 0xFFFFFFFF)) >> np.uint32(32 - _TABLE_BITS)


def _long_slot(windows: NDArray[np.uint64]) -> NDArray[np.int64]:
    return ((windows * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - _TABLE_BITS)).view(np.int64)


class Scanner:
    """Finds the lines that hold the start (up to 8 bytes) of any of many phrases, in a few nanoseconds a character."""

    def __init__(self, phrases: Iterable[str]) -> None:
        encoded = [phrase.encode()[:8] for phrase in phrases]
        self._opens = np.zeros(1 << _TABLE_BITS, np.bool_)
        keys = set()
        for phrase in encoded:
            width = max(width for width in _WIDTHS if width <= len(phrase))
            keys.add(int.from_bytes(phrase[:width], "little"))
            self._opens[_slot(np.array([int.from_bytes(phrase[:3], "little")], np.uint32))] = True
        self._keys = np.array([*sorted(keys), 2**64 - 1], np.uint64)
        self._hashes = np.zeros(1 << _TABLE_BITS, np.bool_)
        self._hashes[_long_slot(self._keys)] = True
        self._masks = np.array([(1 << 8 * width) - 1 for width in _WIDTHS], np.uint64)[:, None]

    def lines(self, text: str, in_names: bool = True) -> list[int]:
        """The 0-based numbers of the lines with a phrase, whatever its case.

        Without `in_names`, one that is part of a path or an identifier, as in `src/error_codes.c`, does not count.
        """
        data = b"\n" + text.lower().encode("utf-8", "replace") + bytes(16)
        size = len(data) - 16
        octets = np.frombuffer(data, np.uint8)
        short = np.ndarray((size,), "<u4", data, strides=(1,))
        long = np.ndarray((size,), "<u8", data, strides=(1,))
        places = []
        for start in range(0, size, _CHUNK):
            likely = np.flatnonzero(self._opens.take(_slot(short[start : start + _CHUNK]))) + start
            windows = (long[likely] & self._masks).ravel()
            close = np.flatnonzero(self._hashes.take(_long_slot(windows)))
            exact = self._keys[self._keys.searchsorted(windows[close])] == windows[close]
            width, which = np.divmod(close[exact], max(len(likely), 1))
            found = likely[which]
            if not in_names:
                joined = _JOINS[octets[found - 1]] | _JOINS[octets[found + np.take(_WIDTHS, width)]]
                found = found[~joined | (octets[found] == ord("_"))]  # pytest's headings
            places.append(np.sort(found))
        breaks = np.flatnonzero(octets == 10)
        return list(dict.fromkeys((breaks.searchsorted(np.concatenate(places), "right") - 1).tolist()))


# In a post, among prose and source code, hints are too common to follow up.
POST_WORDS = Scanner([*_ENGLISH, *_OTHER_LANGUAGES, *_UNSPACED, *ERROR_LABELS, *UNSPACED_LABELS, *_SHAPES, "fail"])
FAILURE_WORDS = Scanner([*_ENGLISH, *_OTHER_LANGUAGES, *_UNSPACED, *_HINTS, *ERROR_LABELS, *UNSPACED_LABELS, *_SHAPES])
