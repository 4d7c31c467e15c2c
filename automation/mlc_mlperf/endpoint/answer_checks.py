"""Checks each answer against its request, and counts the oddities that the result reports."""

from __future__ import annotations

from dataclasses import dataclass

from mlc_mlperf.api import Decoding, Prompt
from mlc_mlperf.endpoint.hints import LONGER_CONTEXT, SEE_THE_LOG
from mlc_mlperf.endpoint.messages import Completion
from mlc_mlperf.endpoint.probe import Capabilities
from mlc_mlperf.endpoint.request_format import CHAT
from mlc_mlperf.errors import MlperfError

# A server that tokenizes the prompt itself must count at least this share of our tokens. The copy
# of a tokenizer in a GGUF file differs by a token here and there; another tokenizer differs by
# more.
_SAME_TOKENIZER_SHARE, _OTHER_TOKENIZER_SHARE = 0.99, 0.75
_SLACK_TOKENS = 2
_OVERRUN_TOKENS = 4  # llama.cpp exceeds `max_tokens` to finish a multi-byte character
_MOST_WORDS_PER_TOKEN, _SLACK_WORDS = 2, 8
_STREAM_HINT = (
    "each chunk must hold only its new tokens, and the last `usage` the whole answer's count; "
    "if a gateway rewrites the stream, give `--api_server` the engine's own URL"
)
# An answer counts as buffered if, after a wait, its tokens came faster than any model generates.
_BURST_TOKENS, _BURST_SECONDS_PER_TOKEN, _BURST_WAIT_SECONDS = 8, 1e-4, 0.1


def min_prompt_tokens(capabilities: Capabilities, prompt: Prompt) -> int:
    """Return the fewest prompt tokens that the server may report without having cut the prompt."""
    if capabilities.form.route == CHAT:  # The template and the tokenizer are unknown.
        return int(_count_words(prompt) * _OTHER_TOKENIZER_SHARE) - _SLACK_TOKENS
    ours = len(prompt.ids)
    if capabilities.form.ids_in or not ours:
        return ours
    if not capabilities.other_tokenizer:
        return int(ours * _SAME_TOKENIZER_SHARE) + capabilities.added_tokens - _SLACK_TOKENS
    # Our tokenizer overcounts text in a writing system that it has few tokens for.
    likely = (
        min(ours, len(prompt.text) * capabilities.our_tokens_per_character)
        * capabilities.token_ratio
    )
    return int(likely * _OTHER_TOKENIZER_SHARE) - _SLACK_TOKENS


def _count_words(prompt: Prompt) -> int:
    """Count the words of the last message only: chat templates may drop parts of earlier ones."""
    content = prompt.messages[-1].get("content") if prompt.messages else prompt.text
    parts = [{"text": content}] if isinstance(content, str) else content or []
    return sum(len(part.get("text", "").split()) for part in parts)


@dataclass
class AnswerChecker:
    capabilities: Capabilities
    decoding: Decoding
    text_suffices: bool  # the benchmark logs text, and needs no ids
    answers: int = 0
    without_ids: int = 0
    miscounted: int = 0  # answers whose ids, made from text, differ in number from the count
    empty: int = 0
    too_short: int = 0
    too_long: int = 0
    buffered: int = 0
    with_reuse: int = 0
    reused_tokens: int = 0

    def check(self, answer: Completion, index: int, min_prompt_tokens: int) -> int | None:
        """Raise if the prompt or the answer was cut. Return the server's token count, if any."""
        count = len(answer.ids) or answer.completion_tokens
        if count is None and answer.pieces and self.capabilities.counts_tokens:
            raise MlperfError(
                f"the server cut its stream for sample {index} short: no token count came",
                hint=SEE_THE_LOG,
            )
        if answer.prompt_tokens is not None and answer.prompt_tokens < min_prompt_tokens:
            raise MlperfError(
                f"the server shortened the prompt of sample {index}: it read "
                f"{answer.prompt_tokens:,} tokens, and at least {min_prompt_tokens:,} were sent",
                hint=LONGER_CONTEXT,
            )
        if problem := self._contradiction(answer):
            raise MlperfError(
                f"the server sent {problem} for sample {index}, but its own count of tokens is "
                f"{answer.completion_tokens:,}",
                hint=_STREAM_HINT,
            )
        longest = max(count or 0, answer.completion_tokens or 0)
        if answer.finish_reason == "length" and 0 < longest < self.decoding.max_new_tokens:
            raise MlperfError(
                f"the server ran out of context in sample {index}: it ended the answer at "
                f"{longest:,} tokens, below the limit of {self.decoding.max_new_tokens:,}",
                hint=LONGER_CONTEXT,
            )
        self.answers += 1
        self.without_ids += not answer.ids
        stopped = answer.finish_reason != "length"
        self.empty += not answer.pieces and len(answer.ids) <= stopped
        self.too_short += count is not None and count < self.decoding.min_new_tokens
        # Only beam search is not streamed, and its count may cover all beams.
        if count and self.capabilities.form.streamed:
            self.too_long += count > self.decoding.max_new_tokens + _OVERRUN_TOKENS
            self.buffered += (
                answer.ended_at - answer.first_at < count * _BURST_SECONDS_PER_TOKEN
                and answer.first_at - answer.sent_at > _BURST_WAIT_SECONDS
                and count >= _BURST_TOKENS
            )
        if answer.cached_tokens:
            self.with_reuse += 1
            self.reused_tokens += answer.cached_tokens
        return count

    def _contradiction(self, answer: Completion) -> str:
        """Describe the answer's size if the server's count cannot be true of it, or return ""."""
        if not (count := answer.completion_tokens):
            return ""
        # The end-of-text token may be in one and not the other. Beam search counts every beam.
        if answer.ids and self.capabilities.form.streamed and abs(len(answer.ids) - count) > 1:
            return f"{len(answer.ids):,} token ids"
        words = len("".join(answer.pieces).split())
        return f"{words:,} words" if words > _MOST_WORDS_PER_TOKEN * count + _SLACK_WORDS else ""
