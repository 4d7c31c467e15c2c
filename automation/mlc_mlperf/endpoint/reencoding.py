"""Makes token ids for an answer that came as text.

Encoding a whole text again gives other tokens than the model chose. A chunk is nearly always one
token, so each is encoded alone, which also keeps the first id the one that LoadGen was told.
"""

from __future__ import annotations

from functools import lru_cache
from itertools import chain

from mlc_mlperf.api import Tokenizer

_REMEMBERED_PIECES = 1 << 17


class Reencoder:
    def __init__(self, tokenizer: Tokenizer, end_tokens: list[int]) -> None:
        self._tokenizer, self._end = tokenizer, end_tokens[:1]
        self._anchor = tokenizer.encode("\n", special_tokens=False)
        self._piece = lru_cache(_REMEMBERED_PIECES)(self._encode_piece)

    def first(self, text: str) -> int | None:
        return next(iter(self._piece(text) or self._end), None)

    def ids(self, pieces: list[str], count: int | None, stopped: bool) -> list[int]:
        """Ids that decode to the pieces: `count` of them, unless the text needs more than that.

        If the model `stopped` by itself, servers count its end-of-text token but send no text.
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
        """SentencePiece puts a space before a text, so the piece is encoded behind a line break."""
        ids = self._tokenizer.encode(f"\n{text}", special_tokens=False)
        if ids[: len(self._anchor)] == self._anchor and len(ids) > len(self._anchor):
            return tuple(ids[len(self._anchor) :])
        return tuple(self._tokenizer.encode(text, special_tokens=False))

    def _split(self, ids: list[int], missing: int) -> list[int]:
        """Spell the same text with up to `missing` more tokens. The first one stays."""
        at = len(ids) - 1
        while missing > 0 and at > 0:
            text = self._tokenizer.decode([*self._anchor, ids[at]]).removeprefix("\n")
            whole = len(text) > 1 and "\ufffd" not in text  # and not a part of a character
            parts = [*self._piece(text[:-1]), *self._piece(text[-1])] if whole else []
            if 1 < len(parts) <= missing + 1:
                ids[at : at + 1] = parts
                missing -= len(parts) - 1
            at -= 1
        return ids
