"""Prompts of an exact length that share no prefix, so that no server's cache can answer them."""

from __future__ import annotations

import random

from mlc_mlperf.api import MlperfError, Prompt, Tokenizer

_SCANNED_IDS = 32_000
_MAX_WORDS, _MIN_WORDS = 4096, 16


class PromptMaker:
    """Makes prompts from words of one token each, so that their length in tokens is exact.

    Each prompt starts with another word. Once all words are used, the second word differs.
    """

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._words = _words_of_one_token(tokenizer)
        # Not seeded: a running server may still hold the prompts of the last run.
        random.shuffle(self._words)
        self._added_tokens = len(tokenizer.encode(self._words[0])) - 1
        self._made = 0

    def make(self, length: int) -> Prompt:
        words, count = self._words, max(1, length - self._added_tokens)
        turn, first = divmod(self._made, len(words))
        self._made += 1
        start = [words[first], words[(first + turn) % len(words)]]
        text = "".join([*start, *random.choices(words, k=count)][:count])
        return Prompt(text, self._tokenizer.encode(text))


def _words_of_one_token(tokenizer: Tokenizer) -> list[str]:
    """Return words that the tokenizer encodes as one token, each with a leading space."""
    words: set[str] = set()
    alone = len(tokenizer.encode("a"))
    for number in range(_SCANNED_IDS):
        word = tokenizer.decode([number]).strip()
        if word.isascii() and word.isalpha() and len(tokenizer.encode(f"a {word}")) == alone + 1:
            words.add(f" {word}")
            if len(words) == _MAX_WORDS:
                break
    if len(words) < _MIN_WORDS:
        raise MlperfError(
            f"the tokenizer has only {len(words)} words of one token, too few to make prompts of",
            hint="choose another one with `--tokenizer`",
        )
    return list(words)
