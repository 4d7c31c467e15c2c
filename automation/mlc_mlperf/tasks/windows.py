"""Cuts SQuAD's questions into MLPerf's samples: windows of 384 tokens that advance by 128."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from tokenizers import BertWordPieceTokenizer, Tokenizer

from mlc_mlperf.api import MlperfError, Workload
from mlc_mlperf.tasks.datasets import read_questions

WINDOW_TOKENS = 384
QUESTION_TOKENS = 64
ADVANCE = 128

_TOKENIZER_HINT = "keep a BERT model's tokenizer.json or vocab.txt in its folder"


class SquadWindow(NamedTuple):
    """[CLS] question [SEP] context[start : start + length] [SEP], counted in tokens."""

    question: int
    start: int
    length: int
    lead: int  # the tokens before the context


def spans(context_tokens: int, room: int) -> Iterator[tuple[int, int]]:
    """Yield the start and length of each window over a context."""
    for start in range(0, context_tokens, ADVANCE):
        yield start, min(room, context_tokens - start)
        if start + room >= context_tokens:
            return


class SquadWindows:
    """All the windows of a data set. It stores their positions, and tokenises again on demand."""

    def __init__(self, workload: Workload) -> None:
        self.questions = read_questions(Path(workload.dataset))
        self._tokenizer = _load_tokenizer(Path(workload.tokenizer or workload.model))
        self._cls, self._sep = map(self._tokenizer.token_to_id, ("[CLS]", "[SEP]"))
        self.encode = lru_cache(maxsize=16)(self._encode)  # neighbours share their context
        self.all = list(islice(self._cut(), workload.sample_limit or None))
        if not self.all:
            raise MlperfError(
                f"every context in `{workload.dataset}` is empty", hint="give each one its text"
            )

    def token_ids(self, window: SquadWindow) -> list[int]:
        question = self.questions[window.question]
        context = self.encode(question.context).ids[window.start : window.start + window.length]
        asked = self._encode(question.text).ids[:QUESTION_TOKENS]
        return [self._cls, *asked, self._sep, *context, self._sep]

    def _encode(self, text: str) -> Any:
        return self._tokenizer.encode(text, add_special_tokens=False)

    def _cut(self) -> Iterator[SquadWindow]:
        for number, question in enumerate(self.questions):
            lead = min(len(self._encode(question.text)), QUESTION_TOKENS) + 2
            for start, length in spans(
                len(self.encode(question.context)), WINDOW_TOKENS - lead - 1
            ):
                yield SquadWindow(number, start, length, lead)


def _load_tokenizer(path: Path) -> Any:
    """Load tokenizer.json or vocab.txt. A vocabulary without capitals implies lower-cased text."""
    if path.is_dir():
        path /= "tokenizer.json" if (path / "tokenizer.json").exists() else "vocab.txt"
    try:
        if path.suffix.lower() == ".json":
            tokenizer = Tokenizer.from_file(str(path))
        else:
            words = path.read_text(encoding="utf-8-sig").rstrip("\n").split("\n")
            vocabulary = {word.strip(" \t"): number for number, word in enumerate(words)}
            tokenizer = BertWordPieceTokenizer(vocabulary, lowercase="The" not in vocabulary)
    except Exception as error:  # the library raises nothing narrower
        raise MlperfError(
            f"cannot read the tokenizer `{path}`", details=[str(error)], hint=_TOKENIZER_HINT
        ) from None
    if None in map(tokenizer.token_to_id, ("[CLS]", "[SEP]")):
        raise MlperfError(f"the tokenizer `{path}` has no [CLS] and [SEP]", hint=_TOKENIZER_HINT)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer
