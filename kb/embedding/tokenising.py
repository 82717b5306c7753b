"""Text to token ids, without making a single search wait a second for a vocabulary of 250,000 pieces."""

import threading
from pathlib import Path
from typing import Any

import orjson
from tokenizers import Tokenizer


class Tokens:
    """The first text is split with only those pieces that occur in it, which gives the same ids."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.Lock()
        self._spec: dict[str, Any] | None = orjson.loads(path.read_bytes())
        self._whole: Tokenizer | None = None

    def ids(self, text: str, limit: int) -> list[int]:
        with self._lock:
            spec, self._spec = self._spec, None
            if spec and _is_plain_unigram(spec, text):
                return _ids_from_own_pieces(spec, text, limit)
            self._whole = self._whole or Tokenizer.from_file(str(self.path))
        return _ids(self._whole, text, limit)


def _is_plain_unigram(spec: dict[str, Any], text: str) -> bool:
    model = spec["model"]
    has_special_token = any(token["content"] in text for token in spec["added_tokens"])
    return model.get("type") == "Unigram" and not model.get("byte_fallback") and not has_special_token


def _ids(tokenizer: Tokenizer, text: str, limit: int) -> list[int]:
    if tokenizer.padding or tokenizer.truncation:
        tokenizer.no_padding()
        tokenizer.no_truncation()
    tokens = tokenizer.encode(text, add_special_tokens=False)
    tokens.truncate(limit - tokenizer.num_special_tokens_to_add(False))
    return list(tokenizer.post_process(tokens).ids)


def _ids_from_own_pieces(spec: dict[str, Any], text: str, limit: int) -> list[int]:
    vocabulary = spec["model"]["vocab"]
    added = {token["id"] for token in spec["added_tokens"]}
    # Special ids are written into the template, so the start of the vocabulary keeps its numbers.
    fixed = {*range(1 + max(number for number in (0, *added) if number < 1000)), *added}
    fixed.add(min(range(len(vocabulary)), key=lambda number: vocabulary[number][1]))  # it sets the unknown's score

    def holding(numbers: list[int]) -> Tokenizer:
        model = spec["model"] | {"vocab": [vocabulary[number] for number in numbers]}
        return Tokenizer.from_buffer(orjson.dumps(spec | {"model": model}))

    bare = holding(sorted(fixed))
    spelled = bare.normalizer.normalize_str(text) if bare.normalizer else text
    if bare.pre_tokenizer:
        spelled = "\n".join(word for word, _ in bare.pre_tokenizer.pre_tokenize_str(spelled))
    numbers = sorted(fixed | {number for number, (piece, _) in enumerate(vocabulary) if piece in spelled})
    return [numbers[number] for number in _ids(holding(numbers), text, limit)]
