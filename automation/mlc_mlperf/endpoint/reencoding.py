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
_REPLACEMENT = "\ufffd"  # what a server sends for bytes that are not UTF-8
# Characters that vocabularies rarely hold whole, so their first token is an incomplete character.
_RARE_CHARACTERS = "\U000f0000\U0001d11e\u2e3b"


class Reencoder:
    def __init__(self, tokenizer: Tokenizer, end_tokens: list[int]) -> None:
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
        if count and len(ids) > count:  # several tokens came in a chunk, or a word was cut in two
            whole = list(self._encode_piece("".join(pieces)))
            if whole[:1] != ids[:1]:
                whole = [*self._piece(pieces[0]), *self._encode_piece("".join(pieces[1:]))]
            ids = min(ids, whole, key=len)
        ending = self._end if not ids or (stopped and len(ids) < (count or 0)) else []
        return self._split(ids, (count or 0) - len(ids) - len(ending)) + ending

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
