"""Turns a prompt into a request, in the form that the probe found a server to take."""

from __future__ import annotations

from dataclasses import dataclass, field

import msgspec

from mlc_mlperf.api import Decoding, Prompt
from mlc_mlperf.endpoint.dialects import Fields, merged
from mlc_mlperf.endpoint.messages import Request

COMPLETIONS, CHAT = "/v1/completions", "/v1/chat/completions"


@dataclass(frozen=True)
class RequestForm:
    model: str
    ids_in: bool = False
    streamed: bool = True
    # The fields that go beyond OpenAI's basic ones, by what they are for.
    extras: dict[str, Fields] = field(default_factory=dict)

    def request(self, prompt: Prompt, decoding: Decoding) -> Request:
        # Servers differ in their default temperature, so it is always sent.
        fields: Fields = {
            "model": self.model,
            "max_tokens": decoding.max_new_tokens,
            "temperature": decoding.temperature,
            "top_p": decoding.top_p,
            "stream": self.streamed,
        }
        extras = dict(self.extras)
        if prompt.messages:
            fields["messages"] = list(prompt.messages)
            extras.pop("ids-out", None)  # SGLang and trtllm-serve refuse it on this route
        else:
            fields["prompt"] = list(map(int, prompt.ids)) if self.ids_in else prompt.text
        body = msgspec.json.encode(merged(fields, *extras.values()))
        return Request(CHAT if prompt.messages else COMPLETIONS, body)
