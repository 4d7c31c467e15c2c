"""News summaries, with GPT-J's prompt and lengths or with Llama 3.1's. A response is token ids."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from mlc_mlperf.api import Decoding, Prompt, Workload, open_tokenizer
from mlc_mlperf.tasks.datasets import Article, read_articles

MAX_NEW_TOKENS = 128


@dataclass(frozen=True)
class Style:
    template: str
    prompt_tokens: int  # a longer prompt is cut on the right
    min_new_tokens: int


# MLPerf's rules fix the wording of these prompts.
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


def open_task(workload: Workload) -> Summarization:
    return Summarization(workload)


class Summarization:
    def __init__(self, workload: Workload) -> None:
        self._style = STYLES[workload.options.get("style", workload.task)]
        self._articles = articles_of(workload)
        self._tokenizer = open_tokenizer(workload)
        self.sample_count = len(self._articles)
        self.decoding = Decoding(self._style.min_new_tokens, MAX_NEW_TOKENS, workload.beams)

    def prompt(self, index: int) -> Prompt:
        article, limit = self._articles[index], self._style.prompt_tokens
        text = self._style.template.format(instruction=article.instruction, text=article.text)
        ids = self._tokenizer.encode(text)
        return Prompt(
            text if len(ids) <= limit else self._tokenizer.decode(ids[:limit]), ids[:limit]
        )
