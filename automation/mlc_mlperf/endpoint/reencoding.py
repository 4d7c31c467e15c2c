"""Recovers token ids for an answer that the server sent as text.

Encoding the whole text gives other tokens than the model chose. A streamed chunk is nearly always
one token, so each chunk is encoded alone. That also keeps the first id equal to the one that
LoadGen got.
"""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import chain

from mlc_mlperf.api import Tokenizer

_CACHED_PIECES = 1 << 17
# In characters. They bound the search for the fewest tokens to some thousands of lookups a chunk.
_MAX_SEARCHED_PIECE, _MAX_TOKEN_LENGTH = 200, 24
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
        self._anchor = tokenizer.encode("\n", special_tokens=False)
        self._piece = lru_cache(_CACHED_PIECES)(self._encode_piece)
        self._invalid_bytes = {
            text: token
            for character in _RARE_CHARACTERS
            for space in ("", " ")
            for token in self._encode_text(space + character)[:1]
            if (text := self._decode(token)) == space + _REPLACEMENT
        }

    def first(self, text: str) -> int | None:
        """Return the id of an answer's first token, given the text of its first chunk."""
        return next(iter(self._piece(text) or self._end), None)

    def ids(self, pieces: list[str], count: int | None, stopped: bool) -> list[int]:
        """Return ids that decode to the pieces: `count` of them, unless the text needs more.

        `stopped` means that the model ended the answer. Servers count that end-of-text token, but
        send no text for it.
        """
        ids = list(chain.from_iterable(map(self._piece, pieces)))
        if count and len(ids) > count and self._same_tokenizer:
            ids = self._shorten(pieces, len(ids) - count)
        if count and len(ids) > count:  # a chunk may have ended in the middle of a token
            whole = list(self._encode_piece("".join(pieces)))
            if whole[:1] != ids[:1]:
                whole = [*self._piece(pieces[0]), *self._encode_piece("".join(pieces[1:]))]
            ids = min(ids, whole, key=len)
        ending = self._end if not ids or (stopped and len(ids) < (count or 0)) else []
        return self._split(ids, (count or 0) - len(ids) - len(ending)) + ending

    def _shorten(self, pieces: list[str], excess: int) -> list[int]:
        """Encode the pieces, with the fewest tokens possible until `excess` tokens are saved.

        `transformers serve` joins several tokens into one chunk when it falls behind, and the usual
        encoding of that text can be longer than what the model generated. The first token is kept.
        """
        ids: list[int] = []
        for number, piece in enumerate(pieces):
            tokens = self._piece(piece)
            if excess > 0 and len(tokens) > 1 and len(piece) <= _MAX_SEARCHED_PIECE:
                kept = () if number else tokens[:1]
                start = "".join(map(self._decode, kept))
                if piece.startswith(start) and (rest := self._fewest_tokens(piece[len(start) :])):
                    shorter = min(tokens, kept + rest, key=len)
                    excess, tokens = excess - len(tokens) + len(shorter), shorter
            ids += tokens
        return ids

    def _fewest_tokens(self, text: str) -> tuple[int, ...]:
        best: list[tuple[int, ...]] = [()]  # the shortest encoding of each prefix
        for end in range(1, len(text) + 1):
            starts = range(max(0, end - _MAX_TOKEN_LENGTH), end)
            best.append(min((best[at] + self._piece(text[at:end]) for at in starts), key=len))
        return best[-1]

    def _encode_piece(self, text: str) -> tuple[int, ...]:
        """Encode U+FFFD as one invalid byte, which is what the model generated, not as three."""
        if _REPLACEMENT not in text or not self._invalid_bytes:
            return self._encode_text(text)
        ids: list[int] = []
        for part in filter(None, re.split(f"({'|'.join(self._invalid_bytes)})", text)):
            token = self._invalid_bytes.get(part)
            ids += self._encode_text(part) if token is None else [token]
        return tuple(ids)

    def _decode(self, token: int) -> str:
        return self._tokenizer.decode([*self._anchor, token]).removeprefix("\n")

    def _encode_text(self, text: str) -> tuple[int, ...]:
        """Encode after a line break, because SentencePiece adds a space to the start of a text."""
        ids = self._tokenizer.encode(f"\n{text}", special_tokens=False)
        if ids[: len(self._anchor)] == self._anchor and len(ids) > len(self._anchor):
            return tuple(ids[len(self._anchor) :])
        return tuple(self._tokenizer.encode(text, special_tokens=False))

    def _split(self, ids: list[int], missing: int) -> list[int]:
        """Split tokens, from the end, to add up to `missing` more. The first token is kept."""
        at = len(ids) - 1
        while missing > 0 and at > 0:
            text = self._decode(ids[at])
            splittable = len(text) > 1 and _REPLACEMENT not in text
            parts = [*self._piece(text[:-1]), *self._piece(text[-1])] if splittable else []
            if 1 < len(parts) <= missing + 1:
                ids[at : at + 1] = parts
                missing -= len(parts) - 1
            at -= 1
        return ids
