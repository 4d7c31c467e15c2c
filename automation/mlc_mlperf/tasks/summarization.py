"""News summaries, with GPT-J's prompt and lengths or with Llama 3.1's. A response is token ids."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from transformers import AutoTokenizer

from mlc_mlperf.errors import MlperfError
from mlc_mlperf.frameworks.base import Decoding, framework_for
from mlc_mlperf.harness.job import Workload
from mlc_mlperf.tasks.base import Exchange, Traits, token_type
from mlc_mlperf.tasks.datasets import Article, read_articles

MAX_NEW_TOKENS = 128


@dataclass(frozen=True)
class Style:
    template: str
    prompt_tokens: int  # a longer prompt is cut on the right
    min_new_tokens: int


# The benchmarks' rules fix these words.
STYLES = {
    "gptj": Style(
        "Below is an instruction that describes a task, paired with an input that provides further "
        "context. Write a response that appropriately completes the request.\n\n"
        "### Instruction:\n{instruction}\n\n### Input:\n{text}\n\n### Response:",
        prompt_tokens=1919,
        min_new_tokens=30,
    ),
    "llama": Style(
        "Summarize the following news article in 128 tokens. Please output the summary only, "
        "without any other text.\n\nArticle:\n{text}\n\nSummary:",
        prompt_tokens=8000,
        min_new_tokens=1,
    ),
}


def articles_of(workload: Workload) -> list[Article]:
    return read_articles(Path(workload.dataset))[: workload.sample_limit or None]


def load_tokenizer(workload: Workload) -> Any:
    folder = workload.tokenizer or workload.model
    hint = "keep the tokenizer's files (tokenizer.json) in the model's folder"
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, local_files_only=True)
    except (OSError, ValueError, TypeError) as error:
        details = str(error).strip().splitlines()[:1]
        raise MlperfError(f"`{folder}` has no tokenizer", details=details, hint=hint) from None
    # Given only a config, transformers makes up a tokenizer that knows no words.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise MlperfError(f"`{folder}` has no tokenizer", hint=hint)
    return tokenizer


def open_task(workload: Workload) -> Summarization:
    return Summarization(workload)


class Summarization:
    def __init__(self, workload: Workload) -> None:
        self._style = STYLES[workload.task]
        self._articles = articles_of(workload)
        self._tokenizer = load_tokenizer(workload)
        self._model = framework_for(workload, "load_language_model").load_language_model(workload)
        self._decoding = Decoding(self._style.min_new_tokens, MAX_NEW_TOKENS, workload.beams)
        self._limit = min(self._style.prompt_tokens, self._model.context_length - MAX_NEW_TOKENS)
        if self._limit < 1:
            raise MlperfError(
                f"`{workload.model}` holds {self._model.context_length} tokens, and a summary "
                f"alone may take {MAX_NEW_TOKENS}",
                hint="give `--checkpoint` a model with a longer context",
            )
        self._token_type = token_type(workload.task)
        self._prompts: dict[int, Any] = {}
        self.traits = Traits(
            len(self._articles), max_tokens=MAX_NEW_TOKENS, refills=self._model.refills
        )

    def load(self, indices: list[int]) -> dict[int, int]:
        self._prompts = {index: np.array(self.prompt(index), np.int32) for index in indices}
        lengths = {index: len(prompt) for index, prompt in self._prompts.items()}
        self._model.reserve(max(lengths.values()) + MAX_NEW_TOKENS)
        return lengths

    def prompt(self, index: int) -> list[int]:
        article = self._articles[index]
        text = self._style.template.format(instruction=article.instruction, text=article.text)
        ids: list[int] = self._tokenizer(text, verbose=False)["input_ids"]
        return ids[: self._limit]

    def warm_up(self) -> None:
        opening = next(iter(self._prompts.values()))[:16].tolist()
        self._model.generate({0: opening}, Decoding(2, 2, self._decoding.beams), lambda *_: {})

    def generate(self, requests: dict[int, int], exchange: Exchange) -> None:
        def exchange_tokens(
            first: dict[int, int], finished: dict[int, list[int]], room: int
        ) -> dict[int, list[int]]:
            admitted = exchange(
                {key: self._bytes([token]) for key, token in first.items()},
                {key: self._bytes(tokens) for key, tokens in finished.items()},
                room,
            )
            return self._prompts_of(admitted)

        self._model.generate(self._prompts_of(requests), self._decoding, exchange_tokens)

    def _prompts_of(self, requests: dict[int, int]) -> dict[int, list[int]]:
        return {key: self._prompts[index].tolist() for key, index in requests.items()}

    def _bytes(self, tokens: list[int]) -> bytes:
        return np.array(tokens, self._token_type).tobytes()
