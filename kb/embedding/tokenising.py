"""Text to token ids. The default model's vocabulary takes `tokenizers` a second and 300 MB, so it is split here."""

import math
import re
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

import orjson
from tokenizers import Tokenizer

from fixbase.kb.embedding.model_cache import TOKENIZER, VOCABULARY
from fixbase.kb.text.lookup import Lookup, packed_lookup

_UNKNOWN_PENALTY = 10.0  # SentencePiece's own
_SETTINGS = ""  # a key that is no piece
_CACHED_WORDS = 20_000
_LONGEST_CACHED_WORD = 40


class Tokens(Protocol):
    def ids(self, text: str, limit: int) -> list[int]: ...


def load_tokens(folder: Path) -> Tokens:
    """An export of version 0.1.0 has no packed vocabulary, so one is made in memory."""
    packed = (folder / VOCABULARY).read_bytes() if (folder / VOCABULARY).exists() else packed_vocabulary(folder)
    return UnigramTokens(Lookup(packed)) if packed else LibraryTokens(folder / TOKENIZER)


def packed_vocabulary(folder: Path) -> bytes:
    """Each piece's id and score, and the tokenizer's settings. Empty for a kind that only the library can run."""
    spec = orjson.loads((folder / TOKENIZER).read_bytes())
    if not _is_plain_unigram(spec):
        return b""
    model = spec["model"]
    no_vocabulary = model | {"vocab": [["<unk>", 0.0]], "unk_id": 0}
    settings = {
        "longest": max(len(piece) for piece, _ in model["vocab"]),
        "unknown": (model["unk_id"], min(score for _, score in model["vocab"]) - _UNKNOWN_PENALTY),
        "added": {token["content"]: token["id"] for token in spec["added_tokens"]},
        "bare": spec | {"model": no_vocabulary, "padding": None, "truncation": None, "added_tokens": []},
    }
    pieces = {piece: f"[{number},{score}]" for number, (piece, score) in enumerate(model["vocab"])}
    return packed_lookup(pieces | {_SETTINGS: orjson.dumps(settings).decode()})


class LibraryTokens:
    def __init__(self, path: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(path))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()

    def ids(self, text: str, limit: int) -> list[int]:
        tokens = self._tokenizer.encode(text, add_special_tokens=False)
        tokens.truncate(limit - self._tokenizer.num_special_tokens_to_add(False))
        return list(self._tokenizer.post_process(tokens).ids)


class UnigramTokens:
    """Gives the library's ids, except that only `<mask>` itself is the mask, and not its full-width spelling."""

    def __init__(self, vocabulary: Lookup) -> None:
        self._vocabulary, settings = vocabulary, orjson.loads(vocabulary.get(_SETTINGS) or "")
        self._longest, self._added = settings["longest"], settings["added"]
        self._unknown, self._unknown_score = settings["unknown"]
        self._added_pattern = re.compile(f"({'|'.join(map(re.escape, sorted(self._added, key=len, reverse=True)))})")
        self._bare = Tokenizer.from_buffer(orjson.dumps(settings["bare"]))
        framed = self._bare.encode("a")
        start = framed.special_tokens_mask.index(0)
        self._before, self._after = framed.ids[:start], framed.ids[start + framed.special_tokens_mask.count(0) :]
        self._cached_split = lru_cache(_CACHED_WORDS)(self._split)

    def ids(self, text: str, limit: int) -> list[int]:
        room, ids = limit - len(self._before) - len(self._after), []
        for part in self._added_pattern.split(text):
            if part in self._added:
                ids.append(self._added[part])
                continue
            for word, _ in self._bare.pre_tokenizer.pre_tokenize_str(self._bare.normalizer.normalize_str(part)):
                if len(ids) >= room:
                    break
                ids += self._cached_split(word) if len(word) <= _LONGEST_CACHED_WORD else self._split(word)
        return [*self._before, *ids[:room], *self._after]

    def _split(self, word: str) -> list[int]:
        """The likeliest pieces, by Viterbi's algorithm. A run of unknown characters is one piece."""
        best = [(0.0, 0, 0)] + [(-math.inf, 0, 0)] * len(word)  # by end: the score, the last piece's start and id
        for start in range(len(word)):
            so_far = best[start][0]
            for end in range(start + 1, min(start + self._longest, len(word)) + 1):
                if (found := self._vocabulary.get(word[start:end])) or end == start + 1:
                    number, score = orjson.loads(found) if found else (self._unknown, self._unknown_score)
                    if so_far + score > best[end][0]:
                        best[end] = (so_far + score, start, number)
        backwards: list[int] = []
        end = len(word)
        while end:
            _, end, number = best[end]
            if number != self._unknown or backwards[-1:] != [number]:
                backwards.append(number)
        return backwards[::-1]


def _is_plain_unigram(spec: dict[str, Any]) -> bool:
    """Whether the tokenizer is built like XLM-RoBERTa's, the only kind that UnigramTokens reproduces."""
    model, added = spec["model"], spec["added_tokens"]
    steps = (spec["pre_tokenizer"] or {}).get("pretokenizers", [])
    return (
        model.get("type") == "Unigram"
        and model.get("unk_id") is not None
        and not model.get("byte_fallback")
        and bool(spec["normalizer"] and added)
        and [(step["type"], step.get("prepend_scheme")) for step in steps]
        == [("WhitespaceSplit", None), ("Metaspace", "always")]
        and not any(token["single_word"] for token in added)
    )
