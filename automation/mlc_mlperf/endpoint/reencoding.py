"""Recovers token ids for an answer that the server sent as text.

Encoding the whole text gives other tokens than the model chose. A streamed chunk is nearly always
one token, so each chunk is encoded alone. That also keeps the first id equal to the one that
LoadGen got.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import chain

from mlc_mlperf.api import Tokenizer

_CACHED_PIECES = 1 << 17
_USUAL_LONGEST_TOKEN = 24  # in characters; it bounds the search for the fewest tokens
_REPLACEMENT = "\ufffd"  # what a server sends for bytes that are not UTF-8
# Characters that vocabularies rarely hold whole, so their first token is an incomplete character.
_RARE_CHARACTERS = "\U000f0000\U0001d11e\u2e3b"


class Reencoder:
    def __init__(
        self, tokenizer: Tokenizer, end_tokens: list[int], same_tokenizer: bool = True
    ) -> None:
        """`same_tokenizer` says that the server has ours, so that its token count can be met."""
        self._same_tokenizer = same_tokenizer
        self._tokenizer, self._end = tokenizer, end_tokens[:1]
        self._vocabulary = tokenizer.vocabulary()
        self._spellings = {token: spelling for spelling, token in self._vocabulary.items()}
        self._anchor = tokenizer.encode("\n", special_tokens=False)
        self._piece = lru_cache(_CACHED_PIECES)(self._encode_piece)
        self._opening = lru_cache(_CACHED_PIECES)(self._encode_opening)
        self._halves = cache(self._find_halves)
        self._invalid_bytes = {
            text: token
            for character in _RARE_CHARACTERS
            for space in ("", " ")
            for token in self._encode_text(space + character)[:1]
            if (text := self._decode(token)) == space + _REPLACEMENT
        }

    def first(self, text: str) -> int | None:
        """Return the id of an answer's first token, given the text of its first chunk."""
        return next(iter(self._opening(text) or self._end), None)

    def ids(self, pieces: list[str], count: int | None, stopped: bool) -> list[int]:
        """Return ids that decode to the pieces: `count` of them, if the text allows.

        `stopped` means that the model ended the answer. Servers count that end-of-text token, but
        send no text for it.
        """
        encoded = chain(map(self._opening, pieces[:1]), map(self._piece, pieces[1:]))
        ids = list(chain.from_iterable(encoded))
        if count and len(ids) > count:
            ids = self._shorten(ids, pieces, count)
        ending = self._end if not ids or (stopped and len(ids) < (count or 0)) else []
        return self._split(ids, (count or 0) - len(ids) - len(ending)) + ending

    def _encode_opening(self, text: str) -> Sequence[int]:
        """Encode a first chunk with the fewest tokens.

        LoadGen gets the first id before the count is known. An encoding that is too short can be
        split later, but one that is too long could not be shortened without changing that id.
        """
        ids = self._piece(text)
        return self._fewest_tokens(ids) if self._same_tokenizer and len(ids) > 1 else ids

    def _shorten(self, ids: list[int], pieces: list[str], count: int) -> list[int]:
        """Encode the answer as a whole, keeping the first token.

        A chunk may end in the middle of a token, or hold several tokens whose usual encoding is
        longer than what the model generated.
        """
        whole = list(self._encode_piece("".join(pieces)))
        if whole[:1] != ids[:1]:
            whole = [*self._opening(pieces[0]), *self._encode_piece("".join(pieces[1:]))]
        ids = min(ids, whole, key=len)
        if len(ids) > count and self._same_tokenizer:
            ids[1:] = self._fewest_tokens(ids[1:])
        return ids

    def _fewest_tokens(self, ids: Sequence[int]) -> Sequence[int]:
        """Return the shortest sequence of tokens that is spelled as `ids` are."""
        spellings = [self._spellings.get(token, "") for token in ids]
        text, longest = "".join(spellings), max([_USUAL_LONGEST_TOKEN, *map(len, spellings)])
        # For each position: the fewest tokens from there on, and where the first of them ends.
        best = {len(text): (0, 0)}
        for start in reversed(range(len(text))):
            ends = range(start + 1, start + longest + 1)
            ways = [
                (best[end][0] + 1, end)
                for end in ends
                if end in best and text[start:end] in self._vocabulary
            ]
            if ways:
                best[start] = min(ways)
        fewest, start = [], 0
        while start < len(text):
            end = best[start][1]
            fewest.append(self._vocabulary[text[start:end]])
            start = end
        shorter = len(fewest) < len(ids) and self._decode(*fewest) == self._decode(*ids)
        return fewest if shorter else ids

    def _encode_piece(self, text: str) -> tuple[int, ...]:
        """Encode U+FFFD as one invalid byte, which is what the model generated, not as three."""
        if _REPLACEMENT not in text or not self._invalid_bytes:
            return self._encode_text(text)
        ids: list[int] = []
        for part in filter(None, re.split(f"({'|'.join(self._invalid_bytes)})", text)):
            token = self._invalid_bytes.get(part)
            ids += self._encode_text(part) if token is None else [token]
        return tuple(ids)

    def _decode(self, *ids: int) -> str:
        return self._tokenizer.decode([*self._anchor, *ids]).removeprefix("\n")

    def _encode_text(self, text: str) -> tuple[int, ...]:
        """Encode after a line break, because SentencePiece adds a space to the start of a text."""
        ids = self._tokenizer.encode(f"\n{text}", special_tokens=False)
        if ids[: len(self._anchor)] == self._anchor and len(ids) > len(self._anchor):
            return tuple(ids[len(self._anchor) :])
        return tuple(self._tokenizer.encode(text, special_tokens=False))

    def _split(self, ids: list[int], missing: int) -> list[int]:
        """Split tokens, from the end, to add up to `missing` more. The first token is kept."""
        tail: list[int] = []
        while missing > 0 and len(ids) > 1:
            if halves := self._halves(ids[-1]):
                ids[-1:] = halves
                missing -= 1
            else:
                tail.append(ids.pop())
        return ids + tail[::-1]

    def _find_halves(self, token: int) -> list[int]:
        """Return two tokens that decode as this one does, or none."""
        spelling, vocabulary = self._spellings.get(token, ""), self._vocabulary
        for at in range(1, len(spelling)):
            halves = [vocabulary[h] for h in (spelling[:at], spelling[at:]) if h in vocabulary]
            if len(halves) == 2 and self._decode(*halves) == self._decode(token):
                return halves
        return []
