"""Connects a task that generates or transcribes to its backend, converting text and token ids."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence
from dataclasses import replace

from mlc_mlperf.api import Answer, Decoding, LanguageModel, Prompt, TextTask, Traits
from mlc_mlperf.errors import MlperfError
from mlc_mlperf.harness.code import call, open_model, wrong_result
from mlc_mlperf.harness.plugin_facts import TEXT
from mlc_mlperf.harness.tokenizer import open_tokenizer
from mlc_mlperf.harness.workload import Workload

Response = tuple[bytes, int]  # what LoadGen logs, and how many tokens it took
# Like `api.TokenExchange`, but it takes responses and returns sample indices.
Exchange = Callable[[dict[int, bytes], dict[int, Response], int], dict[int, int]]

_ARRAY_TYPES = {"int32": "i", "int64": "q"}
_WARM_UP_TOKENS = 16


class TextTaskAdapter:
    """Wraps a `TextTask`: encodes its prompts, and turns answers into LoadGen's responses."""

    def __init__(self, workload: Workload) -> None:
        self._workload, self._code = workload, workload.task_code.code
        members = ("sample_count", "decoding", "prompt")
        self._task: TextTask = call(self._code, "open_task(workload)", workload, members=members)
        self.sample_count, self.decoding = self._task.sample_count, self._task.decoding
        if not isinstance(self.decoding, Decoding):
            raise wrong_result(self._code, "decoding", self.decoding, "a `Decoding`")
        self.traits = Traits(self.sample_count, max_tokens=self.decoding.max_new_tokens)
        self.encoded_again = False  # whether any answer's ids were made from its text
        self._wants_text = workload.task_code.response == TEXT
        self._array_type = _ARRAY_TYPES.get(workload.task_code.response, "i")
        self._own_response = getattr(self._task, "response", None)
        if workload.task_code.ability == "generate" and (workload.tokenizer or workload.model):
            open_tokenizer(workload)  # fail now, not after a large model has loaded

    def prompt(self, index: int) -> Prompt:
        prompt = self._task.prompt(index)
        if not isinstance(prompt, Prompt):
            raise wrong_result(self._code, "prompt(index)", prompt, "a `Prompt`")
        if prompt.messages or prompt.audio:
            return prompt
        ids = prompt.ids if len(prompt.ids) else open_tokenizer(self._workload).encode(prompt.text)
        return replace(prompt, ids=array("i", ids))  # a list takes nine times the memory

    def first_token(self, token: int | None) -> bytes:
        return b"" if token is None or self._wants_text else self._packed([token])

    def response(self, index: int, answer: Answer) -> Response:
        """Return the bytes that LoadGen logs for an answer, and the answer's token count."""
        if not isinstance(answer, Answer) or (answer.ids is None and answer.text is None):
            code = self._workload.backend_code.code
            raise wrong_result(code, "an answer", answer, "an `Answer` with `ids` or `text`")
        ids, text, tokens = answer
        if ids is None and not (self._wants_text and tokens):
            ids = open_tokenizer(self._workload).encode(text or "", special_tokens=False)
            self.encoded_again = True
        known = () if ids is None else ids
        if text is None and self._wants_text:
            text = open_tokenizer(self._workload).decode(known)
        tokens = tokens or len(known) or int(self._wants_text)  # LoadGen refuses a count of 0
        if self._own_response:
            data = self._own_response(index, Answer(ids, text, tokens))
            if not isinstance(data, bytes):
                raise wrong_result(self._code, "response(index, answer)", data, "bytes")
            return data, tokens
        return (text or "").encode() if self._wants_text else self._packed(known), tokens

    def _packed(self, ids: Sequence[int]) -> bytes:
        return array(self._array_type, ids).tobytes()


class InProcessGeneration:
    """Runs a `TextTask` on a model in this process."""

    def __init__(self, workload: Workload) -> None:
        self._workload, self._adapter = workload, TextTaskAdapter(workload)
        members = ("context_length", "refills", "reserve", "generate")
        self._model: LanguageModel = open_model(workload, workload.task_code.ability, members)
        self._decoding = self._adapter.decoding
        context, longest = self._model.context_length, self._decoding.max_new_tokens
        if 0 < context <= longest:
            raise MlperfError(
                f"`{workload.model}` has a context of {context} tokens, and an answer may take "
                f"{longest}",
                hint="give `--checkpoint` a model with a longer context",
            )
        self._max_prompt_tokens = context - longest if context else None
        self._prompts: dict[int, Prompt] = {}
        self.traits = replace(self._adapter.traits, refills=self._model.refills)

    def load(self, indices: list[int]) -> dict[int, int]:
        prompts = zip(indices, map(self._adapter.prompt, indices), strict=True)
        self._prompts = {
            at: replace(each, ids=each.ids[: self._max_prompt_tokens]) for at, each in prompts
        }
        lengths = {index: len(prompt.ids) or 1 for index, prompt in self._prompts.items()}
        self._model.reserve(max(lengths.values()) + self._decoding.max_new_tokens)
        return lengths

    def warm_up(self) -> None:
        prompt = next(iter(self._prompts.values()))
        brief = replace(self._decoding, min_new_tokens=2, max_new_tokens=2)
        short_prompt = replace(prompt, ids=prompt.ids[:_WARM_UP_TOKENS])
        self._model.generate({0: short_prompt}, brief, lambda *_: {})

    def generate(self, requests: dict[int, int], exchange: Exchange) -> None:
        """Answer `requests`, which are sample indices by key, through `exchange`."""
        adapter, open_requests, started_keys = self._adapter, dict(requests), set[int]()

        def exchange_tokens(
            first: dict[int, int], finished: dict[int, Answer], room: int
        ) -> dict[int, Prompt]:
            responses = {k: adapter.response(open_requests.pop(k), a) for k, a in finished.items()}
            started_keys.update(first)
            # If the model reported no first token, report one now, with the finished answer.
            late = {k: _first_id(answer) for k, answer in finished.items() if k not in started_keys}
            started_keys.difference_update(finished)
            firsts = {key: adapter.first_token(token) for key, token in {**first, **late}.items()}
            admitted = exchange(firsts, responses, room)
            open_requests.update(admitted)
            return {key: self._prompts[index] for key, index in admitted.items()}

        prompts = {key: self._prompts[index] for key, index in requests.items()}
        self._model.generate(prompts, self._decoding, exchange_tokens)
        if open_requests:  # LoadGen would wait for them for ever
            raise MlperfError(
                f"`generate` in `{self._workload.backend_code.code}` returned with "
                f"{len(open_requests)} of its prompts unanswered",
                hint="hand every answer to `exchange` before returning",
            )


def _first_id(answer: Answer) -> int | None:
    return None if answer.ids is None else next(iter(answer.ids), None)
