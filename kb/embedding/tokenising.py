"""Text to token ids. The default model's vocabulary takes `tokenizers` a second and 300 MB, so it is split here."""

import math
import re
from array import array
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

import orjson
from tokenizers import Tokenizer

_UNKNOWN_PENALTY = 10.0  # SentencePiece's own
_CACHED_WORDS = 20_000
_LONGEST_CACHED_WORD = 40


class Tokens(Protocol):
    def ids(self, text: str, limit: int) -> list[int]: ...


def load_tokens(path: Path) -> Tokens:
    spec = orjson.loads(path.read_bytes())
    return UnigramTokens(spec) if _is_plain_unigram(spec) else LibraryTokens(path)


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

    def __init__(self, spec: dict[str, Any]) -> None:
        model = spec["model"]
        self._numbers = {piece: number for number, (piece, _) in enumerate(model["vocab"])}
        self._scores = array("d", [score for _, score in model["vocab"]])
        self._longest = max(map(len, self._numbers))
        self._unknown, self._unknown_score = model["unk_id"], min(self._scores) - _UNKNOWN_PENALTY
        self._added = {token["content"]: token["id"] for token in spec["added_tokens"]}
        self._added_pattern = re.compile(f"({'|'.join(map(re.escape, sorted(self._added, key=len, reverse=True)))})")
        no_vocabulary = {"model": model | {"vocab": [["<unk>", 0.0]], "unk_id": 0}, "padding": None, "truncation": None}
        self._bare = Tokenizer.from_buffer(orjson.dumps(spec | no_vocabulary | {"added_tokens": []}))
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
            if word[start] not in self._numbers and so_far + self._unknown_score > best[start + 1][0]:
                best[start + 1] = (so_far + self._unknown_score, start, self._unknown)
            for end in range(start + 1, min(start + self._longest, len(word)) + 1):
                number = self._numbers.get(word[start:end])
                if number is not None and so_far + self._scores[number] > best[end][0]:
                    best[end] = (so_far + self._scores[number], start, number)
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
